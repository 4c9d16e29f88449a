"""The report for a ticket or a chat, in GitHub's Markdown."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from ..diagnosis.types import Finding, Report, Table
from ..diagnosis.units import place
from . import phrases
from .phrases import printable
from .style import Style

# An underscore inside a word means nothing. "@" and "#" would notify people and link to issues.
_MARKUP = re.compile(r"[\\`*\[\]<|~&$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+>=]|^\d+(?=[.)](?: |$))|[@#]|:(?=//)")
_ENTITIES = {"<": "&lt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}


def escape(text: str) -> str:
    def neutralise(match: re.Match[str]) -> str:
        return f"{match[0]}&#8203;" if match[0].isdigit() else _ENTITIES.get(match[0], f"\\{match[0]}")

    return _MARKUP.sub(neutralise, printable(text).strip())


def fenced(lines: Sequence[str], language: str = "") -> str:
    body = "\n".join(map(printable, lines))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{fence}{language}\n{body}\n{fence}"


def render(report: Report, style: Style) -> str:
    verdict = phrases.verdict(report)
    blocks = [f"## tfdoctor: {escape(verdict)}" if verdict else "## tfdoctor"]
    unknown = [f"unknown: {line}" for line in phrases.unknown_checks(report)]
    blocks.append(_bullets([*phrases.run_lines(report, style), *unknown]))
    blocks += [render_finding(finding, style) for finding in report.findings]
    blocks.append(_summary(report, style))
    blocks += [_table(table, report, style) for table in phrases.shown_tables(report, style)]
    for advice in report.advice:
        blocks += [escape(advice.text), fenced(advice.snippet) if advice.snippet else ""]
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_finding(finding: Finding, style: Style) -> str:
    blocks = [f"### {finding.severity} `{finding.rule}`: {escape(finding.title)}"]
    if finding.location and (blamed := phrases.blamed(finding)):
        blocks.append(escape(blamed))
        if finding.location.source.strip():
            blocks.append(fenced([finding.location.source.strip()], "python"))
    lines = [f"{fact.label}: {fact.text} {phrases.sparkline(fact.curve, style)}" for fact in finding.facts]
    lines += [f"seen in {spread}" for spread in [phrases.spread(finding)] if spread]
    lines += [f"{place(related.location)} {related.note}" for related in finding.related]
    blocks += [_bullets(lines), f"**Fix:** {escape(finding.fix)}"]
    if finding.snippet:
        blocks.append(fenced(finding.snippet))
    return "\n\n".join(filter(None, blocks))


def _summary(report: Report, style: Style) -> str:
    topics, caption = phrases.summary(report, style)
    rows = [[topic, "<br>".join(map(escape, lines))] for topic, lines in topics]
    table = tabulate(rows, ["topic", "measured"], tablefmt="pipe", disable_numparse=True)
    return "\n\n".join(filter(None, ["### Summary", table, escape(caption)])) if topics else ""


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def _table(table: Table, report: Report, style: Style) -> str:
    blocks = [f"### {escape(table.title)}"]
    if table.rows:
        headings, cells, figures, left_out = phrases.grid(table, report, style)
        blocks.append(
            tabulate(
                [
                    [text if figure else escape(text) for text, figure in zip(row, figures, strict=True)]
                    for row in cells
                ],
                headings,
                tablefmt="pipe",
                disable_numparse=True,
                colalign=["right" if figure else "left" for figure in figures],
            )
            if cells
            else "none"
        )
        if left_out:
            blocks.append(phrases.more_rows(left_out, style, "`-v`"))
    return "\n\n".join([*blocks, escape(table.caption)] if table.caption else blocks)
