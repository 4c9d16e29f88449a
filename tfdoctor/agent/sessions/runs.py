"""Counts session runs, however they are made. This is a hot path."""

from __future__ import annotations

import weakref
from functools import partial
from time import perf_counter
from typing import Any, Callable, Iterable, NamedTuple, Sequence

from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.disguise import disguised, drop_hook_frames
from ..core.hooks import Rewrite
from ..core.imports import drop_own_frame
from ..core.observer import Observer, Signal
from ..core.sampling import Sampling
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from .graphs import OTHER_REQUESTS, Graphs, Growth, Request
from .lifecycle import SESSION_CLOSING, Sessions, SessionState
from .run_loop import ALIKE_RUNS, RunLoop
from .run_metadata import RunMetadata

# A run is about to be timed. Listeners get the `Run`.
RUN_STARTING = Signal(Area.SESSIONS)
# Such a run has ended. Listeners get the `Run` and its seconds.
RUN_TIMED = Signal(Area.SESSIONS)
# A run feeds at least LARGE_FEED_BYTES. Listeners get the `GraphState` and the feeds.
LARGE_FEED = Signal(Area.SESSIONS)
# A run fetched only what it fed. Listeners get the tensors and their bytes.
NOTHING_EXECUTED = Signal(Area.SESSIONS)

# A session gives its variables their values in its first runs, so these are all timed.
FIRST_RUNS = 16
# Copying less than this takes no longer than the run's own overhead.
LARGE_FEED_BYTES = 2_000_000


class Run(NamedTuple):
    """A run that is timed: an early one, the first of its fetches, one after the graph grew, or one for a series."""

    session: Any
    state: SessionState
    request: Request
    # No session has run these fetches on this graph before.
    is_first: bool
    ops: list[Any]
    feeds: Any
    # The call sites that have added ops since the last run.
    growths: list[Growth]
    metadata: RunMetadata


class Timing(NamedTuple):
    run: Run
    loop: RunLoop
    # The first run of a session also prepares the graph.
    is_setup: bool
    number: float
    started: float


