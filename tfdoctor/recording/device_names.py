"""Devices as a recording names them, such as "GPU:0"."""

from __future__ import annotations

import functools
import re

_DEVICE = re.compile(r"(?:^|/)(?:device:)?([A-Za-z_]+)(?::(\d+|\*))?$")
_REMOTE = re.compile(r"/?job:(?!localhost\b)")


@functools.lru_cache(maxsize=256)
def short_device(name: str | None) -> str | None:
    """Such as "GPU:0", or "GPU" for a request that names no index. None if it names no device."""
    match = _DEVICE.search(name or "")
    if match is None or match.group(1) in ("job", "replica", "task"):
        return None
    kind, index = match.groups()
    return kind.upper() if index in (None, "*") else f"{kind.upper()}:{index}"


def local_request(name: str | None) -> str | None:
    """The requested device, unless it is another job's, whose devices are not known here."""
    return None if _REMOTE.match(name or "") else short_device(name)


def satisfies(device: str, requested: str) -> bool:
    return requested in (device, device.partition(":")[0])


def is_host(device: str) -> bool:
    return device.startswith(("CPU", "XLA_CPU"))
