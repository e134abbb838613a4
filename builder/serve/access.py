"""What a container needs from this host: its cards, its files and its limits."""

from __future__ import annotations

import grp
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from builder.engine.mounts import bind_mount
from builder.engine.protocol import Engine
from builder.profiles.vendor import VOLUME, Run, numbered

_CDI_KIND = "nvidia.com/gpu"


class Volume(NamedTuple):
    """A path of the host, and its place in a container."""

    source: str
    target: str
    read_only: bool

    @classmethod
    def parse(cls, text: str) -> Volume | None:
        """Parse `HOST:CONTAINER[:ro]`, or return None. A relative host path is made absolute."""
        found = VOLUME.fullmatch(text)
        if found is None:
            return None
        source = os.path.abspath(os.path.expanduser(found["source"]))
        return cls(source, found["target"], read_only=found["mode"] == "ro")


@dataclass(frozen=True)
class Access:
    """The devices, mounts and limits of one container."""

    gpus: bool = False
    """The engine hands over NVIDIA cards."""
    cards: tuple[str, ...] = ()
    """The cards that the user chose. With none, the container gets all."""
    uses_cdi: bool = False
    devices: tuple[str, ...] = ()
    mounts: tuple[tuple[str, str], ...] = ()
    """On the host and in the container: the driver's directories and the model, read-only."""
    argument_mounts: tuple[tuple[str, str], ...] = ()
    """The same, for what the user named in the server's arguments."""
    volumes: tuple[Volume, ...] = ()
    engine_volumes: Sequence[tuple[str, str]] = ()
    """The names of volumes that the engine keeps, with their places. All are read-only."""
    groups: tuple[int, ...] = ()
    """Numbers, since an engine looks a name up in the image and not on the host."""
    capabilities: tuple[str, ...] = ()
    security_options: tuple[str, ...] = ()
    ulimits: Mapping[str, str] = field(default_factory=dict)
    ipc: str | None = None
    shared_memory: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    """Chooses among cards that all come in through the same device files."""
    missing: tuple[str, ...] = ()
    """The devices and directories that this host lacks."""
    unknown_groups: tuple[str, ...] = ()

    @property
    def all_mounts(self) -> list[Volume]:
        """Every mount, of whichever origin. Of two for one place, the later one counts."""
        read_only = [Volume(*pair, True) for pair in (*self.mounts, *self.argument_mounts)]
        return list({volume.target: volume for volume in (*read_only, *self.volumes)}.values())

    @property
    def own_shared_memory(self) -> str | None:
        """The size of `/dev/shm`, unless that is the host's."""
        return None if self.ipc == "host" else self.shared_memory

    def only_files(self) -> Access:
        """Return the mounts alone, less those that this host lacks, with no card and no rights."""
        present = self.without_missing()
        return Access(
            mounts=present.mounts, argument_mounts=self.argument_mounts, volumes=present.volumes
        )

    def without_missing(self) -> Access:
        """Return the access without the devices and directories that this host lacks."""
        return replace(
            self,
            devices=tuple(path for path in self.devices if path not in self.missing),
            mounts=tuple(pair for pair in self.mounts if pair[0] not in self.missing),
            volumes=tuple(volume for volume in self.volumes if volume.source not in self.missing),
        )

    def on_engine(self, engine: Engine) -> Access:
        """Return the access with CDI for NVIDIA cards, if the engine has their specification."""
        return replace(self, uses_cdi=self.gpus and _has_nvidia_cdi(engine))

    def flags(self, engine: str) -> list[str]:
        """Return the flags of the engine's `run` command."""
        flags = [*self._gpu_flags(engine), *(f"--device={path}" for path in self.devices)]
        if self.groups and engine == "podman" and os.geteuid():
            flags.append("--group-add=keep-groups")  # In a user namespace, numbers are remapped.
        else:
            flags += [f"--group-add={number}" for number in self.groups]
        flags += [f"--cap-add={capability}" for capability in self.capabilities]
        flags += [f"--security-opt={option}" for option in self.security_options]
        flags += [ulimit_flag(name, limit) for name, limit in self.ulimits.items()]
        flags += [f"--env={name}={value}" for name, value in self.env.items()]
        if self.ipc:
            flags.append(f"--ipc={self.ipc}")
        if self.own_shared_memory:
            flags.append(f"--shm-size={self.own_shared_memory}")
        for source, target, read_only in self.all_mounts:
            flags.append(f"--mount={bind_mount(source, target, read_only=read_only)}")
        return flags + [f"--volume={name}:{place}:ro" for name, place in self.engine_volumes]

    def _gpu_flags(self, engine: str) -> list[str]:
        if not self.gpus:
            return []
        if self.uses_cdi or engine == "podman":
            return [f"--device={_CDI_KIND}={card}" for card in self.cards or ["all"]]
        return [f'--gpus="device={",".join(self.cards)}"' if self.cards else "--gpus=all"]


def access_for(
    run: Run, *, gpus: str = "all", cards_variable: str | None = None, root: Path = Path("/")
) -> Access:
    """Return what a recipe's `run` keys come to on the host whose files are below `root`."""
    devices = tuple(path for pattern in run.devices for path in numbered(pattern, root))
    volumes = tuple(filter(None, map(Volume.parse, run.volumes)))
    named = {name: _look_up_group(name) for name in run.groups}
    numbers = {number for number in named.values() if number is not None}
    numbers |= {number for path in devices for number in _read_owners(root / path[1:])}
    needed = (*devices, *run.mounts, *(volume.source for volume in volumes))
    return Access(
        gpus=run.gpus,
        cards=() if gpus == "all" else tuple(gpus.split(",")),
        devices=devices,
        mounts=tuple((path, path) for path in run.mounts),
        volumes=volumes,
        groups=tuple(sorted(numbers)),
        capabilities=run.capabilities,
        security_options=run.security_options,
        ulimits=run.ulimits,
        ipc=run.ipc,
        shared_memory=run.shared_memory,
        env={cards_variable: gpus} if cards_variable and gpus != "all" else {},
        missing=tuple(path for path in needed if not (root / path[1:]).exists()),
        unknown_groups=tuple(name for name, number in named.items() if number is None),
    )


def ulimit_flag(name: str, limit: str) -> str:
    """Return the engine's flag for a limit, which is `SOFT:HARD` or one number for both."""
    soft, _, hard = limit.partition(":")
    return f"--ulimit={name}={soft}:{hard or soft}"


def _has_nvidia_cdi(engine: Engine) -> bool:
    """Return whether Docker reads CDI specifications, and one of them describes NVIDIA cards."""
    # The template fails on a client that knows no CDI, and gives no directory where it is off.
    answer = engine.call("info", "--format", "{{json .CDISpecDirs}}")
    if answer.status:
        return False
    for folder in json.loads(answer.stdout) or ():
        for file in (*Path(folder).glob("*.yaml"), *Path(folder).glob("*.json")):
            if os.access(file, os.R_OK) and _CDI_KIND.encode() in file.read_bytes():
                return True
    return False


def _look_up_group(name: str) -> int | None:
    try:
        return int(name) if name.isdigit() else grp.getgrnam(name).gr_gid
    except KeyError:
        return None


def _read_owners(device: Path) -> Iterator[int]:
    """Yield the groups that own a device's files, since hosts differ: `video` or `render`."""
    for file in device.iterdir() if device.is_dir() else [device]:
        if file.exists() and not file.is_dir() and file.stat().st_gid:
            yield file.stat().st_gid
