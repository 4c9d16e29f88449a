"""Reads the process's own resident memory, at moments that a periodic sample from outside would miss."""

from __future__ import annotations

import mmap

# Not `open`, which a program's tests may have replaced with a mock.
from io import FileIO

from ...recording.counters import MISSING


def resident_bytes() -> float:
    try:
        with FileIO("/proc/self/statm") as file:
            return int(file.read(128).split()[1]) * mmap.PAGESIZE
    except OSError:
        return MISSING
