"""Gets the SDK that components compile against: from `--sdk`, or from the vendor's repository."""

from __future__ import annotations

import gzip
import io
import lzma
import os
import re
import zlib
from dataclasses import replace
from pathlib import Path

from builder import process
from builder.addresses import without_paths
from builder.context.plan import Plan
from builder.context.sdk_files import SdkFiles, read_sdk
from builder.context.sources import SDK_MIRROR, Sources, user_sources
from builder.errors import InputError, MissingError, raise_if_disk_full
from builder.locations import cache_dir
from builder.progress import Progress
from builder.recipe.build_sdk import BuildSdk
from builder.recipe.lock import PinnedSdk, nearest_lock, read_lock
from builder.recipe.private_values import public_repository
from builder.recipe.schema import Source
from builder.recipe.targets import Target
from builder.resolve.downloads import content, fetch_archive, sum_of

MAX_INDEX_BYTES = 256 << 20
_TO_PIN = "Run `builder lock` to pin it."


def with_sdk(plan: Plan, given: Path | None, progress: Progress, *, locked: bool = False) -> Plan:
    """Add the SDK's files to a plan: the `given` ones, or else those that the lock pins."""
    sdk = _wanted(plan.target, given)
    if sdk is None:
        return plan
    pin = locked_sdk(plan.target)
    if locked and not (pin or sdk.sha256 or given):
        raise InputError(
            f"the lock does not pin the vendor's SDK, {sdk.package}",
            f"Run `builder lock --target {plan.target.files[0]}`, or pass `--sdk`.",
            where="--locked",
            fault="stale-lock",
        )
    found, actual = _obtain(plan.target, sdk, given, pin, progress)
    if pin and not _is_same(pin, actual):
        if locked or not given:
            raise InputError(
                f"this {sdk.package} is not the one that the lock pins",
                "Pass the pinned one with `--sdk`, or pin this one: `builder lock --upgrade`.",
                where=f"--sdk {given}" if given else sdk.package,
                fault="checksum-mismatch",
            )
        progress.note(f"Building with {given}, which is not the SDK that the lock pins.")
    elif not (pin or sdk.sha256 or given):
        progress.note(f"Nothing pins {sdk.package}, and its signature is not checked. {_TO_PIN}")
    if "stand-in" in found.labels:
        progress.note(f"This {sdk.package} is a stand-in, and the image is labelled so.")
    return replace(plan, sdk_files=found.files, labels={**plan.labels, **found.labels})


def pin_sdk(
    target: Target, given: Path | None, progress: Progress, *, keep: bool
) -> PinnedSdk | None:
    """Return the pin for a new lock. With `keep`, an earlier one stays unless an SDK is given."""
    sdk = _wanted(target, given)
    if sdk is None:
        return None
    earlier = locked_sdk(target) if keep and not given else None
    return earlier or _obtain(target, sdk, given, None, progress)[1]


def locked_sdk(target: Target) -> PinnedSdk | None:
    """Return the nearest lock's pin, unless the recipe has since named another package."""
    sdk, path = target.recipe.build_sdk, nearest_lock(target)
    pin = read_lock(path).build_sdk if sdk and path else None
    if sdk and pin and pin.package == sdk.package and sdk.sha256 in (None, pin.sha256):
        return pin
    return None


def _wanted(target: Target, given: Path | None) -> BuildSdk | None:
    if given and target.recipe.build_sdk is None:
        remedy = "Drop the flag, or give `build_sdk` in the recipe."
        raise InputError(f"{target.name} compiles against no SDK", remedy, where="--sdk")
    return target.recipe.build_sdk


def _obtain(
    target: Target, sdk: BuildSdk, given: Path | None, pin: PinnedSdk | None, progress: Progress
) -> tuple[SdkFiles, PinnedSdk]:
    platform = target.recipe.platform
    if pin and pin.sha256:
        sdk = sdk.model_copy(update={"sha256": pin.sha256})
    path = given or _download(sdk, platform, progress)
    found = read_sdk(path, sdk, platform, where=f"--sdk {given}" if given else sdk.package)
    sha256 = None if path.is_dir() else sum_of(path)
    return found, PinnedSdk(package=sdk.package, sha256=sha256, files=found.labels["sdk"])


