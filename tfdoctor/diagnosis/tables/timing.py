"""Tables of where the time went."""

from collections.abc import Iterator

from ...recording.events.timing import Activity
from ...recording.model import Recording
from ...recording.vocabulary import Phase
from ..analysis.phases import activity_name, parts_of, timed_processes
from ..catalog import TableMaker
from ..types import Row
from ..units import duration


def _phases(recording: Recording) -> Iterator[Row]:
    for process, spent in timed_processes(recording):
        for phase, seconds in sorted(spent.seconds.items(), key=lambda pair: -pair[1]):
            parts = {name: part for name, part in parts_of(process, phase).items() if name != phase}
            if seconds > 0:
                yield {
                    "process": process.id,
                    "phase": phase,
                    "seconds": seconds,
                    "share": spent.share(seconds),
                    "parts": [{"name": name, "seconds": part} for name, part in parts.items()],
                    "of_which": [f"{name} {duration(part)}" for name, part in parts.items()],
                }


def _callbacks(recording: Recording) -> Iterator[Row]:
    for process, spent in timed_processes(recording):
        for activity in sorted(process.all(Activity), key=lambda one: -one.seconds):
            if activity.phase == Phase.CALLBACKS and activity.calls:
                yield {
                    "process": process.id,
                    "callback": activity_name(activity),
                    "when": activity.work.removesuffix("-callback"),
                    "location": activity.stack[0] if activity.stack else None,
                    "calls": activity.calls,
                    "seconds": activity.seconds,
                    "share": spent.share(activity.seconds),
                }


PHASES = TableMaker(
    name="phases",
    title="Phases",
    order=2,
    rows=_phases,
    columns={"process": "process", "phase": "phase", "seconds": "time", "share": "share", "of_which": "of which"},
)
CALLBACKS = TableMaker(
    name="callbacks",
    title="Callbacks",
    order=5,
    rows=_callbacks,
    columns={
        "process": "process",
        "callback": "callback",
        "when": "when",
        "location": "at",
        "calls": "calls",
        "seconds": "time",
        "share": "share",
    },
)
