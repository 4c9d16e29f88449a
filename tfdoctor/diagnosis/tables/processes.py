"""The table of processes that loaded TensorFlow."""

from collections.abc import Iterator

from ...recording.events.process import Task, TensorflowLoaded
from ...recording.model import Recording
from ..catalog import TableMaker
from ..types import Row


def _processes(recording: Recording) -> Iterator[Row]:
    for process in recording.processes:
        if loaded := process.last(TensorflowLoaded):
            task = process.last(Task)
            yield {
                "process": process.id,
                "pid": process.start.pid,
                "parent_pid": process.start.parent_pid,
                "host": process.start.host,
                "task": task.name if task else None,
                "forked": process.start.forked,
                "python": process.start.python,
                "python_version": process.start.python_version,
                "tensorflow_version": loaded.version,
            }


PROCESSES = TableMaker(
    name="processes",
    is_detail=True,
    title="Processes",
    order=0,
    rows=_processes,
    columns={
        "process": "process",
        "pid": "pid",
        "host": "host",
        "task": "task",
        "python_version": "Python",
        "tensorflow_version": "TensorFlow",
    },
)
