"""Keeps one recording from outside the program: its manifest, the samples, and answers about NVML.

It does not start the program and has no handle on it. It follows each process that writes to the folder.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from ..probes import cgroups
from ..probes.cpus import read_cpu_limits
from ..probes.machine import read_machine
from ..probes.nvml import read_driver
from ..probes.runner import signal_name
from ..recording import layout
from ..recording.events.base import Event
from ..recording.events.process import KilledForMemory
from ..recording.manifest import save_manifest
from ..recording.model import Launch, Manifest, UnusableInput
from ..recording.reader import read_launch
from ..recording.stream_files import StreamFiles
from ..recording.writer import Writer
from . import post_mortem
from .driver_service import DriverService
from .sampler import Sampler
from .stack_sampler import StackSampler
from .stack_tree import FileNamer


class Watcher:
    """Call `open`, `start` and `stop`, in that order."""

    def __init__(self, folder: Path, manifest: Manifest, name_file: FileNamer = lambda _: None) -> None:
        self.folder = folder
        self.manifest = manifest
        self._kills = cgroups.memory_kills()
        self._writer = Writer(StreamFiles(str(folder), layout.WATCHER))
        self._driver = DriverService()
        self._survey = threading.Thread(target=self._describe_machine, name="tfdoctor-survey", daemon=True)
        self._stacks = StackSampler(self._writer, name_file)
        self._sampler = Sampler(folder, self._writer, self._stacks.follow)

    def open(self) -> str | None:
        """Get ready for an agent to start. Returns the address at which it can ask about NVML."""
        self._save_manifest()
        return self._driver.start()

    def start(self) -> None:
        """Begin to sample. This is apart from `open`, so that it does not delay the program's start."""
        self._survey.start()
        self._sampler.start()

    def stop(self, return_code: int | None = None) -> None:
        """End the recording. `return_code` is the program's, if it is known: minus N after signal N."""
        self.manifest.ended = time.time()
        if return_code is not None:
            self.manifest.exit_status = return_code if return_code >= 0 else 128 - return_code
            self.manifest.signal = signal_name(-return_code) if return_code < 0 else None
        self._save_manifest()
        self._driver.stop()
        self._sampler.stop()
        self._stacks.stop()
        self._survey.join()
        self._writer.files.flush()

    def discard(self) -> None:
        """Undo `open`, for a program that could not be started."""
        self._driver.stop()
        with suppress(OSError):
            (self.folder / layout.MANIFEST).unlink()
            self.folder.rmdir()

    def read(self) -> Launch:
        return read_launch(self.folder, self.manifest)

    def examine(self) -> Launch:
        """After the program's end, add what could explain a failure or a missing GPU, and read the whole."""
        launch = self.read()
        with suppress(UnusableInput, OSError):
            events = post_mortem.examine(launch, self.folder)
            if self.manifest.exit_status and self._kills and self._kills != cgroups.memory_kills():
                events.append(KilledForMemory(in_own_cgroup=self._kills[1]))
            if events:
                self._record(events)
                launch = self.read()
        return launch

    def _describe_machine(self) -> None:
        self._record([read_machine(), read_cpu_limits(), read_driver()])

    def _record(self, events: Iterable[Event]) -> None:
        for event in events:
            fields = msgspec.to_builtins(event)
            del fields["time"]
            self._writer.event(**fields)

    def _save_manifest(self) -> None:
        # A full disk costs the saved copy, not the run or its report.
        with suppress(OSError):
            save_manifest(self.folder, self.manifest)
