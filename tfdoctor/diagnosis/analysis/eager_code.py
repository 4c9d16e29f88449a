"""What the program's eager ops cost, and the loops that make them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...recording.events.base import Stack
from ...recording.events.timing import EagerLine, EagerTime
from ...recording.model import Process
from ...recording.vocabulary import EagerKind, Phase
from .phases import TimeSpent

# No op needs more Python than this. What is left of the phase is the program's own code inside a model.
MAX_DISPATCH_SECONDS = 0.0005
# An inner loop with this share of the ops is the one to change. With less, the step around it is.
INNER_LOOP_SHARE = 0.8

# A file, and the first line of a loop in it.
Loop = tuple[str, int]


@dataclass(frozen=True)
class EagerCost:
    ops: int
    dispatch_seconds: float
    arithmetic_seconds: float
    # The lines' counts lag behind, so they serve only to divide the totals.
    sampled_ops: int

    def part(self, lines: Iterable[EagerLine]) -> "EagerCost":
        sampled = sum(line.ops for line in lines)
        share = sampled / self.sampled_ops
        return EagerCost(
            round(self.ops * share), self.dispatch_seconds * share, self.arithmetic_seconds * share, sampled
        )


@dataclass(frozen=True)
class EagerLoop:
    loop: Loop
    lines: list[EagerLine]
    # The line of its body with the most ops, then that line's callers; and one record of those ops.
    stack: Stack
    example: EagerLine


def eager_cost(process: Process, spent: TimeSpent) -> EagerCost | None:
    eager, sampled = process.last(EagerTime), sum(line.ops for line in process.all(EagerLine))
    if eager is None or not sampled:
        return None
    dispatch = max(spent.seconds[Phase.EAGER] - eager.arithmetic_seconds, 0)
    return EagerCost(eager.ops, min(dispatch, eager.ops * MAX_DISPATCH_SECONDS), eager.arithmetic_seconds, sampled)


def lines_by_place(process: Process, *kinds: EagerKind) -> list[list[EagerLine]]:
    places = defaultdict(list)
    for line in process.all(EagerLine):
        if line.kind_of_ops in kinds:
            places[line.kind_of_ops, line.stack[:1]].append(line)
    return list(places.values())


def eager_loops(process: Process) -> Iterator[EagerLoop]:
    outermost = defaultdict(list)
    for line in process.all(EagerLine):
        if line.kind_of_ops in (EagerKind.PLAIN, EagerKind.ELEMENTS) and (loops := _loops(line)):
            outermost[list(loops)[-1]].append(line)
    for outer, lines in outermost.items():
        ops: Counter[Loop] = Counter()
        for line in lines:
            ops.update(dict.fromkeys(_loops(line), line.ops))
        candidates = _loops(max(lines, key=lambda line: line.ops))
        loop = next(loop for loop in candidates if ops[loop] >= INNER_LOOP_SHARE * ops[outer])
        inside = [line for line in lines if loop in _loops(line)]
        body: Counter[Stack] = Counter()
        for line in inside:
            body[_loops(line)[loop]] += line.ops
        stack = body.most_common(1)[0][0]
        example = max((line for line in inside if _loops(line)[loop] == stack), key=lambda line: line.ops)
        yield EagerLoop(loop, inside, stack, example)


def _loops(line: EagerLine) -> dict[Loop, Stack]:
    """Innermost first, each with its line and those further out."""
    loops: dict[Loop, Stack] = {}
    for index, (frame, start) in enumerate(zip(line.loop_lines, line.loop_starts, strict=False)):
        loops.setdefault((frame.file, start), line.loop_lines[index:])
    return loops
