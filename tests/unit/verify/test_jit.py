"""What compiles or downloads at run time, what was prebuilt, and the run on a device."""

import shutil

import pytest

from builder.agent.prebuild import store
from builder.verify.device import read_references
from tests.support.audits import Venv
from tests.support.binaries import library, library_with_section
from tests.support.environments import torch_python
from tests.support.patching import SHIPPED_ONLY

pytestmark = pytest.mark.slow

KERNEL = "xgrammar.kernels.apply_token_bitmask_inplace_cuda"
# A stand-in for the GPU kernel that works word by word, as that one does.
MASKING = """
    import torch

    def apply_token_bitmask_inplace_cuda(logits, bitmask, indices):
        rows = logits.view(-1, logits.shape[-1])
        for row in indices or range(len(rows)):
            bits = [bitmask[row] & (1 << bit if bit < 31 else -(1 << 31)) for bit in range(32)]
            allowed = torch.stack(bits, dim=1).flatten()[: rows.shape[1]] != 0
            rows[row][~allowed] = {banned}
"""


def prebuild(env, module, binary, architectures=()):
    entry = {"name": "op", "module": module, "key": module, "kind": "library"}
    folder = env.state / "prebuilt" / module
    store.put(folder, binary, {**entry, "architectures": list(architectures)})
    return folder / binary.name


def compiler_folder(env, *programs):
    folder = env.root / "bin"
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    return folder


@pytest.fixture
def with_triton(tmp_path):
    """On a Python that has its headers."""
    env = Venv(tmp_path, torch_python())
    env.install("triton")
    return env


def test_triton_needs_a_compiler_that_works(with_triton):
    env = with_triton
    assert env.check("jit", accelerator="cuda").faults == []
    no_cc = env.check("jit", accelerator="cuda", env={"PATH": "/absent"})
    assert no_cc.found() == [("jit-no-cc", "triton")]
    no_assembler = env.check("jit", accelerator="cuda", env={"PATH": compiler_folder(env, "gcc")})
    assert no_assembler.found() == [("jit-missing-dev-files", "triton")]
    assert env.check("jit", accelerator="cpu", env={"PATH": "/absent"}).found() == []


def test_a_check_that_breaks_fails_and_leaves_the_others_their_answers(with_triton):
    compiler = with_triton.write("cc", "not a program")
    compiler.chmod(0o755)
    request = {"accelerator": "cuda", "only": ["jit", "jit-locks"]}

    broken, whole = with_triton.agent("check", request, {"CC": compiler})["checks"]

    (fault,) = broken["faults"]
    assert (fault["id"], fault["severity"]) == ("check-broken", "error")
    assert "Exec format error" in fault["message"]
    assert whole["reason"] == "no locks in the compile caches"


def test_caches_must_be_writable_in_the_images_own_environment(with_triton):
    env = with_triton
    unusable = {"HOME": str(env.write("a-file", "") / "home")}
    answer = env.check("jit", accelerator="cuda", own_env=unusable)
    assert answer.found() == [("cache-not-writable", "HOME")]
    moved = {"TRITON_CACHE_DIR": env.root / "new/cache"}
    assert env.check("jit", accelerator="cuda", own_env=unusable, env=moved).faults == []


def test_an_optional_site_and_a_module_that_was_not_prebuilt_are_warnings(env):
    env.install("flashinfer-python")
    answer = env.check("jit", accelerator="cuda", prebuild_modules=["k"], env={"PATH": "/absent"})
    assert answer.found("warning") == [("jit-no-nvcc", "flashinfer"), ("jit-not-prebuilt", "k")]
    no_ninja = {"PATH": compiler_folder(env, "c++"), "PYTORCH_NVCC": "c++"}
    assert env.check("jit", env=no_ninja).found("warning") == [("jit-no-ninja", "flashinfer")]


def test_stale_locks_count_only_where_a_compile_would_wait(env):
    env.install("aiter")
    of_aiter = env.write("aiter/jit/build/lock_module_rmsnorm", "")
    of_torch = env.write("cache/py311_cu128/op/lock", "")
    env.write("unrelated/lock", "")

    answer = env.check("jit-locks", env={"TORCH_EXTENSIONS_DIR": env.folder / "cache"})

    assert answer.found() == [("jit-stale-lock", str(lock)) for lock in (of_aiter, of_torch)]


