"""`builder patch`, `builder prebuild` and the one-file agent, on real virtual environments."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.cli import builder
from tests.support.environments import torch_python
from tests.support.extensions import Environment
from tests.support.patching import (
    PYTHON_VARIABLE,
    other_python,
    probe_that,
    virtual_environment,
)
from tests.support.releases import install_release

pytestmark = pytest.mark.slow

RECIPE = "base: {debian: bookworm}\naccelerator: {kind: cpu}\n"


def in_place(site, *words):
    return builder(*words, "--python", site.root / "venv", cwd=site.root)


def states(ran):
    assert ran.status == 0, ran.stdout + ran.stderr
    return {patch["id"]: patch["state"] for patch in ran.json["patches"]}


@pytest.fixture
def venv(tmp_path):
    site = virtual_environment(tmp_path / "我的 环境").install()
    site.answer_patch()
    site.limit_patch()
    (site.root / "mine.yaml").write_text(RECIPE + "patches: [answer]\n")
    return site


def test_a_person_looks_applies_and_reverts(venv):
    stock = venv.snapshot()
    dry = in_place(venv, "patch", "apply", "--target", "mine.yaml", "--dry-run")
    assert "-    return 41\n+    return 42\n" in dry.stdout
    assert "Nothing was changed." in dry.stdout
    assert venv.snapshot() == stock

    applied = in_place(venv, "patch", "apply", "--target", "mine.yaml", "--json")
    assert states(applied) == {"answer": "applied"}
    assert applied.json["state"] == str(venv / ".accel-builder")
    status = states(in_place(venv, "patch", "status", "--json"))
    assert status == {"answer": "already-applied", "limit": "applies"}

    (venv.root / "patches/answer/patch.yaml").write_text("broken: [")
    assert "answer  reverted" in in_place(venv, "patch", "revert").stdout
    assert venv.snapshot() == stock


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["patch", "apply"], 2, "no patch was chosen"),
        (["patch", "apply", "answr"], 2, "Perhaps you meant `answer`"),
        (["patch", "revert", "answr"], 2, "Perhaps you meant `answer`"),
        (["patch", "apply", "answer", "drifted"], 1, "has 0 of the anchor"),
        (["patch", "status", "drifted"], 1, "has 0 of the anchor"),
        (["patch", "apply", "--target", "dcu"], 3, "has no vllm and no xgrammar"),
        (["patch", "apply", "answer", "--state", "mine.yaml/state"], 3, "Not a directory"),
        (["prebuild", "--target", "mine.yaml"], 2, "nothing to prebuild"),
    ],
)
def test_a_refusal_has_its_status_and_changes_nothing(venv, words, status, message):
    venv.patch("drifted", [{"replace": "absent", "with": ""}], probe_that("False"))
    stock = venv.snapshot()
    ran = in_place(venv, *words, "--json")
    assert (ran.status, ran.json["ok"], venv.snapshot()) == (status, False, stock)
    assert message in json.dumps(ran.json["findings"])


@pytest.mark.parametrize("python", ["nowhere/python", shutil.which("true")])
def test_what_is_no_python_is_bad_input(python):
    ran = builder("patch", "status", "--python", python)
    assert (ran.status, "--python" in ran.stderr) == (2, True)


def test_the_list_shows_every_kind_and_explains_what_is_named(tmp_path):
    (tmp_path / "patches/loop").mkdir(parents=True)
    (tmp_path / "patches/loop/patch.yaml").write_text("kind: template\nwhy: It [b]loops.\n")
    listed = builder("patch", "list", "--json", cwd=tmp_path).json["patches"]
    kinds = {patch["id"]: patch["kind"] for patch in listed}
    assert (kinds["loop"], kinds["xgrammar-hip-flags"]) == ("template", "source")
    assert "loop: It [b]loops." in builder("patch", "list", "loop", cwd=tmp_path).stdout


def test_the_one_file_agent_needs_only_a_bare_python(tmp_path):
    python = os.environ.get(PYTHON_VARIABLE) or other_python("oldest")
    site, agent = virtual_environment(tmp_path, python), tmp_path / "代理.pyz"
    install_release("xgrammar", "0.1.17", site.folder)
    stock = site.snapshot()
    assert builder("agent", "--target", "dcu", "--out", agent).status == 0
    assert agent.stat().st_size < 1_000_000

    def run(*words, status=0):
        variables = {"PATH": os.defpath, "LC_ALL": "C", "PYTHONUTF8": "0"}
        done = subprocess.run([site.python, agent, *words], env=variables, capture_output=True)
        assert done.returncode == status, done.stderr
        return (done.stdout + done.stderr).decode()

    assert "patch apply" in run("prebuild", status=1)
    assert "Perhaps you meant `xgrammar-hip-flags`" in run(
        "patch", "apply", "xgrammar-hip", status=2
    )
    patches = json.loads(run("patch", "apply", "--json"))["patches"]
    outcome = {patch["id"]: (patch["state"], patch["detail"]) for patch in patches}
    assert outcome["xgrammar-hip-infinity"] == outcome["xgrammar-hip-flags"] == ("applied", "")
    assert outcome["vllm-platform-exclusive"] == ("out-of-range", "the package is not installed")
    assert "for gfx906, gfx928\n" in run("prebuild", "--dry-run", "--arch", "gfx906,gfx928")
    assert "Restart" in run("patch", "revert")
    assert site.snapshot() == stock


def test_with_no_target_the_accelerator_is_that_of_torch(venv):
    edits, probe = [{"append": "KIND = '@accelerator@'"}], probe_that("hasattr(core, 'KIND')")
    venv.patch("kind", edits, probe, parameters=["accelerator"])
    refused = in_place(venv, "patch", "apply", "kind")
    assert (refused.status, "Give `--target`" in refused.stderr) == (2, True)

    version = "cuda: Optional[str] = None\nhip: Optional[str] = '6.1.25065'\n"
    venv.install({"torch/__init__.py": "raise OSError", "torch/version.py": version}, name="torch")
    assert states(in_place(venv, "patch", "apply", "kind", "--json")) == {"kind": "applied"}
    assert venv.value("core.KIND") == "'hip'"


def test_the_vendors_script_is_sourced_where_the_shell_did_not(tmp_path):
    site = virtual_environment(tmp_path).install()
    (tmp_path / "env.sh").write_text("echo banner; export SDK=$UNSET/ready; false\n")
    (tmp_path / "mine.yaml").write_text(f"{RECIPE}patches: [a]\nsdk: {{script: {tmp_path}/env.sh}}")
    site.patch("a", [{"append": "X = 1"}], "import os\nassert os.environ['SDK'] == '/ready'")
    assert states(in_place(site, "patch", "status", "-t", "mine.yaml", "--json")) == {
        "a": "not-needed"
    }


@pytest.mark.heavy
def test_a_kernel_prebuilt_in_place_loads_with_no_compiler_and_can_be_removed(tmp_path):
    place = Environment(tmp_path, torch_python())
    source = 'extern "C" int answer() { return 42; }'
    place.write("kernel.cpp", source)
    place.write(
        "kernel.py",
        """
        from torch.utils.cpp_extension import load
        load("tiny", [__file__.replace(".py", ".cpp")], is_python_module=False)
        """,
    )
    (tmp_path / "mine.yaml").write_text(RECIPE + "prebuild: {modules: [kernel]}\n")
    before = sorted(place.site_packages.iterdir())

    def prebuild(*words):
        common = ("--python", place.python, "--json")
        return builder("prebuild", *words, *common, cwd=tmp_path, env=place.variables)

    built = prebuild("--target", "mine.yaml")
    assert built.status == 0, built.stderr
    (entry,) = built.json["prebuilt"]
    loaded = place.run("import kernel; print(open('/proc/self/maps').read())", PATH="")
    assert entry["file"] in loaded.stdout, loaded.stderr

    assert prebuild("--remove").json["removed"] == [entry["file"]]
    assert sorted(place.site_packages.iterdir()) == before


def test_a_target_with_nothing_to_patch_gets_an_agent_that_seals(tmp_path):
    ran = builder("agent", "--target", "cpu", "--out", tmp_path / "cpu.pyz")
    assert ran.status == 0 and " seal --model" in ran.stdout and "patch apply" not in ran.stdout
    assert builder("agent", "--target", "rdk-s100", "--out", tmp_path / "rdk.pyz").status == 2
