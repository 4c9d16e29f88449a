"""Reports on a script that is still running: once for `--duration`, and finding by finding for `--live`."""

import sys
import time
from collections.abc import Callable, Hashable
from contextlib import suppress

import click

from ..diagnosis.catalog import all_rules
from ..diagnosis.types import Report
from ..recording.model import Launch, Recording, UnusableInput
from ..recording.schema import is_strict
from ..reporter.style import Style
from .output import Output

# About as fast as a person reads new findings.
POLL_SECONDS = 1.0
# The recording is read so seldom that this takes no more than this share of a core.
MAX_LOAD = 0.02
# One slow reading, as on a busy machine, must not put off the next for minutes.
MAX_COUNTED_SECONDS = 1.0
# A finding is printed once it has lasted this long, since a half-written record can make one for a moment.
STEADY_SECONDS = 1.0
# A trend may still level off. It must last as long as it took to appear, within these limits.
TREND_SECONDS = (3.0, 60.0)
# A trend that is near a threshold comes and goes. It starts anew only when this many readings in a row lack it.
MAX_MISSES = 3


class LiveReport:
    def __init__(self, output: Output, duration: float | None, live: bool, deliver: Callable[[Report], None]) -> None:
        self._output = output
        self._deliver = deliver
        self._live = live
        self._started = time.monotonic()
        self._due = None if duration is None else self._started + duration
        self._since: dict[Hashable, float] = {}
        self._misses: dict[Hashable, int] = {}
        self.printed: set[Hashable] = set()

    def __call__(self, read: Callable[[], Launch]) -> float | None:
        """Returns the seconds until it wants to be called again, if ever."""
        began = time.monotonic()
        is_due = self._due is not None and began >= self._due
        self._due = None if is_due else self._due
        # No error here may end tfdoctor while the script runs. One that lasts is shown by the final report.
        with suppress(OSError, UnusableInput) if is_strict() else suppress(Exception):
            if self._live or is_due:
                report = self._output.diagnose(Recording([read()]))
                if self._live:
                    self._print_certain(report, began)
                if is_due:
                    self._deliver(report)
        now = time.monotonic()
        waits = []
        if self._live:
            spent = min(now - began, MAX_COUNTED_SECONDS)
            waits.append(max(POLL_SECONDS, spent / MAX_LOAD))
        if self._due is not None:
            waits.append(max(self._due - now, 0))
        return min(waits, default=None)

    def _print_certain(self, report: Report, now: float) -> None:
        from ..reporter.as_text import render_finding

        findings = [finding for finding in report.findings if finding.severity != "note"]
        self._misses = {key: misses + 1 for key, misses in self._misses.items() if misses + 1 < MAX_MISSES}
        self._misses |= {finding.key: 0 for finding in findings}
        self._since = {key: self._since.get(key, now) for key in self._misses}
        for finding in findings:
            since = self._since[finding.key]
            trend = min(max(since - self._started, TREND_SECONDS[0]), TREND_SECONDS[1])
            needed = trend if all_rules()[finding.rule].is_trend else STEADY_SECONDS
            if finding.key not in self.printed and now - since >= needed:
                self.printed.add(finding.key)
                style = Style.for_stream(sys.stderr, self._output.verbose)
                click.echo(f"\n{style.encodable(render_finding(finding, style))}\n", err=True, color=style.colour)
