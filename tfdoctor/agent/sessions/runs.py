"""Counts session runs, however they are made. This is the hot path."""

from __future__ import annotations

import weakref
from time import perf_counter
from typing import Any, Callable, Iterable, Sequence

from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.hooks import Rewrite, disguised
from ..core.imports import drop_own_frame
from ..core.sampling import SampledLoop
from ..core.steps import StepCounter, StepCounters
from ..core.weak_state import WeakState
from ..pipelines.session_waits import SessionWaits
from ..placement.in_sessions import SessionPlacement
from .feeds import LARGE_FEED_BYTES, Feeds
from .graphs import MAX_REQUESTS_PER_GRAPH, Growth, Request
from .lifecycle import Sessions, SessionState
from .run_metadata import Capture

# Sessions give their variables values in their first runs, so these get a close look.
TIMED_RUNS = 16
# Unseen runs are taken to move the same bytes, so this many in a row must have done so.
ALIKE_RUNS = 1_000


class RunLoop(SampledLoop):
    """One session's runs of one set of fetches. Those that pass unseen count as the last that was seen."""

    def __init__(self, state: SessionState, request: Request, steps: StepCounter) -> None:
        self._group = state.group
        self._graph = state.graph
        self.request = request
        self._steps = steps
        self.fed_bytes = self.fetched_bytes = 0
        # How many runs in a row have moved just these bytes.
        self.alike = 0

    def add_skipped(self, steps: int) -> None:
        self._group.fetched_bytes += steps * self.fetched_bytes
        self.count(steps)

    def count(self, runs: int) -> None:
        self._group.runs += runs
        self._group.fed_bytes += runs * self.fed_bytes
        self._graph.counters.runs += runs
        self.request.counters.runs += runs
        self._steps.step(runs)

    def fetched(self, amount: int) -> None:
        if amount != self.fetched_bytes:
            self.alike, self.fetched_bytes = 0, amount
            self.flush()
        self._group.fetched_bytes += amount


class TimedRun:
    """A run that is timed: an early one, one after the graph grew, or one due in a series."""

    def __init__(self, state: SessionState, growths: list[Growth]) -> None:
        self.state = state
        self.growths = growths
        self.first = state.timed_runs == 1
        self.loop: RunLoop
        self.number = 0.0
        self.started = 0.0
        self.capture: Capture | None = None


