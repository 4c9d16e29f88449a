"""Tables of where the time went."""

from collections.abc import Iterator

from ...recording.events.timing import Activity
from ...recording.model import Recording
from ...recording.vocabulary import Phase
from ..analysis.phases import activity_name, parts_of, timed_processes
from ..analysis.stacks import hot_lines, sampling_of, why_unreadable
from ..catalog import TableMaker
from ..types import Row
from ..units import count, duration

# For each process. The rest have a sample or two each.
MAX_LINES = 100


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


def _hot_lines(recording: Recording) -> Iterator[Row]:
    for process, spent in timed_processes(recording):
        for line in hot_lines(process)[:MAX_LINES]:
            calls = sorted(line.calls, key=lambda name: -line.calls[name])
            yield {
                "process": process.id,
                "location": line.location,
                "source": line.location.source.strip() or None,
                "thread": None if line.in_main_thread else "other",
                "seconds": line.seconds,
                "share": spent.share(line.seconds),
                "library_calls": [name for name in calls if line.calls[name] >= line.seconds / 10],
            }


def _lines_caption(recording: Recording) -> str:
    sampled = [one for one in map(sampling_of, recording.processes) if one and one.samples]
    reasons = dict.fromkeys(filter(None, map(why_unreadable, recording.processes)))
    sentences = [f"{'Incomplete' if sampled else 'Unknown'}: {reason}." for reason in reasons]
    if sampled:
        sentences.insert(0, f"From {count(sum(one.samples for one in sampled), 'sample')}, after TensorFlow's import.")
    if cut := sum(one.cut_seconds for one in sampled):
        sentences.append(f"There were too many different stacks, so {duration(cut)} count for a calling line.")
    return " ".join(sentences)


HOT_LINES = TableMaker(
    name="hot_lines",
    title="Hot lines",
    order=3,
    rows=_hot_lines,
    caption=_lines_caption,
    explains_absence=True,
    verbose_rows=6,
    columns={
        "process": "process",
        "location": "line",
        "thread": "thread",
        "seconds": "time",
        "share": "share",
        "library_calls": "mostly in",
    },
)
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
    verbose_rows=5,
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
