"""The disk space of a recording: how much is left, and a file that is shared as memory."""

from __future__ import annotations

import ctypes
import mmap
import os
import platform
import sys
import weakref
from os import scandir
from typing import Any

from . import layout

_STREAM_BYTES = layout.COUNTERS_BYTES + layout.EVENTS_BYTES


def has_room(folder: str) -> bool:
    """For one more stream. Those that can still grow count at their limit."""
    streams, used = 1, _STREAM_BYTES
    with scandir(folder) as entries:
        sizes = {
            entry.name: entry.stat().st_size
            for entry in entries
            if entry.name.endswith((layout.COUNTERS, layout.EVENTS))
        }
    for name, size in sizes.items():
        stem, suffix = os.path.splitext(name)
        if suffix == layout.COUNTERS:
            streams += 1
            used += _STREAM_BYTES if size == layout.COUNTERS_BYTES else size + sizes.get(stem + layout.EVENTS, 0)
    return streams <= layout.MAX_STREAMS and used <= layout.RECORDING_BYTES


def process_name(pid: int) -> str:
    """A pid, with what it takes to tell whether it means the same process somewhere else."""
    return f"{pid} {pid_namespace()} {platform.node()}"


def pid_namespace() -> int:
    """A container can share its host's name and still number its processes apart."""
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return 0


if sys.platform == "win32":

    def map_file(descriptor: int, size: int) -> Any:
        return mmap.mmap(descriptor, size)

else:
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.mmap.restype = ctypes.c_void_p
    _libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    _libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

    def map_file(descriptor: int, size: int) -> Any:
        """Python's own `mmap` would keep a descriptor open in the program, for as long as any counter exists."""
        address = _libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, descriptor, 0)
        if address == ctypes.c_void_p(-1).value:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        space = (ctypes.c_char * size).from_address(address)
        weakref.finalize(space, _libc.munmap, address, size).atexit = False
        return space