def _is_same(pin: PinnedSdk, actual: PinnedSdk) -> bool:
    """A package and a root folder that has it installed are the same SDK."""
    return pin.files == actual.files or (pin.sha256 is not None and pin.sha256 == actual.sha256)


def with_repository(sources: Sources, target: Target, repository: str) -> Sources:
    """Add the repository's address, for a build that fetches the SDK itself."""
    address = _address(repository)
    is_public = address == (public_repository(target) or "").partition(" ")[0].rstrip("/")
    variables = {**sources.variables, SDK_MIRROR: address}
    return replace(sources, variables=variables, public=(SDK_MIRROR,) if is_public else ())


def _address(repository: str) -> str:
    return (os.environ.get(SDK_MIRROR, "").strip() or repository.split()[0]).rstrip("/")


def _download(sdk: BuildSdk, platform: str, progress: Progress) -> Path:
    if sdk.sha256 and (pinned := cache_dir("archives") / sdk.sha256).exists():
        return pinned
    if sdk.repository is None:
        raise _unavailable(sdk, "the recipe names no repository")
    address, (_, suite, component) = _address(sdk.repository), sdk.repository.split()
    shown, sources = without_paths(address), user_sources()
    progress.step(f"Looking for {sdk.package} at {shown}")
    listing = f"{address}/dists/{suite}/{component}/binary-{platform.partition('/')[2]}/Packages"
    try:
        entry = _chosen(_index(listing, sources), sdk)
        if entry is None:
            pin = f" with the checksum {sdk.sha256}" if sdk.sha256 else ""
            raise _unavailable(sdk, f"{shown} has none{pin} for {platform} in {suite} {component}")
        source = Source(url=f"{address}/{entry['filename']}", sha256=entry["sha256"])
        package = fetch_archive(source, sources, progress)
    except MissingError as error:
        if error.fault == "sdk-missing":
            raise
        raise _unavailable(sdk, error.message) from error
    except InputError as error:
        raise _unavailable(sdk, f"the package at {shown} does not match its index") from error
    except (ValueError, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise_if_disk_full(error)
        raise _unavailable(sdk, f"{shown} has a damaged index") from error
    progress.note(f"Took {sdk.package} {entry['version']}.")
    return package


def _index(listing: str, sources: Sources) -> str:
    for suffix, unpack in ((".gz", gzip.open), (".xz", lzma.open), ("", None)):
        packed = io.BytesIO()
        for block in content(listing + suffix, sources, may_be_absent=True):
            if packed.write(block) and packed.tell() > MAX_INDEX_BYTES:
                raise ValueError("too large")
        if packed.tell():
            packed.seek(0)
            text = (unpack(packed) if unpack else packed).read(MAX_INDEX_BYTES + 1)
            if len(text) > MAX_INDEX_BYTES:
                raise ValueError("too large")
            return str(text, errors="replace").replace("\r\n", "\n")
    return ""


def _chosen(index: str, sdk: BuildSdk) -> dict[str, str] | None:
    chosen = None
    for paragraph in index.split("\n\n"):
        fields = re.findall(r"^(\w+):[ \t]*(\S+)", paragraph, re.MULTILINE)
        entry = {name.lower(): value for name, value in fields}
        if entry.get("package") != sdk.package or {"version", "filename", "sha256"} - set(entry):
            continue
        if sdk.sha256 in (None, entry["sha256"]) and (not chosen or _is_newer(entry, chosen)):
            chosen = entry
    return chosen


def _is_newer(entry: dict[str, str], other: dict[str, str]) -> bool:
    command = ["dpkg", "--compare-versions", "--", entry["version"], "gt", other["version"]]
    return process.run(command).status == 0


def _unavailable(sdk: BuildSdk, cause: str) -> MissingError:
    return MissingError(
        f"cannot get the vendor's SDK, {sdk.package}: {cause}",
        f"Run `apt-get download {sdk.package}` on the board, and pass the file with `--sdk FILE`. "
        "`--sdk` also takes a copy of the board's root folder, and `/` on the board itself. "
        f"Or set {SDK_MIRROR} to a copy of the repository. "
        "If the pinned release was withdrawn, run `builder lock --upgrade`.",
        fault="sdk-missing",
    )
