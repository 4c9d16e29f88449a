"""Describes the machine: its system, its CPU, and any sign of an NVIDIA card."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil

from ..recording.events.devices import Machine

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
# Those that decide whether TensorFlow's wheels start, and how fast they run.
_FEATURES = re.compile(r"sse4_[12]|avx2?|fma|avx512(f|_vnni|_bf16)|amx_tile|asimd|sve2?")


def read_text(path: Path | str) -> str:
    """A small system file, or nothing where it does not exist."""
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def read_machine(root: Path = Path("/")) -> Machine:
    cpuinfo = read_text(root / "proc/cpuinfo")
    name = re.search(r"^model name\s*: (.*)", cpuinfo, re.M)
    flags = re.search(r"^(?:flags|Features)\s*: (.*)", cpuinfo, re.M)
    return Machine(
        system=platform.system(),
        release=platform.release(),
        distribution=_distribution(),
        architecture=platform.machine(),
        container=_in_container(root),
        wsl="microsoft" in platform.release().lower(),
        cpu_name=name[1] if name else platform.processor() or None,
        cpu_count=os.cpu_count(),
        cpu_features=list(filter(_FEATURES.fullmatch, flags[1].split())) if flags else None,
        memory_bytes=psutil.virtual_memory().total,
        nvidia_on_pci=any(
            read_text(device / "vendor").strip() == _NVIDIA_VENDOR
            and read_text(device / "class").startswith(_DISPLAY_CLASS)
            for device in root.glob("sys/bus/pci/devices/*")
        ),
        nvidia_device_files=any(root.glob("dev/nvidia[0-9]*")),
    )


def _distribution() -> str | None:
    with suppress(OSError):
        return platform.freedesktop_os_release().get("PRETTY_NAME")
    return f"macOS {platform.mac_ver()[0]}" if platform.mac_ver()[0] else None


def _in_container(root: Path) -> bool:
    return (
        any((root / marker).exists() for marker in (".dockerenv", "run/.containerenv", ".singularity.d"))
        or "KUBERNETES_SERVICE_HOST" in os.environ
        or re.search("docker|kubepods|containerd|lxc", read_text(root / "proc/1/cgroup")) is not None
    )
