"""`dcu` on a small base with the DTK stand-in's env.sh, and a torch that only needs its paths."""

import socket
import subprocess
import uuid
from pathlib import Path

import pytest

from builder.engine.protocol import Build
from tests.support.engines import engine_of
from tests.support.projects import output_of, python_base
from tests.support.sdk import (
    DRIVER_LIBRARY,
    PICKY_HIPCC,
    loaded_hyhal,
    write_empty_library,
    write_host_hyhal,
)

ENV_SCRIPT = Path(__file__).parents[2] / "standins/dtk/fakes/env.sh"
SITE = "opt/conda/lib/python3.11/site-packages"
# As in some vendors' images, only an interactive shell finds the Python that has torch.
DOCKERFILE = """\
FROM {base}
COPY root /
RUN chmod +x /opt/dtk/bin/hipcc && python3 -m venv --without-pip /opt/conda \\
 && echo 'echo Welcome; PATH=/opt/conda/bin:$PATH' >>/root/.bashrc
ENV LD_LIBRARY_PATH=/opt/ucx/lib:/opt/mpi/lib
LABEL accel-builder.stand-in=small
ENTRYPOINT ["/usr/bin/env"]
CMD ["bash", "-l"]
"""
FILES = {
    "opt/dtk/env.sh": ENV_SCRIPT.read_text() + "in_the_shell() { :; }; export -f in_the_shell\n",
    "opt/extra/env.sh": 'export EXTRA_HOME="$ROCM_PATH/extra"\n',
    "opt/dtk/bin/hipcc": PICKY_HIPCC,
    f"{SITE}/torch/__init__.py": f"""import ctypes
ctypes.CDLL("libgalaxyhip.so.5"), ctypes.CDLL("{DRIVER_LIBRARY}")
""",
    f"{SITE}/torch/version.py": "hip = '6.1'\ncuda = None\n",
    f"{SITE}/torch-2.4.1+das.dist-info/METADATA": "Name: torch\nVersion: 2.4.1+das\n",
}
RECIPE = """
    extends: dcu
    patches: {replace: []}
    checks: {imports: {replace: [torch]}, libraries: {replace: []}}
"""
WITH_A_KERNEL = RECIPE + "    prebuild: {modules: [kernel]}\n"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    docker, context = engine_of("docker"), tmp_path_factory.mktemp("base")
    (context / "Dockerfile").write_text(DOCKERFILE.format(base=python_base(docker)))
    for name, text in FILES.items():
        (context / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (context / "root" / name).write_text(text)
    write_empty_library(context / "root/opt/dtk/lib/libgalaxyhip.so.5")
    write_empty_library(context / "root/opt/dtk/.hyhal/rocm_smi/lib" / DRIVER_LIBRARY)
    tag = f"localhost/builder-test-dtk:{uuid.uuid4().hex[:12]}"
    build = Build(context, context / "log", docker.platform)
    docker.tag(docker.build(build, lambda step: None).id, tag)
    yield tag
    docker.remove(tag)


@pytest.mark.heavy
def test_torch_imports_with_no_shell_and_the_hosts_libraries_win(docker, project, base, tmp_path):
    project.write("recipes/app.yaml", RECIPE)
    made = project.make("--base", base)
    assert made.status == 0, made.stdout + made.stderr
    assert "prebuild-left-out" in made.ids
    assert made.json["confirm"] == f"builder verify {project.tag} --device"
    assert made.json["stand_in"] == "small"

    assert loaded_hyhal(docker, project.tag) == {"/opt/dtk/.hyhal/rocm_smi/lib"}
    assert loaded_hyhal(docker, project.tag, write_host_hyhal(tmp_path)) == {"/opt/hyhal/lib"}
    before, after = docker.inspect(base), docker.inspect(project.tag)
    assert (after.entrypoint, after.command) == (before.entrypoint, before.command)
    assert after.env["LD_LIBRARY_PATH"].endswith(":/opt/ucx/lib:/opt/mpi/lib")
    assert after.env["HYHAL_PATH"] == "/opt/hyhal"
    output_of(docker, project.tag, "test", "!", "-e", "/opt/hyhal")


def test_a_render_needs_no_look_at_the_base_and_its_steps_source_the_script(docker, project, base):
    project.write("recipes/app.yaml", RECIPE)
    context = project.root / "context"
    rendered = project.builder("render", "--target", "app", "--base", base, "--out", context)
    assert rendered.status == 0, rendered.stderr
    # Every step must see what only bash can have from the script.
    with (context / "steps/in-sdk.sh").open() as step:
        checked = step.read().replace("\nexec ", "\nin_the_shell && exec ")
    (context / "steps/in-sdk.sh").write_text(checked + "exit 1\n")
    build = [*docker.command, "build", "--network=none", "--tag", project.tag, context]
    subprocess.run(build, check=True)

    path = docker.inspect(project.tag).env["LD_LIBRARY_PATH"]
    assert path.startswith("/opt/hyhal/lib:/opt/hyhal/lib64:/opt/ucx/lib:/opt/mpi/lib:/opt/dtk/")
    output_of(docker, project.tag, "/opt/conda/bin/python3", "-c", "import torch")


@pytest.mark.heavy
def test_a_refused_architecture_is_left_out_unless_it_was_asked_for(docker, project, base):
    project.write("recipes/app.yaml", WITH_A_KERNEL)
    asked = project.make("--base", base, "--arch", "gfx906", "--arch", "gfx928,gfx936")
    assert (asked.status, asked.ids) == (2, ["jit-unsupported-arch"])
    assert "refuses gfx936: dcc: error" in asked.stderr

    # This torch compiles nothing, so the build ends at the prebuild.
    default = project.make("--base", base)
    assert "Building for gfx906, gfx928; the base's compiler refuses gfx926, gfx936" in (
        default.stderr
    )
    assert "Prebuilding extensions failed" in default.stderr


@pytest.mark.heavy
def test_a_list_of_scripts_is_sourced_in_order(docker, project, base):
    project.write("recipes/app.yaml", RECIPE + "    sdk: {script: [/opt/dtk/env.sh, /opt/no.sh]}\n")
    made = project.make("--base", base)
    assert made.status == 2
    assert f"{base} has no /opt/no.sh" in made.stderr

    project.write("recipes/app.yaml", RECIPE + "    sdk: {script: {append: [/opt/extra/env.sh]}}\n")
    made = project.make("--base", base)
    assert made.status == 0, made.stdout + made.stderr
    assert docker.inspect(project.tag).env["EXTRA_HOME"] == "/opt/dtk/extra"


def test_a_base_without_the_toolkit_is_refused(docker, project):
    project.write("recipes/app.yaml", RECIPE)
    made = project.make("--base", python_base(docker))
    assert made.status == 2
    assert "has no /opt/dtk/env.sh" in made.stderr


@pytest.mark.parametrize("kind", ["docker", "podman"])
def test_a_base_that_cannot_be_pulled_is_named_with_the_ways_out(project, kind):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Never listening, so nothing else can take the port.
        image = f"127.0.0.1:{closed.getsockname()[1]}/dcu/vllm:0.7.2"
        project.write("recipes/app.yaml", f"extends: dcu\nbase: {{image: '{image}'}}\n")
        made = project.make("--engine", kind)
    assert (made.status, made.ids) == (3, ["pull-failed"])
    for words in image, "`--base`", "`builder load`", "mirror":
        assert words in made.stderr
    assert "Building" not in made.stderr
