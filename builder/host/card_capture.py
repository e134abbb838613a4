"""Asks NVIDIA's driver about a card, and writes the profile from which it can be simulated."""

from __future__ import annotations

import ctypes
from pathlib import Path

import yaml

from builder.errors import MissingError
from builder.files import write_atomically
from builder.profiles.card_attributes import ATTRIBUTES, REQUIRED_ATTRIBUTES

_NAME_BYTES = 256
_REMEDY = "Run this on the card's host, with the driver loaded; `builder detect` shows obstacles."


def save_card(path: Path) -> str:
    """Captures the first card that CUDA_VISIBLE_DEVICES lets through. Returns its name."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        message = f"NVIDIA's driver cannot be loaded: {error}"
        raise MissingError(message, _REMEDY, fault="no-driver") from None

    def call(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            message = f"the driver's {function} failed with CUDA error {status}"
            raise MissingError(message, _REMEDY, fault="device-not-accessible")

    device, value, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    name = ctypes.create_string_buffer(_NAME_BYTES)
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetName", name, _NAME_BYTES, device)
    call("cuDeviceTotalMem_v2", ctypes.byref(memory), device)
    attributes = {}
    for attribute, number in ATTRIBUTES.items():
        if attribute in REQUIRED_ATTRIBUTES:
            call("cuDeviceGetAttribute", ctypes.byref(value), number, device)
        elif driver.cuDeviceGetAttribute(ctypes.byref(value), number, device):
            continue  # The driver is older than the attribute.
        attributes[attribute] = value.value

    title = name.value.decode()
    card = {"schema": 1, "title": title, "memory_mib": memory.value >> 20, "attributes": attributes}
    heading = "# Captured by `builder detect --save-card`, for `--simulate`.\n"
    write_atomically(path, heading + yaml.safe_dump(card, sort_keys=False))
    return title
