"""The SDK that components compile against: a package, a sysroot, or a repository on loopback."""

import gzip
import hashlib
import lzma
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builder.context import sdk_files
from builder.context.plan import Plan
from builder.errors import InputError, MissingError
from builder.locations import SHIPPED
from builder.make.lock import write_lock
from builder.progress import Progress
from builder.recipe.lock import current_lock
from builder.resolve.build_sdk import with_sdk
from tests.support import rdk
from tests.support.rdk import pack_deb

HEADER, LIBRARY = "usr/include/hobot/dnn/hb_dnn.h", "usr/hobot/lib/libdnn.so"


def elf_for(machine):
    return b"\x7fELF\2\1\1".ljust(18, b"\0") + bytes([{"aarch64": 183, "x86_64": 62}[machine], 0])


def write_sysroot(root, header=b"// the vendor's"):
    """libdnn.so is an absolute link, as on a board."""
    files = {HEADER: header, f"{LIBRARY}.1": elf_for("aarch64"), "etc/shadow": b"private"}
    files["usr/hobot/lib/libhbucp.so"] = elf_for("aarch64")
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    (root / LIBRARY).symlink_to(f"/{LIBRARY}.1")
    return root


@pytest.fixture
def sysroot(tmp_path):
    return write_sysroot(tmp_path / "板子 root")


@pytest.fixture
def planned(project, tmp_path, monkeypatch):
    monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "cache"))

    def plan(given=None, recipe="", **options):
        project.write("recipes/app.yaml", f"extends: rdk-s100\n{recipe}")
        return with_sdk(Plan(project.target(), None, None), given, Progress(), **options)

    return plan


def test_a_package_and_its_sysroot_give_the_named_files_alone(planned, sysroot, tmp_path):
    plans = [planned(sysroot), planned(pack_deb(sysroot, tmp_path / "a b.deb"))]
    for plan in plans:
        assert set(plan.sdk_files) == {HEADER, LIBRARY, "usr/hobot/lib/libhbucp.so"}
        assert plan.sdk_files[LIBRARY] == elf_for("aarch64")
        assert "stand-in" not in plan.labels
    assert plans[0].digest == plans[1].digest
    (sysroot / HEADER).write_text("// a later release")
    assert planned(sysroot).digest != plans[0].digest


def test_the_stand_ins_headers_label_the_image(planned, tmp_path):
    header = (rdk.STAND_IN / "include/hobot/hb_ucp_sys.h").read_bytes()
    assert planned(write_sysroot(tmp_path / "root", header)).labels["stand-in"] == "hobot-dnn"


def relink(path, target):
    path.unlink()
    path.symlink_to(target)


FAULTS = {
    "has no usr/hobot/lib/libdnn.so": lambda root: (root / f"{LIBRARY}.1").unlink(),
    "is built for x86_64": lambda root: (root / f"{LIBRARY}.1").write_bytes(elf_for("x86_64")),
    "loop of links": lambda root: relink(root / LIBRARY, "libdnn.so"),
    "nests folders": lambda root: (root / "usr/include/hobot/again").symlink_to("."),
    # This machine has the file, and the sysroot does not.
    "has no usr/include/hobot": lambda root: relink(root / HEADER, "../" * 30 + "etc/passwd"),
}


@pytest.mark.parametrize("packed", [False, True], ids=["sysroot", "deb"])
@pytest.mark.parametrize("message", FAULTS)
def test_an_unfit_sdk_is_refused(planned, sysroot, tmp_path, message, packed):
    FAULTS[message](sysroot)
    with pytest.raises(InputError, match=message) as refusal:
        planned(pack_deb(sysroot, tmp_path / "a.deb") if packed else sysroot)
    assert refusal.value.fault == "sdk-unusable" and "hobot-dnn" in refusal.value.remedy


def test_what_is_no_whole_package_is_refused(planned, sysroot, tmp_path):
    whole = pack_deb(sysroot, tmp_path / "a.deb").read_bytes()
    for content, message in ((whole[:-100], "is damaged"), (b"<html>Log in", "neither a")):
        (tmp_path / "a.deb").write_bytes(content)
        with pytest.raises(InputError, match=message):
            planned(tmp_path / "a.deb")
    with pytest.raises(InputError, match="No such file"):
        planned(tmp_path / "absent.deb")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES", "MAX_PACKAGE_BYTES"])
def test_each_limit_holds(planned, sysroot, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sdk_files, limit, 2)
    with pytest.raises(InputError, match=r"exceeds|unpacks to more"):
        planned(pack_deb(sysroot, tmp_path / "a.deb"))


def test_the_flags_are_refused_where_they_mean_nothing(project):
    project.recipe()
    ran = project.builder("render", "--target", "app", "--out", "out", "--sdk", ".")
    assert ran.status == 2 and "compiles against no SDK" in ran.stderr
    ran = project.make("--export", "out")
    assert ran.status == 2 and "no programs that run without a container" in ran.stderr
    project.write("taken", "a file")
    ran = project.builder("make", "--target", "rdk-s100", "--export", "taken")
    assert ran.status == 2 and "cannot write" in ran.stderr


