"""Which repeating unit is the step of a process."""

from ...recording.events.process import Steps
from ...recording.model import Process

# Fewer steps than this are no loop to speak of, and rates are then per second.
MIN_STEPS = 20


def main_steps(process: Process) -> Steps | None:
    """The process's most frequent repeating unit, if it repeats enough to be one."""
    steps = max(process.all(Steps), key=lambda steps: steps.count, default=None)
    return steps if steps and steps.count >= MIN_STEPS and len(steps.points) > 1 else None
