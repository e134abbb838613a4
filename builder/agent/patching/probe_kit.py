"""What a probe imports as `probe_kit`. Stored probes rely on these names.

This file's text is the program of a fresh interpreter, so it imports nothing from builder.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from subprocess import CompletedProcess
    from unittest.mock import MagicMock

FAULT_STATUS = 86
SKIP_STATUS = 87
_COMPILERS = {"c": ("cc", "gcc", "clang"), "c++": ("c++", "g++", "clang++")}


def fault(message: str) -> NoReturn:
    """Reports the fault that the patch fixes. No `except` in the code under test can hide it."""
    _leave(message, FAULT_STATUS)


def skip(reason: str) -> NoReturn:
    """Says that this machine lacks what the probe needs. The edits then go by their anchors."""
    _leave(reason, SKIP_STATUS)


def stub(*names: str) -> MagicMock:
    """Puts mocks in the place of these modules, parents first, and returns the first."""
    mocks = [_mock_module(name) for name in names]
    for name, mock in zip(names, mocks):
        sys.modules[name] = mock
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            setattr(sys.modules[parent], child, mock)
    return mocks[0]


def import_alone(name: str, *, stubbing: tuple[str, ...] = ()) -> ModuleType:
    """Imports an installed module without running the `__init__` of the packages around it.

    Every other module of the packages in `stubbing` is a mock from then on.
    """
    parts = name.split(".")
    for parent in (".".join(parts[:depth]) for depth in range(1, len(parts))):
        if parent not in sys.modules:
            spec = importlib.util.find_spec(parent)
            if spec is None:
                raise ModuleNotFoundError(f"No module named {parent!r}", name=parent)
            sys.modules[parent] = importlib.util.module_from_spec(spec)
    sys.meta_path.insert(0, _Stubs(stubbing, name))
    return importlib.import_module(name)


def extension_request(module: str, *, hip: bool) -> SimpleNamespace:
    """Imports `module` as on a machine with a card and a toolkit, with a mock for torch.

    Returns the GPU `source` and `flags` that it gives to `load` or `load_inline`.
    """
    from pathlib import Path
    from unittest.mock import patch

    torch = stub("torch", "torch.utils", "torch.utils.cpp_extension")
    torch.version.hip, torch.version.cuda = ("6.1", None) if hip else (None, "12.8")
    sys.modules.pop(module, None)
    with patch("shutil.which", return_value=sys.executable):
        import_alone(module)
    extension = torch.utils.cpp_extension
    call = extension.load_inline.call_args or extension.load.call_args
    assert call, f"{module} calls neither `load` nor `load_inline`"
    sources = call.kwargs.get("cuda_sources") or [
        Path(file).read_text("utf-8") for file in call.kwargs["sources"]
    ]
    return SimpleNamespace(
        source=sources if isinstance(sources, str) else "\n".join(sources),
        flags=list(call.kwargs.get("extra_cuda_cflags") or ()),
    )


def run_compiler(language: str, flags: list[str], source: str) -> CompletedProcess[str]:
    """Gives `source` to the host's `c` or `c++` compiler. Skips the probe if none works."""
    import shutil
    import subprocess
    from unittest.mock import patch

    def run(compiler: str, text: str) -> CompletedProcess[str]:
        command = [compiler, *flags, "-x", language, "-"]
        # The image's guard may forbid compilers to its server, which a probe is not.
        with patch.dict(os.environ, BUILDER_JIT="allow"):
            return subprocess.run(
                command, input=text, capture_output=True, encoding="utf-8", errors="replace"
            )

    for compiler in filter(None, map(shutil.which, _COMPILERS[language])):
        if run(compiler, "").returncode == 0:
            return run(compiler, source)
    skip(f"there is no {language.upper()} compiler")


def _leave(message: str, status: int) -> NoReturn:
    sys.stdout.flush()
    print("\n" + " ".join(message.split()), file=sys.stderr, flush=True)
    os._exit(status)


def _mock_module(name: str) -> MagicMock:
    from unittest.mock import MagicMock

    return MagicMock(name=name, __path__=[], __spec__=None)


class _Stubs:
    """Finds and loads a mock for each module of some packages, but for one."""

    def __init__(self, packages: tuple[str, ...], real: str) -> None:
        self.packages = packages
        self.real = real

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_stubbed = name != self.real and name.partition(".")[0] in self.packages
        return ModuleSpec(name, self, is_package=True) if is_stubbed else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> MagicMock:
        return _mock_module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A mock is complete as it is created."""


def _main(probe: str, shadows: dict[str, str]) -> None:
    """Each shadow stands just ahead of the folder whose future it shows."""
    for root, shadow in shadows.items():
        places = [os.path.abspath(entry) for entry in sys.path]
        sys.path.insert(places.index(root) if root in places else 0, shadow)
    sys.modules["probe_kit"] = sys.modules["__main__"]
    exec(compile(probe, "probe.py", "exec", dont_inherit=True), {"__name__": "__main__"})
