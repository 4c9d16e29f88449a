"""Follows sessions from opening to closing, grouped by the line that opens them."""

from __future__ import annotations

import weakref
from _thread import get_ident
from time import perf_counter, time
from typing import Any, Callable, Iterable

from ...recording.counters import Counters, Series
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.weak_state import WeakState
from .graphs import Graphs, GraphState

MAX_SITES = 300
# A line's sessions on further graphs share one group.
MAX_GROUPS_PER_SITE = 4
MAX_COPY_RECORDS = 100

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
        # The graph version up to which runs need no close look. -1 asks for one.
        self.settled_version = -1
        self.timed_runs = 0
        self.superseded = False
        self.closed = False
        self.devices: list[str] | None = None
        self.variables: set[str] = set()
        # For each set of fetches, what lets its runs pass unseen.
        self.loops: dict[int, Any] = {}


class Sessions:
    def __init__(self, agent: Agent, graphs: Graphs) -> None:
        self._agent = agent
        self.graphs = graphs
        self.states: WeakState[SessionState] = WeakState()
        self._sites: dict[Frames, SessionSiteState] = {}
        self._copy_records = 0
        self._closes: list[tuple[Counters, Series]] = []
        self._being_opened: dict[int, tuple[Any, bool]] = {}
        # Called with the session and its state.
        self.after_open: list[Callable[[Any, SessionState], object]] = []
        self.before_close: list[Callable[[Any, SessionState], None]] = []
        self.after_close: list[Callable[[Any, SessionState], None]] = []
        agent.after_fork += [self.states.clear, self._sites.clear, self._closes.clear]
        agent.hooks.around(internals.SESSION_INIT, self._opening, self._opened)
        agent.hooks.around(internals.SESSION_CLOSE, self._closing, self._closed)

    def register(self, session: Any) -> SessionState:
        """Start following a session: a new one, or one opened before a fork or before the agent came."""
        site, graph = self._site(), self.graphs.state_of(session.graph)
        state = SessionState(site, self._group(site, graph), graph, local=not session.sess_str)
        previous, site.latest = site.latest, state
        if previous is not None:
            previous.superseded, previous.settled_version = True, -1
        state.group.count += 1
        site.counters.opened += 1
        site.counters.open_now += 1
        site.counters.open_peak = max(site.counters.open_peak, site.counters.open_now)
        return self.states.put(session, state)

    def note_assignments(self, state: SessionState, ops: Iterable[Any]) -> None:
        """A session holds a variable only once it has given it a value."""
        variables = state.graph.variables
        names = variables.assigned_by(ops) - state.variables
        if not names or not state.local:
            return
        if not state.variables:
            variables.holding_sessions += 1
            if variables.holding_sessions == 1:
                variables.first_holder = state.site.frames
        state.variables |= names
        variables.hold(names)
        if variables.duplicated_bytes:
            self._record_copies(state)

    def _record_copies(self, state: SessionState) -> None:
        variables = state.graph.variables
        if variables.record is None:
            if self._copy_records >= MAX_COPY_RECORDS:
                return
            self._copy_records += 1
            variables.record = self._agent.writer.counters(
                "variable-copies",
                ("sessions", "copy_bytes", "duplicated_bytes"),
                graph=state.graph.number,
                stack=self._agent.stack(state.site.frames),
                first_stack=self._agent.stack(variables.first_holder),
                largest=max(state.variables, key=variables.sizes.__getitem__),
            )
        if variables.duplicated_bytes > variables.record.duplicated_bytes:
            variables.record.duplicated_bytes = variables.duplicated_bytes
            variables.record.sessions = variables.holding_sessions
            variables.record.copy_bytes = sum(variables.sizes[name] for name in state.variables)

    def _site(self) -> SessionSiteState:
        site = self._agent.sites.here()
        if site[:1] not in self._sites and len(self._sites) >= MAX_SITES:
            self._agent.fault(Area.SESSIONS, f"more than {MAX_SITES} lines opened sessions; the rest count as one")
            site = ()
        if site[:1] not in self._sites:
            number = len(self._sites) + 1
            counters = self._agent.writer.counters(
                "session-site",
                _SITE_COUNTERS,
                site=number,
                stack=self._agent.stack(site),
                managed=self._agent.sites.passes_through(internals.SESSION_MANAGERS),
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
            writer = self._agent.writer
            site.groups[key] = writer.counters("session-group", _GROUP_COUNTERS, site=site.number, graph=key)
        return site.groups[key]

    def being_opened(self) -> tuple[Any, bool]:
        """The session whose constructor this thread is in, and whether it takes the eager context's config."""
        return self._being_opened.pop(get_ident(), (None, False))

    def _opening(self, session: Any, target: Any = "", graph: Any = None, config: Any = None) -> tuple[Any, float]:
        self._agent.announce_use("opens a session")
        self._being_opened[get_ident()] = (weakref.proxy(session), config is None)
        return session, perf_counter()

    def _opened(self, token: tuple[Any, float], _: None) -> None:
        session, started = token
        seconds = perf_counter() - started
        with self._agent.lock:
            state = self.register(session)
        state.site.counters.setup_seconds += seconds
        for listener in self.after_open:
            listener(session, state)

    def _closing(self, session: Any) -> tuple[Any, SessionState, float] | None:
        state = self.states.get(session)
        if state is None or state.closed or self._agent.finished:
            return None
        state.closed = True
        state.site.counters.open_now -= 1
        state.site.counters.closed_by_script += not internals.is_closed_by_finalizer()
        if state.variables:
            state.graph.variables.holding_sessions -= 1
            state.graph.variables.release(state.variables)
        for listener in self.before_close:
            listener(session, state)
        return session, state, perf_counter()

    def _closed(self, token: tuple[Any, SessionState, float], _: None) -> None:
        session, state, started = token
        state.site.counters.setup_seconds += perf_counter() - started
        self._note_close()
        for listener in self.after_close:
            listener(session, state)

    def _note_close(self) -> None:
        if not self._closes:
            self._closes.append(self._agent.writer.series("session-closes", ("count",), ("close", "time"), rows=48))
        counters, series = self._closes[0]
        counters.count += 1
        series.add(counters.count, time())
