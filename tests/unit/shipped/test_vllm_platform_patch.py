"""The platform patch on a real vLLM's resolver. The matrix in tests/e2e covers other releases."""

import pytest

from builder.recipe.targets import load_target
from tests.support.patching import SHIPPED_ONLY, Site, shipped_specs
from tests.support.platforms import check_exclusivity, chosen_platforms, machine
from tests.support.releases import release_sources

pytestmark = pytest.mark.slow

PATCH = "vllm-platform-exclusive"
RESOLVER = "vllm/platforms/__init__.py"


@pytest.fixture
def vllm(tmp_path):
    """Only the files that take part."""
    stock = release_sources("vllm", "0.17.0")
    names = ("vllm/__init__.py", "vllm/envs.py", "vllm/plugins/__init__.py", RESOLVER)
    return Site(tmp_path).install(
        {n: (stock / n).read_bytes() for n in names}, "0.17.0+das", "vllm"
    )


def test_the_dcu_recipe_makes_rocm_the_only_built_in_gpu_platform(vllm):
    (patch,) = (patch for patch in load_target("dcu", SHIPPED_ONLY).patches if patch.id == PATCH)
    check_exclusivity(vllm, patch.as_json())


def test_another_accelerator_takes_the_place_of_the_first(vllm):
    for accelerator, platform in ("hip", "RocmPlatform"), ("cuda", "CudaPlatform"):
        assert vllm.states("apply", *shipped_specs(PATCH, accelerator=accelerator)) == ["applied"]
        assert chosen_platforms(vllm, machine()) == [platform]


@pytest.mark.parametrize(
    ("fork", "state"),
    [
        ("builtin_platform_plugins['dcu'] = lambda: None\nimport vllm.vendor_only", "applies"),
        ("del builtin_platform_plugins['cuda']", "not-needed"),
        ("resolve_current_platform_cls_qualname = lambda: 'vendor.Dcu'", "not-needed"),
        ("del builtin_platform_plugins", "drifted"),
    ],
)
def test_a_vendors_fork_of_the_file(vllm, fork, state):
    with (vllm / RESOLVER).open("a") as stream:
        stream.write(f"\n{fork}\n")
    assert vllm.states("status", *shipped_specs(PATCH, accelerator="hip")) == [state]


@pytest.mark.parametrize(
    ("detect", "state"),
    [("return 'vendor.Platform'", "not-needed"), ("return None", "applies"), ("1 / 0", "applies")],
)
def test_it_is_not_needed_where_a_plugin_takes_the_platform(vllm, detect, state):
    entry_point = "[vllm.platform_plugins]\nvendor = vendor:detect\n"
    files = {"vendor.py": f"def detect():\n    {detect}\n"}
    vllm.install({**files, "vendor-1.0.dist-info/entry_points.txt": entry_point}, name="vendor")
    assert vllm.states("status", *shipped_specs(PATCH, accelerator="hip")) == [state]
