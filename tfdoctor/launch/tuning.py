"""Runs a script under several pool sizes, and times its steady steps."""

import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ..probes.runner import end_process_tree, last_error
from ..recording.events.process import Steps, TensorflowLoaded
from ..recording.events.threads import Pool, Trial
from ..recording.model import Manifest, Recording, UnusableInput
from ..recording.reader import read_launch
from ..recording.settings import AgentSettings
from ..recording.variables import INTER_VARIABLE, INTRA_VARIABLE
from ..recording.vocabulary import PoolKind
from .target import Target

# Each setting is tried this often, so that one disturbed run does not decide its median.
ROUNDS = 3
# A trial is stopped once it has shown steady steps for this long.
ENOUGH_SECONDS = 3.0
# With fewer points in the series of steps, the windows of `steady_time` would hold one step each.
MIN_POINTS = 10
_POLL_SECONDS = 0.25
# How long a stopped trial gets to exit by itself.
_GRACE_SECONDS = 3


def candidates(allowed_cpus: float) -> list[tuple[int, int]]:
    """Intra-op and inter-op sizes to try, the default first."""
    cpus = max(1, math.ceil(allowed_cpus))
    return list(dict.fromkeys([(0, 0), (1, 1), (cpus, 1), (max(1, cpus // 2), min(2, cpus))]))


def tune(target: Target, settings: list[tuple[int, int]], budget: float, on_trial: Callable[[], None]) -> list[Trial]:
    """Round after round, so that a machine's changing load falls on all settings alike."""
    deadline = time.monotonic() + budget
    trials = []
    for intra, inter in settings * ROUNDS:
        if time.monotonic() >= deadline:
            break
        trials.append(_try(target, intra, inter, deadline))
        on_trial()
    return trials


def _try(target: Target, intra: int, inter: int, deadline: float) -> Trial:
    with tempfile.TemporaryDirectory(prefix="tfdoctor-") as name, tempfile.TemporaryFile() as errors:
        folder = Path(name)
        sizes = {INTRA_VARIABLE: str(intra), INTER_VARIABLE: str(inter)}
        script = subprocess.Popen(
            target.command,
            env=target.environment(AgentSettings(name)) | sizes,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        try:
            status = _watch(script, folder, deadline)
            ended, recording = time.time(), _read(folder)
        finally:
            _stop(script)
        if status:
            reason = last_error(errors) or f"exit status {status}"
            raise UnusableInput(f"the script failed with {intra} intra-op and {inter} inter-op threads: {reason}")
    loaded = [event.time for _, event in recording.each(TensorflowLoaded)]
    if status == 0 and not loaded:
        raise UnusableInput("the script never imported TensorFlow, so there is nothing to tune")
    trial = Trial(intra=intra, inter=inter)
    if steps := _steps(recording):
        trial.unit = steps.unit
        trial.seconds, trial.spread_seconds = steps.steady_time() or (None, 0)
    elif status == 0:
        trial.seconds = ended - min(loaded)
    for _, pool in recording.each(Pool):
        wanted = intra if pool.pool == PoolKind.INTRA_OP else inter
        if wanted and pool.size != wanted:
            trial.overridden, trial.overridden_at = True, pool.stack
    return trial


def _watch(script: subprocess.Popen[bytes], folder: Path, deadline: float) -> int | None:
    """The exit status, or None if the script has shown enough or the time is up."""
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return script.wait(_POLL_SECONDS)
        steps = _steps(_read(folder))
        if steps and steps.points[-1].time - steps.points[len(steps.points) // 4].time >= ENOUGH_SECONDS:
            break
    return None


def _stop(script: subprocess.Popen[bytes]) -> None:
    if script.poll() is None:
        children = psutil.Process(script.pid).children(recursive=True)
        script.terminate()
        with suppress(subprocess.TimeoutExpired):
            script.wait(_GRACE_SECONDS)
        if script.poll() is None:
            end_process_tree(script.pid)
            script.wait()
        for child in children:
            with suppress(psutil.Error):
                child.kill()


def _read(folder: Path) -> Recording:
    return Recording([read_launch(folder, Manifest())])


def _steps(recording: Recording) -> Steps | None:
    steps = Steps.most_frequent(steps for _, steps in recording.each(Steps))
    return steps if steps and len(steps.points) > MIN_POINTS else None
