"""Books every moment of the process to one account, and so to one phase. This is a hot path.

Hooks enter an account and leave it again. One that is entered inside another takes the time only if its rank is
higher: the steps of a validation are validation, and a trace inside them is tracing.

The clock follows one thread at a time, so that the phases add up to the wall time.
"""

from __future__ import annotations

from _thread import get_ident
from enum import IntEnum, auto
from functools import partial
from operator import itemgetter
from time import perf_counter, time
from typing import Any, Callable, Hashable, NamedTuple

from ...recording.counters import Counters, Series, unrecorded
from ...recording.vocabulary import Area, Phase, Work
from ..internals import Point
from .agent import Agent
from .callsites import Frames
from .observer import Observer
from .timed_calls import timed

# The totals are written this often, which is all that a killed program can lose.
WRITE_SECONDS = 0.1
# Another thread gets the clock when the main one has not used TensorFlow for this long.
HANDOVER_SECONDS = 0.25
# This only bounds the recording. A program has some tens of callbacks and lines that save.
MAX_ACTIVITIES = 200
_PHASES = list(Phase)
_WARM_UP = itemgetter(*map(_PHASES.index, (Phase.IMPORT, Phase.TRACING, Phase.COMPILING)))
_STEPPING = itemgetter(*map(_PHASES.index, (Phase.INPUT, Phase.STEPS, Phase.EAGER)))
_ACTIVITY_COUNTERS = ("calls", "seconds", "longest_seconds", "last_time", "loop_seconds", "step_seconds")


class Rank(IntEnum):
    NONE = 0
    EAGER = auto()
    KERAS_LOOP = auto()
    STEP = auto()
    INPUT = auto()
    VALIDATION = auto()
    CALLBACK = auto()
    DEVICE_WAIT = auto()
    TRACE = auto()
    SAVING = auto()


class Account:
    __slots__ = (
        "after_step",
        "between_epochs",
        "calls",
        "index",
        "is_step",
        "name",
        "phase",
        "rank",
        "runs_eagerly",
        "seconds",
        "times_ops",
    )

    def __init__(self, phase: Phase, rank: Rank, is_step: bool = False, runs_eagerly: bool = False) -> None:
        self.phase = phase
        self.index = _PHASES.index(phase)
        self.rank = int(rank)
        self.is_step = is_step
        # Eager ops in it are the program's own.
        self.runs_eagerly = runs_eagerly
        # Single ops in a step or its input say nothing, and are the most frequent.
        self.times_ops = phase not in (Phase.STEPS, Phase.INPUT)
        self.name = ""
        self.seconds = 0.0
        self.calls = 0
        # Keras's loop has two accounts, which follow each other at an epoch's first step and at its end.
        self.after_step = self.between_epochs = self


class _Totals(NamedTuple):
    busy_seconds: float
    step_seconds: float


class _Activity(NamedTuple):
    account: Account
    counters: Counters
    first: _Totals


