"""Writes what can be seen from outside the script into the recording."""

import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..probes.cpus import read_cpu_limits
from ..probes.machine import read_machine
from ..probes.nvml import read_driver
from ..probes.runner import run_probe
from ..recording import layout
from ..recording.events.base import Event
from ..recording.events.devices import DevicesCreated, Driver, Machine, has_gpu_hardware
from ..recording.model import Launch, Recording
from ..recording.writer import Writer
from .sampler import Sampler


class Watcher:
    def __init__(self, folder: Path) -> None:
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

    def look_into_missing_gpu(self, launch: Launch) -> bool:
        """If the machine has a GPU that the script did not see, gather what could explain it."""
        made = list(Recording([launch]).each(DevicesCreated))
        unseen = made and not any(event.declined_gpu or event.has_gpu for _, event in made)
        if not unseen or not has_gpu_hardware(launch.watcher.last(Machine), launch.watcher.last(Driver)):
            return False
        process, event = made[0]
        variables = {} if event.visible_devices is None else {"CUDA_VISIBLE_DEVICES": event.visible_devices}
        self._record(run_probe(process.start.python, "cuda", variables=variables))
        return True

    def _record(self, events: Iterable[Event]) -> None:
        for event in events:
            fields = msgspec.to_builtins(event)
            del fields["time"]
            self._writer.event(**fields)
