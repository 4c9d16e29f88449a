"""Times the conversion of Python lists to tensors, and notes the lines that read tensors."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Callable, Hashable

from ...recording.counters import Counters
from ...recording.vocabulary import Area, Converted, Phase
from .. import internals
from ..core.agent import Agent
from ..core.clock import Account, Clock, Rank
from ..core.disguise import diverted
from ..core.eager_time import SLOW_EAGER_OP, EagerTime
from ..core.observer import Observer
from ..core.weak_state import WeakState
from ..devices.creation import DeviceCreation
from ..sessions.runs import RUN_STARTING, Run

# Finding the line takes some tens of microseconds, so faster conversions are left out.
SLOW_SECONDS = 0.0003
# Copying a tensor of fewer numbers is never that slow.
LARGE_ELEMENTS = 100_000
# A list of this few numbers is a shape or the like.
SHORT_LIST = 8
# The gap between two sampled reads is their count divided by the first, up to the second, which is a prime.
THINNING, MAX_GAP = 16, 251
# This only bounds the recording.
MAX_LINES = 300
_LISTS = (list, tuple)


class Conversions(Observer):
    area = Area.TIMING
    inherited = ("_waiting_for_step", "_waiting_for_eager")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._eager = agent.get(EagerTime)
        self._devices = agent.get(DeviceCreation)
        self._waiting_for_step = self._waiting_for_eager = self._clock.idle
        self._lines: dict[Hashable, Counters] = {}
        # The list that was last searched for tensors, and how long that took.
        self._search = 0, 0.0
        self._reads = self._counted_reads = self._next_sample = 0
        # For each set of fetches, its runs when it was last looked at.
        self._fed_runs: WeakState[float] = WeakState()

    def start(self) -> None:
        self._waiting_for_step = self._clock.shared(Phase.STEPS, Rank.DEVICE_WAIT)
        self._waiting_for_eager = self._clock.shared(Phase.EAGER, Rank.DEVICE_WAIT)
        self._divert(internals.TO_TENSOR, _is_quick, self._converting, self._converted)
        self._divert(internals.SEARCH_LIST, _is_quick, self._searching, self._searched)
        self._divert(internals.READ_TENSOR, self._skips_read, self._reading, self._read)
        self._divert(internals.COPY_TENSOR, self._skips_copy, self._copying, self._converted)
        self.subscribe(SLOW_EAGER_OP, self._slow_op)
        self.subscribe(RUN_STARTING, self._running)

    def _divert(
        self,
        point: internals.Point,
        skips: Callable[[Any], bool],
        before: Callable[..., Any],
        after: Callable[..., None],
    ) -> None:
        hooks = self.agent.hooks
        hooks.replace(
            self.area,
            point,
            lambda original: diverted(skips, original, hooks.wrap(self.area, original, before, after, after)),
        )

    def _converting(self, value: Any, *_: Any, **__: Any) -> tuple[Converted, int, float]:
        searched, seconds = self._search
        self._search = 0, 0.0
        return _kind_of_list(value), len(value), perf_counter() - (seconds if searched == id(value) else 0)

    def _searching(self, value: Any) -> tuple[int, float]:
        return id(value), perf_counter()

    def _searched(self, token: tuple[int, float], _: object) -> None:
        self._search = token[0], perf_counter() - token[1]

    def _converted(self, token: tuple[Converted, int, float], _: object) -> None:
        what, items, started = token
        self._note(what, items, perf_counter() - started)

    def _slow_op(self, arguments: tuple[Any, ...], seconds: float, weight: int) -> None:
        """An op converts a list among its inputs by itself."""
        for value in arguments:
            if type(value) in _LISTS and not _is_quick(value) and not _holds_tensors(value):
                self._note(_kind_of_list(value), len(value), seconds, weight)
                return

    def _running(self, run: Run) -> None:
        # Since `run` was called, it has done little but convert the feeds.
        seconds, runs = perf_counter() - self._clock.since, run.request.counters.runs + 1
        weight = int(runs - (self._fed_runs.get(run.request) or 0))
        self._fed_runs.put(run.request, runs)
        if seconds >= SLOW_SECONDS and self._clock.account.is_step and not (run.is_first or run.growths):
            lists = [value for value in internals.fed_values() if type(value) in _LISTS and not _is_quick(value)]
            if any(_kind_of_list(value) == Converted.NUMBERS for value in lists):
                self._note(Converted.FED_LIST, max(map(len, lists)), seconds, weight)

    def _skips_copy(self, tensor: Any) -> bool:
        # On a GPU the time is mostly the wait for earlier ops.
        return self._devices.has_gpu or internals.elements_of(tensor) < LARGE_ELEMENTS

    def _copying(self, tensor: Any) -> tuple[Converted, int, float] | None:
        size = internals.static_bytes([tensor]) or 0
        return (Converted.COPY, size, perf_counter()) if internals.read_needs_array(True) else None

    def _note(self, what: Converted, items: int, seconds: float, weight: int = 1) -> None:
        if seconds >= SLOW_SECONDS and self._clock.follows_this_thread and self.agent.files.opened:
            site = self.sites.here()
            counters = self._line((what, site[:1]), "conversion", ("calls", "seconds"), site, what=what, items=items)
            if counters is not None:
                counters.calls += weight
                counters.seconds += seconds * weight

    def _skips_read(self, _: object) -> bool:
        self._reads += self._clock.account.runs_eagerly
        return self._reads <= self._next_sample and not self._devices.has_gpu

    def _reading(self, _: object) -> tuple[Account, float] | None:
        clock = self._clock
        if self._reads > self._next_sample:
            self._sample_read()
        if not (self._devices.has_gpu and (clock.account.runs_eagerly or clock.account.rank == Rank.CALLBACK)):
            return None
        # Reading is where a program waits for its GPU, which is no fault of the line or the callback that reads.
        after_step = clock.account.rank == Rank.CALLBACK or self._eager.last_end < clock.since
        outer = clock.enter(self._waiting_for_step if after_step else self._waiting_for_eager)
        return None if outer is None else (outer, perf_counter())

    def _read(self, token: tuple[Account, float], _: object) -> None:
        if self._clock.account is self._waiting_for_eager:
            self._eager.add_wait(perf_counter() - token[1])
        self._clock.leave(token[0])

    def _sample_read(self) -> None:
        reads, self._counted_reads = self._reads - self._counted_reads, self._reads
        self._next_sample = self._reads + min(self._reads // THINNING, MAX_GAP - 1)
        if self._clock.follows_this_thread and self.agent.files.opened:
            site, needs_array = self.sites.here(), internals.read_needs_array()
            counters = self._line(
                (site, needs_array),
                "tensor-read",
                ("reads",),
                site,
                needs_array=needs_array,
                loop_start=self.sites.loop_around(site[0]) if site else None,
                in_keras_loop=self._clock.account.rank == Rank.KERAS_LOOP,
            )
            if counters is not None:
                counters.reads += reads

    def _line(self, key: Hashable, kind: str, names: tuple[str, ...], site: Any, **fields: object) -> Counters | None:
        if key not in self._lines:
            if len(self._lines) >= MAX_LINES:
                self.fault(f"only the first {MAX_LINES} lines that convert or read tensors were followed")
                return None
            self._lines[key] = self.writer.counters(kind, names, stack=self.stack(site), **fields)
        return self._lines[key]


def _is_quick(value: Any) -> bool:
    if type(value) not in _LISTS or not value:
        return True
    return len(value) <= SHORT_LIST and type(value[0]) in (int, float, str, bool)


def _first_leaf(value: Any) -> Any:
    # The depth is bounded, since a list can hold itself.
    for _ in range(32):
        if type(value) in _LISTS and value:
            value = value[0]
    return value


def _holds_tensors(value: Any) -> bool:
    return type(_first_leaf(value)).__module__.startswith(("tensorflow", "keras")) or type(value[0]) is bytes


def _kind_of_list(value: Any) -> Converted:
    return Converted.ARRAYS if type(_first_leaf(value)).__name__ == "ndarray" else Converted.NUMBERS
