"""The stacks that were sampled from outside, and the user's lines in them."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...recording.events.stacks import StackNode, StackSampling, StacksUnreadable
from ...recording.model import Process
from ..types import Call, Location

Stacks = dict[tuple[Call, ...], float]

# No real stack has this many of the user's frames, apart from a deep recursion. Deeper frames count as their caller.
MAX_DEPTH = 200


@dataclass
class HotLine:
    location: Location
    in_main_thread: bool
    seconds: float = 0.0
    # The seconds of each library function that it called.
    calls: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def waits_for_threads(self) -> bool:
        waiting = ("join", "wait", "result", "as_completed", "result_iterator", "__exit__")
        return sum(part for name, part in self.calls.items() if name.rpartition(".")[2] in waiting) > self.seconds / 2


def sampled_stacks(process: Process, in_main_thread: bool) -> Stacks:
    paths: dict[int, tuple[Call, ...]] = {}
    stacks: Stacks = defaultdict(float)
    for node in process.launch.watcher.all(StackNode):
        if node.pid == process.start.pid and node.in_main_thread == in_main_thread:
            paths[node.number] = (*paths.get(node.parent, ()), Call(node.frame, node.is_users))[:MAX_DEPTH]
            if node.seconds > 0:
                stacks[paths[node.number]] += node.seconds
    return dict(stacks)


def hot_lines(process: Process) -> list[HotLine]:
    """Largest first. A line's time includes the library calls beneath it, but not the user's lines that they call."""
    lines: dict[tuple[str, int, bool], HotLine] = {}
    for in_main_thread in (True, False):
        for stack, seconds in sampled_stacks(process, in_main_thread).items():
            own = [index for index, call in enumerate(stack) if call.is_users]
            if own:
                location = stack[own[-1]].location
                line = lines.setdefault(
                    (location.file, location.line, in_main_thread), HotLine(location, in_main_thread)
                )
                line.seconds += seconds
                for call in stack[own[-1] + 1 : own[-1] + 2]:
                    line.calls[call.location.function] += seconds
    return sorted(lines.values(), key=lambda line: -line.seconds)


def sampling_of(process: Process) -> StackSampling | None:
    return next((one for one in process.launch.watcher.all(StackSampling) if one.pid == process.start.pid), None)


def why_unreadable(process: Process) -> str | None:
    return next(
        (one.reason for one in process.launch.watcher.all(StacksUnreadable) if one.pid == process.start.pid), None
    )
