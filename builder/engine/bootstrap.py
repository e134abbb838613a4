"""A Debian root file system from the package mirror, for sites with no image registry."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
import shutil
import tarfile
from collections import deque
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from platform import machine

from builder import process
from builder.addresses import private_parts, with_encoded_logins, without_paths, without_secrets
from builder.engine import failures
from builder.engine.apt import apt_settings
from builder.engine.build_log import TAIL_LINES
from builder.errors import BuilderError, InputError, MissingError, raise_if_disk_full
from builder.files import add_to_tar, replacing
from builder.locations import cache_dir

_FORMAT = 2
"""Part of the cache key. Raise it when `scrub` changes."""
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
# With a fixed time, two machines make the same archive, and so can share a registry cache.
_SAME_BYTES = {"SOURCE_DATE_EPOCH": "1700000000"}
# This machine's proxy, timeouts and retries, which mmdebstrap would ignore.
_APT_SETTINGS = ("Retries", "http::Timeout", "https::Timeout", "http::Proxy", "https::Proxy")
_ROLLING_SUITES = ("sid", "unstable")
_NATIVE = (
    "--variant=apt",
    "--include=ca-certificates",
    # These stay in the image, so that later installs are quick and bring no documents either.
    "--dpkgopt=force-unsafe-io",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    "--dpkgopt=path-exclude=/usr/share/info/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
    "--dpkgopt=path-include=/usr/share/man/man[1-9]",
)
# Packages of another CPU type can be unpacked, but their scripts cannot be run.
_FOREIGN = ("--variant=extract", "--include=base-files,busybox,libc6,libgomp1,libstdc++6")
_SOURCES = "etc/apt/sources.list"
_LEFT_OUT = (
    "dev/*",
    "etc/apt/apt.conf.d/99mmdebstrap",
    "etc/apt/sources.list.d/*",
    "etc/hostname",
    "etc/resolv.conf",
    "usr/share/info/*",
    "usr/share/locale/*",
    "usr/share/man/*/*",
    "var/cache/apt/*.bin",
    "var/cache/apt/archives/*.deb",
    "var/lib/apt/lists/*",
)


def debian_rootfs(
    suite: str,
    platform: str,
    on_step: Callable[[str], None] = lambda step: None,
    packages: Sequence[str] = (),
    *,
    refresh: bool = False,
) -> Path:
    """Return a tar archive of `suite`, made on first use and then kept in the cache.

    With `refresh`, it is made again, so that it has the mirror's current packages.
    """
    architecture = platform.removeprefix("linux/")
    if not all(re.fullmatch(r"[a-z][a-z0-9]*", name) for name in (suite, architecture)):
        raise InputError(
            f"cannot bootstrap Debian {suite!r} for {platform!r}",
            "Name a suite such as bookworm, and a platform such as linux/amd64.",
        )
    is_native = architecture == _MACHINES.get(machine(), machine())
    options = [*(_NATIVE if is_native else _FOREIGN), f"--architectures={architecture}"]
    options += [f"--include={package}" for package in packages]
    sources = mirror_sources(suite)
    inputs = [_FORMAT, options, without_secrets(sources)]
    # An archive that 0.1.0 cached may hold a token from the mirror's path, so it must not match.
    if without_paths(sources) != without_secrets(sources):
        inputs.append(without_paths(sources))
    key = hashlib.sha256(repr(tuple(inputs)).encode()).hexdigest()
    rootfs = cache_dir("rootfs") / f"debian-{suite}-{architecture}-{key[:12]}.tar"
    if refresh or not rootfs.exists():
        from filelock import FileLock

        on_step(f"bootstrapping Debian {suite} for {platform}")
        with FileLock(rootfs.with_suffix(".lock")):
            if refresh or not rootfs.exists():
                _bootstrap(rootfs, suite, options, sources, on_step)
    return rootfs


def mirror_sources(suite: str) -> str:
    """Return a sources.list for the user's mirror, with credentials; empty for the default."""
    mirror = _mirror("BUILDER_DEBIAN_MIRROR")
    if not mirror:
        return ""
    suites = [(mirror, suite)]
    if suite not in _ROLLING_SUITES:
        security = _mirror("BUILDER_DEBIAN_SECURITY_MIRROR") or f"{mirror}-security"
        suites += [(mirror, f"{suite}-updates"), (security, f"{suite}-security")]
    return "".join(f"deb {url} {name} main\n" for url, name in suites)


