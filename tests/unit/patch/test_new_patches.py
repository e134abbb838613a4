"""`patch import`, `capture` and `rebase` as a person runs them."""

import shutil

import pytest
import yaml
from packaging.specifiers import SpecifierSet

from builder.patch.ranges import widened
from tests.support.diffs import Repository, files_below, run
from tests.support.patching import DEMO, probe_that, virtual_environment
from tests.support.projects import Project
from tests.support.releases import install_release, release_sources

pytestmark = pytest.mark.slow

CORE = "demo/core.py"
INIT = "demo/__init__.py"
SOURCE = "LIMIT = 1\n\n\ndef answer():\n    return 41\n"
STOCK = "VERSION = '1.0'\n" + SOURCE


@pytest.fixture
def user(tmp_path):
    return Project(tmp_path / "项目 one")


def patch(user, *words, status=0):
    ran = user.builder("patch", *words, "--json")
    assert ran.status == status, ran.stdout + ran.stderr
    return ran.json


def test_an_import_says_what_it_left_out_and_a_misfit_writes_nothing(user, tmp_path):
    site = virtual_environment(tmp_path).install(version="1.0+das.opt1")
    repository = Repository(tmp_path / "repository", DEMO, "src/")
    repository.commit({f"src/{CORE}": DEMO[CORE].replace("41", "42")}, "Mend the 答案")
    repository.commit({"tests/test_core.py": "pass\n"}, "Test it")
    repository.git("format-patch", "--cover-letter", "-o", user.root / "series", "old")
    words = ["import", "series", "--package", "Demo", "--python", site.python, "--id"]

    shown = user.builder("patch", *words, "fix").stdout
    assert "left out tests/test_core.py (not installed, 1 hunk)" in shown
    assert yaml.safe_load((user.root / "patches/fix/patch.yaml").read_text()) == {
        "schema": 2,
        "why": "Mend the 答案; Test it",
        "package": "demo",
        "versions": "==1.0",
        "edits": [{"diff": "changes.diff"}],
    }
    assert "exists already" in patch(user, *words, "fix", status=2)["findings"][0]["message"]

    site.install({**DEMO, CORE: "\n\n" + DEMO[CORE].replace("41", "40")})
    (error,) = patch(user, *words, "other", status=1)["findings"]
    assert error["id"] == "patch-drifted"
    assert "-    return 41\n    +    return 42" in error["message"]
    assert "!    8 |     return 40" in error["message"]
    assert [path.name for path in (user.root / "patches").iterdir()] == ["fix"]


def test_an_import_for_a_target_is_tried_on_the_release_that_it_installs(user, tmp_path):
    user.wheel("demo", "1.0", source=SOURCE)
    user.wheel("demo", "2.0")
    user.recipe("packages: [demo<2]")
    diff = Repository(tmp_path / "r", {INIT: STOCK}).commit({INIT: STOCK + "X = 1\n"}).diff()
    (user.root / "a.diff").write_bytes(diff)
    made = patch(user, "import", "a.diff", "--id", "x", "--package", "demo", "--target", "app")
    assert (made["versions"], made["files"]) == ("==1.0", [INIT])


def test_edits_by_hand_are_captured_on_top_of_our_own_patches(user, tmp_path):
    wheel = user.wheel("demo", "1.0", source=SOURCE)
    site = virtual_environment(tmp_path).install({INIT: STOCK, CORE: "A = 1\n"}, "1.0+vendor")
    fresh = virtual_environment(tmp_path / "fresh").install({INIT: STOCK, CORE: "A = 1\n"})
    ours = site.patch("ours", [{"replace": "A = 1", "with": "A = 2"}], probe_that("core.A == 2"))
    shutil.copytree(site.root / "patches", user.root / "patches")
    patch(user, "apply", ours["id"], "--python", site.python)

    (site / INIT).write_text(STOCK.replace("41", "42"))
    (site / CORE).unlink()
    (site / "demo/new").mkdir()
    (site / "demo/new/__init__.py").touch()
    (site / "demo/core.py.orig").write_text("A = 2\n")
    edited = {name: file for name, file in files_below(site.folder).items() if "orig" not in name}
    words = ["capture", "--python", site.python, "--id"]

    made = patch(user, *words, "mine")
    assert [entry["file"] for entry in made["left_out"]] == ["demo/core.py.orig"]
    patch(user, "apply", "ours", "mine", "--python", fresh.python)
    assert files_below(fresh.folder) == edited

    wheel = wheel.rename(tmp_path / wheel.name)
    user.wheel("demo", "1.0", source="ANOTHER_BUILD = 1\n")
    assert patch(user, *words, "again", status=3)["findings"][0]["id"] == "patch-no-original"
    assert patch(user, *words, "again", "--wheel", wheel)["files"] == made["files"]


