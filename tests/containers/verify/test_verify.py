"""`builder verify` and the gate, on small real images that each have a fault planted."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from builder.agent.prebuild import store
from builder.locations import IMAGE_STATE
from tests.support.audits import Packages, errors, statuses
from tests.support.binaries import library, named_library
from tests.support.engines import write_busybox_rootfs

ANY_USER = "ENV HOME=/tmp USER=serve"
SERVER = "checks: {imports: [server], libraries: [server/*.so]}\n"


@pytest.mark.parametrize("workshop", ["docker", "podman"], indirect=True)
def test_a_fault_for_unknown_users_hides_no_other(workshop, project):
    workshop.server("import getpass; getpass.getuser()")
    library(workshop.site.folder / "server/_new.so", "int gone(void); int f() { return gone(); }")
    project.recipe(SERVER)
    image = workshop.build()

    ran = project.builder("verify", image, "--target", "app", "--json", "--junit", "报告.xml")

    assert (ran.status, ran.json["ok"], ran.json["image"]) == (1, False, image)
    assert errors(ran) == [("undefined-symbol", "server/_new.so"), ("uid-no-passwd", "server")]
    assert statuses(ran)["imports"] == "passed"
    failed = ElementTree.parse(project.root / "报告.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["libraries", "any-user"]


def test_a_healthy_image_passes_offline_and_unchanged(workshop, project):
    workshop.server(
        """
        import os, pwd, socket
        assert [name for _, name in socket.if_nameindex() if name.startswith("eth")] == []
        assert os.getuid() not in [user.pw_uid for user in pwd.getpwall()]
        assert os.statvfs("/").f_flag & os.ST_RDONLY
        """
    )
    library(
        workshop.site.folder / "server/unused/_x.so", "int gone(void); int f() { return gone(); }"
    )
    project.recipe(SERVER)
    image = workshop.build(ANY_USER, 'ENTRYPOINT ["python3", "-m", "server"]')
    before = workshop.engine.inspect(image)

    ran = project.builder("verify", image, "--target", "app")

    assert ran.status == 0, ran.stdout
    rows = {line.split()[0]: line.split()[1] for line in ran.stdout.splitlines() if line}
    assert {rows[name] for name in ("entry-point", "imports", "libraries", "any-user")} == {
        "passed"
    }
    assert "error" not in ran.stdout and "warning" not in ran.stdout
    assert workshop.engine.inspect(image) == before


def test_with_no_target_the_image_itself_shows_what_to_check(workshop, project):
    # The server is in an environment that is not on PATH, and only the entry point leads to it.
    workshop.root.write("opt/env/pyvenv.cfg", "home = /usr/bin\n")
    workshop.root.write("opt/env/bin/serve", "#!/opt/env/bin/python\n").chmod(0o755)
    (workshop.root.folder / "opt/env/bin/python").symlink_to("/usr/bin/python3")
    site = Packages(workshop.root.folder / "opt/env/lib/python3.11/site-packages")
    site.install("server", source="open('/var/server.log', 'w')")
    site.write("server-1.0.dist-info/entry_points.txt", "[console_scripts]\nserve = server:main\n")
    site.torch_label(cuda="12.4")
    site.install("triton")
    workshop.root.write("root/.cache/torch_extensions/py311_cu124/op/lock", "")
    compat = workshop.root.write("usr/local/cuda/compat/libcuda.so.550.54.15", "")
    compat.with_name("libcuda.so.1").symlink_to(compat.name)
    workshop.root.write("etc/ld.so.conf.d/00-cuda-compat.conf", "/usr/local/cuda/compat\n")
    image = workshop.build("RUN chmod 700 /root", 'ENTRYPOINT ["/opt/env/bin/serve"]')

    ran = project.builder("verify", image, "--json")

    assert errors(ran) == [
        ("cache-not-writable", "server"),
        ("cuda-compat-shadow", "/etc/ld.so.conf.d/00-cuda-compat.conf"),
        ("jit-no-cc", "triton"),
        ("cache-not-writable", "HOME"),
        ("jit-stale-lock", "/root/.cache/torch_extensions/py311_cu124/op/lock"),
    ]
    described = [ran.json[key] for key in ("target", "accelerator", "cuda", "oldest_driver")]
    assert described == [None, "cuda", "12.4", "525.60.13"]


def test_a_server_below_roots_home_is_still_audited(workshop, project):
    home = Packages(workshop.root.folder / "root/.local/lib/python3.11/site-packages")
    home.install("server", requires=["absent"])
    library(home.folder / "server/_core.so")
    project.recipe(SERVER)

    ran = project.builder("verify", workshop.build(), "--target", "app", "--json")

    assert errors(ran) == [("missing-python-package", "server"), ("file-not-readable", "python3")]
    assert statuses(ran)["libraries"] == "passed"


def test_a_toolkit_library_off_the_path_is_found_and_the_hosts_is_left_to_it(workshop, project):
    toolkit = named_library(workshop.root.folder / "opt/dtk/hip/lib", "libgalaxyhip.so.5")
    of_host = named_library(workshop.folder, "libhsa-runtime64.so.1")
    workshop.site.install("server")
    library(workshop.site.folder / "server/_hip.so", "", toolkit)
    library(workshop.site.folder / "server/_hsa.so", "", of_host)
    workshop.site.torch_label("2.5.1+rocm6.2", hip="6.2")
    workshop.root.write("opt/dtk/lib/.keep", "")
    workshop.site.install("triton")
    hip = "base: {debian: bookworm}\naccelerator: {kind: hip, architectures: [gfx928]}\n"
    project.write("recipes/app.yaml", f"{hip}{SERVER}run: {{mounts: [/opt/hyhal]}}")
    image = workshop.build(ANY_USER, "ENV LD_LIBRARY_PATH=/opt/hyhal/lib CC=/bin/true")

    ran = project.builder("verify", image, "--target", "app", "--json")

    assert errors(ran) == [
        ("dtk-libs-not-found", "server/_hip.so"),
        ("vendor-torch-replaced", "torch"),
        ("jit-no-python-h", "triton"),
    ]
    assert "Add /opt/dtk/hip/lib to LD_LIBRARY_PATH" in ran.json["findings"][0]["fix"]
    assert ran.json["checks"][3]["reason"].endswith("driver is needed: server/_hsa.so")


@pytest.mark.parametrize("workshop", ["docker", "podman"], indirect=True)
@pytest.mark.buildkit_first
def test_an_image_with_no_python_is_checked_from_outside(workshop, project):
    write_busybox_rootfs(workshop.folder / "rootfs.tar")
    workshop.root.write("bin/serve", "#!/bin/sh\r\n").chmod(0o755)
    image = workshop.build("ADD rootfs.tar /", 'CMD ["/bin/serve"]', base="scratch")

    ran = project.builder("verify", image, "--json")

    assert errors(ran) == [("entry-point-missing", "/bin/sh")]
    assert "Windows line ends" in ran.json["findings"][0]["message"]
    assert statuses(ran)["imports"] == "skipped"


@pytest.mark.heavy
def test_each_way_that_a_recipes_command_fails(workshop, project):
    write_busybox_rootfs(workshop.folder / "rootfs.tar")
    gone = named_library(workshop.folder, "libgone.so.1")
    compile_program = ["gcc", "-x", "c", "-", "-x", "none", "-o"]
    for name, body, flags in (
        ("newer_cpu", '__asm__(".word 0x0b0f, 0, 0, 0");', ["-static"]),
        ("linked", "", ["-Wl,--no-as-needed", gone]),
    ):
        source = f"int main(void) {{ {body} }}".encode()
        subprocess.run(
            [*compile_program, workshop.root.folder / name, *flags], input=source, check=True
        )
    loader = re.search(r"/\S*ld-linux\S*", subprocess.check_output(["ldd", "/bin/sh"], text=True))[
        0
    ]
    workshop.root.write(loader[1:], "").write_bytes(Path(loader).read_bytes())
    (workshop.root.folder / loader[1:]).chmod(0o755)
    commands = ["id", "absent", "/newer_cpu", "/linked", "touch /log"]
    project.recipe(f"python: none\nchecks: {{commands: {commands}}}")
    image = workshop.build("ADD rootfs.tar /", base="scratch")

    ran = project.builder("verify", image, "--target", "app", "--json")

    assert errors(ran) == [
        ("entry-point-missing", "absent"),
        ("cpu-isa-unsupported", "/newer_cpu"),
        ("missing-shared-lib", "/linked"),
        ("load-failed", "touch /log"),
    ]


def test_device_runs_each_prebuilt_kernel_against_the_users_reference(workshop, project):
    for module, factor in ("right", 2), ("wrong", 3):
        source = f"int twice(int x) {{ return {factor} * x; }}"
        entry = {"name": "op", "module": module, "key": module, "kind": "library"}
        stored = f"{IMAGE_STATE}/prebuilt/{module}"
        kernel = library(workshop.folder / "op.so", source)
        store.put(workshop.root.folder / stored[1:], kernel, {**entry, "architectures": []})
        workshop.site.install(module, source=f"import ctypes; op = ctypes.CDLL('{stored}/op.so')")
        reference = f"import {module}\ndef main(device): assert {module}.op.twice(21) == 42"
        project.write(f"images/references/{module}.py", reference)
    project.recipe("")
    image = workshop.build(ANY_USER)

    ran = project.builder("verify", image, "--target", "app", "--device", "--json")

    assert errors(ran) == [("kernel-mismatch", "wrong")]
    assert ran.json["checks"][-1]["reason"] == "1 of 2 kernels match their references on the CPU"


def test_an_image_or_a_program_for_another_cpu(workshop, project):
    program = bytearray(library(workshop.folder / "program").read_bytes())
    program[18] = 183
    workshop.root.write("serve", "").write_bytes(program)
    project.recipe("platform: linux/arm64")

    image = workshop.build('ENTRYPOINT ["/serve"]')
    ran = project.builder("verify", image, "--target", "app", "--json")

    assert errors(ran) == [("wrong-cpu-arch", "image"), ("wrong-cpu-arch", "/serve")]


@pytest.mark.heavy
def test_only_what_the_base_had_is_inherited(workshop, project):
    broken = "int gone(void); int f() { return gone(); }"
    core = workshop.server()
    library(core.with_name("_old.so"), broken)
    base = workshop.build()
    project.recipe(
        "checks: {imports: [server.typo], libraries: [server/*.so, typo/*.so]}",
        base=f"image: '{base}'",
    )
    made = project.make().json["id"]
    workshop.tags.append(f"{base}-made")
    workshop.engine.tag(made, workshop.tags[-1])
    library(core, broken)

    ran = project.builder("verify", workshop.build(base=workshop.tags[-1]), "--json")

    assert [(f["where"], f["severity"], f["inherited"]) for f in ran.json["findings"]] == [
        ("server.typo", "error", False),
        ("typo/*.so", "error", False),
        ("server/_core.so", "error", False),
        ("server/_old.so", "warning", True),
    ]
    (libraries,) = (check for check in ran.json["checks"] if check["name"] == "libraries")
    assert libraries["reason"].endswith("; 1 inherited from the base")


@pytest.mark.heavy
def test_the_receipt_gives_the_target_and_its_waivers(workshop, docker, project):
    workshop.server("raise ImportError('[bold]no licence server[/bold]')")
    base = workshop.build()
    project.recipe(
        """
        checks:
          imports: [server]
          waive: [{id: load-failed, where: server, reason: 许可证 comes with the host}]
        """,
        base=f"image: '{base}'",
    )
    assert project.make().status == 0
    shutil.rmtree(project.root / "recipes")

    ran = project.builder("verify", project.tag)

    assert ran.status == 0
    assert "[bold]no licence server[/bold] (inherited from the base)\n" in ran.stdout
    assert "\n  waived: 许可证 comes with the host" in ran.stdout
    assert f"{project.tag} as app: " in ran.stdout


def test_what_cannot_be_verified_here_is_refused(workshop, project):
    workshop.site.torch_label(hip="6.3")
    image = workshop.build(ANY_USER)
    hip = "accelerator: {kind: hip, architectures: [gfx928]}\nrun: {devices: [/dev/no-such-card]}"
    project.write("recipes/app.yaml", f"base: {{debian: bookworm}}\n{hip}")

    def refusal(*arguments):
        ran = project.builder("verify", *arguments, "--json")
        return ran.status, *ran.ids

    assert refusal("localhost/no-such-image:1") == (3, "missing-on-host")
    assert refusal(image, "--target", "app", "--device") == (3, "device-not-accessible")
    assert refusal(image, "--device") == (2, "bad-input")
    assert refusal(image, "--junit", "no/folder/report.xml") == (2, "bad-input")
