"""Totals for each line that opens sessions, which several rules and tables share."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.events.sessions import SessionGroup, SessionSite
from ...recording.model import Process, Recording
from ..catalog import NotApplicable

# Fewer open sessions than this are a few models or stages, each with a session of its own.
MIN_PILED_SESSIONS = 5
# This many open sessions are a leak even if all of them are still used.
MIN_PILED_IN_USE = 100


@dataclass(frozen=True)
class SiteTotals:
    process: Process
    site: SessionSite
    groups: list[SessionGroup]

    @property
    def runs(self) -> int:
        return sum(group.runs for group in self.groups)

    @property
    def variable_bytes(self) -> int:
        return max((group.variable_bytes for group in self.groups), default=0)

    @property
    def piles_up(self) -> bool:
        """Many were open together, the script did not close them, and most were never used again."""
        site = self.site
        piled = min(site.open_peak, site.opened - site.closed_by_script)
        abandoned = site.revisited < site.opened / 2
        return piled >= (MIN_PILED_SESSIONS if abandoned else MIN_PILED_IN_USE)


def session_sites(recording: Recording) -> Iterator[SiteTotals]:
    for process, site in recording.each(SessionSite):
        yield SiteTotals(
            process, site, [group for group in process.all(SessionGroup) if group.site_number == site.site_number]
        )


def require_sessions(recording: Recording) -> None:
    if not recording.has(SessionSite):
        raise NotApplicable("no session was opened")
