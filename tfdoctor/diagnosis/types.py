"""What a diagnosis is made of. Of `diagnosis`, the reporter uses only these types and `units`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any, Literal, NamedTuple

from ..recording.events.base import Frame

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
Status = Literal["passed", "found", "not-applicable", "unknown"]
Outcome = Literal["finished", "stopped", "failed", "running"]
Row = dict[str, Any]
Location = Frame
# The name of the table that every format shows in a place of its own.
SUMMARY = "summary"


@dataclass(frozen=True)
class Related:
    location: Location
    note: str


@dataclass(frozen=True)
class Fact:
    """A line of evidence in words, with the curve behind it if there is one."""

    label: str
    text: str
    curve: Sequence[float] = ()


Measure = Literal["bytes", "seconds", "repeats"]


class Effect(NamedTuple):
    """The rules whose findings could be the root of a finding, and how much they would have to account for."""

    of: tuple[str, ...]
    measure: Measure
    amount: float


@dataclass
class Finding:
    severity: Severity
    title: str
    fix: str
    # The blamed line, then its callers.
    stack: Sequence[Location] = ()
    related: list[Related] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)
    facts: list[Fact] = field(default_factory=list)
    # Lines to paste, shown as they are.
    snippet: Sequence[str] = ()
    processes: list[int] = field(default_factory=list)
    # Orders findings of one severity.
    cost_seconds: float = 0.0
    # Tells apart findings of one rule on one line, or on none.
    cause: str = ""
    # The most that it can account for, as the cause of another finding.
    explains: dict[Measure, float] = field(default_factory=dict)
    # It is dropped if findings in the same process explain it.
    effect: Effect | None = None
    # If set, this one's facts and evidence then go to that finding, under this key.
    evidence_key: str | None = None
    rule: str = ""

    @property
    def location(self) -> Location | None:
        return self.stack[0] if self.stack else None

    @property
    def key(self) -> Hashable:
        """The same for one cause in any process, though each worker may keep the script in another folder."""
        line = self.location
        return self.rule, self.cause, line and (PureWindowsPath(line.file).name, line.line, line.source)


@dataclass(frozen=True)
class Check:
    rule: str
    status: Status
    reason: str | None = None


@dataclass
class Table:
    name: str
    title: str
    # Row key to heading, for the columns that people see. JSON holds every key.
    columns: dict[str, str]
    rows: list[Row]
    # Shown without -v.
    featured: bool = False
    caption: str = ""
    # The rows to show without -v, where that is not simply the first few.
    brief_rows: list[Row] | None = None
    # Text and Markdown leave it out even with -v, unless it is featured.
    is_detail: bool = False
    # The most rows that they show of a run's table with -v, unless it is featured.
    verbose_rows: int = 10


@dataclass(frozen=True)
class Advice:
    """A recommendation at the end of a report, with lines to paste."""

    text: str
    snippet: Sequence[str] = ()


@dataclass(frozen=True)
class Curve:
    label: str
    # Seconds since the start, and the value.
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    # "bytes", "seconds" or "ops".
    unit: str
    curves: list[Curve]
    # When sessions were closed.
    closes: list[float]


@dataclass(frozen=True)
class Timeline:
    """One process's phases. The totals are in the order in which to draw them."""

    label: str
    totals: dict[str, float]
    # From and to, in seconds since the start, and each phase's share of that stretch.
    stretches: list[tuple[float, float, dict[str, float]]]


class Call(NamedTuple):
    """A frame of a sampled stack. A library's has no line."""

    location: Location
    is_users: bool


@dataclass(frozen=True)
class Profile:
    """The seconds of each sampled stack, which begins with its outermost call."""

    label: str
    stacks: dict[tuple[Call, ...], float]


@dataclass(frozen=True)
class RunSummary:
    subject: str
    command: list[str]
    python: str | None
    tensorflow: str | None
    host: str
    seconds: float | None
    exit_status: int | None
    signal: str | None
    recording: str | None
    # The exception that ended it, and where.
    error: str | None = None
    outcome: Outcome | None = None
    # Of the process that made the most. If it was cut off, its last few steps may not have been counted.
    steps: int = 0
    step_unit: str | None = None
    steps_are_exact: bool = True


@dataclass
class Report:
    runs: list[RunSummary]
    findings: list[Finding]
    checks: list[Check]
    tables: list[Table]
    # Why nothing could be examined, if so.
    nothing_recorded: str | None = None
    advice: list[Advice] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    # In a comparison: the earlier runs, and those of their findings that the later ones could not check.
    earlier_runs: list[RunSummary] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)

    def reaches(self, severity: Severity) -> bool:
        standing = (*self.findings, *self.unchecked)
        return any(SEVERITIES.index(found.severity) >= SEVERITIES.index(severity) for found in standing)
