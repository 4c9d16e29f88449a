"""Writes what can be seen from outside the script into the recording."""

import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..probes.cpus import read_cpu_limits
from ..probes.machine import read_machine
from ..probes.nvml import read_driver
from ..recording import layout
from ..recording.events.base import Event
from ..recording.events.process import KilledForMemory
from ..recording.model import Launch
from ..recording.writer import Writer
from . import post_mortem
from .sampler import Sampler


class Watcher:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kills = post_mortem.out_of_memory_kills()
        self._writer = Writer(str(folder), layout.WATCHER)
        self._survey = threading.Thread(
            target=lambda: self._record([read_machine(), read_cpu_limits(), read_driver()]), daemon=True
        )
        self._sampler = Sampler(folder, self._writer)

    def start(self) -> None:
        self._survey.start()
        self._sampler.start()

    def stop(self) -> None:
        self._sampler.stop()
        self._survey.join()
        self._writer.flush()

    def examine(self, launch: Launch) -> bool:
        """Add what could explain a failure or a missing GPU. Returns whether there was anything to add."""
        events = post_mortem.examine(launch, self._folder)
        if launch.manifest.exit_status and self._kills is not None and self._kills != post_mortem.out_of_memory_kills():
            events.append(KilledForMemory())
        self._record(events)
        return bool(events)

    def _record(self, events: Iterable[Event]) -> None:
        for event in events:
            fields = msgspec.to_builtins(event)
            del fields["time"]
            self._writer.event(**fields)
