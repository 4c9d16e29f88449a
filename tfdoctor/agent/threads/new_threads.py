"""Counts the threads that one call creates, on Linux.

A new thread inherits its creator's name. So the calling thread takes a rare name for the length of the
call, which tells its new threads from any that other code starts meanwhile. All names are then put back.
"""

from __future__ import annotations

import os
from contextlib import suppress
from os import close, listdir, read, readlink, write
from os import open as open_descriptor
from time import sleep

from .pool_sizes import Counted

PROC = "/proc"
_TAG = b"tfdoctor-count"
# Newer TensorFlow names some pools, from inside each thread as it starts.
_POOL_NAMES = (b"tf_Compute", b"tf_numa_")
# The pauses in which new threads can name themselves. The program is held up for 52 ms at most.
_NAMING_SECONDS = (0.002, 0.01, 0.04)


class NewThreads:
    """Raises OSError where there is no /proc."""

    def __init__(self) -> None:
        self._thread = readlink(f"{PROC}/thread-self").rpartition("/")[2]
        self._name = _name_of(self._thread)
        self._before = set(listdir(f"{PROC}/self/task"))
        _rename(self._thread, _TAG)

    def finish(self, expected: int | None) -> Counted:
        _rename(self._thread, self._name)
        new = sorted(set(listdir(f"{PROC}/self/task")) - self._before, key=self._age)
        names = _names(new)
        for pause in _NAMING_SECONDS:
            if expected is None or len(_pool_threads(names)) <= expected:
                break
            # Helper threads of a device may not have named themselves yet.
            sleep(pause)
            names = _names(new)
        for thread in new:
            with suppress(OSError):
                if _name_of(thread) == _TAG:
                    _rename(thread, self._name)
        named = [int(thread) for thread, name in names.items() if name.startswith(b"tf_Compute")]
        return Counted(_pool_threads(names), named)

    def _age(self, thread: str) -> tuple[bool, int]:
        # Ids wrap around.
        return int(thread) < int(self._thread), int(thread)


def _pool_threads(names: dict[str, bytes]) -> list[int]:
    return [int(thread) for thread, name in names.items() if name == _TAG or name.startswith(_POOL_NAMES)]


def _names(threads: list[str]) -> dict[str, bytes]:
    names = {}
    for thread in threads:
        with suppress(OSError):
            names[thread] = _name_of(thread)
    return names


def _name_of(thread: str) -> bytes:
    descriptor = open_descriptor(f"{PROC}/self/task/{thread}/comm", os.O_RDONLY)
    try:
        return read(descriptor, 64).rstrip(b"\n")
    finally:
        close(descriptor)


def _rename(thread: str, name: bytes) -> None:
    descriptor = open_descriptor(f"{PROC}/self/task/{thread}/comm", os.O_WRONLY)
    try:
        write(descriptor, name)
    finally:
        close(descriptor)
