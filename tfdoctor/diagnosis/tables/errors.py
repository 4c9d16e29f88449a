"""The table of errors: the one that ended each process, and TensorFlow's errors that the program caught."""

from collections.abc import Iterator

from ...recording.events.process import OpFailure, UncaughtError
from ...recording.model import Recording
from ..analysis.failures import without_repeats
from ..catalog import TableMaker
from ..types import Row


def _errors(recording: Recording) -> Iterator[Row]:
    for process in recording.processes:
        uncaught = process.last(UncaughtError)
        errors: list[OpFailure | UncaughtError] = [*process.all(OpFailure), *filter(None, [uncaught])]
        # The error that ended the program may also be among those that TensorFlow raised.
        for error in without_repeats(errors, also_by=lambda one: (one.error, one.message)):
            yield {
                "process": process.id,
                "error": error.error,
                "location": error.stack[0] if error.stack else None,
                "fatal": error is uncaught,
                "message": " ".join(error.message.split()),
            }


ERRORS = TableMaker(
    name="errors",
    title="Errors",
    order=4,
    rows=_errors,
    columns={"process": "process", "error": "error", "location": "at", "fatal": "ended it", "message": "message"},
)
