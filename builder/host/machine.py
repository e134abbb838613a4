"""A machine's files below a root folder, which a container or a test can replace."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from builder.faults.report import Finding
from builder.host.facts import DetectedCard

# Display controllers, co-processors and processing accelerators.
_ACCELERATOR_CLASSES = ("0x03", "0x0b40", "0x12")
_PROGRAM_FOLDERS = ("usr/bin", "usr/sbin", "usr/local/bin", "usr/local/nvidia/toolkit")


@dataclass(frozen=True)
class Accelerators:
    devices: list[DetectedCard]
    driver: str | None
    obstacles: list[Finding]


@dataclass(frozen=True)
class PciDevice:
    address: str
    id: str
    """Four hexadecimal digits."""
    pci_class: str
    driver: str | None

    @property
    def is_accelerator(self) -> bool:
        return self.pci_class.startswith(_ACCELERATOR_CLASSES)


@dataclass(frozen=True)
class Machine:
    root: Path

    def has(self, path: str) -> bool:
        return os.path.lexists(self.root / path.lstrip("/"))

    def text(self, path: str | Path) -> str:
        """Empty if the file cannot be read, as many in sysfs cannot."""
        try:
            data = (self.root / str(path).lstrip("/")).read_bytes()
        except OSError:
            return ""
        return data.decode(errors="replace").strip("\0 \n")

    def glob(self, pattern: str) -> list[Path]:
        return sorted(path.relative_to(self.root) for path in self.root.glob(pattern.lstrip("/")))

    def program(self, name: str) -> str | None:
        folders = [str(self.root / folder) for folder in _PROGRAM_FOLDERS]
        own = os.get_exec_path() if self.root == Path("/") else []
        return shutil.which(name, path=os.pathsep.join([*own, *folders]))

    def pci_devices(self, vendor: str) -> list[PciDevice]:
        found = []
        for folder in self.glob("/sys/bus/pci/devices/*"):
            if self.text(folder / "vendor") == vendor:
                link = self.root / folder / "driver"
                driver = link.readlink().name if link.is_symlink() else None
                device_id = self.text(folder / "device").removeprefix("0x")
                found.append(PciDevice(folder.name, device_id, self.text(folder / "class"), driver))
        return found