class Clock(Observer):
    area = Area.TIMING
    # Hooks are bound to these.
    inherited = ("_shared", "idle", "imports", "tracing", "compiling", "steps", "eager")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._shared: list[Account] = []
        self.idle = self.shared(Phase.OTHER, Rank.NONE, runs_eagerly=True)
        self.imports = self.shared(Phase.IMPORT, Rank.NONE)
        self.tracing = self.shared(Phase.TRACING, Rank.TRACE)
        self.compiling = self.shared(Phase.COMPILING, Rank.NONE)
        self.steps = self.shared(Phase.STEPS, Rank.STEP, is_step=True)
        self.eager = self.shared(Phase.EAGER, Rank.EAGER, runs_eagerly=True)
        self.account = self.idle
        self.thread = self._main_thread = get_ident()
        self.since = perf_counter()
        self.due = 0.0
        self._started = time()
        self._activities: dict[Hashable, _Activity] = {}
        # The one recorded cell, for the current phase. A view is the fastest way to set it.
        self.current = _view(unrecorded(("current",)))
        self._series: Series | None = None

    def start(self) -> None:
        imports = self.agent.imports
        self.since, self._started = imports.started, time() - (perf_counter() - imports.started)
        self.thread = self._main_thread = imports.thread
        self.move(imports.seconds, self.imports)
        imports.on_time = partial(self.attempt, self._imported)
        self.write()

    def forked(self) -> None:
        self.account = self.idle
        for account in self._shared:
            account.seconds, account.calls = 0.0, 0

    def flush(self) -> None:
        self.switch(self.account)
        self.write()

    def finish(self) -> None:
        self.due, self.current = float("inf"), _view(unrecorded(("current",)))
        self.agent.imports.on_time = None

    def shared(self, phase: Phase, rank: Rank, is_step: bool = False, runs_eagerly: bool = False) -> Account:
        """A new account with no name. Make it in `start`, since a forked child keeps it."""
        self._shared.append(Account(phase, rank, is_step, runs_eagerly))
        return self._shared[-1]

    def named(
        self, phase: Phase, rank: Rank, work: Work, site: Frames, name: str = "", library: bool = False
    ) -> Account | None:
        """The account of this work on this line, or None if there are too many."""
        key = (work, site[:1], name)
        if key not in self._activities:
            if len(self._activities) >= MAX_ACTIVITIES:
                self.fault(f"only the first {MAX_ACTIVITIES} callbacks and lines that validate or save were timed")
                return None
            fields = {"phase": phase, "work": work, "name": name, "library": library, "stack": self.stack(site)}
            counters = self.writer.counters("activity", _ACTIVITY_COUNTERS, **fields)
            self._activities[key] = _Activity(Account(phase, rank), counters, _totals(self._by_phase()))
            self._activities[key].account.name = name
        return self._activities[key].account

    def time_calls(self, point: Point, account: Account) -> None:
        """Book each call of a hook point to a shared account."""
        self.agent.hooks.replace(self.area, point, partial(timed, self, account))

    def time_calls_by(self, point: Point, choose: Callable[..., Account | None]) -> None:
        """The same, with an account that `choose` gives for the call's arguments. This is slower."""

        def entering(*args: Any, **kwargs: Any) -> Account | None:
            account = choose(*args, **kwargs)
            return account and self.enter(account)

        self.hook(point, entering, lambda outer, _: self.leave(outer), lambda outer, _: self.leave(outer))

    def enter(self, account: Account) -> Account | None:
        """Returns what to pass to `leave`, or None if the time is not this account's."""
        if get_ident() != self.thread and not self.take_over():
            return None
        outer = self.account
        if account.rank <= outer.rank:
            return None
        now = perf_counter()
        outer.seconds += now - self.since
        self.since = now
        self.account = account
        self.current[0] = account.index
        return outer

    def leave(self, outer: Account) -> None:
        if get_ident() == self.thread:
            now, account = perf_counter(), self.account
            account.seconds += now - self.since
            account.calls += 1
            self.since = now
            account = self.account = outer.after_step if account.is_step else outer
            self.current[0] = account.index
            if now >= self.due:
                self.attempt(self.write)

    def take_over(self) -> bool:
        """Have the clock follow this thread, if it is the main one or nothing else is going on."""
        if get_ident() != self._main_thread:
            main_is_busy = self.thread == self._main_thread and perf_counter() - self.since < HANDOVER_SECONDS
            if main_is_busy or self.account is not self.idle:
                return False
        self.switch(self.idle)
        self.thread = get_ident()
        return True

    @property
    def follows_this_thread(self) -> bool:
        return get_ident() == self.thread

    def switch(self, account: Account) -> None:
        now = perf_counter()
        self.account.seconds += now - self.since
        self.since, self.account, self.current[0] = now, account, account.index

    def move(self, seconds: float, target: Account, source: Account | None = None) -> None:
        """Rebook time that has passed in `source`, by default the current account, as far as it has that much."""
        source = source or self.account
        pending = perf_counter() - self.since if source is self.account else 0
        seconds = max(min(seconds, source.seconds + pending), 0)
        source.seconds -= seconds
        target.seconds += seconds

    @property
    def warm_up_seconds(self) -> float:
        return self.tracing.seconds + self.compiling.seconds

    def write(self) -> None:
        if self.agent.finished:
            return
        self.due = perf_counter() + WRITE_SECONDS
        if self._series is None:
            columns = ("time", *(phase.value for phase in _PHASES))
            live, self._series = self.writer.series(
                "phases", ("current",), columns, 128, WRITE_SECONDS / 2, started=self._started
            )
            self.current = _view(live)
            self.current[0] = self.account.index
        seconds, now = self._by_phase(), time()
        self._series.add(now, *seconds)
        latest = _totals(seconds)
        for account, counters, first in list(self._activities.values()):
            if account.seconds != counters.seconds:
                counters.longest_seconds = max(counters.longest_seconds, account.seconds - counters.seconds)
                counters.calls, counters.seconds, counters.last_time = account.calls, account.seconds, now
                counters.loop_seconds = latest.busy_seconds - first.busy_seconds
                counters.step_seconds = latest.step_seconds - first.step_seconds

    def _by_phase(self) -> list[float]:
        seconds = [0.0] * len(_PHASES)
        for account in self._shared + [activity.account for activity in list(self._activities.values())]:
            seconds[account.index] += account.seconds
        seconds[self.account.index] += perf_counter() - self.since
        return seconds

    def _imported(self, seconds: float) -> None:
        if self.follows_this_thread and self.account.rank < Rank.TRACE:
            self.move(seconds, self.imports)
            # A forked child that never uses TensorFlow leaves no stream.
            if perf_counter() >= self.due and self.agent.files.opened:
                self.write()


def _view(counters: Counters) -> Any:
    return memoryview(counters).cast("B").cast("d")


def _totals(seconds: list[float]) -> _Totals:
    return _Totals(sum(seconds) - sum(_WARM_UP(seconds)), sum(_STEPPING(seconds)))
