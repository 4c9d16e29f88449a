"""What changed between two runs."""

from collections.abc import Callable, Hashable, Iterator

from ..recording.events.devices import GpuSeries
from ..recording.events.functions import TracedFunction
from ..recording.events.sessions import Graph
from ..recording.model import Recording
from ..recording.vocabulary import Subject
from .analysis.steps import steady_step_seconds
from .engine import diagnose
from .settings import DEFAULTS, Settings
from .types import Advice, Finding, Report, Row, Table
from .units import count, duration, file_name, number, size

_LIKENESSES: tuple[Callable[[Finding], object], ...] = (
    # A fix moves lines, so the source says more than the number.
    lambda one: (one.cause, one.location and (one.location.function, one.location.source.strip())),
    lambda one: (one.cause, one.location and (file_name(one.location.file), one.location.line)),
    lambda one: (one.cause, one.location and one.location.function),
)


def compare(before: Recording, after: Recording, settings: Settings = DEFAULTS) -> Report:
    """The report on `after`, with the changes as its tables."""
    old, new = diagnose(before, settings), diagnose(after, settings)
    changes = list(_finding_changes(old, new))
    measures = [row for row in _measures(before, after) if (row["before"], row["after"]) != (None, None)]
    tally = [f"{sum(row['change'] == change for row in changes)} {change}" for change in ("gone", "left", "new")]
    unchecked = sum(row["change"] == "unchecked" for row in changes)
    columns = {"change": "change", "rule": "rule", "severities": "severity", "location": "at", "title": "finding"}
    figures = {"label": "measure", "before_text": "before", "after_text": "after", "change": "change"}
    tables = [
        Table("finding_changes", "Findings", columns, changes, featured=True),
        Table("measure_changes", "Measures", figures, measures, featured=True),
    ]
    closing = f"The verdict above is on the later run. Findings: {', '.join(tally)}" + (
        f"; {count(unchecked, 'other')} could not be checked." if unchecked else "."
    )
    return Report([*old.runs, *new.runs], new.findings, new.checks, tables, new.nothing_recorded, [Advice(closing)])


def _finding_changes(old: Report, new: Report) -> Iterator[Row]:
    gone, fresh, left = list(old.findings), list(new.findings), []
    earlier: dict[Hashable, str] = {}
    for likeness in _LIKENESSES:
        for finding in list(fresh):
            match = next((one for one in gone if one.rule == finding.rule and likeness(one) == likeness(finding)), None)
            if match:
                gone.remove(match)
                fresh.remove(finding)
                left.append(finding)
                earlier[finding.key] = match.severity
    unknown = {check.rule for check in new.checks if check.status == "unknown"}
    for change, findings in (("gone", gone), ("left", left), ("new", fresh)):
        for finding in findings:
            yield {
                "change": "unchecked" if change == "gone" and finding.rule in unknown else change,
                "rule": finding.rule,
                "severity": finding.severity,
                "severities": " -> ".join(
                    dict.fromkeys([earlier.get(finding.key, finding.severity), finding.severity])
                ),
                "location": finding.location,
                "title": finding.title,
            }


def _run_seconds(recording: Recording) -> float | None:
    manifests = [launch.manifest for launch in recording.launches if launch.manifest.subject == Subject.RUN]
    return max((manifest.ended - manifest.started for manifest in manifests if manifest.ended), default=None)


def _graph_ops(recording: Recording) -> float | None:
    return sum(graph.ops_last_run for _, graph in recording.each(Graph)) or None


def _traced_ops(recording: Recording) -> float | None:
    return sum(function.ops for _, function in recording.each(TracedFunction)) or None


def _host_peak(recording: Recording) -> float | None:
    return max((process.memory_use.peak_bytes for process in recording.processes if process.memory_use), default=None)


def _gpu_peak(recording: Recording) -> float | None:
    return max((series.allocator_peak_bytes or 0 for _, series in recording.each(GpuSeries)), default=0) or None


_MEASURES = (
    ("step_seconds", "step time", duration, steady_step_seconds),
    ("run_seconds", "whole run", duration, _run_seconds),
    ("graph_ops", "ops in graphs", number, _graph_ops),
    ("traced_ops", "ops built by tracing", number, _traced_ops),
    ("host_peak_bytes", "host memory at peak", size, _host_peak),
    ("gpu_peak_bytes", "GPU memory at peak", size, _gpu_peak),
)


def _measures(before: Recording, after: Recording) -> Iterator[Row]:
    for name, label, words, measure in _MEASURES:
        old, new = measure(before), measure(after)
        ratio = new / old if old and new else None
        yield {
            "measure": name,
            "label": label,
            "before": old,
            "after": new,
            "ratio": ratio,
            "before_text": None if old is None else words(old),
            "after_text": None if new is None else words(new),
            "change": ratio and _in_words(ratio),
        }


def _in_words(ratio: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "none"
    if 1 / 2 < ratio < 2:
        return f"{ratio - 1:+.0%}"
    return f"{number(ratio)} times as much" if ratio > 1 else f"1/{number(1 / ratio)} as much"
