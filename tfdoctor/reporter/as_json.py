"""The report for programs. Its keys are a public interface."""

import json
import math
from dataclasses import asdict
from typing import Any

from .. import __version__
from ..diagnosis.types import Finding, Location, Report
from ..recording.vocabulary import Term
from .style import Style

FORMAT = "tfdoctor-report"
VERSION = 1


def render(report: Report, style: Style) -> str:
    return json.dumps(as_data(report), indent=2) + "\n"


def as_data(report: Report) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "tfdoctor_version": __version__,
        "runs": _plain([asdict(run) for run in (*report.earlier_runs, *report.runs)]),
        "nothing_recorded": report.nothing_recorded,
        "findings": [_finding(finding) for finding in report.findings],
        "checks": [asdict(check) for check in report.checks],
        "tables": {table.name: _plain(table.rows) for table in report.tables},
        "captions": {table.name: table.caption for table in report.tables if table.caption},
        "advice": [asdict(advice) for advice in report.advice],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    related = [(caller, "called from here") for caller in finding.stack[1:]]
    related += [(other.location, other.note) for other in finding.related]
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "title": finding.title,
        "location": _plain(finding.location),
        "related": [{**_plain(location), "note": note} for location, note in related],
        "evidence": _plain(finding.evidence),
        "fix": "\n".join([finding.fix, *finding.snippet]),
        "processes": finding.processes,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Location):
        return {
            "file": value.file,
            "line": value.line,
            "function": value.function,
            "source": value.source or None,
        }
    if isinstance(value, Term):
        return value.value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
