"""Chooses the eager ops to measure: the first few of each type, then fewer and fewer. This is the hottest path.

Ops are skipped at two levels. The hook keeps, for each op type, a number of calls to skip. That still costs a
Python call for each op, so after many familiar ops most calls bypass the hook too.

For this, TensorFlow's function is replaced by a "switch": an `itertools.cycle` over STRIDE - 2 copies of the original
function, the hook, and a function that times the op after the hook's. Python finds `__call__` on an object's class.
Normally it is the hook. To bypass, it is set to `property(next)`. Looking it up then takes the next function from the
cycle, and Python calls that one.
`property`, `next` and `cycle` are all written in C, so a bypassed op runs no Python code of tfdoctor's.
"""

from __future__ import annotations

import functools
import itertools
from time import perf_counter
from typing import Any, Callable, Hashable

from .. import internals
from ..core.disguise import disguised
from ..core.eager_time import EagerTime
from ..core.imports import ImportWatcher, drop_own_frame
from ..core.sampling import STRIDE

# The gap between two samples of one type grows up to this. It is a prime, so that it follows no loop's period.
MAX_GAP = 1021
# After this many ops with no new type among them, the program is in a loop, and the bypass begins.
FAMILIAR_OPS = 4_000
# The bypass ends when two samples are this far apart, since the ops are then slow or few.
IDLE_SECONDS = 0.5
# Each traced function is a type of its own, so the types must be bounded.
_MAX_TYPES = 6_000
_FOR_EVER = 1 << 60


class EagerSampling:
    def __init__(self, imports: ImportWatcher, timer: EagerTime) -> None:
        self._timer = timer
        self._imports = imports
        # For each op type: the calls that the hook will still skip, and what that number was at the last sample.
        self._skip: dict[Hashable, int] = {}
        self._gap: dict[Hashable, int] = {}
        # For each op type: the calls counted so far, and skipped calls that the next sample is to count.
        self._counted: dict[Hashable, int] = {}
        self._uncounted: dict[Hashable, int] = {}
        self._switches: list[tuple[Any, Callable[..., Any]]] = []
        # How many calls each call of the hook stands for: 1, or STRIDE during the bypass.
        self._stride = 1
        self._familiar = 0
        self._sample_time = 0.0

    def wrap(
        self, original: Callable[..., Any], sample: Callable[..., Any], position: int | None
    ) -> Callable[..., Any]:
        """A function that calls `sample` for the ops to measure, and `original` for the others.

        `position` is that of the op type among the arguments, or None if it depends on TensorFlow's version.
        """
        skip, timer, clock = self._skip, self._timer, self._timer.clock
        # Until the version is known, argument 0 is no known type, so every call is sampled.
        index = position or 0

        def find_position(_: object) -> None:
            nonlocal index
            index = position or internals.eager_op_position()

        def hook(*args: Any) -> Any:
            try:
                op_type = args[index]
                remaining = skip.get(op_type)
                if remaining and not clock.account.times_ops:
                    skip[op_type] = remaining - 1
                    return original(*args)
                started = perf_counter()
                if remaining:
                    skip[op_type] = remaining - 1
                    result = original(*args)
                else:
                    result = sample(*args)
                if self._stride == 1:
                    timer.add(started, args, result, 1)
                elif position is None:
                    # The next op is timed from here. That is no use on the fallback path, which few ops take.
                    timer.last_end = perf_counter()
                return result
            except BaseException as error:
                drop_own_frame(error)
                raise

        def timed(*args: Any) -> Any:
            try:
                started = perf_counter()
                result = original(*args)
                timer.add(started, args, result, STRIDE)
                return result
            except BaseException as error:
                drop_own_frame(error)
                raise

        self._imports.after(internals.VERSION_MODULE, find_position)
        hooked = disguised(hook, original)
        switch_type = type("Switch", (itertools.cycle,), {"__call__": staticmethod(hooked)})
        self._switches.append((switch_type, hooked))
        return functools.wraps(original)(switch_type([original] * (STRIDE - 2) + [hooked, disguised(timed, original)]))

    def ignore(self, op_type: Hashable) -> None:
        if len(self._skip) < _MAX_TYPES:
            self._skip[op_type] = _FOR_EVER

    def advance(self, op_type: Hashable, thinning: int | None) -> int:
        """After a sample: return the calls that it stands for, and set the type's next gap.

        The gap is the type's count divided by `thinning`. With None, the type's next call is sampled too.
        """
        now, is_new = perf_counter(), op_type not in self._counted
        is_idle = now - self._sample_time >= IDLE_SECONDS
        self._sample_time = now
        if is_new:
            self._familiar = 0
        if self._stride > 1 and (is_new or is_idle):
            self.sample_next_ops()
        calls = (self._gap.get(op_type, 0) + 1) * self._stride + self._uncounted.pop(op_type, 0)
        total = self._counted[op_type] = self._counted.get(op_type, 0) + calls
        gap = min(total // thinning, MAX_GAP) // self._stride if thinning else 0
        self._gap[op_type] = self._skip[op_type] = gap
        self._familiar = self._familiar + calls if thinning and not is_idle else 0
        if self._familiar >= FAMILIAR_OPS and self._stride == 1:
            self._set_stride(STRIDE)
        return calls

    def sample_next_ops(self) -> None:
        """Something is new, so end the bypass and sample the next op of every type."""
        self._familiar = 0
        self._set_stride(1)

    def reset(self) -> None:
        self.sample_next_ops()
        for table in (self._skip, self._gap, self._counted, self._uncounted):
            table.clear()

    def _set_stride(self, stride: int) -> None:
        for op_type, gap in list(self._gap.items()):
            skipped = (gap - self._skip.get(op_type, 0)) * self._stride
            self._uncounted[op_type] = self._uncounted.get(op_type, 0) + skipped
            self._gap[op_type] = self._skip[op_type] = 0
        if stride != self._stride:
            self._stride = stride
            for switch_type, hooked in self._switches:
                switch_type.__call__ = staticmethod(hooked) if stride == 1 else property(next)
