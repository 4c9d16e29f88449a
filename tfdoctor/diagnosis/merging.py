"""Joins the reports of different commands into one, as a ticket needs."""

from dataclasses import replace

from ..recording.vocabulary import Subject
from .types import Check, Report, Status, Table

_BY_PRIORITY: tuple[Status, ...] = ("found", "unknown", "passed", "not-applicable")


def merge(reports: list[Report]) -> Report:
    """The first report's findings and tables take precedence."""
    merged = replace(reports[0], runs=[], findings=[], advice=[])
    checks: dict[str, Check] = {}
    tables: dict[str, Table] = {}
    for report in reports:
        known = {(finding.rule, finding.cause) for finding in merged.findings}
        of_run = report.runs[0].subject == Subject.RUN
        merged.runs += report.runs
        merged.findings += [
            finding if of_run else replace(finding, processes=[])
            for finding in report.findings
            if (finding.rule, finding.cause) not in known
        ]
        for check in report.checks:
            checks[check.rule] = min(
                checks.get(check.rule, check), check, key=lambda one: _BY_PRIORITY.index(one.status)
            )
        for table in report.tables:
            earlier = tables.get(table.name)
            rows = (
                table.rows if of_run else [row | {"process": None} if "process" in row else row for row in table.rows]
            )
            if earlier is None or not earlier.rows or earlier.rows == rows:
                tables[table.name] = replace(table, rows=rows)
            elif rows:
                name, title = f"probed_{table.name}", f"{table.title}, in a fresh process"
                tables[name] = replace(table, name=name, title=title, rows=rows)
    merged.checks, merged.tables = [checks[rule] for rule in sorted(checks)], list(tables.values())
    return merged
