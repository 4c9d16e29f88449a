"""Runs one target to its end, and keeps its recording's manifest."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..probes.runner import signal_name
from ..recording import layout
from ..recording.manifest import new_manifest, save_manifest
from ..recording.model import Launch, Manifest, UnusableInput
from ..recording.reader import read_launch
from ..recording.settings import AgentSettings
from ..recording.vocabulary import Subject
from .driver_service import DriverService
from .signals import SignalRelay
from .target import Target
from .watcher import Watcher


def supervise(
    target: Target,
    folder: Path,
    on_start: Callable[[], None],
    meanwhile: Callable[[Callable[[], Launch]], float | None],
    log_placement: bool = False,
) -> Launch:
    """Run the target with this process's own streams and terminal.

    `meanwhile` gets a reader of the recording so far, and returns the seconds until its next turn, if it wants one.
    """
    manifest = new_manifest(Subject.RUN, target.python, target.command)
    _save(folder, manifest)
    watcher = Watcher(folder)
    with SignalRelay() as relay, DriverService() as driver:
        settings = AgentSettings(str(folder), driver.address, log_placement)
        script = _start(target, folder, settings)
        relay.attach(script)
        watcher.start()
        on_start()
        while script.poll() is None and (pause := meanwhile(lambda: read_launch(folder, manifest))) is not None:
            with suppress(subprocess.TimeoutExpired):
                script.wait(pause)
        status = script.wait()
    manifest.ended = time.time()
    manifest.exit_status = status if status >= 0 else 128 - status
    manifest.signal = signal_name(-status) if status < 0 else None
    _save(folder, manifest)
    watcher.stop()
    launch = read_launch(folder, manifest)
    with suppress(UnusableInput, OSError):
        if watcher.examine(launch):
            launch = read_launch(folder, manifest)
    return launch


def _start(target: Target, folder: Path, settings: AgentSettings) -> subprocess.Popen[bytes]:
    try:
        # Descriptors that the shell opened for the script, as in `<(command)`, must reach it.
        return subprocess.Popen(target.command, env=target.environment(settings), close_fds=False)
    except OSError as error:
        with suppress(OSError):
            (folder / layout.MANIFEST).unlink()
            folder.rmdir()
        raise UnusableInput(f"cannot start {target.command[0]}: {error.strerror}") from None


def _save(folder: Path, manifest: Manifest) -> None:
    # A full disk costs the saved copy, not the run or its report.
    with suppress(OSError):
        save_manifest(folder, manifest)
