"""Counts session runs, however they are made. This is the hot path."""

from __future__ import annotations

import weakref
from time import perf_counter
from typing import Any, Callable, Iterable, Sequence

from . import internals
from .core import Agent
from .feeds import LARGE_FEED_BYTES, Feeds
from .graphs import Growth
from .hooks import Rewrite
from .identity import StateByObject
from .run_metadata import Capture
from .session_placement import SessionPlacement
from .session_waits import SessionWaits
from .sessions import Sessions, SessionState
from .steps import StepCounter, Steps
from .tensors import ops_of

# Sessions give their variables values in their first runs, so these get a close look.
EXAMINED_RUNS = 16


class ExaminedRun:
    """A run that is timed: an early one, one after the graph grew, or one due in a series."""

    def __init__(self, state: SessionState, growths: list[Growth]) -> None:
        self.state = state
        self.group = state.group
        self.growths = growths
        self.first = state.examined_runs == 1
        self.number = 0.0
        self.started = 0.0
        self.capture: Capture | None = None


class Runs:
    def __init__(
        self, agent: Agent, sessions: Sessions, steps: Steps, placement: SessionPlacement, waits: SessionWaits
    ) -> None:
        self._placement = placement
        self._waits = waits
        self._agent = agent
        self._sessions = sessions
        self._states = sessions.states.by_id
        self._feeds = Feeds(agent)
        self._all_steps = steps
        self._steps: StepCounter
        self._callables: StateByObject[list[Any]] = StateByObject()
        hooks = agent.hooks
        hooks.around(internals.SESSION_CALLABLE_INIT, self._preparing_callable)
        hooks.around(internals.SESSION_RUN, self._running, self._ran, self._failed)
        hooks.around(internals.SESSION_RESULTS, self._building_results)
        hooks.around(internals.SESSION_CALLABLE, self._calling, self._ran)
        hooks.around(internals.SESSION_MAKE_CALLABLE, self._making_callable, self._made_callable)

    def _running(
        self, session: Any, handle: Any, targets: Sequence[Any], fetches: Sequence[Any], feeds: Any, *buffers: Any
    ) -> Any:
        state = self._states.get(id(session))
        token: Any = state
        # Near enough to tell sets of fetches apart, at a fraction of the cost of hashing them.
        key = id(targets[-1] if targets else fetches[-1] if fetches else None) + len(fetches)
        if (
            state is None
            or state.settled_version != session._graph.version
            or key not in state.graph.requests
            or state.graph.counters.runs + 1 >= state.graph.due
        ):
            token = self._examine(session, targets, fetches)
            state = token.state
            token.capture = self._capture(session, state, key, [*targets, *fetches], feeds, () if handle else buffers)
        assert state is not None
        state.graph.requests[key].counters.runs += 1
        group = state.group
        group.runs += 1
        state.graph.counters.runs += 1
        steps = self._steps
        steps.counters.count += 1
        if steps.counters.count >= steps.due:
            steps.mark()
        if feeds:
            fed = 0
            for array in feeds.values():
                fed += array.nbytes
            group.fed_bytes += fed
            if fed >= LARGE_FEED_BYTES:
                self._agent.attempt("feeds", self._feeds.compare, state.graph, feeds)
        if token is not state:
            token.number = state.graph.counters.runs
            token.started = perf_counter()
            if token.capture is not None:
                return Rewrite((session, handle, targets, fetches, feeds, *token.capture.buffers), token)
        return token

    def _ran(self, token: Any, results: Any) -> None:
        if results:
            token.group.fetched_bytes += _bytes_in(results)
        if token.__class__ is ExaminedRun:
            seconds = perf_counter() - token.started
            if token.first:
                token.state.site.counters.setup_seconds += seconds
            with self._agent.lock:
                self._sessions.graphs.record_run(token.state.graph, token.growths, token.number, seconds)
            if token.capture is not None:
                self._agent.attempt(token.capture.area, token.capture.finish)

    def _failed(self, token: Any, _: BaseException) -> None:
        if token.__class__ is ExaminedRun and token.capture is not None:
            token.capture.abandon()

    def _capture(
        self, session: Any, state: SessionState, key: int, wanted: list[Any], feeds: Any, buffers: tuple[Any, ...]
    ) -> Any:
        attempt, graph = self._agent.attempt, state.graph
        run = (ops_of(wanted), feeds, buffers)
        if key in graph.requests:
            return attempt("pipelines", self._waits.begin, session, graph, graph.requests[key], *run)
        return attempt("placement", self._placement.begin, session, state, graph.add_request(key), *run)

    def _examine(self, session: Any, targets: Sequence[Any], fetches: Sequence[Any]) -> ExaminedRun:
        agent, sessions, graph = self._agent, self._sessions, session.graph
        agent.announce_use("runs a session")
        with agent.lock:
            self._steps = self._all_steps.of("session run")
            state = sessions.states.get(session) or sessions.register(session)
            growths = agent.attempt("graphs", sessions.graphs.take_stock, graph, state.graph) or []
            state.group.variable_bytes = max(state.group.variable_bytes, state.graph.variables.total_bytes)
            if state.superseded:
                state.superseded = False
                state.site.counters.revisited += 1
            state.examined_runs += 1
            if state.graph.variables.total_bytes and (state.examined_runs <= EXAMINED_RUNS or growths):
                agent.attempt("variables", sessions.note_assignments, state, ops_of([*targets, *fetches]))
            if state.examined_runs >= EXAMINED_RUNS:
                state.settled_version = state.graph.version
        return ExaminedRun(state, growths)

    def _building_results(self, handler: Any, session: Any, values: Sequence[Any]) -> None:
        """A run that fetches only what it feeds gets here without having executed anything."""
        if not values and handler._fetches and not handler._final_fetches and not handler._targets:
            state = self._running(session, None, (), (), {})
            fed = _bytes_in(handler._feeds.values())
            state.group.fed_bytes += fed
            self._ran(state, None)
            self._feeds.note_idle_run(handler._fetches, fed)

    def _calling(self, callable_: Any, *arrays: Any, **_: Any) -> Any:
        """Keras in graph mode runs through `_Callable`, whose feeds have positions and no names."""
        feeds = {(id(callable_), index): array for index, array in enumerate(arrays) if hasattr(array, "nbytes")}
        return self._running(callable_._session, None, (), self._callables.get(callable_) or (), feeds)

    def _preparing_callable(self, callable_: Any, session: Any, options: Any) -> None:
        elements = [session.graph.as_graph_element(name) for name in (*options.fetch, *options.target)]
        # Proxies, because the callable's owner may be in a cycle with the graph.
        self._callables.put(callable_, [weakref.proxy(element) for element in elements])

    def _making_callable(self, session: Any, fetches: Any, feed_list: Any = None, *_: Any, **__: Any) -> Any:
        # With feeds, the callable goes through run().
        return (session, fetches) if feed_list is None else None

    def _made_callable(self, token: tuple[Any, Any], original: Callable[..., Any]) -> Callable[..., Any]:
        session, fetches = token
        flatten = internals.module("util.nest").flatten
        elements = flatten(fetches)
        return self._agent.hooks.wrap(
            "sessions",
            original,
            before=lambda *_, **__: self._running(session, None, (), elements, None),
            after=lambda run, result: self._ran(run, flatten(result) if isinstance(result, _NESTS) else (result,)),
        )


_NESTS = (list, tuple, dict)


def _bytes_in(values: Iterable[Any]) -> int:
    total = 0
    for value in values:
        try:
            total += value.nbytes
        except AttributeError:
            total += len(value) if isinstance(value, bytes) else 0
    return total
