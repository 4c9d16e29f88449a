"""Lets a fast loop that has proved steady pass with a mere count, and looks at one step in many."""

from __future__ import annotations

from time import perf_counter

from .agent import Agent

# Every step gets a look until there have been this many.
STEADY_AFTER = 200
# A prime, so that the looks do not beat with a loop's own period.
STRIDE = 61
# A look takes some 50 us once the step has emptied the caches, which is nothing beside a slower step.
FAST_SECONDS = 0.05
_MAX_OPEN = 256


class Lane:
    """A hot caller takes 1 from `left` and does no more, for as long as there is some."""

    left = 0
    _granted = 0
    _looked = 0.0
    # The mean time of the steps since the last look.
    step_seconds = 0.0

    def credit(self, steps: int) -> None:
        """Account for steps that passed unseen."""
        raise NotImplementedError

    def settle(self) -> int:
        unseen, self._granted, self.left = self._granted - max(self.left, 0), 0, 0
        if unseen:
            self.credit(unseen)
        return unseen


class Coasting:
    def __init__(self, agent: Agent) -> None:
        # Held here, so that what they owe outlives the objects that they count for.
        self._open: set[Lane] = set()
        agent.after_fork.append(self._open.clear)
        agent.at_finish("process", self.settle)

    def look(self, lane: Lane, steady: bool) -> None:
        """Begin a step that is looked at. If the loop is steady and fast, let the next ones pass."""
        now = perf_counter()
        lane.step_seconds, lane._looked = (now - lane._looked) / (lane.settle() + 1), now
        if steady and lane.step_seconds < FAST_SECONDS:
            if len(self._open) >= _MAX_OPEN:
                self.settle()
            self._open.add(lane)
            lane.left = lane._granted = STRIDE - 1

    def settle(self) -> None:
        for lane in list(self._open):
            self._open.discard(lane)
            lane.settle()
