"""The guard's hooks on the modules that AITER builds with ninja and hipcc."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from . import policy, seal, tools
from .hooking import HookTarget


def report_module(target: HookTarget) -> None:
    """Applies the policy to a module. AITER builds one only after its import has failed."""

    def on_module(md_name: str, *args: object, **kwargs: object) -> None:
        policy.on_miss(f"the AITER module {md_name!r}", policy.SEAL_IT, tools.missing("ninja"))

    target.before(on_module)


def link_shipped(target: HookTarget) -> None:
    """Links the modules that AITER's package ships into the seal's cache directory.

    Once AITER_JIT_DIR is set, AITER looks nowhere else, and would compile them all again.
    """
    cache = Path(target.original())
    if not cache.is_relative_to(seal.kernels_folder() or ""):
        return
    for shipped in Path(str(target.module.__file__)).parent.glob("*.so"):
        with suppress(FileExistsError):  # Another process was first.
            (cache / shipped.name).symlink_to(shipped)
