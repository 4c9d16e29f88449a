"""After a script has failed, gathers what could explain it."""

import linecache
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..probes.machine import read_text
from ..probes.runner import run_probe
from ..probes.tracebacks import user_frames
from ..recording import layout
from ..recording.events.base import Event
from ..recording.events.devices import DevicesCreated, Driver, Machine, has_gpu_hardware
from ..recording.events.process import Crash, UncaughtError
from ..recording.model import Launch, Recording

_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Bus error": "SIGBUS",
    "Floating": "SIGFPE",
}


def examine(launch: Launch, folder: Path) -> list[Event]:
    recording = Recording([launch])
    return [*_missing_gpu(recording, launch), *_install(recording), *_crashes(folder)]


def _missing_gpu(recording: Recording, launch: Launch) -> list[Event]:
    made = list(recording.each(DevicesCreated))
    unseen = made and not any(event.declined_gpu or event.has_gpu for _, event in made)
    if not unseen or not has_gpu_hardware(launch.watcher.last(Machine), launch.watcher.last(Driver)):
        return []
    process, event = made[0]
    variables = {} if event.visible_devices is None else {"CUDA_VISIBLE_DEVICES": event.visible_devices}
    return run_probe(process.start.python, "cuda", variables=variables)


def _install(recording: Recording) -> list[Event]:
    for process, error in recording.each(UncaughtError):
        if error.in_import or error.error in ("ImportError", "ModuleNotFoundError", "AttributeError"):
            return run_probe(process.start.python, "install", error.first_on_path)
    return []


def _crashes(folder: Path) -> Iterator[Crash]:
    for path in sorted(folder.glob(f"*{layout.CRASH}")):
        dump = read_text(path)
        # A daemon that outlives the script may still crash into it, but the watcher has gone by then.
        path.unlink()
        if dump:
            # A crash on one of TensorFlow's own threads has no current thread. The main thread comes last.
            thread = (
                dump.partition("Current thread")[2].partition("\n\n")[0] or dump.rpartition("most recent call first")[2]
            )
            yield Crash(
                pid=int(path.name.partition("-")[0]),
                signal=next((name for text, name in _SIGNALS.items() if text in dump[:80]), "SIGSEGV"),
                stack=tuple(
                    replace(
                        frame, source=linecache.getline(frame.file, frame.line).rstrip()[: layout.MAX_SOURCE_LENGTH]
                    )
                    for frame in user_frames(thread, innermost_first=True)
                ),
            )
