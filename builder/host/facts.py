"""What a machine offers to an image. `builder detect --json` prints it, and `pull` reads it."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from builder.errors import InputError
from builder.faults.report import Finding, Report
from builder.files import read_text
from builder.formats.stored import Stored
from builder.locations import SearchPath
from builder.profiles.accelerator import AcceleratorKind

MAX_BYTES = 1 << 20


class DetectedCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    architecture: str | None = None


class HostFacts(Stored):
    what = "a host's description"
    remedy = "Create one on that host with `builder detect --json > host.json`."

    platform: str
    cpu: str = ""
    cpu_features: tuple[str, ...] = ()
    accelerator: str
    vendor: str | None = None
    devices: tuple[DetectedCard, ...] = ()
    driver: str | None = None
    findings: tuple[Finding, ...] = ()
    """What would stop a container from using the accelerator."""

    @property
    def architectures(self) -> list[str]:
        return sorted({device.architecture for device in self.devices if device.architecture})

    def as_report(self) -> Report:
        fields = self.model_dump(mode="json", exclude={"format", "findings"})
        return Report((), self.findings, {**fields, "architectures": self.architectures})


def read_host(path: Path) -> HostFacts:
    """`-` is standard input."""
    path = Path("/dev/stdin") if path == Path("-") else path
    host = HostFacts.parse(read_text(path, limit=MAX_BYTES), str(path))
    # One that names its vendor was detected with a profile, which this machine need not have.
    if not (host.vendor or AcceleratorKind.find(host.accelerator, SearchPath.default())):
        message = f"not {HostFacts.what}: `accelerator`: {host.accelerator!r} is not a known kind"
        raise InputError(message, HostFacts.remedy, where=str(path))
    return host
