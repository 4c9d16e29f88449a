"""TensorFlow's errors in a run, and probes that failed."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from ...recording.events.install import ProbeFailed
from ...recording.events.process import OpFailure, UncaughtError
from ...recording.model import Process, Recording
from ..types import Severity

E = TypeVar("E", bound=OpFailure | UncaughtError)


def without_repeats(errors: Iterable[E], also_by: Callable[[E], Hashable] = lambda _: None) -> list[E]:
    """The last error of each line. A session raises every error twice, and only the second names the op."""
    return list({(error.stack[:1], also_by(error)): error for error in errors}.values())


def severity_of(process: Process, failure: OpFailure) -> Severity:
    """An error if it ended the program, and a warning if the program caught it."""
    uncaught = process.last(UncaughtError)
    return "error" if uncaught and uncaught.error == failure.error else "warning"


def failed_probes(recording: Recording) -> str:
    return " ".join(f"The {one.probe} probe failed: {one.reason}." for one in recording.watched(ProbeFailed))