def scrub(raw: Path, clean: Path, sources: str) -> None:
    """Copies an archive without what mmdebstrap took from this machine, and without secrets."""
    left_out = (*_LEFT_OUT, _SOURCES) if sources else _LEFT_OUT
    with tarfile.open(raw) as source, tarfile.open(clean, "w") as target:
        for member in source:
            if not any(fnmatchcase(posixpath.normpath(member.name), each) for each in left_out):
                target.addfile(member, source.extractfile(member) if member.isfile() else None)
        # mmdebstrap keeps a list that it is given in sources.list.d, with any credentials.
        if sources:
            add_to_tar(target, f"./{_SOURCES}", without_paths(sources).encode())


def _mirror(variable: str) -> str:
    url = with_encoded_logins(os.environ.get(variable, "").strip().rstrip("/"))
    if url and not re.fullmatch(r"https?://[^\s#\[\]\"]+", url):
        raise InputError(
            f"{variable} is not the address of a mirror",
            "Give one http or https address.",
        )
    return url


def _bootstrap(
    rootfs: Path, suite: str, options: Sequence[str], sources: str, on_step: Callable[[str], None]
) -> None:
    if not shutil.which("mmdebstrap"):
        raise MissingError(
            "mmdebstrap is needed to bootstrap the Debian base, and is not installed",
            "Install it (`apt-get install mmdebstrap debian-archive-keyring`), "
            "or name a base image with `--base`.",
        )
    tail: deque[str] = deque(maxlen=TAIL_LINES)

    def on_line(line: str) -> None:
        tail.append(line)
        if stage := re.match(r"I: ((?:running apt|downloading|extracting|installing).*)", line):
            on_step(f"bootstrapping Debian {suite}: {stage[1].rstrip('.')}")

    try:
        with process.scratch_folder() as scratch:
            # Credentials go in files, since a command line is open to every user of the machine.
            raw, settings, listing = (scratch / name for name in ("raw.tar", "apt", "mirror.list"))
            settings.write_text(apt_settings(_APT_SETTINGS))
            command: list[str | Path] = ["mmdebstrap", *options, f"--aptopt={settings}", suite, raw]
            if sources:
                listing.write_text(sources)
                command.append(listing)
            if process.stream(command, on_line, env=_SAME_BYTES, hidden=private_parts(sources)):
                raise _failure(suite, tail)
            with replacing(rootfs) as partial:
                scrub(raw, partial, sources)
    except OSError as error:
        raise_if_disk_full(error)
        raise MissingError(
            f"cannot write {rootfs}: {error.strerror}",
            "Set BUILDER_CACHE to another directory.",
        ) from error


def _failure(suite: str, tail: Sequence[str]) -> BuilderError:
    said = "\n".join(tail)
    if failures.is_disk_full(said):
        return MissingError(
            f"the disk filled up while bootstrapping Debian {suite}",
            "Free 1 GB in the temporary directory, or set TMPDIR to another.",
            fault="disk-full",
        )
    if "unable to pick chroot mode" in said:
        return MissingError(
            "mmdebstrap needs root, a user namespace or fakechroot, and has none of them",
            "Install the last two (`apt-get install uidmap fakechroot fakeroot`), "
            "or name a base image with `--base`.",
            fault="bootstrap-failed",
        )
    reasons = [line for line in tail if line.startswith("E: ")][:3] or list(tail)[-3:]
    return MissingError(
        f"mmdebstrap could not make Debian {suite}: {' '.join(reasons)}",
        "Check the suite's name. Set BUILDER_DEBIAN_MIRROR (and BUILDER_DEBIAN_SECURITY_MIRROR) "
        "to a mirror that you can reach, or name a base image with `--base`.",
        fault="bootstrap-failed",
    )
