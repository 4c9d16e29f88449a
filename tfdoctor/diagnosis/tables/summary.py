"""The table that ends every run: a row for each topic that applies."""

from collections.abc import Iterator

from ...recording.events.process import Task
from ...recording.model import Process, Recording
from ..analysis.overview import memory_text, steps_text, threads_text, time_text
from ..analysis.overview_of_graphs import devices_text, graphs_text
from ..analysis.phases import busiest
from ..catalog import TableMaker
from ..types import SUMMARY, Row

_TOPICS = {
    "time": time_text,
    "steps": steps_text,
    "memory": memory_text,
    "graphs": graphs_text,
    "devices": devices_text,
    "threads": threads_text,
}


def _subject(recording: Recording) -> Process | None:
    timed = busiest(recording)
    loaded = [process for process in recording.processes if process.tensorflow_version]
    return timed[0] if timed else max(loaded, key=lambda process: len(process.stream.events), default=None)


def _rows(recording: Recording) -> Iterator[Row]:
    if process := _subject(recording):
        for topic, describe in _TOPICS.items():
            if text := describe(process):
                yield {"topic": topic, "text": text, "process": process.id}


def _caption(recording: Recording) -> str:
    process = _subject(recording)
    if process is None or len(recording.processes) == 1:
        return ""
    task = process.last(Task)
    return f"Of {task.name if task else f'process {process.id}'}, the busiest of {len(recording.processes):,}."


TABLE = TableMaker(
    name=SUMMARY, title="Summary", order=-1, rows=_rows, caption=_caption, columns={"topic": "topic", "text": "text"}
)
