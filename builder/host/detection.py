"""`builder detect`: looks at a machine, and changes nothing on it."""

from __future__ import annotations

import platform
import re
from importlib import import_module
from pathlib import Path

from builder.faults.report import Finding
from builder.host.facts import HostFacts
from builder.host.machine import Accelerators, Machine
from builder.locations import SearchPath
from builder.profiles.accelerator import CPU
from builder.profiles.vendor import Vendor

_PLATFORMS = {"x86_64": "amd64", "aarch64": "arm64"}


def detect_host(root: Path = Path("/"), search: SearchPath | None = None) -> HostFacts:
    machine = Machine(root)
    found: list[tuple[Vendor, Accelerators]] = []
    for vendor in Vendor.every(search or SearchPath.default()):
        look = import_module(f"{__package__}.{vendor.probe}").look
        found += [(vendor, cards)] if (cards := look(machine, vendor)) else []
    # A server may have another vendor's card for its display alone.
    found.sort(key=lambda each: (each[1].driver is not None, len(each[1].devices)), reverse=True)
    maker, chosen = found[0] if found else (None, Accelerators([], None, []))
    cpu_type = machine.text("/proc/sys/kernel/arch") or platform.machine()
    cpuinfo = machine.text("/proc/cpuinfo")
    return HostFacts(
        platform=f"linux/{_PLATFORMS.get(cpu_type, cpu_type)}",
        cpu=_field(cpuinfo, "model name"),
        cpu_features=tuple(sorted(_field(cpuinfo, "flags|Features").split())),
        accelerator=maker.accelerator if maker else CPU,
        vendor=maker.name if maker else None,
        devices=tuple(chosen.devices),
        driver=chosen.driver,
        findings=(*chosen.obstacles, *(_left_aside(*other) for other in found[1:])),
    )


def _field(cpuinfo: str, name: str) -> str:
    found = re.search(rf"^(?:{name})[ \t]*:(.*)", cpuinfo, re.MULTILINE)
    return found[1].strip() if found else ""


def _left_aside(vendor: Vendor, other: Accelerators) -> Finding:
    message = f"it also has {other.devices[0].name} ({vendor.accelerator}), which is ignored"
    fix = (
        "To pull for that one, edit the output of `builder detect --json` and pass it as `--host`."
    )
    return Finding("mixed-accelerators", "info", "host", message, fix)
