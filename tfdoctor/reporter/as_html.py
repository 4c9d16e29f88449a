"""The report as one page that needs no other file, script or request."""

from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..diagnosis.types import Report
from ..diagnosis.units import place
from . import charts, phrases
from .style import Style

_TEMPLATE = Path(__file__).with_name("page.html")
# A browser can hold any number, but nobody reads them; JSON has them all.
MAX_ROWS = 300


def render(report: Report, style: Style) -> str:
    # Tables fold away here, so all are given.
    full = replace(style, verbose=True, unicode=True)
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
        phrases=phrases,
        place=place,
    )
