"""Chooses a renderer."""

from importlib import import_module

from ..diagnosis.types import Report
from .style import Style


def render(report: Report, format_name: str, style: Style) -> str:
    renderer = import_module(f"{__package__}.as_{format_name}")
    return str(renderer.render(report, style))
