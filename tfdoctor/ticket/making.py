"""Puts a ticket together."""

from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..diagnosis.engine import diagnose
from ..diagnosis.settings import Settings
from ..diagnosis.types import Report
from ..recording.model import Launch, Recording
from ..reporter.formats import render
from ..reporter.style import Style
from .archive import pack, unpack, write_ticket
from .issue_form import issue_text
from .redaction import masker_for, redact, without_source_and_data

ISSUE_FILE = "issue.md"
_REPORTS = {"report.md": "markdown", "report.html": "html", "report.json": "json"}


@dataclass(frozen=True)
class Ticket:
    report: Report
    issue: str
    source_lines: int
    # How many of each kind were masked; None if masking was off.
    masked: dict[str, int] | None


def make_ticket(path: Path, launches: list[Launch], settings: Settings, source: bool, masking: bool) -> Ticket:
    findings = diagnose(Recording(launches), settings).findings if source else []
    blamed = {(one.location.file, one.location.line) for one in findings if one.location and one.location.source}
    shared, masked = [without_source_and_data(launch, blamed) for launch in launches], None
    if masking:
        # It learns from the source that was dropped too.
        masker = masker_for(launches)
        shared = [redact(launch, masker) for launch in shared]
        masked = dict(+masker.counts)
    packed = [pack(launch) for launch in shared]
    recording = Recording(unpack(packed, path))
    report = diagnose(recording, settings)
    files = {
        name: render(report, format_name, Style(verbose=True, whole=True)) for name, format_name in _REPORTS.items()
    }
    files[ISSUE_FILE] = issue_text(recording, report)
    index = {"tfdoctor_version": __version__, "included": sorted(recording.subjects), "masked": masked}
    write_ticket(path, {**index, "source_lines": len(blamed)}, packed, files)
    return Ticket(report, files[ISSUE_FILE], len(blamed), masked)
