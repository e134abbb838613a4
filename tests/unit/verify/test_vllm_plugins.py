"""The checks on a plugin that is laid out like Hygon's `vllm_hcu`.

vLLM's resolver, detectors and plugin loader are those of a real release. The rest of it is absent.
"""

import json

import pytest

from tests.support.binaries import library, library_with_section, named_library, offload_bundle
from tests.support.environments import wheel
from tests.support.releases import release_sources

pytestmark = pytest.mark.slow

REAL_FILES = ("vllm/envs.py", "vllm/plugins/__init__.py", "vllm/platforms/__init__.py")
# Like the vendor's, it refuses another vLLM only from its second call, as vLLM hides the first.
PLUGIN = """
    import os
    calls = []

    def detect():
        calls.append(1)
        if len(calls) > 1 and "WRONG_RELEASE" in os.environ:
            raise RuntimeError("this plugin is for another vLLM")
        return f"{__name__}.platform.VendorPlatform"

    def register():
        __import__(f"{__name__}.operators")
"""


def install_plugin(env, name="vllm_vendor", entry="vendor"):
    env.install(name, source=PLUGIN)
    env.write(f"{name}/platform.py", "class VendorPlatform: ...")
    env.write(f"{name}/operators.py", "")
    entry_points = f"[vllm.platform_plugins]\n{entry} = {name}:detect\n"
    entry_points += f"[vllm.general_plugins]\n{entry}_ops = {name}:register\n"
    env.write(f"{name}-1.0.dist-info/entry_points.txt", entry_points)


@pytest.fixture
def image(env):
    """Both NVML and amdsmi report a card in it, as under DTK's CUDA layer."""
    env.install("vllm", "0.17.0")
    for name in REAL_FILES:
        env.write(name, (release_sources("vllm", "0.17.0") / name).read_text())
    env.write("vllm/platforms/interface.py", "CpuArchEnum = Platform = PlatformEnum = None")
    env.write("vllm/utils/torch_utils.py", "supports_xccl = None")
    imports = "resolve_obj_by_qualname = None\ndef import_pynvml(): return __import__('pynvml')"
    env.write("vllm/utils/import_utils.py", imports)
    env.write("amdsmi.py", "")
    env.unpack(wheel("nvidia-ml-py"))
    env.env["LD_LIBRARY_PATH"] = str(named_library(env.root / "cuda", "libnvidia-ml.so.1").parent)
    install_plugin(env)
    return env


def ask_platform(image, **variables):
    return image.check("vllm-platform", accelerator="hip", env=variables)


def test_one_plugin_wins_over_both_built_in_platforms_and_two_clash(image):
    alone = ask_platform(image)
    assert (alone.faults, alone["vllm-platform"]["skipped"]) == ([], False)
    assert "VendorPlatform" in alone["vllm-platform"]["reason"]

    install_plugin(image, "vllm_rival", "rival")
    (clash,) = ask_platform(image).faults
    assert clash["message"] == "on the card's host it would find rival and vendor, and stop"
    assert "vllm_rival, vllm_vendor" in clash["fix"]
    assert ask_platform(image, VLLM_PLUGINS="rival,rival_ops").faults == []


def test_a_plugin_that_vllm_plugins_leaves_out(image):
    without = ask_platform(image, VLLM_PLUGINS="lora_filesystem_resolver", LD_LIBRARY_PATH="")
    assert without.found() == [("vllm-plugin-disabled", "VLLM_PLUGINS")]
    (partly,) = ask_platform(image, VLLM_PLUGINS="vendor").faults
    assert (partly["severity"], "vendor_ops" in partly["message"]) == ("warning", True)


def test_a_platform_that_does_not_start_is_an_error_unless_it_only_needs_the_card(image):
    assert ask_platform(image, WRONG_RELEASE="1").found() == [("load-failed", "vllm_vendor")]

    image.write("vllm_vendor/platform.py", "import absent_package")
    assert ask_platform(image).found() == [("missing-python-package", "vllm_vendor")]

    image.write("vllm_vendor/platform.py", "raise RuntimeError('No HIP GPUs are available')")
    needs_card = ask_platform(image)
    assert (needs_card.faults, needs_card["vllm-platform"]["skipped"]) == ([], True)

    # vLLM hides this error, and chooses ROCm.
    image.write("vllm_vendor/__init__.py", "def detect(): raise OSError('broken')")
    assert ask_platform(image, LD_LIBRARY_PATH="").found() == [("load-failed", "vllm_vendor")]


def test_the_plugins_entry_points_and_libraries_are_checked_without_being_named(image):
    def check(*patterns):
        request = {"imports": ["vllm.plugins"], "libraries": ["vllm/_C.*so", *patterns]}
        return image.check("imports", "libraries", accelerator="hip", **request)

    library(image.folder / "vllm_vendor/kernels.so")
    sound = check()
    assert sound.faults == []
    assert sound["imports"]["reason"] == "3 of 3 modules import"
    assert sound["libraries"]["reason"] == "1 of 1 libraries load"

    image.write("vllm_vendor/operators.py", "import absent_package")
    image.write("vllm_vendor/kernels.so", "cut")
    assert [where for _, where in check().found()] == [
        "vllm_vendor:register",
        "vllm_vendor/kernels.so",
    ]
    (absent,) = check("!vllm_vendor/*.so", "vllm_vendor/other/*.so")["libraries"]["faults"]
    assert (absent["id"], absent["ours"]) == ("library-not-found", False)


def test_an_image_does_not_claim_a_card_that_the_plugin_has_no_code_for(image):
    kernels = image.folder / "vllm_vendor/kernels.so"
    library_with_section(kernels, ".hip_fatbin", offload_bundle(["gfx936"]))
    card = {"architectures": ["gfx928", "gfx936"], "omit_refused": True}
    image.agent("finish", {"receipt": {"recipe": {"accelerator": card}}})
    receipt = json.loads((image.state / "receipt.json").read_text())
    assert receipt["recipe"]["accelerator"]["architectures"] == ["gfx936"]
