"""Follows sessions from opening to closing, grouped by the line that opens them."""

from __future__ import annotations

from time import perf_counter, time
from typing import Any

from ...recording.counters import Counters, Series
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer, Signal
from ..core.weak_state import WeakState
from .graphs import Graphs, GraphState
from .run_loop import RunLoop, SkippedRuns

# Listeners get the session, which is not yet usable, and the config that was passed to it.
SESSION_OPENING = Signal(Area.SESSIONS)
# Listeners to these three get the session and its `SessionState`.
SESSION_OPENED = Signal(Area.SESSIONS)
SESSION_CLOSING = Signal(Area.SESSIONS)
SESSION_CLOSED = Signal(Area.SESSIONS)

# This only bounds the recording. Few programs open sessions on more than ten lines.
MAX_SITES = 300
# A line's sessions on further graphs share one group.
MAX_GROUPS_PER_SITE = 4

_SITE_COUNTERS = (
    "opened",
    "open_now",
    "open_peak",
    "closed_by_script",
    "revisited",
    "graphs",
    "setup_seconds",
)
_GROUP_COUNTERS = ("count", "runs", "fed_bytes", "fetched_bytes", "variable_bytes")


class SessionSiteState:
    def __init__(self, number: int, frames: Frames, counters: Counters) -> None:
        self.number = number
        self.frames = frames
        self.counters = counters
        self.groups: dict[int | None, Counters] = {}
        self.latest: SessionState | None = None


class SessionState:
    def __init__(self, site: SessionSiteState, group: Counters, graph: GraphState, local: bool) -> None:
        self.site = site
        self.group = group
        self.graph = graph
        # A remote session's variables live on the server, and are shared.
        self.local = local
        # While the graph stays at this version, runs need not be timed. -1 has the next run timed.
        self.settled_version = -1
        self.timed_runs = 0
        self.superseded = False
        self.closed = False
        self.devices: list[str] | None = None
        self.variables: set[str] = set()
        # One for each set of fetches.
        self.loops: dict[int, RunLoop] = {}
        self.skipped = SkippedRuns()


class Sessions(Observer):
    area = Area.SESSIONS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._graphs = agent.get(Graphs)
        self.states: WeakState[SessionState] = WeakState()
        self._sites: dict[Frames, SessionSiteState] = {}
        self._closes: tuple[Counters, Series] | None = None

    def start(self) -> None:
        self.hook(internals.SESSION_INIT, self._opening, self._opened)
        self.hook(internals.SESSION_CLOSE, self._closing, self._closed)

    def register(self, session: Any) -> SessionState:
        """Start following a session: a new one, or one opened before a fork or before the agent came."""
        site, graph = self._site(), self._graphs.state_of(session.graph)
        state = SessionState(site, self._group(site, graph), graph, local=not session.sess_str)
        previous, site.latest = site.latest, state
        if previous is not None:
            previous.superseded, previous.settled_version = True, -1
        state.group.count += 1
        site.counters.opened += 1
        site.counters.open_now += 1
        site.counters.open_peak = max(site.counters.open_peak, site.counters.open_now)
        return self.states.put(session, state)

    def _site(self) -> SessionSiteState:
        site = self.sites.here()
        if site[:1] not in self._sites and len(self._sites) >= MAX_SITES:
            self.fault(f"more than {MAX_SITES} lines opened sessions; the rest count as one")
            site = ()
        if site[:1] not in self._sites:
            number = len(self._sites) + 1
            counters = self.writer.counters(
                "session-site",
                _SITE_COUNTERS,
                site=number,
                stack=self.stack(site),
                managed=self.sites.passes_through(internals.SESSION_MANAGERS),
            )
            self._sites[site[:1]] = SessionSiteState(number, site, counters)
        return self._sites[site[:1]]

    def _group(self, site: SessionSiteState, graph: GraphState) -> Counters:
        key: int | None = graph.number
        if key not in site.groups:
            if site.latest is None or site.latest.graph is not graph:
                site.counters.graphs += 1
            if len(site.groups) >= MAX_GROUPS_PER_SITE:
                key = None
        if key not in site.groups:
            writer = self.writer
            site.groups[key] = writer.counters("session-group", _GROUP_COUNTERS, site=site.number, graph=key)
        return site.groups[key]

    def _opening(self, session: Any, target: Any = "", graph: Any = None, config: Any = None) -> tuple[Any, float]:
        self.agent.announce_use("opens a session")
        self.agent.publish(SESSION_OPENING, session, config)
        return session, perf_counter()

    def _opened(self, token: tuple[Any, float], _: None) -> None:
        session, started = token
        seconds = perf_counter() - started
        with self.agent.lock:
            state = self.register(session)
        state.site.counters.setup_seconds += seconds
        self.agent.publish(SESSION_OPENED, session, state)

    def _closing(self, session: Any) -> tuple[Any, SessionState, float] | None:
        state = self.states.get(session)
        if state is None or state.closed or self.agent.finished:
            return None
        state.closed = True
        state.site.counters.open_now -= 1
        if not internals.is_closed_by_finalizer():
            state.site.counters.closed_by_script += 1
        self.agent.publish(SESSION_CLOSING, session, state)
        return session, state, perf_counter()

    def _closed(self, token: tuple[Any, SessionState, float], _: None) -> None:
        session, state, started = token
        state.site.counters.setup_seconds += perf_counter() - started
        self._note_close()
        self.agent.publish(SESSION_CLOSED, session, state)

    def _note_close(self) -> None:
        if self._closes is None:
            self._closes = self.writer.series("session-closes", ("count",), ("close", "time"), rows=48)
        counters, series = self._closes
        counters.count += 1
        series.add(counters.count, time())
