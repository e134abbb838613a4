"""The parts of `container inspect` that bear on why a server failed."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_pascal


class _Inspected(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, frozen=True, defer_build=True)


class ContainerState(_Inspected):
    running: bool
    error: str | None = None
    exit_code: int | None = None
    oom_killed: bool = Field(False, alias="OOMKilled")


class ProcessSettings(_Inspected):
    working_dir: str | None = None
    user: str | None = None
    env: list[str] | None = None


class HostSettings(_Inspected):
    ipc_mode: str
    shm_size: int
    runtime: str = ""
    privileged: bool
    readonly_rootfs: bool
    security_opt: list[str] | None = None
    tmpfs: dict[str, str] | None = None
    devices: list[object] | None = None
    device_requests: list[object] | None = None


class ContainerMount(_Inspected):
    destination: str


class ContainerDetails(_Inspected):
    id: str
    image: str
    state: ContainerState
    config: ProcessSettings
    host_config: HostSettings
    mounts: list[ContainerMount]