def test_a_download_is_seen_even_if_its_error_is_swallowed(env):
    # A numeric look-up of a name fails at once, and sends nothing.
    look_up = "socket.getaddrinfo('{}', 80, flags=socket.AI_NUMERICHOST)"
    env.write(
        "fetches.py", f"import socket\ntry: {look_up.format('hub.invalid')}\nexcept OSError: 0"
    )
    env.write("local.py", f"import socket\n{look_up.format('127.0.0.1')}")

    answer = env.check("downloads", imports=["fetches", "local"])

    assert answer.found("warning") == [("offline-download", "fetches")]
    assert answer.faults[0]["message"] == "importing it contacts hub.invalid"


def test_a_command_that_fetches(env):
    (env.root / "home/.cache/huggingface/hub/models--org--cached").mkdir(parents=True)

    def fetched(*command):
        return [fault["message"] for fault in env.check("downloads", command=command).faults]

    assert fetched("vllm", "serve", "/model/sub", "--model", "org/cached") == []
    installs, names = reversed(fetched("sh", "-c", "pip install ray && vllm serve 'Qwen/Qwen3-8B'"))
    assert "`pip install`" in installs and "Qwen/Qwen3-8B," in names


def test_each_way_that_a_prebuilt_file_fails(env, fat_binaries, tmp_path):
    plain = library(tmp_path / "plain.so")
    files = {
        name: prebuild(env, name, binary, ["sm_80"] if name.startswith("for") else [])
        for name, binary in {
            "good": plain,
            "changed": plain,
            "skipped": plain,
            "deleted": plain,
            "stale": library(tmp_path / "stale.so", "int gone(void); int f() { return gone(); }"),
            "for_80": library_with_section(tmp_path / "a.so", ".nv_fatbin", fat_binaries["mixed"]),
            "for_75": library_with_section(tmp_path / "b.so", ".nv_fatbin", fat_binaries["sm_75"]),
            "for_none": plain,
        }.items()
    }
    for name, file in files.items():
        loads = f"import ctypes, os; ctypes.CDLL({str(file)!r}, os.RTLD_NOW)"
        env.write(f"{name}.py", "" if name == "skipped" else loads)
    env.agent("finish", {"receipt": {"schema": 1}})
    files["changed"].write_bytes(plain.read_bytes() + b"\0")
    shutil.rmtree(files["deleted"].parent)

    answer = env.check("prebuilt", "gpu-code", accelerator="cuda", architectures=["sm_80"])

    assert sorted(answer.found(), key=lambda found: found[1]) == [
        ("prebuilt-damaged", "changed:op"),
        ("prebuilt-damaged", "deleted:op"),
        ("gpu-arch-missing", "for_75:op"),
        ("gpu-arch-missing", "for_none:op"),
        ("prebuilt-not-loaded", "skipped:op"),
        ("undefined-symbol", "stale:op"),
    ]
    assert all(fault["ours"] for fault in answer.faults)


def test_the_device_run_on_a_cpu_with_a_stand_in_for_the_kernel(tmp_path):
    env = Venv.with_real_torch(tmp_path)
    shipped = read_references(SHIPPED_ONLY)[KERNEL]
    scripts = {}
    for module, banned in ("right", "-torch.inf"), ("wrong_sign", "torch.inf"):
        env.write(f"{module}.py", MASKING.format(banned=banned))
        scripts[module] = shipped.replace(KERNEL, module)
    for module in *scripts, "unreferenced":
        prebuild(env, module, library(tmp_path / "op.so"))

    answer = env.check("device", references=scripts)

    assert answer.found() == [("kernel-mismatch", "wrong_sign")]
    assert answer["device"]["reason"].startswith("1 of 3 kernels match their references on the CPU")
    assert answer["device"]["reason"].endswith("no script for them: unreferenced")
    no_card = env.check("device", accelerator="cuda", references={})
    assert no_card.found() == [("device-not-accessible", "device")]