def test_a_file_that_was_made_executable_is_captured(user, tmp_path):
    files = {"demo/edited.sh": "true\n", "demo/tool.sh": "true\n"}
    more = {name: text.encode() for name, text in files.items()}
    user.wheel("demo", "1.0", source=SOURCE, more=more)
    site = virtual_environment(tmp_path).install({INIT: STOCK, **files})
    fresh = virtual_environment(tmp_path / "fresh").install({INIT: STOCK, **files})
    (site / "demo/edited.sh").write_text("false\n")
    for name in files:
        (site / name).chmod(0o755)

    patch(user, "capture", "--python", site.python, "--package", "demo", "--id", "mine")
    patch(user, "apply", "mine", "--python", fresh.python)
    executable = {file.name for file in (fresh / "demo").glob("*.*") if file.stat().st_mode & 0o100}
    assert executable == {"edited.sh", "tool.sh"}


def test_a_rebase_widens_only_what_fits(user):
    edits = {
        "fits": "{replace: LIMIT = 1, with: LIMIT = 2}",
        "stacked": "{replace: LIMIT = 2, with: LIMIT = 3}",
        "upstream": "{replace: return 41, with: return 42}",
        "conflicts": "{replace: 'def answer():', with: 'def answer(x=0):'}",
    }
    for name, edit in edits.items():
        head = "why: A test.\npackage: demo\nversions: ==1.0  # tried\n"
        user.write(f"patches/{name}/patch.yaml", f"{head}edits: [{{file: {INIT}, {edit[1:]}]\n")
    user.write("patches/stacked/probe.py", "import a_dependency")
    user.wheel("demo", "1.2", source=SOURCE.replace("41", "42").replace("()", "(n)"))
    user.recipe(f"patches: {[*edits, 'xgrammar-hip-flags']}")
    before = files_below(user.root, "patches")

    assert "--to demo==1.2" in str(patch(user, "rebase", "-t", "app", "--to", "1.2", status=2))
    assert "no version" in str(patch(user, "rebase", "fits", "--to", "9", status=2))
    patch(user, "rebase", "fits", "--to", "1.2", "--dry-run")
    assert files_below(user.root, "patches") == before

    answer = patch(user, "rebase", "-t", "app", "--to", "demo==1.2", status=1)
    states = [result["state"] for result in answer["patches"]]
    assert states == ["fits", "fits", "upstream", "conflicts", "not-tried"]
    assert "its probe needs a_dependency" in answer["patches"][1]["detail"]
    assert "5 | def answer(n):" in answer["findings"][0]["message"]
    for name, file in files_below(user.root, "patches").items():
        range_ = b'">=1.0,<=1.2"' if name.split("/")[1] in ("fits", "stacked") else b"==1.0"
        assert file.content == before[name].content.replace(b"==1.0", range_)


@pytest.mark.parametrize(
    ("versions", "release", "expected"),
    [
        ("==1.2", "1.0", ">=1.0,<=1.2"),
        (">=1, <2", "1.5", ">=1, <2"),
        (">=1,<2", "2", ">=1,<=2"),
        ("~=1.4.2", "1.6", ">=1.4.2,<=1.6"),
        ("==1.*", "0.9", ">=0.9,<2"),
        (">1,!=1.3,!=1.4", "1.3", ">1,!=1.4"),
    ],
)
def test_a_widened_range_holds_the_old_one_and_the_release(versions, release, expected):
    assert widened(versions, release) == expected
    assert release in SpecifierSet(expected)


@pytest.mark.heavy
def test_the_diff_of_two_vllm_releases_applies_to_the_older(user, tmp_path):
    old, new = "0.17.0", "0.18.1"
    folders = ("vllm/entrypoints", "vllm/v1", "vllm/tool_parsers")
    files = {
        version: {
            name: file.content
            for folder in folders
            for name, file in files_below(release_sources("vllm", version), folder).items()
            if name.endswith(".py")
        }
        for version in (old, new)
    }
    repository = Repository(tmp_path / "vllm", files[old])
    run("rm", "-r", "vllm", cwd=repository.folder)
    (user.root / "next.diff").write_bytes(repository.commit(files[new]).diff())
    site = virtual_environment(tmp_path)
    install_release("vllm", old, site.folder)
    stock = site.snapshot()

    words = ["--python", site.python]
    made = patch(user, "import", "next.diff", "--id", "next", "--package", "vllm", *words)
    assert len(made["files"]) > 100
    print(len(made["files"]), "files;", made["detail"])
    patch(user, "apply", "next", *words)
    applied = {n: f.content for top in folders for n, f in files_below(site.folder, top).items()}
    assert applied == files[new]
    patch(user, "revert", *words)
    assert site.snapshot() == stock
