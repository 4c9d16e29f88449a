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
from ..core.sampling import STRIDE
from ..core.weak_state import WeakState
from .graphs import Graphs, GraphState
from .run_loop import RunLoop, SkippedRuns

# None of these comes for a session that is only counted: see ALIKE_SESSIONS.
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
# After a line has opened and closed this many sessions in turn, with one config, most are only counted.
ALIKE_SESSIONS = 200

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
        self.config: bytes | None = None
        self.alike = 0
        # That of the latest session whose first run was timed.
        self.first_run_seconds = 0.0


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
        self.is_only_counted = False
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

    def register(self, session: Any, site: SessionSiteState | None = None) -> SessionState:
        """Start following a session: a new one, or one opened before a fork or before the agent came."""
        site, graph = site or self._site(), self._graphs.state_of(session.graph)
        state = SessionState(site, self._group(site, graph), graph, local=not session.sess_str)
        previous, site.latest = site.latest, state
        if previous is not None:
            previous.superseded, previous.settled_version = True, -1
            if site.alike > ALIKE_SESSIONS:
                state.skipped.alike = previous.skipped.alike
        return self._count(session, state)

    def _take_over(self, session: Any, site: SessionSiteState) -> bool:
        """Give a session the state of the closed one before it, so that its runs are counted and not timed."""
        state = site.latest
        if state is None or not state.closed or state.graph is not self._graphs.state_of(session.graph):
            return False
        state.closed, state.is_only_counted, state.variables = False, True, set()
        state.settled_version = state.graph.version
        site.counters.setup_seconds += site.first_run_seconds
        self._count(session, state)
        return True

    def _count(self, session: Any, state: SessionState) -> SessionState:
        counters = state.site.counters
        state.group.count += 1
        counters.opened += 1
        counters.open_now += 1
        if counters.open_now > counters.open_peak:
            counters.open_peak = counters.open_now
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

    def _opening(
        self, session: Any, target: Any = "", graph: Any = None, config: Any = None
    ) -> tuple[Any, Frames, bool, float]:
        frames = self.sites.here()
        site, is_repeat = self._sites.get(frames[:1]), False
        if site is not None and site.latest is not None:
            settings = config.SerializeToString() if hasattr(config, "SerializeToString") else None
            is_alike = site.latest.closed and not target and settings == site.config
            site.alike, site.config = site.alike + 1 if is_alike else 0, settings
            is_repeat = site.alike > ALIKE_SESSIONS and site.alike % STRIDE > 0
        if not is_repeat:
            self.agent.announce_use("opens a session")
            self.agent.publish(SESSION_OPENING, session, config)
        return session, frames, is_repeat, perf_counter()

    def _opened(self, token: tuple[Any, Frames, bool, float], _: None) -> None:
        session, frames, is_repeat, started = token
        seconds = perf_counter() - started
        with self.agent.lock:
            site = self._sites.get(frames[:1]) or self._site()
            site.counters.setup_seconds += seconds
            if is_repeat and self._take_over(session, site):
                return
            state = self.register(session, site)
        self.agent.publish(SESSION_OPENED, session, state)

    def _closing(self, session: Any) -> tuple[Any, SessionState, float] | None:
        # Taken out, since the next session may get this state, and a finalizer closes this one again.
        state = self.states.by_id.pop(id(session), None)
        if state is None or self.agent.finished:
            return None
        counters = state.site.counters
        counters.open_now -= 1
        if not internals.is_closed_by_finalizer():
            counters.closed_by_script += 1
        if state.variables or not state.is_only_counted:
            self.agent.publish(SESSION_CLOSING, session, state)
        return session, state, perf_counter()

    def _closed(self, token: tuple[Any, SessionState, float], _: None) -> None:
        session, state, started = token
        state.site.counters.setup_seconds += perf_counter() - started
        if self._closes is None:
            self._closes = self.writer.series("session-closes", ("count",), ("close", "time"), rows=48)
        counters, series = self._closes
        counters.count += 1
        if state.variables or not state.is_only_counted:
            series.add(counters.count, time())
            self.agent.publish(SESSION_CLOSED, session, state)
        state.closed = True
