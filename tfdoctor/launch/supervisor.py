"""Runs one target to its end, and keeps its recording's manifest."""

import os
import platform
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .. import __version__
from ..recording import layout
from ..recording.manifest import save_manifest
from ..recording.model import Launch, Manifest, UnusableInput
from ..recording.reader import read_launch
from .signals import SignalRelay
from .target import Target


def new_manifest(subject: str, python: str | None = None, command: list[str] | None = None) -> Manifest:
    return Manifest(
        tfdoctor_version=__version__,
        subject=subject,
        command=command or [],
        python=python,
        host=platform.node(),
        watcher_pid=os.getpid(),
        started=time.time(),
    )


def supervise(target: Target, folder: Path, meanwhile: Callable[[], None] = lambda: None) -> Launch:
    """Run the target with this process's own streams and terminal. `meanwhile` is called once it has begun."""
    manifest = new_manifest("run", target.python, target.command)
    _save(folder, manifest)
    with SignalRelay() as relay:
        script = _start(target, folder)
        relay.attach(script)
        meanwhile()
        status = script.wait()
    manifest.ended = time.time()
    manifest.exit_status = status if status >= 0 else 128 - status
    manifest.signal = _signal_name(-status) if status < 0 else None
    _save(folder, manifest)
    return read_launch(folder, manifest)


def _start(target: Target, folder: Path) -> subprocess.Popen[bytes]:
    try:
        # Descriptors that the shell opened for the script, as in `<(command)`, must reach it.
        return subprocess.Popen(target.command, env=target.environment(folder), close_fds=False)
    except OSError as error:
        with suppress(OSError):
            (folder / layout.MANIFEST).unlink()
            folder.rmdir()
        raise UnusableInput(f"cannot start {target.command[0]}: {error.strerror}") from None


def _save(folder: Path, manifest: Manifest) -> None:
    # A full disk costs the saved copy, not the run or its report.
    with suppress(OSError):
        save_manifest(folder, manifest)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
