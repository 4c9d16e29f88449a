"""What changed between two runs."""

from collections.abc import Callable
from dataclasses import replace

from ..recording.model import Recording
from .analysis.endings import busiest_steps, ran_anything
from .catalog import all_rules
from .changes import measure_changes, phase_changes, run_seconds
from .engine import diagnose
from .settings import DEFAULTS, Settings
from .types import Advice, Finding, Report, Row, Severity, Table
from .units import count, file_name, number

# A program with no end is stopped by hand both times, and never at the same step.
MIN_STOPPED_SHARE = 0.5
# A run with less than this share of the earlier one's steps and time may have ended before a trend showed.
MIN_TREND_SHARE = 0.25

_LIKENESSES: tuple[Callable[[Finding], object], ...] = (
    # A fix moves lines, so the source says more than the number.
    lambda one: (one.cause, one.location and (one.location.function, one.location.source.strip())),
    lambda one: (one.cause, one.location and (file_name(one.location.file), one.location.line)),
    lambda one: (one.cause, one.location and one.location.function),
)


def compare(before: Recording, after: Recording, settings: Settings = DEFAULTS) -> Report:
    """The report on `after`, with the changes as its tables."""
    old, new = diagnose(before, settings), diagnose(after, settings)
    gone, left, fresh = _match(old.findings, new.findings)
    reasons = {finding.key: _why_unchecked(finding, before, after, new) for finding in gone}
    unchecked = [finding for finding in gone if reasons[finding.key]]
    changes = [
        *(_row("unchecked" if reasons[one.key] else "gone", one, reason=reasons[one.key]) for one in gone),
        *(_row("left", later, earlier.severity) for earlier, later in left),
        *(_row("new", one) for one in fresh),
    ]
    measures = [row for row in measure_changes(before, after) if (row["before"], row["after"]) != (None, None)]
    tally = [f"{sum(row['change'] == change for row in changes)} {change}" for change in ("gone", "left", "new")]
    columns = {"change": "change", "rule": "rule", "severities": "severity", "location": "at", "title": "finding"}
    figures = {"label": "measure", "before_text": "before", "after_text": "after", "change": "change"}
    phases = {"phase": "phase", "before_seconds": "before", "after_seconds": "after", "change": "change"}
    tables = [
        Table("finding_changes", "Findings", columns, changes, featured=True),
        Table("measure_changes", "Measures", figures, measures, featured=True),
        Table("phase_changes", "Phases", phases, list(phase_changes(before, after)), featured=True),
    ]
    closing = f"The verdict above is on the later run. Findings: {', '.join(tally)}"
    if unchecked:
        why = "; ".join(dict.fromkeys(filter(None, reasons.values())))
        closing += f"; {count(len(unchecked), 'other')} could not be checked: {why}"
    return replace(
        new,
        tables=tables,
        advice=[Advice(f"{closing}.")],
        plots=[],
        timelines=[],
        profiles=[],
        earlier_runs=old.runs,
        unchecked=unchecked,
    )


def _match(
    old: list[Finding], new: list[Finding]
) -> tuple[list[Finding], list[tuple[Finding, Finding]], list[Finding]]:
    """The findings of the earlier run alone, the pairs that are in both, and those of the later alone."""
    gone, fresh, left = list(old), list(new), []
    for likeness in _LIKENESSES:
        for finding in list(fresh):
            match = next((one for one in gone if one.rule == finding.rule and likeness(one) == likeness(finding)), None)
            if match:
                gone.remove(match)
                fresh.remove(finding)
                left.append((match, finding))
    return gone, left, fresh


def _why_unchecked(finding: Finding, before: Recording, after: Recording, new: Report) -> str | None:
    """Why the later run's silence does not show that this finding is gone."""
    for check in new.checks:
        if check.rule == finding.rule and check.status == "unknown":
            return check.reason
    reached, reached_before = _steps(after), _steps(before)
    for run in new.runs:
        # One failure may only have taken the place of another, so it has to come later.
        if run.outcome == "failed" and reached <= reached_before:
            return "the later run failed, and came no further than the earlier"
        if run.outcome in ("stopped", "running") and reached < max(reached_before * MIN_STOPPED_SHARE, 1):
            return f"the later run made only {count(reached, 'step')}, against {number(reached_before)}"
    if any(map(ran_anything, before.launches)) and not any(map(ran_anything, after.launches)):
        return "the later run ran nothing in TensorFlow"
    # A cure may do the same work in fewer steps, or in less time, but a trend needs one of the two to show.
    seconds, seconds_before = run_seconds(after) or 0, run_seconds(before) or 0
    is_short = reached < reached_before * MIN_TREND_SHARE and seconds < seconds_before * MIN_TREND_SHARE
    return "the later run was too short to show the trend" if all_rules()[finding.rule].is_trend and is_short else None


def _steps(recording: Recording) -> int:
    return max((steps.count for steps in map(busiest_steps, recording.launches) if steps), default=0)


def _row(change: str, finding: Finding, earlier: Severity | None = None, reason: str | None = None) -> Row:
    return {
        "change": change,
        "rule": finding.rule,
        "severity": finding.severity,
        "severities": " -> ".join(dict.fromkeys([earlier or finding.severity, finding.severity])),
        "location": finding.location,
        "title": finding.title,
        "reason": reason,
    }