class Repository:
    def __init__(self, root):
        self.root = root
        self.listing = root / "dists/jammy/main/binary-arm64"
        self.listing.mkdir(parents=True)
        self.sums, self.index = {}, ""
        for version in ("4.0.9", "4.0.10", "4.0.10~rc1"):
            sysroot = write_sysroot(root / version, version.encode())
            package = pack_deb(sysroot, root / f"{version}.deb")
            self.sums[version] = hashlib.sha256(package.read_bytes()).hexdigest()
            self.list("hobot-dnn", version, package.name, self.sums[version])
        self.list("hobot-dnn-samples", "9", "absent.deb", "0" * 64)
        (self.listing / "Packages").write_text(self.index)

    def list(self, *values):
        self.index += "Package: {}\nVersion: {}\nFilename: {}\nSHA256: {}\n\n".format(*values)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    served = Repository(tmp_path / "apt")
    handler = partial(SimpleHTTPRequestHandler, directory=served.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(
            "BUILDER_SDK_MIRROR", f"http://me:s3cret@127.0.0.1:{server.server_port}/"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        server.shutdown()


@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress)]
)
def test_the_newest_package_is_taken(planned, repository, suffix, pack):
    (repository.listing / "Packages").unlink()
    (repository.listing / f"Packages{suffix}").write_bytes(pack(repository.index.encode()))
    assert planned().sdk_files[HEADER] == b"4.0.10"


def test_a_pinned_package_is_taken_and_then_needs_no_repository(planned, repository):
    recipe = f"build_sdk: {{sha256: '{repository.sums['4.0.9']}'}}"
    assert planned(recipe=recipe).sdk_files[HEADER] == b"4.0.9"
    (repository.listing / "Packages").unlink()
    assert planned(recipe=recipe).sdk_files[HEADER] == b"4.0.9"


def lock(project, **options):
    project.write("recipes/app.yaml", "extends: rdk-s100")
    options = {"upgrade": False, **options}
    return write_lock(project.target(), engine_name=None, progress=Progress(), **options).lock


def test_the_lock_pins_the_package(project, planned, repository, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="the lock does not pin the vendor's SDK"):
        planned(locked=True)
    assert lock(project).build_sdk.sha256 == repository.sums["4.0.10"]

    newer = pack_deb(write_sysroot(tmp_path / "5", b"5"), repository.root / "5.deb")
    repository.list("hobot-dnn", "5", newer.name, hashlib.sha256(newer.read_bytes()).hexdigest())
    (repository.listing / "Packages").write_text(repository.index)
    monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "another machine"))
    lock(project)
    assert planned(locked=True).sdk_files[HEADER] == b"4.0.10"
    assert planned(repository.root / "4.0.10", locked=True).sdk_files[HEADER] == b"4.0.10"
    with pytest.raises(InputError, match="not the one that the lock pins"):
        planned(newer, locked=True)
    assert planned(newer).sdk_files[HEADER] == b"5"

    lock(project, upgrade=True)
    assert planned(locked=True).sdk_files[HEADER] == b"5"


def test_a_lock_from_a_root_folder_pins_the_files(project, planned, repository):
    assert lock(project, sdk=repository.root / "4.0.10").build_sdk.sha256 is None
    assert planned(locked=True).sdk_files[HEADER] == b"4.0.10"
    lock(project, sdk=repository.root / "4.0.9")
    with pytest.raises(InputError, match="not the one that the lock pins"):
        planned()


def test_a_stored_lock_pins_the_sdk_of_a_render(project):
    recipe = SHIPPED / "tests/formats/sdk-lock-1/site.yaml"
    assert current_lock(project.target(str(recipe))).build_sdk.sha256 == "a" * 64
    ran = project.builder("render", recipe, "--out", "out")
    assert ran.status == 0, ran.stderr
    assert f'"main", "{"a" * 64}"]' in (project.root / "out/Dockerfile").read_text()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("4.0.10.deb", b"tampered", "does not match its index"),
        ("dists/jammy/main/binary-arm64/Packages", b"<html>Log in", "has none for linux/arm64"),
        ("dists/jammy/main/binary-arm64/Packages.gz", gzip.compress(b"a")[:-6], "damaged index"),
    ],
    ids=["package", "login page", "index"],
)
def test_a_bad_repository_is_explained(planned, repository, file, content, message):
    (repository.root / file).write_bytes(content)
    with pytest.raises(MissingError, match=message) as refusal:
        planned()
    assert "--sdk FILE" in refusal.value.remedy and "s3cret" not in refusal.value.message


def test_with_no_sdk_the_user_is_told_how_to_get_it(planned):
    with pytest.raises(MissingError) as refusal:
        planned()
    assert refusal.value.fault == "sdk-missing"
    assert "apt-get download hobot-dnn" in refusal.value.remedy
