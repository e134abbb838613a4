"""The guard's hooks on torch.compile's graphs and C++ kernels. GPU kernels go through Triton's."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import device, policy, seal, tools
from .hooking import HookTarget

GRAPH = "the Inductor graph"
"""How the name of a graph starts in the compile log."""
_EMBEDDED = re.compile(r"^(\w+) = async_compile\.cpp\w*\(.*?'''(.*?)'''", re.M | re.S)


def report_build(target: HookTarget) -> None:
    """Applies the policy to a C++ kernel."""

    def on_build(builder: Any) -> None:
        if not getattr(builder, "_preprocessing", False):
            _report_cpp(_describe_build(builder))

    target.before(on_build)


def report_file(target: HookTarget) -> None:
    """Applies the policy to a C++ kernel of torch 2.4, which has no builder object for them."""

    def on_file(input_path: object, output_path: str, *args: object, **kwargs: object) -> None:
        _report_cpp(_describe_kernel(Path(output_path)))

    target.before(on_file)


def report_graph(target: HookTarget) -> None:
    """Applies the policy to a graph, which can miss even when all its kernels are kept."""

    def look_up(original: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> Any:
        found = original(key, *args, **kwargs)
        graph = found[0] if isinstance(found, tuple) else found
        if graph is None:
            policy.on_miss(f"{GRAPH} {key[:12]!r}", policy.SEAL_IT, ())
        return found

    target.around(look_up)


def turn_off_duck_shapes(target: HookTarget) -> None:
    """Makes a graph's key independent of the order of the requests.

    Sizes that happen to be equal would share a symbol, unless earlier calls had other sizes.
    """
    target.set(False)


def remember_instruction_sets(target: HookTarget) -> None:
    """Keeps the result of Inductor's CPU tests, each of which starts a Python at every start."""
    target.around(_check_or_recall)


def skip_precompiled_header(target: HookTarget) -> None:
    """Skips the header of over 100 MB that Inductor would compile even for a cached kernel."""
    target.always_return(None)


def _report_cpp(kernel: str) -> None:
    policy.on_miss(kernel, policy.SEAL_IT, tools.missing("C++ compiler", "Python.h"))


def _describe_build(builder: Any) -> str:
    if getattr(builder, "_precompiling", False):
        return "Inductor's header"
    return _describe_kernel(Path(builder.get_target_file_path()))


def _describe_kernel(target: Path) -> str:
    with suppress(OSError):
        if b"avx_chk_kernel" in target.with_suffix(".cpp").read_bytes():
            return "Inductor's test of an instruction set"
    key = target.name.partition(".")[0][:12]
    return f"the Inductor kernel {_find_kernel_name(target) or key!r} ({key})"


def _find_kernel_name(target: Path) -> str | None:
    """Finds a kernel's name in the Python module that embeds it. The C++ has only `kernel`."""
    with suppress(OSError, ValueError):
        source = target.with_suffix(".cpp").read_text()
        # The newest module is the one that is being loaded.
        for module in sorted(target.parents[1].glob("*/*.py"), key=os.path.getmtime, reverse=True):
            for name, code in _EMBEDDED.findall(module.read_text()):
                if code.strip() in source:
                    return str(name)
    return None


def _check_or_recall(check: Callable[..., bool], isa: Any, code: str) -> bool:
    question = repr([code, isa.build_arch_flags(), device.cpu_features()])
    key = hashlib.sha256(question.encode()).hexdigest()[:32]
    answer = Path(seal.kernels_folder() or "", "instruction-sets", key)
    with suppress(OSError):
        known = answer.read_text()
        if known in ("True", "False"):
            return known == "True"
    works = check(isa, code)
    with suppress(OSError):
        answer.parent.mkdir(parents=True, exist_ok=True)
        answer.write_text(str(works))
    return works
