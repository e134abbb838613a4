"""A maker of cards: how a host with one is recognised, and what a container needs to reach it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from builder.formats.document import Section
from builder.formats.values import (
    Architecture,
    DevicePath,
    ImagePath,
    Line,
    Name,
    Pattern,
    PciId,
    Size,
    Ulimit,
)
from builder.profiles.loading import Profile

VOLUME = re.compile(r"(?P<source>.+?):(?P<target>/[^:]+)(:(?P<mode>ro|rw))?")


def _check_volume(text: str) -> str:
    # An image is run on other hosts, where a path relative to its recipe would mean nothing.
    if not (text.startswith("/") and VOLUME.fullmatch(text)):
        raise ValueError(
            f"{text!r} is not a volume\nWrite two absolute paths, as in `/data:/data:ro`."
        )
    return text


def _check_capability(text: str) -> str:
    name = text.upper().removeprefix("CAP_")
    if not re.fullmatch(r"[A-Z_]+", name):
        raise ValueError(f"{text!r} is not a capability\nWrite it as in `IPC_LOCK`.")
    return name


class Run(Section):
    """The flags that a container of this image needs."""

    gpus: bool = False
    """Ask the engine for the host's NVIDIA cards."""
    devices: tuple[DevicePath, ...] = ()
    """Device files to pass in. A final `#` stands for the number of each card that the host has."""
    mounts: tuple[ImagePath, ...] = ()
    """Host directories that are mounted read-only at the same path."""
    volumes: tuple[Annotated[Line, AfterValidator(_check_volume)], ...] = ()
    """Host paths as `HOST:CONTAINER`, which is writable, or `HOST:CONTAINER:ro`."""
    groups: tuple[Name, ...] = ()
    """Host groups that own the devices."""
    capabilities: tuple[Annotated[str, AfterValidator(_check_capability)], ...] = ()
    """Linux capabilities to add, such as `IPC_LOCK`."""
    security_options: tuple[Line, ...] = ()
    """Values of `--security-opt`."""
    ulimits: dict[Name, Ulimit] = Field(default_factory=dict)
    """Values of `--ulimit` by name, as `memlock: -1` or `nofile: 1024:4096`. -1 is no limit."""
    shared_memory: Size | None = None
    """The size of `/dev/shm`."""
    ipc: Literal["host", "private"] | None = None
    """With `host`, the container shares the host's IPC namespace and its `/dev/shm`."""
    host_network: bool = False
    """Share the host's network."""


def numbered(device: str, root: Path) -> list[str]:
    """The host's device files for a path that ends in `#`. With none, it is card 0's."""
    if not device.endswith("#"):
        return [device]
    stem = device[:-1]
    endings = (str(file)[len(str(root / stem[1:])) :] for file in root.glob(f"{stem[1:]}*"))
    return [f"{stem}{n}" for n in sorted(map(int, filter(str.isdecimal, endings))) or [0]]


class Product(Section):
    name: Line
    """The product's name, as `builder detect` prints it."""
    architecture: Architecture | None = None
    """The architecture that its kernels are compiled for."""


class KernelDriver(Section):
    modules: tuple[Name, ...] = ()
    """The driver's kernel modules, of which one must be loaded."""
    version_file: ImagePath | None = None
    """The file that holds the driver's version. Without it, the loaded module's version is read."""
    version_pattern: Pattern = ".+"
    """A regular expression that finds the version there, as its last group if it has any."""
    devices: tuple[DevicePath, ...] = ()
    """The device files that the driver creates. The first is enough to show that it is loaded."""
    folders: tuple[ImagePath, ...] = ()
    """The host directories with the driver's libraries, which containers need."""
    remedy: Line
    """The advice that `builder detect` gives when any of these is missing."""


class Vendor(Profile):
    folder = "vendors"

    title: Line
    """What messages call this vendor's cards, such as `DCU`."""
    accelerator: Name
    """The cards' programming model, from `recipes/accelerators/`."""
    pci_vendor: PciId | None = None
    """The vendor's PCI id, such as `10de`."""
    board_files: tuple[ImagePath, ...] = ()
    """Files in which a board names itself, for an accelerator that is not on the PCI bus."""
    products: dict[Name, Product] = Field(default_factory=dict)
    """Known products, by PCI device id or by a word in `board_files`. The first match counts."""
    only_products: bool = False
    """Ignore this vendor's other PCI devices, even if their class is that of an accelerator."""
    kfd_targets: dict[Name, Architecture] = Field(default_factory=dict)
    """Architectures by `gfx_target_version` in the KFD topology, where the number is misleading."""
    driver: KernelDriver | None = None
    """How to tell whether the driver is installed, and which version it is."""
    probe: Literal["described", "nvidia"] = "described"
    """The module of `builder/host/` that finds the cards. `described` uses the keys above."""
    resource: Line | None = None
    """The resource that a pod requests from the device plugin, such as `nvidia.com/gpu`."""
    run: Run = Field(default_factory=Run)
    """The flags that a container needs. A recipe that names this vendor inherits them."""
