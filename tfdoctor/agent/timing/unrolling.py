"""Finds the Python loop behind a very large trace."""

from __future__ import annotations

from itertools import takewhile
from typing import Any, Hashable

from ...recording.counters import Counters
from ...recording.source_files import MAX_FRAMES
from ...recording.thresholds import UNROLLED_OPS
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames, Position
from ..core.observer import Observer
from ..core.weak_state import WeakState
from ..functions.calls import CALL_TIMED, TimedCall
from ..functions.records import FunctionRecord
from ..functions.traces import TRACED

# Reading an op's stack takes a tenth as long as making the op, so only this many are read, spread over the trace.
SPREAD_OPS = 101
# A turn with more ops than this is counted as twice as long, at most.
MAX_TURN_OPS = 400
# This only bounds the recording.
MAX_LOOPS = 50


class Unrolling(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._loops: dict[Hashable, Counters] = {}
        self._uncalled: WeakState[Counters] = WeakState()
        # The lines that led to the trace that is being read.
        self._callers: set[tuple[str, int]] = set()

    def start(self) -> None:
        self.subscribe(TRACED, self._traced)
        self.subscribe(CALL_TIMED, self._called)

    def _traced(self, record: FunctionRecord, concrete: Any, seconds: float) -> None:
        ops = concrete.graph.get_operations()
        if len(ops) < UNROLLED_OPS:
            return
        # Gradients repeat the loop, but come from another line. The optimizer's ops follow them.
        ops = list(takewhile(lambda op: not op.name.startswith(("gradient_tape/", "gradients/")), ops))
        if len(ops) < SPREAD_OPS:
            return
        self._callers = {frame[:2] for frame in internals.mapped_frames()}
        places: dict[tuple[str, int], list[int]] = {}
        for sample in range(SPREAD_OPS):
            index = sample * len(ops) // SPREAD_OPS
            for around in self._loops_of(ops[index]):
                places.setdefault(around, []).append(index)
        # Of loops with about as many ops, the outermost is the one to change. It comes last for each op.
        most = max(map(len, places.values()), default=0)
        loop = next((loop for loop in reversed(list(places)) if len(places[loop]) >= 0.8 * most), None)
        counters = loop and (self._loops.get(loop) or self._record(record, loop, ops, places[loop], concrete.graph))
        if counters:
            counters.traces += 1
            counters.trace_seconds += seconds
            self._uncalled.put(concrete, counters)

    def _called(self, call: TimedCall, seconds: float) -> None:
        counters = self._uncalled.get(call.function) if call.loop.calls == 1 else None
        if counters is not None:
            counters.first_call_seconds += seconds

    def _traced_frames(self, op: Any) -> list[Position]:
        """The user's frames inside the trace, innermost first. A loop around the whole call is not unrolled."""
        frames = internals.op_frames(op)
        return [frame for frame in frames if self.sites.is_users(frame[0]) and frame[:2] not in self._callers]

    def _loops_of(self, op: Any) -> dict[tuple[str, int], Frames]:
        """For the file and first line of each loop around an op, innermost first: the frames from the loop outwards."""
        frames = self._traced_frames(op)
        loops: dict[tuple[str, int], Frames] = {}
        for index, frame in enumerate(frames):
            start = self.sites.loop_around(frame)
            if start is not None:
                loops.setdefault((frame[0], start), tuple(frames[index : index + MAX_FRAMES]))
        return loops

    def _record(
        self, record: FunctionRecord, loop: tuple[str, int], ops: list[Any], indexes: list[int], graph: Any
    ) -> Counters | None:
        if len(self._loops) >= MAX_LOOPS:
            self.fault(f"only the first {MAX_LOOPS} loops in large traces were followed")
            return None
        middle, loop_ops = indexes[len(indexes) // 2], len(ops) * len(indexes) // SPREAD_OPS
        site = self._loops_of(ops[middle])[loop]
        header = self.sites.describe(((*loop, site[0][2]),))
        self._loops[loop] = self.writer.counters(
            "unrolled-loop",
            ("traces", "trace_seconds", "first_call_seconds"),
            number=record.number,
            stack=self.stack(site),
            loop=self.writer.stack(header),
            is_while=header[0].source.lstrip().startswith("while"),
            turns=round(loop_ops / _turn_length(ops[middle : middle + 2 * MAX_TURN_OPS])),
            loop_ops=loop_ops,
            trace_ops=len(graph.get_operations()),
            own_ops=len(ops),
            variables=sum(tensor.dtype.name == "resource" for tensor in graph.inputs),
        )
        return self._loops[loop]


def _turn_length(ops: list[Any]) -> int:
    """The shortest period with which these ops repeat. If they do not, a turn is taken to be as long as them all."""
    types, first = [op.type for op in ops], internals.op_frames(ops[0])
    for period in range(1, len(types) // 2):
        window = min(len(types) - period, max(4 * period, 32))
        if types[:window] == types[period : period + window] and internals.op_frames(ops[period]) == first:
            return period
    return len(types)
