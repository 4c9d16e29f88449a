"""The wording and the selection that all formats for people share."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any, get_args

from ..diagnosis.types import SEVERITIES, SUMMARY, Finding, Location, Report, Row, RunSummary, Status, Table
from ..diagnosis.units import count, duration, listing, number, place, size
from ..recording.source_files import Origin, origin_of
from ..recording.vocabulary import Subject
from .style import BARS, Style

BRIEF_ROWS = 12
BRIEF_RUNS = 3
SPARKLINE_LENGTH = 12
MAX_COMMAND_LENGTH = 160
_NAMELESS = ("", "<module>", "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_ASCII_BARS = "_.-=+*#@"
# Control characters, and the marks that reorder or break lines.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from the user's program, with nothing in it that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\t", "    "))


def verdict(report: Report) -> str:
    severities = Counter(finding.severity for finding in report.findings)
    found = ", ".join(count(severities[name], name) for name in reversed(SEVERITIES) if severities[name])
    statuses = Counter(check.status for check in report.checks)
    if report.nothing_recorded:
        return found or f"nothing was recorded: {report.nothing_recorded}"
    if not found and all(check.status == "not-applicable" for check in report.checks) and not _has_run(report):
        is_log = any(run.subject == Subject.LOGS for run in report.runs)
        return "nothing in the log is known to matter" if is_log else ""
    if found and not statuses["passed"] and not statuses["unknown"]:
        return found
    tally = f"{count(statuses['passed'], 'check')} passed"
    if statuses["unknown"]:
        tally += f", {statuses['unknown']} unknown"
    return f"{found or _without_findings(report, statuses['unknown'] > 0)} ({tally})"


def _without_findings(report: Report, incomplete: bool) -> str:
    start, scope = ("incomplete: ", " in what could be checked") if incomplete else ("", "")
    if any(run.outcome == "failed" for run in report.runs):
        return f"{start}the program failed, and no check explains why"
    if stopped := [run for run in report.runs if run.outcome == "stopped"]:
        furthest = max(stopped, key=lambda run: run.steps)
        after = f" after {_steps(furthest)}" if furthest.steps else ""
        return f"{start}the program was stopped{after}, with no findings{scope or ' up to then'}"
    if incomplete:
        return f"{start}no findings{scope}"
    if report.unchecked:
        return f"incomplete: {count(len(report.unchecked), 'earlier finding')} could not be checked"
    return "no findings so far" if any(run.outcome == "running" for run in report.runs) else "no problems found"


def _steps(run: RunSummary) -> str:
    return ("" if run.steps_are_exact else "at least ") + count(run.steps, "step")


def _has_run(report: Report) -> bool:
    return any(run.subject == Subject.RUN for run in report.runs)


def run_lines(report: Report, style: Style) -> list[str]:
    if style.quiet and not any(run.outcome in ("failed", "stopped") for run in report.runs):
        return []
    runs = [run for run in (*report.earlier_runs, *report.runs) if run.subject == Subject.RUN] or report.runs[:1]
    shown = runs if style.verbose else runs[:BRIEF_RUNS]
    lines = [line for run in shown for line in _describe_run(run)]
    return lines + ([f"and {count(len(runs) - len(shown), 'more recording')}"] if len(shown) < len(runs) else [])


def _describe_run(run: RunSummary) -> list[str]:
    lines = []
    if run.subject == Subject.RUN and run.command:
        words = run.command[1:] if run.command[0] == run.python else run.command
        command = shlex.join(words)
        if len(command) > MAX_COMMAND_LENGTH:
            command = f"{command[:MAX_COMMAND_LENGTH]}..."
        lines.append(f"{command}: {_ending(run)}")
    elif run.subject == Subject.RUN:
        lines.append("still being watched" if run.seconds is None else _ending(run))
    if run.python:
        lines.append(f"TensorFlow {run.tensorflow} in {run.python}" if run.tensorflow else f"Python: {run.python}")
    if run.recording:
        lines.append(f"recording: {run.recording}")
    return lines


def _ending(run: RunSummary) -> str:
    if run.seconds is None:
        return "not ended when this was read"
    if run.exit_status is None:
        return f"watched for {duration(run.seconds)}"
    how = f"ended by {run.signal}" if run.signal else f"exit status {run.exit_status}"
    steps = f" and {_steps(run)}" if run.steps and run.outcome != "finished" else ""
    return f"{run.outcome}, {how} after {duration(run.seconds)}{steps}" + (f", with {run.error}" if run.error else "")


def unknown_checks(report: Report) -> list[str]:
    """One line for each reason."""
    by_reason: dict[str, list[str]] = {}
    for check in report.checks:
        if check.status == "unknown" and check.reason != report.nothing_recorded:
            by_reason.setdefault(check.reason or "", []).append(check.rule)
    return [f"{listing(rules)}: {reason}" for reason, rules in by_reason.items()]


def blamed(finding: Finding) -> str | None:
    """Such as "crop.py:14 in crop, called from crop.py:31"."""
    if finding.location is None:
        return None
    function = finding.location.function
    text = place(finding.location) + (f" in {function}" if function not in _NAMELESS else "")
    callers = [caller for caller in finding.stack[1:] if place(caller) != place(finding.location)]
    return text + (f", called from {place(callers[0])}" if callers else "")


def ambiguous_file(finding: Finding) -> str | None:
    """The full path, where the bare name would not tell the user which file is meant."""
    location = finding.location
    if location and (
        PureWindowsPath(location.file).stem.startswith("__") or origin_of(location.file) is not Origin.USER
    ):
        return location.file
    return None


def spread(finding: Finding) -> str | None:
    return f"{len(finding.processes):,} processes" if len(finding.processes) > 1 else None


def summary(report: Report, style: Style) -> tuple[list[tuple[str, list[str]]], str]:
    """Each topic with its lines, and the caption."""
    table = next((table for table in report.tables if table.name == SUMMARY and not style.quiet), None)
    return ([(row["topic"], row["text"].split("\n")) for row in table.rows], table.caption) if table else ([], "")


def shown_tables(report: Report, style: Style) -> list[Table]:
    if style.quiet and _has_run(report):
        return []
    is_full = style.whole or not _has_run(report)
    wanted = [
        table for table in report.tables if table.featured or (style.verbose and (is_full or not table.is_detail))
    ]
    tables = [table for table in wanted if table.rows and table.name != SUMMARY]
    failures = [table for table in report.tables if table.featured and not table.rows and table.caption]
    return tables + failures + ([_checks(report, is_full)] if style.verbose and report.checks else [])


def _checks(report: Report, is_full: bool) -> Table:
    if is_full:
        rows = [{"rule": check.rule, "status": check.status, "reason": check.reason} for check in report.checks]
        return Table("checks", "Checks", {"rule": "rule", "status": "status", "reason": "reason"}, rows)
    named = {status: [check.rule for check in report.checks if check.status == status] for status in get_args(Status)}
    skipped = count(len(named.pop("not-applicable")), "other check")
    left_out = [table for table in report.tables if table.is_detail and table.rows and not table.featured]
    more = f"JSON and HTML say why, and have {count(len(left_out), 'further table')}."
    by_status: list[Row] = [{"status": status, "rules": rules} for status, rules in named.items() if rules]
    return Table(
        "checks",
        "Checks",
        {"status": "status", "rules": "rules"},
        by_status,
        caption=f"{skipped} did not apply. {more}",
    )


def more_rows(left_out: int, style: Style, option: str = "-v") -> str:
    return f"({count(left_out, 'more row')} {'in JSON and HTML' if style.verbose else f'with {option}'})"


def grid(table: Table, report: Report, style: Style) -> tuple[list[str], list[list[str]], list[bool], int]:
    """Headings, cells, which columns hold figures, and how many rows were left out."""
    rows = table.rows
    if not style.verbose:
        rows = rows if table.brief_rows is None else table.brief_rows
        # For a probe, the tables are the answer. For a run, they only support the findings, and are cut short.
        rows = rows[:BRIEF_ROWS] if _has_run(report) else rows
    elif not (style.whole or table.featured) and _has_run(report):
        rows = (table.brief_rows or rows)[: table.verbose_rows]
    keys = [key for key in table.columns if _informative(key, table.name, rows)]
    figures = [all(_is_figure(row.get(key)) for row in rows) for key in keys]
    cells = [[cell(key, row) for key in keys] for row in rows]
    return [table.columns[key] for key in keys], cells, figures, len(table.rows) - len(rows)


def _informative(key: str, table: str, rows: list[Row]) -> bool:
    values = [row.get(key) for row in rows]
    if key == "process" and table != "processes":
        return any(value not in (1, None) for value in values)
    return any(value not in (None, "", []) for value in values)


def _is_figure(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and not isinstance(value, bool))


def cell(key: str, row: Row) -> str:
    value = row.get(key)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        if key.endswith("_bytes"):
            return size(value)
        if key.endswith("seconds"):
            return duration(value)
        if key.endswith("share"):
            return f"{value:.0%}"
        return str(value) if key.endswith(("pid", "line")) else number(value)
    if isinstance(value, Location):
        return printable(place(value))
    if isinstance(value, list):
        return printable(", ".join(map(str, value))) or "-"
    return printable(str(value))


def sparkline(values: Sequence[float], style: Style) -> str:
    """Bars from zero to the largest value, so that noise on a flat curve looks flat."""
    if len(values) < 3 or max(values) <= 0:
        return ""
    length = min(len(values), SPARKLINE_LENGTH)
    parts = [sorted(values[i * len(values) // length : (i + 1) * len(values) // length]) for i in range(length)]
    levels = [max(part[len(part) // 2], 0) for part in parts]
    bars = BARS if style.unicode else _ASCII_BARS
    return "".join(bars[round(level / (max(levels) or 1) * (len(bars) - 1))] for level in levels)
