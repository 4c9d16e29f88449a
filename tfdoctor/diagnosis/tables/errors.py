"""The table of errors: the one that ended each process, and those of TensorFlow's that the program caught."""

from collections.abc import Iterator

from ...recording.events.process import OpFailure, UncaughtError
from ...recording.model import Recording
from ..catalog import TableMaker
from ..types import Row


def _errors(recording: Recording) -> Iterator[Row]:
    for process in recording.processes:
        uncaught = process.last(UncaughtError)
        errors: list[OpFailure | UncaughtError] = [*process.all(OpFailure), *filter(None, [uncaught])]
        # A session raises twice, and the error that ends the program may be one of these.
        for error in {(one.error, one.stack[:1], one.message): one for one in errors}.values():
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
