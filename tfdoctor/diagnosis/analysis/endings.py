"""How a run ended, and how far it had come."""

from ...recording.events.devices import DevicesCreated
from ...recording.events.process import ProcessEnded, Steps, TensorflowLoaded, UncaughtError
from ...recording.events.threads import Pool
from ...recording.model import Launch
from ..types import Outcome, RunSummary
from ..units import place

# 128 + N for the signals that ask a program to stop: SIGHUP, SIGINT, SIGQUIT and SIGTERM.
_STOP_STATUSES = (129, 130, 131, 143)


def outcome(launch: Launch) -> Outcome | None:
    """None if there is no program's end to judge, as for a probe or a watched block."""
    manifest = launch.manifest
    if manifest.exit_status is None:
        return "running" if manifest.ended is None and manifest.command else None
    if not manifest.exit_status:
        return "finished"
    # Python 3.7 answers Ctrl-C with exit status 1.
    error = last_error(launch)
    interrupted = error is not None and error.error == "KeyboardInterrupt"
    return "stopped" if interrupted or manifest.exit_status in _STOP_STATUSES else "failed"


def last_error(launch: Launch) -> UncaughtError | None:
    errors = [event for stream in launch.streams for event in stream.all(UncaughtError)]
    return max(errors, key=lambda one: one.time, default=None) if launch.manifest.exit_status else None


def busiest_steps(launch: Launch) -> Steps | None:
    counted = [steps for stream in launch.streams for steps in stream.all(Steps) if steps.count]
    return max(counted, key=lambda steps: steps.count, default=None)


def ran_anything(launch: Launch) -> bool:
    """Whether TensorFlow's runtime started. An import alone does not start it."""
    return any(stream.all(kind) for stream in launch.streams for kind in (DevicesCreated, Pool, Steps))


def summarise(launch: Launch) -> RunSummary:
    manifest = launch.manifest
    loaded = [event for stream in (*launch.streams, launch.watcher) for event in stream.all(TensorflowLoaded)]
    error, steps = last_error(launch), busiest_steps(launch)
    return RunSummary(
        subject=manifest.subject,
        command=manifest.command,
        python=launch.python,
        tensorflow=loaded[0].version if loaded else None,
        host=manifest.host,
        seconds=None if manifest.ended is None else manifest.ended - manifest.started,
        exit_status=manifest.exit_status,
        signal=manifest.signal,
        recording=launch.folder,
        error=" at ".join([error.error, *map(place, error.stack[:1])]) if error else None,
        outcome=outcome(launch),
        steps=steps.count if steps else 0,
        step_unit=steps.unit if steps else None,
        steps_are_exact=all(stream.last(ProcessEnded) for stream in launch.streams if steps in stream.all(Steps)),
    )
