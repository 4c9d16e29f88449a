"""Chooses the eager ops to look at: the first few of each type, then ever fewer. This is the hottest path."""

from __future__ import annotations

import functools
import itertools
from time import perf_counter
from typing import Any, Callable, Hashable

from .. import internals
from ..core.hooks import disguised
from ..core.imports import ImportWatcher, drop_own_frame
from ..core.sampling import STRIDE

# Each type's gap between samples grows with its count, up to this. A prime avoids beating with loops.
MAX_GAP = 1021
# After this many ops with nothing new among them, all but one in STRIDE go past Python altogether.
QUIET_OPS = 4_000
# That ends once the samples come this far apart, since the ops are then slow or few.
IDLE_SECONDS = 0.5
_MAX_TYPES = 6_000


class EagerSampling:
    def __init__(self, imports: ImportWatcher) -> None:
        self._imports = imports
        # For each op type: how many more calls pass unseen, how many were granted, and the calls accounted for.
        self._left: dict[Hashable, int] = {}
        self._granted: dict[Hashable, int] = {}
        self._totals: dict[Hashable, int] = {}
        self._owed: dict[Hashable, int] = {}
        self._switches: list[tuple[Any, Callable[..., Any]]] = []
        self._weight = 1
        self._quiet = 0
        self._sample_time = 0.0

    def wrap(self, original: Callable[..., Any], look: Callable[..., Any], position: int | None) -> Callable[..., Any]:
        """`position` is that of the op type among the arguments, where it does not depend on the version."""
        left = self._left
        # Until the version is known, every call gets a look.
        index = position or 0

        def settle(_: object) -> None:
            nonlocal index
            index = position or internals.eager_op_position()

        def hook(*args: Any) -> Any:
            try:
                op_type = args[index]
                remaining = left.get(op_type)
                if remaining:
                    left[op_type] = remaining - 1
                    return original(*args)
                return look(*args)
            except BaseException as error:
                drop_own_frame(error)
                raise

        self._imports.after("tensorflow.python.framework.versions", settle)
        watched = disguised(hook, original)
        # Calling this object calls `watched`, or else whatever comes next in the cycle, with no Python in between.
        switch = type("Switch", (itertools.cycle,), {"__call__": staticmethod(watched)})
        self._switches.append((switch, watched))
        return functools.wraps(original)(switch([original] * (STRIDE - 1) + [watched]))

    def ignore(self, op_type: Hashable) -> None:
        if len(self._left) < _MAX_TYPES:
            self._left[op_type] = 1 << 60

    def advance(self, op_type: Hashable, thinning: int | None) -> int:
        """Set the type's next gap to its count over `thinning`, and return the calls that this look stands for."""
        now, known = perf_counter(), op_type in self._totals
        if not known:
            self._quiet = 0
        if self._weight > 1 and (not known or now - self._sample_time > IDLE_SECONDS):
            self.sample_next_ops()
        calls = (self._granted.get(op_type, 0) + 1) * self._weight + self._owed.pop(op_type, 0)
        total = self._totals[op_type] = self._totals.get(op_type, 0) + calls
        gap = min(total // thinning, MAX_GAP) // self._weight if thinning else 0
        self._granted[op_type] = self._left[op_type] = gap
        self._quiet = self._quiet + calls if thinning and now - self._sample_time < IDLE_SECONDS else 0
        self._sample_time = now
        if self._quiet >= QUIET_OPS and self._weight == 1:
            self._reweigh(STRIDE)
        return calls

    def sample_next_ops(self) -> None:
        """Something is new, so count every op again."""
        self._quiet = 0
        self._reweigh(1)

    def _reweigh(self, weight: int) -> None:
        for op_type, granted in list(self._granted.items()):
            passed = (granted - self._left.get(op_type, 0)) * self._weight
            self._owed[op_type] = self._owed.get(op_type, 0) + passed
            self._granted[op_type] = self._left[op_type] = 0
        if weight != self._weight:
            self._weight = weight
            for switch, watched in self._switches:
                switch.__call__ = staticmethod(watched) if weight == 1 else property(next)

    def reset(self) -> None:
        self.sample_next_ops()
        for table in (self._left, self._granted, self._totals, self._owed):
            table.clear()
