"""The report as one page that needs no other file, script or request."""

from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..diagnosis.types import Report
from ..diagnosis.units import duration, place
from . import charts, phrases, time_charts
from .style import Style

_TEMPLATE = Path(__file__).with_name("page.html")
# A browser can hold any number, but nobody reads them; JSON has them all.
MAX_ROWS = 300
# `--format speedscope` has those of every process.
MAX_FLAMES = 4


def render(report: Report, style: Style) -> str:
    # Tables fold away here, so all are given.
    full = replace(style, verbose=True, whole=True, unicode=True, quiet=False)
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: phrases.printable(value) if type(value) is str else value,
    )
    return environment.from_string(_TEMPLATE.read_text("utf-8")).render(
        report=report,
        style=full,
        unfolded=style.verbose,
        tables=[
            (table, *phrases.grid(replace(table, rows=table.rows[:MAX_ROWS]), report, full)[:3])
            for table in phrases.shown_tables(report, full)
        ],
        charts=charts.charts(report.plots),
        frame=charts,
        summary=phrases.summary(report, style),
        phase_charts=list(map(time_charts.phase_chart, report.timelines)),
        flames=list(map(time_charts.flame, report.profiles[:MAX_FLAMES])),
        hot_lines=next((table for table in report.tables if table.name == "hot_lines"), None),
        duration=duration,
        phrases=phrases,
        place=place,
    )
