"""Finds the loops and the settings behind the program's eager ops."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, Hashable, NamedTuple

from ...recording.counters import Counters
from ...recording.source_files import MAX_FRAMES
from ...recording.vocabulary import Area, EagerKind
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames, Position
from ..core.clock import Clock
from ..core.observer import Observer
from ..placement.in_eager import EAGER_OP_SAMPLED
from .keras_loops import KerasLoops
from .steps import StepTimes

# This only bounds the recording. Lines are told apart by their loops, of which a program has some tens.
MAX_LINES = 300


class Callers(NamedTuple):
    # All the user's frames, innermost first.
    frames: list[Position]
    is_set_up: bool
    # How many of those lie inside a call of map_fn, of a model and of a tf.function; None if there is no such call.
    in_map: int | None
    in_model: int | None
    in_function: int | None


class EagerLines(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._steps = agent.get(StepTimes)
        self._keras = agent.get(KerasLoops)
        self._lines: dict[Hashable, Counters] = {}

    def start(self) -> None:
        self.subscribe(EAGER_OP_SAMPLED, self._sampled)

    def _sampled(self, op_type: str, inputs: list[Any], outputs: list[Any], ops: int, _: float) -> None:
        if not (self._clock.account.runs_eagerly and self._clock.follows_this_thread):
            return
        callers = self._callers()
        is_indexing = op_type == "StridedSlice" and bool(inputs) and outputs[0].shape.rank < inputs[0].shape.rank
        kind, site = self._kind(callers, is_indexing)
        starts = [] if callers.is_set_up else [(frame, self.sites.loop_around(frame)) for frame in callers.frames]
        loops = [(frame, start) for frame, start in starts if start is not None][:MAX_FRAMES]
        key = (kind, () if kind == EagerKind.PLAIN else site[:1], *loops)
        if key not in self._lines:
            if len(self._lines) >= MAX_LINES:
                self.fault(f"only the first {MAX_LINES} lines with eager ops were followed")
                return
            self._lines[key] = self.writer.counters(
                "eager-line",
                ("ops",),
                kind_of_ops=kind,
                stack=self.stack(site),
                loop_lines=self.stack(tuple(frame for frame, _ in loops)),
                loop_starts=[start for _, start in loops],
                in_model=bool(loops) and callers.in_model == callers.frames.index(loops[0][0]),
            )
        self._lines[key].ops += ops

    def _kind(self, callers: Callers, is_indexing: bool) -> tuple[EagerKind, Frames]:
        switch = self._steps.eager_switch
        if switch is not None and (callers.in_function is not None or self._keras.is_in_eager_loop):
            return EagerKind.FUNCTIONS_EAGERLY, switch
        if self._keras.is_in_eager_loop:
            return EagerKind.RUN_EAGERLY, self._keras.eager_setting
        if callers.in_map is not None:
            return EagerKind.MAP_FN, tuple(callers.frames[callers.in_map :][:MAX_FRAMES])
        return EagerKind.ELEMENTS if is_indexing else EagerKind.PLAIN, tuple(callers.frames[:MAX_FRAMES])

    def _callers(self) -> Callers:
        frames: list[Position] = []
        inside: dict[str, int] = {}
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            code = frame.f_code
            if self.sites.is_users(code.co_filename):
                frames.append((code.co_filename, frame.f_lineno, code.co_name))
            else:
                inside[internals.role_of(code)] = len(frames)
            frame = frame.f_back
        return Callers(frames, "set-up" in inside, inside.get("map"), inside.get("layer"), inside.get("function"))