class Runs(Observer):
    area = Area.SESSIONS
    inherited = ("_callables",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._graphs = agent.get(Graphs)
        self._sessions = agent.get(Sessions)
        self.states = self._sessions.states.by_id
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self._callables: WeakState[list[Any]] = WeakState()

    def start(self) -> None:
        self.subscribe(SESSION_CLOSING, lambda *_: self._sampling.flush())
        self.hook(internals.SESSION_CALLABLE_INIT, self._preparing_callable)
        self.agent.hooks.replace(self.area, internals.SESSION_RUN, self._watch_runs)
        self.agent.hooks.replace(self.area, internals.SESSION_RESULTS, self._watch_results)
        self.hook(internals.SESSION_CALLABLE, self._calling, self._ran)
        self.hook(internals.SESSION_MAKE_CALLABLE, self._making_callable, self._made_callable)

    def _watch_runs(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """A run that is only counted costs this one call. It has the original's parameters, so needs no disguise."""
        runs, observed = self, self.agent.hooks.wrap(self.area, original, self._running, self._ran, self._failed)

        def hook(
            self: Any, handle: Any, target_list: Any, fetch_list: Any, feed_dict: Any, options: Any, run_metadata: Any
        ) -> Any:
            run, state = observed, runs.states.get(id(self))
            if state is not None and state.skipped.skip > 0:
                loop = state.loops.get(_key_of(target_list + fetch_list))
                if loop is not None and loop.may_skip:
                    state.skipped.skip -= 1
                    state.skipped.loops.append(loop)
                    run = original
            try:
                return run(self, handle, target_list, fetch_list, feed_dict, options, run_metadata)
            except BaseException as error:
                drop_hook_frames(error)
                raise

        return disguised(hook, original)

    def _running(
        self, session: Any, handle: Any, targets: Sequence[Any], fetches: Sequence[Any], feeds: Any, *buffers: Any
    ) -> RunLoop | Timing | Rewrite | None:
        state = self.states.get(id(session))
        key = _key_of([*targets, *fetches])
        loop = None if state is None else state.loops.get(key)
        if loop is None and state is not None and state.graph.has_no_room_for(key):
            key, loop = OTHER_REQUESTS, state.loops.get(OTHER_REQUESTS)
        if loop is not None and state is not None:
            if loop.may_skip:
                skipped = state.skipped
                if skipped.skip > 0:
                    skipped.skip -= 1
                    skipped.loops.append(loop)
                    return None
                self._sampling.sample(skipped, steady=skipped.alike >= ALIKE_RUNS and not state.graph.keeps_growing)
            if not self._needs_timing(session, state):
                self._count(state, loop, feeds)
                return loop
        # A partial run has a handle, and takes no options.
        run = self._prepare(session, key, [*targets, *fetches], feeds, () if handle else buffers)
        state = run.state
        loop = loop or self._add_loop(state, key, run.request)
        self._count(state, loop, feeds)
        own_buffers = run.metadata.buffers()
        timing = Timing(run, loop, state.timed_runs == 1, state.graph.counters.runs, perf_counter())
        return Rewrite((session, handle, targets, fetches, feeds, *own_buffers), timing) if own_buffers else timing

    def _needs_timing(self, session: Any, state: SessionState) -> bool:
        graph = state.graph
        return bool(state.settled_version != internals.graph_version(session) or graph.counters.runs + 1 >= graph.due)

    def _prepare(self, session: Any, key: int, wanted: list[Any], feeds: Any, buffers: tuple[Any, ...]) -> Run:
        self.agent.announce_use("runs a session")
        with self.agent.lock:
            state = self._sessions.states.get(session) or self._sessions.register(session)
            # The run's number in the graph must be right.
            state.skipped.flush()
            graph = state.graph
            growths = self._graphs.attempt(self._graphs.scan_new_ops, session.graph, graph) or []
            state.group.variable_bytes = max(state.group.variable_bytes, graph.variables.total_bytes)
            if state.superseded:
                state.superseded = False
                state.site.counters.revisited += 1
            state.timed_runs += 1
            if state.timed_runs >= FIRST_RUNS:
                state.settled_version = graph.version
        known = graph.requests.get(key)
        request, ops = known or graph.requests.setdefault(key, Request(key == OTHER_REQUESTS)), internals.ops_of(wanted)
        run = Run(session, state, request, known is None, ops, feeds, growths, RunMetadata(session, buffers))
        self.agent.publish(RUN_STARTING, run)
        return run

    def _add_loop(self, state: SessionState, key: int, request: Request) -> RunLoop:
        steps = self._steps.of(StepUnit.SESSION_RUN)
        loop = state.loops[key] = RunLoop(state.group, state.graph, request, steps, state.skipped)
        return loop

    def _count(self, state: SessionState, loop: RunLoop, feeds: Any) -> None:
        fed = 0
        for array in feeds.values() if feeds else ():
            fed += array.nbytes
        loop.fed(fed, fed >= LARGE_FEED_BYTES)
        if fed >= LARGE_FEED_BYTES:
            self.agent.publish(LARGE_FEED, state.graph, feeds)

    def _ran(self, token: RunLoop | Timing, results: Any) -> None:
        if isinstance(token, RunLoop):
            token.fetched(_bytes_in(results) if results else 0)
            return
        seconds, run = perf_counter() - token.started, token.run
        token.loop.fetched(_bytes_in(results) if results else 0)
        self._steps.note_call(seconds)
        if token.is_setup:
            run.state.site.counters.setup_seconds += seconds
            run.state.site.first_run_seconds = seconds
        with self.agent.lock:
            self._graphs.record_run(run.state.graph, run.growths, token.number, seconds)
        run.metadata.deliver()
        self.agent.publish(RUN_TIMED, run, seconds)

    def _failed(self, token: RunLoop | Timing, _: BaseException) -> None:
        if isinstance(token, Timing):
            token.run.metadata.discard()

    def _watch_results(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """A run that fetches only what it feeds gets here without having executed anything."""
        note = partial(self.attempt, self._note_empty_run)

        # With the original's own parameters, it needs no disguise of another call.
        def hook(self: Any, session: Any, tensor_values: Sequence[Any]) -> Any:
            if not tensor_values:
                note(self, session)
            try:
                return original(self, session, tensor_values)
            except BaseException as error:
                drop_own_frame(error)
                raise

        return disguised(hook, original)

    def _note_empty_run(self, handler: Any, session: Any) -> None:
        returned = internals.fetched_feeds(handler)
        if returned is None:
            return
        tensors, values = returned
        token, fed = self._running(session, None, (), (), {}), _bytes_in(values)
        if isinstance(token, (RunLoop, Timing)):
            self._ran(token, None)
        self.states[id(session)].group.fed_bytes += fed
        self.agent.publish(NOTHING_EXECUTED, tensors, fed)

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
        elements = internals.flatten(fetches)

        def ran(run: RunLoop | Timing, result: Any) -> None:
            self._ran(run, internals.flatten(result) if isinstance(result, (list, tuple, dict)) else (result,))

        return self.agent.hooks.wrap(
            self.area, original, lambda *_, **__: self._running(session, None, (), elements, None), ran
        )


def _key_of(wanted: list[Any]) -> int:
    # For the usual few fetches, this takes a third of the time of one hash over `map(id, wanted)`.
    key = 0
    for element in wanted:
        key = hash((key, id(element)))
    return key


def _bytes_in(values: Iterable[Any]) -> int:
    total = 0
    for value in values:
        try:
            total += value.nbytes
        except AttributeError:
            total += len(value) if isinstance(value, bytes) else 0
    return total
