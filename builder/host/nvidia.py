"""NVIDIA cards, from nvidia-smi where it works and from sysfs where it does not."""

from __future__ import annotations

import re

from builder import process
from builder.engine.failures import last_line
from builder.faults.report import Finding
from builder.host.facts import DetectedCard
from builder.host.machine import Accelerators, Machine, PciDevice
from builder.profiles.vendor import Vendor

_NVSWITCH_CLASS = "0x0680"
_GA100_IDS = range(0x2080, 0x2100)
_GA100_NAME = re.compile(r"\b(A100|AX?800|A30)\b")
_SMI_SECONDS = 60


def look(machine: Machine, vendor: Vendor) -> Accelerators | None:
    on_bus = machine.pci_devices(f"0x{vendor.pci_vendor}")
    cards = [device for device in on_bus if device.is_accelerator]
    devices, reported, complaint = _ask_smi(machine)
    if not (cards or devices):
        return None
    driver = reported or _loaded_driver(machine)
    obstacles = []
    if driver is None:
        holders = sorted({card.driver for card in cards if card.driver})
        message = "NVIDIA's driver is not loaded"
        message += f"; the cards are held by {', '.join(holders)}" if holders else ""
        fix = "Install NVIDIA's driver, unbind nouveau and vfio-pci from the cards, and reboot."
        obstacles.append(Finding("no-driver", "error", "host", message, fix))
    elif complaint:
        fix = "Reboot if the driver was upgraded while it was loaded; otherwise see `dmesg`."
        obstacles.append(Finding("driver-broken", "error", "nvidia-smi", complaint, fix))
    if not _has_container_toolkit(machine):
        message = (
            "the NVIDIA Container Toolkit is not installed, so containers cannot use the cards"
        )
        fix = (
            "Install nvidia-container-toolkit and restart Docker. For Podman, also run "
            "`nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`."
        )
        obstacles.append(Finding("no-container-toolkit", "error", "host", message, fix))
    has_switch = any(device.pci_class.startswith(_NVSWITCH_CLASS) for device in on_bus)
    if has_switch and not _runs_fabric_manager(machine):
        message = "the cards are joined by NVSwitches, and no fabric manager was seen running"
        fix = "Install the nvidia-fabricmanager of the driver's exact version, and start it."
        obstacles.append(Finding("no-fabric-manager", "warning", "host", message, fix))
    return Accelerators(devices or [_from_bus(card) for card in cards], driver, obstacles)


def _ask_smi(machine: Machine) -> tuple[list[DetectedCard], str | None, str]:
    """The cards, the driver's version, and why nvidia-smi failed if it did."""
    smi = machine.program("nvidia-smi")
    if smi is None:
        return [], None, ""
    # Drivers before 510 do not know the last field.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        command = [smi, f"--query-gpu={fields}", "--format=csv,noheader"]
        result = process.run(command, timeout=_SMI_SECONDS)
        row = r"^(.+?), (\d+(?:\.\d+)+)(?:, (?:(\d+)\.(\d)|.*))?$"
        if rows := re.findall(row, result.stdout, re.MULTILINE):
            cards = [_from_smi(name, major + minor) for name, _, major, minor in rows]
            return cards, rows[0][1], ""
        if result.status == process.TIMED_OUT:
            break
    return [], None, " ".join(result.stdout.split())[:300] or last_line(result.stderr)


def _from_smi(name: str, capability: str) -> DetectedCard:
    capability = capability or ("80" if _GA100_NAME.search(name) else "")
    return DetectedCard(name=name, architecture=f"sm_{capability}" if capability else None)


def _from_bus(card: PciDevice) -> DetectedCard:
    architecture = "sm_80" if int(card.id or "0", 16) in _GA100_IDS else None
    return DetectedCard(name=f"NVIDIA device {card.id}", architecture=architecture)


def _loaded_driver(machine: Machine) -> str | None:
    said = machine.text("/sys/module/nvidia/version") or machine.text("/proc/driver/nvidia/version")
    version = re.search(r"\b\d{3,}(\.\d+)+", said)
    return version[0] if version else None


def _has_container_toolkit(machine: Machine) -> bool:
    programs = ("nvidia-container-runtime-hook", "nvidia-container-runtime", "nvidia-ctk")
    specifications = (*machine.glob("/etc/cdi/*"), *machine.glob("/var/run/cdi/*"))
    return any(map(machine.program, programs)) or any(
        "nvidia.com/gpu" in machine.text(path) for path in specifications
    )


def _runs_fabric_manager(machine: Machine) -> bool:
    # The kernel keeps 15 characters of a program's name.
    return any(
        machine.text(path) == "nv-fabricmanage" for path in machine.glob("/proc/[0-9]*/comm")
    )
