"""Starts one program, passes signals on to it, and has a watcher record it until it ends."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..recording.manifest import new_manifest
from ..recording.model import Launch, UnusableInput
from ..recording.settings import AgentSettings
from ..recording.space import process_name
from ..recording.vocabulary import Subject
from .signals import SignalRelay
from .target import Target
from .watcher import Watcher

# Takes a reader of the recording so far. Returns the seconds until it wants to be called again, if it does.
Poll = Callable[[Callable[[], Launch]], float | None]


def supervise(
    target: Target,
    folder: Path,
    on_start: Callable[[], None],
    poll: Poll,
    log_placement: bool = False,
    time_ops: bool = False,
) -> Launch:
    """Run the target with this process's own streams and terminal."""
    watcher = Watcher(folder, new_manifest(Subject.RUN, target.python, target.command))
    watcher.manifest.times_ops = time_ops
    with SignalRelay() as relay:
        settings = AgentSettings(
            str(folder), watcher.open(), log_placement, time_ops=time_ops, watcher=process_name(os.getpid())
        )
        try:
            program = target.start(settings)
        except UnusableInput:
            watcher.discard()
            raise
        relay.attach(program)
        watcher.start()
        on_start()
        while program.poll() is None and (pause := poll(watcher.read)) is not None:
            with suppress(subprocess.TimeoutExpired):
                program.wait(pause)
        return_code = program.wait()
    watcher.stop(return_code)
    return watcher.examine()
