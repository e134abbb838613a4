"""Puts the guard into a Python environment and takes it out. This file itself is not copied."""

from __future__ import annotations

import pkgutil
import py_compile
import shutil
import site
import sysconfig
from pathlib import Path

from builder.agent import guard
from builder.agent.guard.sites import watched_modules
from builder.agent.protocol import AgentError

PACKAGE = "_builder_guard"


def install(state: Path, site_packages: Path | None = None) -> Path:
    """Makes every later interpreter look in `state` for prebuilt kernels. Returns the .pth file."""
    folder = site_packages or site_folder()
    hook = folder / f"{PACKAGE}.pth"
    try:
        uninstall(folder)
        _copy_package(folder / PACKAGE)
        # Last and in one step: a hook without its package would disturb every start.
        draft = hook.with_suffix(".new")
        draft.write_text(hook_line(state))
        draft.chmod(0o644)
        draft.replace(hook)
    except OSError as error:
        raise AgentError(
            "guard-not-installed",
            f"The JIT guard cannot be written to {folder}: {error.strerror}.",
            "Run this as the user who owns the Python environment.",
            str(folder),
        ) from error
    return hook


def uninstall(site_packages: Path | None = None) -> None:
    folder = site_packages or site_folder()
    (folder / f"{PACKAGE}.pth").unlink(missing_ok=True)
    if (folder / PACKAGE).exists():
        shutil.rmtree(folder / PACKAGE)


def sources() -> dict[str, bytes]:
    """Returns the package's files, by name."""
    modules = {module.name for module in pkgutil.iter_modules(guard.__path__)}
    names = sorted(f"{name}.py" for name in (modules | {"__init__"}) - {"installation"})
    return {name: pkgutil.get_data(guard.__name__, name) or b"" for name in names}


def hook_line(state: Path) -> str:
    """Returns the text of the .pth file that starts the guard."""
    arguments = f"{str(state.absolute())!a}, {tuple(watched_modules())!a}"
    return f"import {PACKAGE}; {PACKAGE}.activate({arguments})\n"


def site_folder() -> Path:
    """Returns a directory whose .pth files this Python reads. Debian's `purelib` may not be one."""
    preferred, read = sysconfig.get_path("purelib"), site.getsitepackages()
    return Path(preferred if preferred in read else read[0])


def _copy_package(package: Path) -> None:
    package.mkdir(parents=True)
    for name, source in sources().items():
        file = package / name
        file.write_bytes(source)
        # The root is read-only at run time, and a hash keeps the build's time out of the file.
        mode = py_compile.PycInvalidationMode.CHECKED_HASH
        py_compile.compile(str(file), doraise=True, invalidation_mode=mode)
    for path in (package, *package.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
