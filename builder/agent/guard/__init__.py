"""The JIT guard: loads prebuilt kernels and applies BUILDER_JIT to the others.

This package is copied into site-packages under another name, so it uses only the standard library
and relative imports. This file runs at every interpreter start and imports nothing new.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# The audit events by which Python announces a new program.
_PROGRAM_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}


class _ImportWatcher:
    """An import finder that finds nothing itself, and hooks what the later finders find."""

    def __init__(self, state: str, modules: "Collection[str]") -> None:
        self.state = state
        self.modules = frozenset(modules)

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in self.modules:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._attach_after_import(spec)
                return spec
        return None

    def _attach_after_import(self, spec: "ModuleSpec") -> None:
        if spec.loader is None:
            return
        execute = spec.loader.exec_module

        def execute_and_attach(module: "ModuleType") -> None:
            execute(module)
            if module.__name__ == spec.name:  # One loader may serve many modules.
                self.attach(module)

        spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]

    def attach(self, module: "ModuleType") -> None:
        from .hooking import attach_hooks

        attach_hooks(module, self.state)


def _on_audit(event: str, arguments: "tuple[object, ...]") -> None:
    if event in _PROGRAM_EVENTS:
        from .programs import check_start

        check_start(event, arguments, sys._getframe().f_back)


def activate(state: str, modules: "Collection[str]") -> None:
    """Guards this process. Python may read a .pth file twice; the second call does nothing.

    `modules` are those that sites.py hooks. The .pth file lists them, so that a Python which
    imports none of them never loads that table.
    """
    if any(isinstance(finder, _ImportWatcher) for finder in sys.meta_path):
        return
    watcher = _ImportWatcher(state, modules)
    sys.meta_path.insert(0, watcher)
    for name in modules:
        if name in sys.modules:
            watcher.attach(sys.modules[name])
    # An audit hook sees every event of the process, so it is added only where it has work.
    is_denied = os.environ.get("BUILDER_JIT", "") not in ("", "warn", "allow")
    if is_denied or os.environ.get("BUILDER_JIT_LOG"):
        sys.addaudithook(_on_audit)
    if os.environ.get("BUILDER_KERNELS"):
        from .sealed_start import begin

        begin(state)
