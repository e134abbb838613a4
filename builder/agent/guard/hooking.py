"""Attaches the hooks of sites.py to a module that was just imported, and reports each outcome.

A missing hook never stops a server. It costs one line on standard error, and an event in the
compile log by which a seal fails.
"""

from __future__ import annotations

import functools
import glob
import importlib
import importlib.metadata
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

from . import compile_log, seal
from .device import SIMULATED_CARD
from .sites import SITES, Hook, Site


class HookTarget:
    """The attribute that a hook names, as its handler gets it."""

    def __init__(self, module: ModuleType, attribute: str, state: str) -> None:
        """Raises AttributeError if `module` does not have it."""
        class_name, _, self.name = attribute.rpartition(".")
        self.module, self.state = module, state
        self.owner = getattr(module, class_name) if class_name else module
        self.original = getattr(self.owner, self.name)

    def set(self, value: object) -> None:
        setattr(self.owner, self.name, value)

    def around(self, wrapper: Callable[..., Any]) -> None:
        """Puts `wrapper` in the function's place. Its first argument is the original."""
        original = self.original

        @functools.wraps(original)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        is_static = isinstance(vars(self.owner).get(self.name), staticmethod)
        self.set(staticmethod(hooked) if is_static else hooked)

    def before(self, observer: Callable[..., None]) -> None:
        """Calls `observer` with the arguments of each call, and then the function."""

        def observe_and_call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            observer(*args, **kwargs)
            return original(*args, **kwargs)

        self.around(observe_and_call)

    def always_return(self, value: object) -> None:
        self.around(lambda *args, **kwargs: value)


def attach_hooks(module: ModuleType, state: str) -> None:
    """Attaches the hooks of `module`. For a package, reports those whose module is gone."""
    for site in SITES:
        for hook in site.hooks:
            if hook.module == module.__name__ and _is_active(hook, state):
                _attach(site, hook, module, state)
            elif hook.module.partition(".")[0] == module.__name__ and _is_active(hook, state):
                _check_module_exists(site, hook, module)


def fits(hook: Hook, release: str | None) -> bool:
    """Tells whether `release` must have the hook's attribute. An unknown one counts as newest."""
    is_recent_enough = release is None or _numbers(release) >= _numbers(hook.since)
    return is_recent_enough and not _is_superseded(hook, release)


def packages_of(site: Site, hook: Hook) -> tuple[str, ...]:
    """Returns the distributions that may hold the hook's module."""
    return (hook.package,) if hook.package else site.packages


def _attach(site: Site, hook: Hook, module: ModuleType, state: str) -> None:
    package, release = _find_release(packages_of(site, hook))
    if _is_superseded(hook, release):
        return
    try:
        target = HookTarget(module, hook.attribute, state)
    except AttributeError:
        if fits(hook, release):
            _report(hook, package, release, attached=False)
        return
    handler_module, _, handler = hook.handler.partition(".")
    getattr(importlib.import_module(f".{handler_module}", __package__), handler)(target)
    _report(hook, package, release, attached=True)


def _check_module_exists(site: Site, hook: Hook, top_level: ModuleType) -> None:
    """Reports a hook whose module was moved: it is never imported, so nothing else would."""
    if _has_module(getattr(top_level, "__path__", ()), hook.module):
        return
    package, release = _find_release(packages_of(site, hook))
    # With no release, this is another project's package of the same name.
    if release is not None and fits(hook, release):
        _report(hook, package, release, attached=False)


def _has_module(directories: Iterable[str], module: str) -> bool:
    paths = [os.path.join(directory, *module.split(".")[1:]) for directory in directories]
    return any(os.path.isdir(path) or glob.glob(f"{glob.escape(path)}.*") for path in paths)


def _report(hook: Hook, package: str, release: str | None, *, attached: bool) -> None:
    library = f"{package} {release or 'of unknown release'}"
    compile_log.record(
        "hook", hook=hook.name, library=library, attached=attached, required=hook.required
    )
    if hook.required and not attached:
        message = f"builder: the JIT guard cannot hook {hook.name}, which {library} does not have."
        print(message, file=sys.stderr, flush=True)


def _is_active(hook: Hook, state: str) -> bool:
    if hook.when == "cached":
        return seal.kernels_folder() is not None
    if hook.when == "sealed":
        return seal.is_sealed(state)
    if hook.when == "simulated":
        return SIMULATED_CARD in os.environ
    return True


def _is_superseded(hook: Hook, release: str | None) -> bool:
    if not hook.before:
        return False
    return release is None or _numbers(release) >= _numbers(hook.before)


@functools.cache
def _find_release(packages: tuple[str, ...]) -> tuple[str, str | None]:
    """Returns the first of `packages` that is installed, and its version."""
    for package in packages:
        with suppress(importlib.metadata.PackageNotFoundError):
            return package, importlib.metadata.version(package)
    return packages[0], None


def _numbers(version: str) -> tuple[int, ...]:
    """Returns the release's numbers, so that `2.4.1+das.opt1` and `2.4.1a0` count as 2.4.1."""
    leading = re.split(r"[^\d.]", version)[0]
    return tuple(int(number) for number in leading.split(".") if number)
