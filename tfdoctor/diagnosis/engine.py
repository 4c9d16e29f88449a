"""Applies every rule and table maker to a recording."""

from dataclasses import replace
from functools import partial

from ..recording.model import Recording
from ..recording.schema import is_strict
from ..recording.vocabulary import Subject
from .advice import closing_advice
from .analysis.endings import summarise
from .analysis.symptoms import known_findings
from .blind_spots import blind_spot, why_nothing_was_recorded
from .catalog import NotApplicable, Rule, TableMaker, Unknown, all_rules, all_tables
from .causes import roots
from .knowledge.messages import MATTERS
from .merging import merge
from .plots import plots, profiles, timelines
from .settings import DEFAULTS, Settings
from .types import SEVERITIES, Advice, Check, Finding, Report, Table


def diagnose(recording: Recording, settings: Settings = DEFAULTS) -> Report:
    if len(recording.subjects) > 1:
        return _diagnose_each_subject(recording, settings)
    nothing = why_nothing_was_recorded(recording)
    results = [_apply(rule, recording, nothing) for rule in _rules_for(recording)]
    findings = roots(sorted((finding for found, _ in results for finding in found), key=_worst_first))
    # Dropped only now, so that the symptoms of an ignored finding are dropped with it.
    findings = [finding for finding in findings if finding.rule not in settings.ignore]
    reported = {finding.rule for finding in findings}
    checks = [
        Check(check.rule, "not-applicable", "another finding explains it")
        if check.status == "found" and check.rule not in reported
        else check
        for _, check in results
        if check.rule not in settings.ignore
    ]
    runs = [summarise(launch) for launch in recording.launches]
    report = Report(runs, findings, checks, _tables(recording, findings), nothing)
    try:
        report.advice = list(closing_advice(recording))
        report.plots = plots(recording)
        report.timelines, report.profiles = timelines(recording), profiles(recording)
    except Exception as error:
        report.advice.append(Advice(f"The advice and the plots are incomplete: {_failure(error)}"))
    return report


def _failure(error: Exception) -> str:
    """One broken part is one line of the report, except in the tests."""
    if is_strict():
        raise error
    return f"{type(error).__name__}: {error}"


def _diagnose_each_subject(recording: Recording, settings: Settings) -> Report:
    """A ticket holds what several commands found. The run comes first, and then the install."""
    order = sorted(recording.subjects, key=lambda subject: (subject != Subject.RUN, subject != Subject.ENV, subject))
    parts = [[launch for launch in recording.launches if launch.manifest.subject == subject] for subject in order]
    merged = merge([diagnose(Recording(launches), settings) for launches in parts])
    merged.findings.sort(key=_worst_first)
    return merged


def _tables(recording: Recording, findings: list[Finding]) -> list[Table]:
    cited = {name for finding in findings if finding.severity != "note" for name in all_rules()[finding.rule].tables}
    return [
        _tabulate(maker, recording, featured=maker.name in cited or bool(recording.subjects & set(maker.featured_by)))
        for maker in all_tables()
        if recording.subjects & set(maker.subjects)
    ]


def _rules_for(recording: Recording) -> list[Rule]:
    if Subject.LOGS not in recording.subjects:
        return [rule for rule in all_rules().values() if recording.subjects & set(rule.subjects)]
    with_messages = {known.rule for known in MATTERS}
    return [
        replace(rule, check=rule.check_log or partial(known_findings, rule=name))
        for name, rule in all_rules().items()
        if rule.check_log or name in with_messages
    ]


def _apply(rule: Rule, recording: Recording, nothing: str | None) -> tuple[list[Finding], Check]:
    findings: list[Finding] = []
    check = Check(rule.name, "passed")
    try:
        findings.extend(rule.check(recording))
    except NotApplicable as reason:
        check = Check(rule.name, "not-applicable", str(reason))
    except Unknown as reason:
        check = Check(rule.name, "unknown", str(reason))
    except Exception as error:
        check = Check(rule.name, "unknown", f"the check itself failed: {_failure(error)}")
    if findings:
        for finding in findings:
            finding.rule = rule.name
        return _one_per_cause(findings), Check(rule.name, "found")
    if Subject.LOGS in recording.subjects and check.status == "passed":
        # A log that is silent on a fault does not rule it out.
        return [], Check(rule.name, "not-applicable", "nothing in the log points to it")
    if rule.needs and Subject.RUN in recording.subjects:
        missing = nothing or blind_spot(recording, rule.needs)
        if missing:
            check = Check(rule.name, "unknown", missing)
    return [], check


def _worst_first(finding: Finding) -> tuple[int, float]:
    return -SEVERITIES.index(finding.severity), -finding.cost_seconds


def _one_per_cause(findings: list[Finding]) -> list[Finding]:
    """The same line in many graphs, processes or workers is one cause. The worst case is the one reported."""
    merged: dict[object, Finding] = {}
    for finding in sorted(findings, key=_worst_first):
        kept = merged.setdefault(finding.key, finding)
        if kept is not finding and kept.processes == finding.processes:
            kept.explains = {
                measure: amount + finding.explains.get(measure, 0) for measure, amount in kept.explains.items()
            }
        kept.processes = sorted({*kept.processes, *finding.processes})
    return list(merged.values())


def _tabulate(maker: TableMaker, recording: Recording, featured: bool) -> Table:
    try:
        rows = list(maker.rows(recording))
        caption = maker.caption(recording) if rows or maker.explains_absence else ""
        brief = maker.brief(rows) if maker.brief else None
    except Exception as error:
        rows, brief, caption, featured = [], None, f"This table could not be made: {_failure(error)}", True
    return Table(
        maker.name,
        maker.title,
        maker.columns,
        rows,
        featured or maker.is_asked_for,
        caption,
        brief,
        maker.is_detail,
        maker.verbose_rows,
    )
