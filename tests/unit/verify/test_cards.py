"""What an image must hold for its card: GPU code, a fitting torch, one platform, no driver."""

import pytest

from builder.agent.checks import driver_versions
from builder.verify.expectation import describe_profiles
from tests.support.binaries import library_with_section, named_library, offload_bundle
from tests.support.environments import wheel
from tests.support.patching import SHIPPED_ONLY

pytestmark = pytest.mark.slow

A800 = {"accelerator": "cuda", "architectures": ["sm_80"], "libraries": ["server/*.so"]}
# vLLM's rule for choosing, cut down. It counts cards through the real pynvml.
PLATFORMS = """
    def nvml():
        import pynvml
        pynvml.nvmlInit()
        return pynvml.nvmlDeviceGetCount()

    def smi():
        import amdsmi
        return len(amdsmi.amdsmi_get_processor_handles())

    def resolve_current_platform_cls_qualname():
        found = []
        for name, count in (("cuda", nvml), ("rocm", smi)):
            try:
                found += [name] * bool(count())
            except Exception:
                pass
        if len(found) > 1:
            raise RuntimeError(f"Only one platform plugin can be activated, but got: {found}")
        return f"vllm.platforms.{found[0]}.Found" if found else "vllm.platforms.interface.None"

    assert resolve_current_platform_cls_qualname().endswith("None"), "the import sees no card"
"""


def test_cuda_code_for_another_card_is_an_error_and_ptx_a_warning(env, fat_binaries):
    env.torch_label(cuda="12.8")
    for name, content in fat_binaries.items():
        library_with_section(env.folder / f"server/{name}.so", ".nv_fatbin", content)
    for unloaded_or_torch in "server/hopper/_C.so", "torch/lib/libtorch_cuda.so":
        library_with_section(env.folder / unloaded_or_torch, ".nv_fatbin", fat_binaries["sm_75"])

    answer = env.check("gpu-code", "driver", promised_driver="525.60.13", **A800)

    assert answer.found() == [
        ("gpu-arch-missing", "server/sm_75.so"),
        ("gpu-arch-missing", "torch/lib/libtorch_cuda.so"),
    ]
    assert answer.found("warning") == [
        ("gpu-ptx-only", "server/ptx_75.so"),
        ("driver-too-old", "host.driver"),
    ]
    assert answer["driver"]["facts"] == {"oldest_driver": "570", "cuda": "12.8"}


def test_the_oldest_driver_comes_from_the_accelerators_profile(env):
    env.torch_label(cuda="14.0")
    kinds = describe_profiles(SHIPPED_ONLY)["kinds"]
    kinds["cuda"]["runtime"]["releases"]["14"] = {"driver": "650.1"}
    assert env.check("driver", kinds=kinds, **A800)["driver"]["facts"]["oldest_driver"] == "650.1"


def test_hip_code_must_cover_every_card(env):
    both, one = offload_bundle(["gfx906:xnack-", "gfx928"]), offload_bundle(["gfx906"])
    for name, content in {"both": both, "one": one, "cut": both[:-4]}.items():
        library_with_section(env.folder / f"server/{name}.so", ".hip_fatbin", content)
    request = {**A800, "accelerator": "hip", "architectures": ["gfx906", "gfx928"]}

    answer = env.check("gpu-code", **request)

    assert answer.found() == [("gpu-arch-missing", "server/one.so")]
    assert "no code for gfx928 (its machine code: gfx906)" in answer.faults[0]["message"]
    assert "cannot be read" in answer["gpu-code"]["reason"] and answer["gpu-code"]["skipped"]


def test_with_no_recipe_the_cards_and_libraries_come_from_the_image(env, fat_binaries):
    env.torch_label(cuda="12.8")
    env.install("vllm", "0.17.0")
    library_with_section(env.folder / "vllm/_C.abi3.so", ".nv_fatbin", fat_binaries["mixed"])
    library_with_section(env.folder / "vllm/_flashmla_C.so", ".nv_fatbin", fat_binaries["sm_75"])

    answer = env.check("gpu-code", accelerator=None)

    assert (answer.accelerator, answer.faults) == ("cuda", [])
    assert answer["gpu-code"]["reason"].endswith("machine code for sm_80, sm_90a")


def test_a_recipe_that_admits_too_old_a_driver(env):
    env.torch_label(cuda="13.0")
    answer = env.check("driver", accelerator="cuda", promised_driver="525.60.13")
    assert answer.found() == [("driver-too-old", "host.driver")]
    assert env.check("driver", accelerator="cuda", promised_driver="580.65.06").faults == []


@pytest.mark.parametrize(
    ("requirement", "oldest"),
    [
        ("cuda>=12.9", "575"),
        ("cuda>=12.9 brand=tesla,driver>=535,driver<536 brand=tesla,driver>=550,driver<551", "535"),
        ("cuda>=12.4,driver>=560", "560"),
        ("cuda>=99.0", None),
        ("", None),
    ],
)
def test_the_oldest_driver_that_the_container_runtime_admits(requirement, oldest):
    assert driver_versions.admitted_by(requirement) == oldest


