"""Patches with no probe, and edits that add, delete, move and change modes."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from builder.locations import SearchPath
from builder.recipe.patches import load_patch
from tests.support.patching import DEMO, SHIPPED_ONLY, Site

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[2] / "formats"
STORED = SearchPath(SHIPPED_ONLY.recipes, (FORMATS,), ())
# What tests/formats/patch-2 is for.
STOCK = {**DEMO, "demo/old/gone.py": "GONE = 1\n", "demo/name.py": "N = 1\n", "demo/run.sh": ""}
KILL_AT = """
import os, signal
steps, agent, replace = 0, os.getpid(), os.replace
def counted(*arguments):
    global steps
    steps += 1
    if steps == {} and os.getpid() == agent:
        os.kill(agent, signal.SIGKILL)
    replace(*arguments)
os.replace = counted
"""


def new_file(site, name, text="X = 1", patch="new"):
    diff = f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{text}\n"
    return site.patch(patch, [{"diff": "a.diff"}], None, {"a.diff": diff})


def test_an_unprobed_patch_says_so_and_is_not_made_twice(site):
    spec = site.patch("a", [{"append": "X = 1"}], None)
    (result,) = site.call("apply", spec)["patches"]
    assert (result["state"], result["unprobed"]) == ("applied", True)
    assert result["detail"] == "unprobed: the changed files compile and import"
    assert [(found["intact"], found["probe_passed"]) for found in site.audit()] == [(True, None)]
    assert site.states("status", {**spec, "id": "b"}) == ["not-needed"]


def test_an_unprobed_patch_must_import_as_before(site):
    broken = site.patch("a", [{"append": "import absent"}], None)
    assert "demo.core does not import" in site.refusal("apply", broken)["message"]
    misspelt = new_file(site, "demo/new.py", "from demo.core import LIMT")
    assert "demo.new does not import" in site.refusal("apply", misspelt)["message"]

    site.install({**DEMO, "demo/core.py": "import a_driver\n"})
    (result,) = site.call("status", broken)["patches"]
    assert (result["state"], "a_driver" in result["detail"]) == ("applies", True)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("NOTES.md", "outside the folders of demo"),
        ("tests/test_a.py", "outside the folders of demo"),
        ("demo/plugin/new.py", "outside the folders of demo"),
        ("demo/plugin/a.py", "belongs to other"),
        ("demo/core.py/a.py", "is a file"),
    ],
)
def test_a_patch_keeps_to_its_own_package(site, name, words):
    site.install({"demo/plugin/a.py": ""}, name="other")
    assert words in site.refusal("apply", new_file(site, name))["message"]


def test_a_patch_of_format_1_keeps_its_checksum(site):
    spec = load_patch("patch-1", STORED).bound("hip").as_json()
    assert spec["sha256"] == "dc143a9b9a182b5f9dccec4818ed6b941e626e4f9c8278caca1da0d0930ff28b"
    assert site.states("apply", spec) == ["applied"]
    assert json.loads((site.state / "patches/ledger.json").read_text())["schema"] == 2


def test_a_stored_patch_of_format_2_applies_under_another_and_reverts(tmp_path):
    site = Site(tmp_path).install(STOCK)
    (site / "demo/old").chmod(0o750)
    stock = site.snapshot()
    other = new_file(site, "demo/old/gone.py")
    site.states("apply", load_patch("patch-2", STORED).as_json())
    patched = site.snapshot()
    assert "demo/old" not in patched
    assert patched["demo/run.sh"][1] & 0o111
    assert {"demo/new/__init__.py", "demo/new/name.py", "demo/E=8,N=1.json"} < set(patched)

    site.states("apply", other)
    site.states("revert", ids=["new"])
    assert site.snapshot() == patched
    site.states("apply", other)
    site.states("revert")
    assert site.snapshot() == stock


@pytest.mark.parametrize("step", [8, 11])
def test_a_kill_among_new_and_emptied_folders_leaves_the_old_state(tmp_path, step):
    site = Site(tmp_path).install(STOCK)
    stock = site.snapshot()
    spec = load_patch("patch-2", STORED).as_json()
    assert site.start("apply", spec, prelude=KILL_AT.format(step)).returncode == -signal.SIGKILL
    assert site.snapshot() == stock


def test_a_stored_state_of_format_2_still_reverts(tmp_path):
    site = Site(tmp_path).install(STOCK)
    stock = site.snapshot()
    site.states("apply", load_patch("patch-2", STORED).as_json())
    shutil.rmtree(site.state / "patches")
    shutil.copytree(FORMATS / "patch-state-2", site.state / "patches")
    assert site.states("status") == ["already-applied"]
    site.states("revert")
    assert site.snapshot() == stock
