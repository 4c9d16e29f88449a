"""Chooses a renderer."""

from importlib import import_module

from ..diagnosis.types import Report
from .style import Style

FORMATS = ("text", "markdown", "json", "html", "speedscope")


def render(report: Report, format_name: str, style: Style) -> str:
    if format_name not in FORMATS:
        raise ValueError(f"there is no format {format_name}; choose from {', '.join(FORMATS)}")
    renderer = import_module(f"{__package__}.as_{format_name}")
    return str(renderer.render(report, style))
