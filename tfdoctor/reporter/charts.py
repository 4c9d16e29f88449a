"""Lays a plot out as coordinates, for a template to draw."""

import math
from dataclasses import dataclass

from ..diagnosis.types import Plot
from ..diagnosis.units import duration, number, size

WIDTH, HEIGHT = 460, 190
LEFT, RIGHT, TOP, BOTTOM = 64, 440, 10, 164
_WORDS = {"bytes": size, "seconds": duration}


@dataclass(frozen=True)
class Chart:
    title: str
    # A label, and the points of its SVG polyline.
    lines: list[tuple[str, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[float]


def charts(plots: list[Plot]) -> list[Chart]:
    """All on one time axis, so that they can be read together."""
    end = max((time for plot in plots for curve in plot.curves for time, _ in curve.points), default=0)
    return [_chart(plot, _ticks(end)) for plot in plots]


def _chart(plot: Plot, times: list[float]) -> Chart:
    highest = max(value for curve in plot.curves for _, value in curve.points)
    values = _ticks(highest, 1024 ** int(math.log(max(highest, 1), 1024)) if plot.unit == "bytes" else 1)

    def x(time: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(max(time / times[-1], 0), 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * max(value / values[-1], 0), 1)

    return Chart(
        plot.title,
        [(curve.label, " ".join(f"{x(time)},{y(value)}" for time, value in curve.points)) for curve in plot.curves],
        [(x(time), duration(time) if time else "0") for time in times],
        [(y(value), _WORDS.get(plot.unit, number)(value) if value else "0") for value in values],
        sorted({x(time) for time in plot.closes}),
    )


def _ticks(highest: float, unit: float = 1) -> list[float]:
    """Round numbers from zero to at least `highest`."""
    rough = min(max(highest, 1e-6), 1e18) / unit / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = unit * next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [step * index for index in range(max(math.ceil(min(highest / step, 6)), 1) + 1)]
