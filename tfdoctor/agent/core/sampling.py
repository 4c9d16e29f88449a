"""Measures one step in many of a loop that is fast and steady. The steps in between are only counted."""

from __future__ import annotations

from time import perf_counter

from ...recording.vocabulary import Area
from .agent import Agent
from .observer import Observer

# Every step is sampled until there have been this many, which is enough for the rules to judge a loop.
STEADY_AFTER = 200
# After that, one step in this many. It is a prime, so that the samples do not follow a loop's own period.
STRIDE = 61
# A very fast loop goes on to these strides, as long as it still has a sample this often and in each 16th of its steps.
LONGER_STRIDES, SAMPLE_SECONDS, THINNING = (127, 251), 0.06, 16
# While memory climbs, the stride is this short, so that a leak late in a short loop has enough readings.
SHORT_STRIDE = 13
# A sample takes about 100 us. That is too little to matter in a step that is slower than this.
FAST_SECONDS = 0.05
# The loops are kept alive while they skip, so their number must be bounded.
_MAX_SKIPPING = 256


class SampledLoop:
    """One repeating call. While `skip` is above 0, its hook subtracts 1 from it and returns at once."""

    skip = 0
    skip_at_sample = 0
    steps_seen = 0
    sample_time = 0.0
    # The mean time of the steps since the last sample.
    step_seconds = 0.0

    def add_skipped(self, steps: int) -> None:
        """Add steps that were not sampled to the counters."""
        raise NotImplementedError

    def skip_at_most(self, steps: int) -> None:
        cut = max(self.skip - steps, 0)
        self.skip -= cut
        self.skip_at_sample -= cut

    def flush(self) -> int:
        """Count the steps skipped so far and return their number. The next step is then sampled."""
        skipped = self.skip_at_sample - max(self.skip, 0)
        self.skip_at_sample = self.skip = 0
        if skipped:
            self.add_skipped(skipped)
        return skipped


class Sampling(Observer):
    area = Area.PROCESS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        # Kept here, so that skipped steps are still counted after their session or function is freed.
        self._skipping: set[SampledLoop] = set()
        self._is_stride_short = False

    def sample(self, loop: SampledLoop, steady: bool) -> None:
        """Begin a step that is sampled. If the loop is steady and fast, the next steps are skipped."""
        now = perf_counter()
        steps = loop.flush() + 1
        loop.steps_seen += steps
        loop.step_seconds = (now - loop.sample_time) / steps
        loop.sample_time = now
        if steady and loop.step_seconds < FAST_SECONDS:
            if len(self._skipping) >= _MAX_SKIPPING:
                self.flush()
            self._skipping.add(loop)
            stride = SHORT_STRIDE if self._is_stride_short else _stride(loop)
            loop.skip = loop.skip_at_sample = stride - 1

    def use_short_stride(self, is_short: bool) -> None:
        self._is_stride_short = is_short
        if is_short:
            for loop in list(self._skipping):
                loop.skip_at_most(SHORT_STRIDE - 1)

    def flush(self) -> None:
        for loop in list(self._skipping):
            self._skipping.discard(loop)
            loop.flush()


def _stride(loop: SampledLoop) -> int:
    chosen = STRIDE
    for stride in LONGER_STRIDES:
        if stride * loop.step_seconds <= SAMPLE_SECONDS and stride * THINNING <= loop.steps_seen:
            chosen = stride
    return chosen
