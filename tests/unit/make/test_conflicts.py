"""What `lock` refuses and reports. The wheels are empty, with the names of the real ones."""

import pytest

from builder.locations import SearchPath
from builder.make.conflicts import conflicts
from builder.recipe.lock import current_lock
from builder.recipe.targets import load_target

CUDA_12 = "nvidia-cuda-runtime-cu12==12.8.90"
RELEASES = {
    "0.6.3": [CUDA_12],
    "0.7.2": [CUDA_12, "xgrammar==0.1.11"],
    "0.7.3": [CUDA_12, "xgrammar==0.1.17"],
    "0.11.0": [CUDA_12, "xgrammar==0.1.29", "transformers>=4.55"],
    "0.17.0": [CUDA_12, "xgrammar==0.1.29"],
    "0.35.0": ["nvidia-cuda-runtime==13.0.96", "xgrammar==0.1.29"],
}
CUDA_13 = "prebuild: {toolchain: {replace: [cuda-version=13.0]}}\nhost: {driver: 580.65.06}\n"


@pytest.fixture
def lock(project):
    for version, requires in RELEASES.items():
        project.wheel("vllm", version, requires=requires)
        for name, _, pinned in (line.partition("==") for line in requires if "==" in line):
            project.wheel(name, pinned)
    for version in ("4.57.6", "5.0.0"):
        project.wheel("transformers", version)

    def lock(packages, more="", flags=("--json",)):
        project.write("recipes/app.yaml", f"extends: cuda-a800\npackages: [{packages}]\n{more}")
        return project.builder("lock", "app", *flags)

    return lock


@pytest.mark.parametrize(
    ("packages", "more", "ids"),
    [
        ("vllm==0.35.0", "", ["cuda-major-mismatch", "driver-too-old"]),
        ("vllm==0.6.3", "", ["patch-drifted"]),
        ("vllm==0.7.2", "", ["patch-out-of-range"]),
        ("vllm==0.11.0, transformers==5.0.0", "", ["transformers-too-new"]),
        ("vllm==0.17.0", CUDA_13, ["cuda-major-mismatch"]),
        ("vllm==0.35.0", CUDA_13 + "accelerator: {architectures: [sm_70]}", ["gpu-arch-missing"]),
    ],
)
def test_what_cannot_work_is_refused_and_no_lock_is_written(packages, more, ids, lock, project):
    ran = lock(packages, more)
    assert (ran.status, ran.ids, ran.json["lock"]) == (1, ids, None)
    assert not (project.root / "recipes/app.lock").exists()


@pytest.mark.parametrize(
    ("packages", "more", "ids"),
    [
        ("vllm==0.35.0", CUDA_13, []),
        ("vllm==0.11.0, transformers<5", "", []),
        ("vllm==0.6.3", "patches: {replace: []}\nprebuild: null", []),
        ("vllm==0.7.3", "", ["patch-out-of-range"]),
        (
            "vllm==0.11.0, transformers==5.0.0",
            "checks: {waive: [{id: transformers-too-new, where: vllm, reason: patched}]}",
            ["transformers-too-new"],
        ),
    ],
)
def test_each_remedy_and_a_waiver_are_accepted(packages, more, ids, lock):
    ran = lock(packages, more)
    assert (ran.status, ran.ids) == (0, ids), ran.stdout


def test_old_and_new_are_printed_and_a_refusal_keeps_the_old_lock(lock, project):
    assert lock("vllm==0.17.0").status == 0
    kept = (project.root / "recipes/app.lock").read_text()
    assert lock("vllm==0.35.0").status == 1
    assert (project.root / "recipes/app.lock").read_text() == kept
    rows = [line.split() for line in lock("vllm==0.35.0", CUDA_13, ()).stdout.splitlines()]
    assert [row[1:] for row in rows if row[0] == "packages"] == [
        ["nvidia-cuda-runtime", "-", "13.0.96"],
        ["nvidia-cuda-runtime-cu12", "12.8.90", "-"],
        ["vllm", "0.17.0", "0.35.0"],
    ]


@pytest.mark.parametrize("name", ["cpu", "cuda-a800", "cuda-a800-cu13"])
def test_the_shipped_locks_have_no_conflict(name):
    target = load_target(name, SearchPath.default())
    assert conflicts(None, target, None, current_lock(target)) == ()
