"""Finds the cards of a vendor whose profile describes them, on the PCI bus or on a board."""

from __future__ import annotations

import re

from builder.faults.report import Finding
from builder.host.facts import DetectedCard
from builder.host.machine import Accelerators, Machine
from builder.profiles.vendor import KernelDriver, Vendor, numbered


def look(machine: Machine, vendor: Vendor) -> Accelerators | None:
    devices = _on_board(machine, vendor) if vendor.board_files else _on_bus(machine, vendor)
    if not devices:
        return None
    driver = vendor.driver
    if driver is None:
        return Accelerators(devices, None, [])
    loaded = [name for name in driver.modules if machine.has(f"/sys/module/{name}")]
    places = [driver.version_file or "", *(f"/sys/module/{name}/version" for name in loaded)]
    said = (re.search(driver.version_pattern, machine.text(place)) for place in places if place)
    version = next((found[found.re.groups] for found in said if found), None)
    return Accelerators(devices, version, _obstacles(machine, vendor.title, driver, bool(loaded)))


def _on_board(machine: Machine, vendor: Vendor) -> list[DetectedCard]:
    words = re.findall(r"[a-z0-9]+", " ".join(map(machine.text, vendor.board_files)).lower())
    for word, product in vendor.products.items():
        if word in words:
            return [DetectedCard(name=product.name, architecture=product.architecture)]
    has_driver = vendor.driver and any(map(machine.has, vendor.driver.devices[:1]))
    return [DetectedCard(name=" ".join([vendor.title, *words]).upper())] if has_driver else []


def _on_bus(machine: Machine, vendor: Vendor) -> list[DetectedCard]:
    # A maker of CPUs has the same id on their bridges, and on their nodes in the topology.
    on_bus = machine.pci_devices(f"0x{vendor.pci_vendor}")
    cards = _in_topology(machine, vendor) or [(c.id, None) for c in on_bus if c.is_accelerator]
    devices = []
    for device_id, architecture in cards:
        if product := vendor.products.get(device_id):
            devices.append(DetectedCard(name=product.name, architecture=product.architecture))
        elif not vendor.only_products:
            devices.append(
                DetectedCard(name=f"{vendor.title} {device_id}", architecture=architecture)
            )
    return devices


def _in_topology(machine: Machine, vendor: Vendor) -> list[tuple[str, str | None]]:
    """Each card's id and architecture, as the KFD driver lists them."""
    cards = []
    for path in machine.glob("/sys/class/kfd/kfd/topology/nodes/*/properties"):
        lines = re.findall(r"^(\w+) (\d+)$", machine.text(path), re.MULTILINE)
        node = {name: int(value) for name, value in lines}
        if f"{node.get('vendor_id', 0):04x}" == vendor.pci_vendor and node.get("simd_count"):
            target = node.get("gfx_target_version", 0)  # 90208 is gfx928
            spelt = f"gfx{target // 10000}{target // 100 % 100:x}{target % 100:x}"
            architecture = vendor.kfd_targets.get(str(target), spelt if target else None)
            cards.append((f"{node.get('device_id', 0):04x}", architecture))
    return cards


def _obstacles(
    machine: Machine, title: str, driver: KernelDriver, has_module: bool
) -> list[Finding]:
    devices = [path for pattern in driver.devices for path in numbered(pattern, machine.root)]
    if driver.modules and not (has_module or any(map(machine.has, devices[:1]))):
        lacking = [("no-driver", "host", f"the {title} driver is not loaded")]
    else:
        absent = (path for path in devices if not machine.has(path))
        lacking = [("device-not-accessible", path, "it is not on this host") for path in absent]
    message = "it is not on this host, and containers need the driver's libraries from it"
    lacking += [("no-driver", path, message) for path in driver.folders if not machine.has(path)]
    return [Finding(fault, "error", where, what, driver.remedy) for fault, where, what in lacking]