def test_a_driver_in_the_image_shadows_the_hosts_only_if_it_comes_first(env):
    env.torch_label(cuda="12.9")
    compat = named_library(env.root / "compat", "libcuda.so.575.57.08")
    compat.with_name("libcuda.so.1").symlink_to(compat.name)

    def audit(path, **variables):
        return env.check("driver", accelerator="cuda", env={"LD_LIBRARY_PATH": path, **variables})

    first = audit(f"/usr/local/nvidia/lib64:{compat.parent}")
    assert first.found() == [("cuda-compat-shadow", "LD_LIBRARY_PATH")]
    assert "later than 575.57.08" in first.faults[0]["message"]
    last = audit(f"/usr/lib/x86_64-linux-gnu:{compat.parent}", NVIDIA_REQUIRE_CUDA="cuda>=12.9")
    assert (last.faults, last["driver"]["facts"]["oldest_driver"]) == ([], "575")


def test_a_hip_environment_that_leads_astray(env):
    def audit(**variables):
        return env.check("driver", accelerator="hip", host_mounts=["/opt/hyhal"], env=variables)

    wrong = audit(ROCM_PATH="/opt/absent", LD_LIBRARY_PATH="/opt/dtk/.hyhal/lib:/opt/hyhal/lib")
    assert wrong.found() == [("dtk-wrong-env", "ROCM_PATH")]
    assert wrong.found("warning") == [("dtk-wrong-env", "LD_LIBRARY_PATH")]
    toolkit = env.root / "dtk"
    for folder in "bin", ".hyhal":
        (toolkit / folder).mkdir(parents=True)
    (toolkit / "bin/hipcc").touch(0o755)
    paths = {"PATH": toolkit / "bin", "LD_LIBRARY_PATH": "/opt/hyhal/lib:/opt/dtk/.hyhal/lib"}
    assert audit(ROCM_PATH=toolkit, **paths).faults == []
    (astray,) = audit(ROCM_PATH=toolkit / ".hyhal", **paths).faults
    assert (astray["id"], astray["where"]) == ("dtk-wrong-env", "ROCM_PATH")
    assert astray["fix"] == f"Set it to {toolkit}, which has the compiler."


def test_a_cuda_torch_and_cuda_wheels_under_a_vendors_vllm(env):
    env.install("vllm", "0.7.2+das.opt1")
    env.torch_label(cuda="12.8")
    for name, version in ("nixl", "0.7"), ("nvidia-nccl-cu12", "2.27"), ("deep-ep", "1.0+das"):
        env.install(name, version)

    answer = env.check("torch", accelerator=None)

    assert answer.accelerator == "hip"
    assert answer.found() == [("cuda-wheel-on-hip", "nixl"), ("vendor-torch-replaced", "torch")]
    assert answer.faults[1]["message"] == "these are for CUDA only: nvidia-nccl-cu12"
    assert env.check("torch", accelerator="cuda").faults == []


def test_one_platform_and_the_right_one(env):
    env.install("vllm", "0.17.0")
    env.write("vllm/platforms/__init__.py", PLATFORMS)
    env.unpack(wheel("nvidia-ml-py"))
    layer = {"LD_LIBRARY_PATH": named_library(env.root / "cuda", "libnvidia-ml.so.1").parent}

    def audit(accelerator, variables=()):
        answer = env.check("vllm-platform", accelerator=accelerator, env=variables)
        assert not answer["vllm-platform"]["skipped"], answer["vllm-platform"]["reason"]
        return [(fault["id"], fault["severity"]) for fault in answer.faults]

    assert audit("cuda") == []
    assert audit("cpu") == [("no-platform", "error")]
    assert audit("hip") == [("no-platform", "warning")]
    env.write("amdsmi.py", "raise OSError('needs the card')")
    assert audit("hip") == []
    assert audit("hip", layer) == [("two-platforms", "error")]


def test_a_kind_with_no_code_is_taken_for_neither_cpu_nor_cuda(env):
    env.torch_label()
    env.install("vllm", "0.17.0")
    env.write("wants_card.py", "raise RuntimeError('Failed to infer device type')")
    resolver = "def resolve_current_platform_cls_qualname(): return {!r}".format
    env.write("vllm/platforms/__init__.py", resolver("vllm_npu.platform.NPUPlatform"))
    names = ("imports", "gpu-code", "driver", "torch", "device")

    answer = env.check(*names, "vllm-platform", "jit", accelerator="npu", imports=["wants_card"])

    assert (answer.accelerator, answer.found()) == ("npu", [])
    assert all(answer[name]["skipped"] for name in names)
    assert all("npu" in answer[name]["reason"] for name in names[1:])
    assert answer["vllm-platform"]["reason"] == "vLLM chooses NPUPlatform"
    env.write("vllm/platforms/__init__.py", resolver("vllm.platforms.cpu.CpuPlatform"))
    assert env.check("vllm-platform", accelerator="npu")["vllm-platform"]["skipped"]


def test_with_no_recipe_a_profile_tells_its_kind_by_a_package(env):
    env.torch_label()
    env.install("torch-npu")
    kinds = describe_profiles(SHIPPED_ONLY, "npu")["kinds"]
    kinds["npu"]["packages"] = ["torch-npu"]
    assert env.check("driver", accelerator=None, kinds=kinds).accelerator == "npu"
