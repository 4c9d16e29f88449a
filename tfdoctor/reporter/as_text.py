"""The report for a terminal."""

import re
import textwrap

import click
from tabulate import tabulate

from ..diagnosis.types import Finding, Report, Table
from ..diagnosis.units import place
from . import phrases
from .phrases import printable
from .style import Style

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_INDENT = "   "
_TOPIC_WIDTH = 9
_COLUMN_GAP = 2
_MIN_COLUMN_WIDTH = 8
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:[KMGT]i)?B\b|[um]?s\b)")


def render(report: Report, style: Style) -> str:
    blocks = [render_finding(finding, style) for finding in report.findings if finding.key not in style.printed]
    blocks += [_table(table, report, style) for table in phrases.shown_tables(report, style)]
    blocks += [_summary(report, style), _verdict(report, style)]
    for advice in report.advice:
        blocks += [
            _wrap(advice.text, "", style),
            "\n".join(f"    {printable(line)}".rstrip() for line in advice.snippet),
        ]
    return style.encodable("\n\n".join(filter(None, blocks)) + "\n")


def render_finding(finding: Finding, style: Style) -> str:
    label = f"{finding.severity}[{finding.rule}]"
    heading = _wrap(f"{label}: {finding.title}", "", style, hang=_INDENT)
    lines = [heading.replace(label, _paint(label, style, _COLOURS[finding.severity]), 1)]
    lines += _source(finding, style)
    lines += _facts(finding, style)
    for related in finding.related:
        lines.append(_wrap(f"{place(related.location)} {related.note}", f"{_INDENT}also: ", style))
    lines.append(_wrap(finding.fix, f"{_INDENT}fix: ", style).replace("fix:", _paint("fix:", style, "green"), 1))
    lines += [f"{_INDENT}     {printable(line)}" for line in finding.snippet]
    lines.append(f"{_INDENT}more: tfdoctor explain {finding.rule}")
    return "\n".join(lines)


def _source(finding: Finding, style: Style) -> list[str]:
    blamed = phrases.blamed(finding)
    if finding.location is None or blamed is None:
        return []
    lines = [_wrap(blamed, "  --> ", style)]
    if path := phrases.ambiguous_file(finding):
        lines.append(_wrap(path, " " * 6, style))
    if source := printable(finding.location.source.strip()):
        number = f"{finding.location.line:>2}"
        rail = " " * len(number) + " |"
        room = style.width - len(rail) - 1
        lines += [rail, f"{number} | {source if len(source) <= room else source[: room - 3] + '...'}", rail]
    return lines


def _facts(finding: Finding, style: Style) -> list[str]:
    rows = [(printable(fact.label), fact.text, phrases.sparkline(fact.curve, style)) for fact in finding.facts]
    if spread := phrases.spread(finding):
        rows.append(("seen in", spread, ""))
    label_width = max((len(label) for label, _, _ in rows), default=0)
    text_width = max((len(text) for _, text, curve in rows if curve), default=0)
    lines = []
    for label, text, curve in rows:
        lead = f"{_INDENT}{label:<{label_width}}  "
        if curve and len(lead) + text_width + 2 + len(curve) <= style.width:
            lines.append(f"{lead}{printable(text):<{text_width}}  {curve}")
        else:
            lines.append(_wrap(f"{text} {curve}", lead, style))
    return lines


def _table(table: Table, report: Report, style: Style) -> str:
    lines = [_paint(printable(table.title), style)]
    if table.rows:
        headings, cells, figures, left_out = phrases.grid(table, report, style)
        lines.append(_grid(headings, cells, figures, style) if cells else "none")
        if left_out:
            lines.append(phrases.more_rows(left_out, style))
    if table.caption:
        lines.append(_wrap(table.caption, "", style))
    return "\n".join(lines)


def _grid(headings: list[str], cells: list[list[str]], figures: list[bool], style: Style) -> str:
    widths = _fit(headings, cells, figures, style.width)
    rows = [[_fold(text, width) for text, width in zip(row, widths, strict=True)] for row in [headings, *cells]]
    # The heading goes in as a row, because tabulate pads real headings by two more columns.
    rule = ["-" * width for width in widths]
    text = tabulate(
        [rows[0], rule, *rows[1:]],
        tablefmt="plain",
        disable_numparse=True,
        colalign=["right" if figure else "left" for figure in figures],
    )
    return "\n".join(line.rstrip() for line in text.splitlines())


def _fit(headings: list[str], cells: list[list[str]], figures: list[bool], width: int) -> list[int]:
    """Column widths within `width`. Headings fold first, then the widest columns of words."""
    content = [max(len(row[index]) for row in cells) for index in range(len(headings))]
    room = width - _COLUMN_GAP * (len(headings) - 1)
    widths = [max(needed, len(heading)) for needed, heading in zip(content, headings, strict=True)]
    floors = [max(needed, *map(len, heading.split())) for needed, heading in zip(content, headings, strict=True)]
    last_resort = [floor if figure else _MIN_COLUMN_WIDTH for floor, figure in zip(floors, figures, strict=True)]
    for limits in (floors, last_resort):
        while sum(widths) > room and (spare := [i for i, now in enumerate(widths) if now > limits[i]]):
            widest = max(spare, key=widths.__getitem__)
            widths[widest] = max(limits[widest], min(widths[widest] - 1, room))
    return widths


def _fold(text: str, width: int) -> str:
    return text if len(text) <= width else textwrap.fill(text, width, break_on_hyphens=False)


def _summary(report: Report, style: Style) -> str:
    topics, caption = phrases.summary(report, style)
    lines = []
    for topic, (first, *others) in topics:
        lines += _wrap(first, f"{topic:<{_TOPIC_WIDTH}}", style).splitlines()
        for other in map(printable, others):
            # A line of source is cut, and not folded.
            room, is_source = style.width - _TOPIC_WIDTH, topic == "time" and other[:1].isdigit()
            text = f"{other[: room - 3]}..." if is_source and len(other) > room else other
            lines += _wrap(text, " " * _TOPIC_WIDTH, style).splitlines()
    if caption and topics:
        lines.append(_wrap(caption, "", style))
    return "\n".join(lines)


def _verdict(report: Report, style: Style) -> str:
    verdict = phrases.verdict(report)
    lines = [_paint(_wrap(f"tfdoctor: {verdict}", "", style, hang="  "), style)] if verdict else []
    lines += [_wrap(line, "  unknown: ", style, hang="    ") for line in phrases.unknown_checks(report)]
    lines += [_wrap(line, "  " if verdict else "", style, hang="    ") for line in phrases.run_lines(report, style)]
    return "\n".join(lines)


def _wrap(text: str, lead: str, style: Style, hang: str | None = None) -> str:
    # printable() has removed every NUL, so one can tie a figure to its unit.
    return textwrap.fill(
        _BEFORE_UNIT.sub("\0", printable(text)) or "-",
        style.width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead) if hang is None else hang,
        break_on_hyphens=False,
    ).replace("\0", " ")


def _paint(text: str, style: Style, colour: str | None = None) -> str:
    return click.style(text, fg=colour, bold=True) if style.colour else text
