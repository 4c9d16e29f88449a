"""Lists the devices that TensorFlow sees."""

from __future__ import annotations

import os
import re
from typing import Any

from ...recording.writer import Writer
from .loading import internal, load_tensorflow

_DETAILS = {
    "name": r"name: (.*?)(?:, pci bus id|$)",
    "pci_bus_id": r"pci bus id: ([0-9A-Fa-f:.]+)",
    "capability": r"compute capability: (\d+\.\d+)",
}


def probe(writer: Writer) -> None:
    # Others may be using the card, so only a CUDA context is made, and no memory pool.
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    os.environ.pop("TF_GPU_ALLOCATOR", None)
    tensorflow = load_tensorflow(writer)
    physical = tensorflow.config.experimental.list_physical_devices()
    devices = {_short(device.name): {"device": _short(device.name)} for device in physical}
    # Written now, since making the devices may crash or hang.
    _write(writer, devices)
    for made in internal("client.device_lib").list_local_devices():
        details: dict[str, Any] = devices.setdefault(_short(made.name), {"device": _short(made.name)})
        for key, pattern in _DETAILS.items():
            match = re.search(pattern, made.physical_device_desc)
            details[key] = match.group(1) if match else None
        details["limit_bytes"] = made.memory_limit if made.device_type != "CPU" else None
    _write(writer, devices)


def _write(writer: Writer, devices: dict[str, Any]) -> None:
    writer.event("tensorflow-devices", devices=[row for name, row in devices.items() if not name.startswith("XLA_")])


def _short(name: str) -> str:
    return name.rpartition("device:")[2]
