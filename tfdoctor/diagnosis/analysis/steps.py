"""A process's step, and how long it takes."""

from ...recording.events.process import Steps
from ...recording.model import Process, Recording


def main_steps(process: Process) -> Steps | None:
    return Steps.most_frequent(process.all(Steps))


def steady_step_time(recording: Recording) -> tuple[float, float] | None:
    """The step time and its spread, of the process that made the most steps."""
    steps = Steps.most_frequent(filter(None, map(main_steps, recording.processes)))
    return steps.steady_time() if steps else None


def steady_step_seconds(recording: Recording) -> float | None:
    steady = steady_step_time(recording)
    return steady[0] if steady else None
