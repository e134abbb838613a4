"""The conditions of the catalogue's `proved_by` and `ruled_out_by`, such as `not program ninja`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from builder.agent.checks.driver_versions import oldest_for, shipped_with
from builder.agent.facts import version_numbers
from builder.locations import SearchPath
from builder.profiles.accelerator import AcceleratorKind
from builder.verify.causes.deployment import Deployment, Question

_ROOMY_SHM = 16 << 30
_DEFAULT_SHM = 64 << 20


@dataclass(frozen=True)
class Fact:
    true: bool
    words: str


Answers = Mapping[Question, str | None]

# What is said when the lookup found it, and when it did not.
_FOUND = {
    "program": ("{name} is at {found}", "there is no {name} to run"),
    "path": ("{found} exists", "there is no {name}"),
    "readable": ("this user can read {name}", "this user cannot read {name}"),
    "writable": ("this user can write {name}", "this user cannot write {name}"),
    "module": ("Python finds {name}", "Python finds no {name}"),
    "library": ("the loader finds {found}", "the loader finds no {name}"),
    "torch": ("torch is built for {name} {found}", "torch is not built for {name}"),
    "user": ("the user is known as {found}", "the user has no name"),
}


def question_for(kind: str, name: str = "", *_: str) -> Question | None:
    """Return what must be looked up in the image for this condition, if anything."""
    if kind in (*_FOUND, "version"):
        return kind, name
    return ("torch", "cuda") if kind in ("cuda-major", "driver-runs-torch") else None


def evaluate(deployment: Deployment, answers: Answers, kind: str, *arguments: str) -> Fact | None:
    """Evaluate one condition. Returns None if there is no way to tell."""
    asked = question_for(kind, *arguments)
    if asked and asked not in answers:
        return None
    found = answers[asked] if asked else None
    if asked and kind in _FOUND:
        name = asked[1].removeprefix("PYTHON_INCLUDE/")
        words = _FOUND[kind][not found].format(name=name, found=found)
        return Fact(bool(found), words)
    if asked:
        return _OF_VERSIONS[kind](deployment, found, *arguments) if found else None
    return _OF_DEPLOYMENT[kind](deployment, *arguments)


def _version(_: Deployment, found: str, name: str, least: str) -> Fact:
    return Fact(version_numbers(found) >= version_numbers(least), f"{name} is {found}")


def _cuda_major(_: Deployment, found: str, major: str) -> Fact:
    return Fact(
        version_numbers(found)[:1] == version_numbers(major), f"torch is built for CUDA {found}"
    )


def _driver_runs_torch(deployment: Deployment, found: str) -> Fact | None:
    profile = AcceleratorKind.named("cuda", SearchPath.default())
    fits = _driver_from(deployment, oldest_for(found, profile.model_dump()))
    return fits and Fact(fits.true, f"{fits.words}, and torch is built for CUDA {found}")


def _driver_knows(deployment: Deployment, cuda: str) -> Fact | None:
    return _driver_from(deployment, shipped_with(cuda))


def _driver_from(deployment: Deployment, least: str | None) -> Fact | None:
    driver = deployment.host and deployment.host.driver
    if not (driver and least):
        return None
    return Fact(version_numbers(driver) >= version_numbers(least), f"the host's driver is {driver}")


def _host(deployment: Deployment, kind: str) -> Fact | None:
    if not (host := deployment.host):
        return None
    has = host.devices[0].name if host.devices else "no accelerator"
    return Fact(host.accelerator == kind, f"the host has {has}")


def _host_fault(deployment: Deployment, fault: str) -> Fact | None:
    if not (deployment.host and deployment.host.devices):
        return None
    found = [finding.message for finding in deployment.host.findings if finding.id == fault]
    return Fact(bool(found), found[0] if found else "`builder detect` does not find it on the host")


def _several_cards(deployment: Deployment) -> Fact | None:
    count = len(deployment.host.devices) if deployment.host else 0
    return Fact(count > 1, f"the host has {count} card{'s' * (count > 1)}") if count else None


def _native(deployment: Deployment) -> Fact:
    image, host = deployment.image.platform, deployment.engine.platform
    return Fact(image == host, f"the image is for {image}, and the host is {host}")


def _container(deployment: Deployment) -> Fact:
    return Fact(deployment.container is not None, "")


def _shm(deployment: Deployment) -> Fact | None:
    """Say whether /dev/shm is large enough. For a middling size, that depends on the server."""
    if not deployment.container:
        return None
    settings, mounts = deployment.container.host_config, deployment.container.mounts
    if settings.ipc_mode == "host":
        return Fact(True, "the container shares the host's /dev/shm")
    mounted = [*(mount.destination for mount in mounts), *(settings.tmpfs or ())]
    is_its_own = not settings.ipc_mode.startswith("container:") and "/dev/shm" not in mounted
    size = settings.shm_size
    if not is_its_own or _DEFAULT_SHM < size < _ROOMY_SHM:
        return None
    return Fact(size >= _ROOMY_SHM, f"the container's /dev/shm has {size >> 20} MiB")


def _seccomp(deployment: Deployment) -> Fact | None:
    if not deployment.container:
        return None
    settings = deployment.container.host_config
    options = [option.replace(":", "=") for option in settings.security_opt or ()]
    is_on = not (settings.privileged or "seccomp=unconfined" in options)
    return Fact(is_on, f"the container runs with{'' if is_on else 'out'} a seccomp profile")


def _devices(deployment: Deployment) -> Fact | None:
    # Podman does not list the devices that it resolves from CDI.
    if not deployment.container or deployment.engine.name != "docker":
        return None
    settings = deployment.container.host_config
    given = (
        bool(settings.devices or settings.device_requests or settings.privileged)
        or settings.runtime != "runc"
        or any(mount.destination.startswith("/dev") for mount in deployment.container.mounts)
    )
    return Fact(given, f"the container was given {'' if given else 'no '}devices")


_OF_VERSIONS: dict[str, Callable[..., Fact | None]] = {
    "version": _version,
    "cuda-major": _cuda_major,
    "driver-runs-torch": _driver_runs_torch,
}
_OF_DEPLOYMENT: dict[str, Callable[..., Fact | None]] = {
    "host": _host,
    "host-fault": _host_fault,
    "several-cards": _several_cards,
    "driver-knows": _driver_knows,
    "native": _native,
    "container": _container,
    "shm": _shm,
    "seccomp": _seccomp,
    "devices": _devices,
}
KINDS = (*_FOUND, *_OF_VERSIONS, *_OF_DEPLOYMENT)