class Runs:
    def __init__(
        self, agent: Agent, sessions: Sessions, steps: StepCounters, placement: SessionPlacement, waits: SessionWaits
    ) -> None:
        self._placement = placement
        self._waits = waits
        self._agent = agent
        self._sessions = sessions
        self._states = sessions.states.by_id
        self._feeds = Feeds(agent)
        self._steps = steps
        self._callables: WeakState[list[Any]] = WeakState()
        sessions.before_close.append(lambda *_: steps.sampling.flush())
        hooks = agent.hooks
        hooks.around(internals.SESSION_CALLABLE_INIT, self._preparing_callable)
        hooks.around(internals.SESSION_RUN, self._running, self._ran, self._failed)
        hooks.replace(internals.SESSION_RESULTS, self._watch_results)
        hooks.around(internals.SESSION_CALLABLE, self._calling, self._ran)
        hooks.around(internals.SESSION_MAKE_CALLABLE, self._making_callable, self._made_callable)

    def _running(
        self, session: Any, handle: Any, targets: Sequence[Any], fetches: Sequence[Any], feeds: Any, *buffers: Any
    ) -> Any:
        state = self._states.get(id(session))
        # Near enough to tell sets of fetches apart, at a fraction of the cost of hashing them.
        key = id(targets[-1] if targets else fetches[-1] if fetches else None) + len(fetches)
        loop = None if state is None else state.loops.get(key)
        if loop is not None and loop.skip > 0:
            loop.skip -= 1
            return None
        if loop is None or state is None or self._needs_timing(session, state, loop):
            run = self._begin_timed(session, targets, fetches)
            state = run.state
            request, run.capture = self._capture(
                session, state, key, [*targets, *fetches], feeds, () if handle else buffers
            )
            loop = run.loop = loop or self._add_loop(state, key, request)
        else:
            run = None
        self._count(state, loop, feeds)
        if run is None:
            return loop
        run.number, run.started = state.graph.counters.runs, perf_counter()
        return (
            Rewrite(
                (session, handle, targets, fetches, feeds, run.capture.buffers.options, run.capture.buffers.metadata),
                run,
            )
            if run.capture
            else run
        )

    def _needs_timing(self, session: Any, state: SessionState, loop: RunLoop) -> bool:
        self._steps.sampling.sample(loop, steady=loop.alike >= ALIKE_RUNS and not state.graph.keeps_growing)
        graph = state.graph
        return bool(state.settled_version != internals.graph_version(session) or graph.counters.runs + 1 >= graph.due)

    def _add_loop(self, state: SessionState, key: int, request: Request) -> RunLoop:
        if len(state.loops) >= MAX_REQUESTS_PER_GRAPH:
            state.loops.clear()
        loop = state.loops[key] = RunLoop(state, request, self._steps.of(StepUnit.SESSION_RUN))
        return loop

    def _count(self, state: SessionState, loop: RunLoop, feeds: Any) -> None:
        fed = 0
        for array in feeds.values() if feeds else ():
            fed += array.nbytes
        loop.alike += 1
        if fed != loop.fed_bytes or fed >= LARGE_FEED_BYTES:
            loop.flush()
            loop.alike, loop.fed_bytes = 0, fed
        loop.count(1)
        if fed >= LARGE_FEED_BYTES:
            self._agent.attempt(Area.FEEDS, self._feeds.compare, state.graph, feeds)

    def _ran(self, token: Any, results: Any) -> None:
        is_timed = token.__class__ is TimedRun
        seconds = perf_counter() - token.started if is_timed else 0.0
        (token.loop if is_timed else token).fetched(_bytes_in(results) if results else 0)
        if is_timed:
            if token.first:
                token.state.site.counters.setup_seconds += seconds
            with self._agent.lock:
                self._sessions.graphs.record_run(token.state.graph, token.growths, token.number, seconds)
            if token.capture is not None:
                self._agent.attempt(token.capture.area, token.capture.finish)

    def _failed(self, token: Any, _: BaseException) -> None:
        if token.__class__ is TimedRun and token.capture is not None:
            token.capture.abandon()

    def _capture(
        self, session: Any, state: SessionState, key: int, wanted: list[Any], feeds: Any, buffers: tuple[Any, ...]
    ) -> tuple[Request, Capture | None]:
        attempt, graph = self._agent.attempt, state.graph
        run = (internals.ops_of(wanted), feeds, buffers)
        request = graph.requests.get(key)
        if request is not None:
            return request, attempt(Area.PIPELINES, self._waits.begin, session, graph, request, *run)
        request = graph.add_request(key)
        return request, attempt(Area.PLACEMENT, self._placement.begin, session, state, request, *run)

    def _begin_timed(self, session: Any, targets: Sequence[Any], fetches: Sequence[Any]) -> TimedRun:
        agent, sessions, graph = self._agent, self._sessions, session.graph
        agent.announce_use("runs a session")
        with agent.lock:
            state = sessions.states.get(session) or sessions.register(session)
            growths = agent.attempt(Area.GRAPHS, sessions.graphs.scan_new_ops, graph, state.graph) or []
            state.group.variable_bytes = max(state.group.variable_bytes, state.graph.variables.total_bytes)
            if state.superseded:
                state.superseded = False
                state.site.counters.revisited += 1
            state.timed_runs += 1
            if state.graph.variables.total_bytes and (state.timed_runs <= TIMED_RUNS or growths):
                agent.attempt(Area.VARIABLES, sessions.note_assignments, state, internals.ops_of([*targets, *fetches]))
            if state.timed_runs >= TIMED_RUNS:
                state.settled_version = state.graph.version
        return TimedRun(state, growths)

    def _watch_results(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """A run that fetches only what it feeds gets here without having executed anything."""

        def hook(handler: Any, session: Any, values: Sequence[Any]) -> Any:
            if not values:
                self._agent.attempt(Area.SESSIONS, self._note_idle_run, handler, session)
            try:
                return original(handler, session, values)
            except BaseException as error:
                drop_own_frame(error)
                raise

        return disguised(hook, original)

    def _note_idle_run(self, handler: Any, session: Any) -> None:
        idle = internals.fetched_feeds(handler)
        if idle is not None:
            fetches, values = idle
            run, fed = self._running(session, None, (), (), {}), _bytes_in(values)
            if run is not None:
                self._ran(run, None)
            self._states[id(session)].group.fed_bytes += fed
            self._feeds.note_idle_run(fetches, fed)

    def _calling(self, callable_: Any, *arrays: Any, **_: Any) -> Any:
        """Keras in graph mode runs through `_Callable`, whose feeds have positions and no names."""
        feeds = {(id(callable_), index): array for index, array in enumerate(arrays) if hasattr(array, "nbytes")}
        return self._running(internals.session_of(callable_), None, (), self._callables.get(callable_) or (), feeds)

    def _preparing_callable(self, callable_: Any, session: Any, options: Any) -> None:
        elements = [session.graph.as_graph_element(name) for name in (*options.fetch, *options.target)]
        # Proxies, because the callable's owner may be in a cycle with the graph.
        self._callables.put(callable_, [weakref.proxy(element) for element in elements])

    def _making_callable(self, session: Any, fetches: Any, feed_list: Any = None, *_: Any, **__: Any) -> Any:
        # With feeds, the callable goes through run().
        return (session, fetches) if feed_list is None else None

    def _made_callable(self, token: tuple[Any, Any], original: Callable[..., Any]) -> Callable[..., Any]:
        session, fetches = token
        flatten = internals.flatten
        elements = flatten(fetches)
        return self._agent.hooks.wrap(
            Area.SESSIONS,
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
