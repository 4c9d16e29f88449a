"""Which steps and eager ops are measured, and that the others are still counted."""

import sys
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tfdoctor.agent.core import sampling, steps
from tfdoctor.agent.core.imports import ImportWatcher
from tfdoctor.agent.core.sampling import STRIDE, SampledLoop, Sampling
from tfdoctor.agent.core.steps import CLIMB_BYTES, StepCounters
from tfdoctor.agent.placement import eager_sampling
from tfdoctor.agent.placement.eager_sampling import EagerSampling
from tfdoctor.recording.vocabulary import StepUnit


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in (sampling, eager_sampling):
        monkeypatch.setattr(module, "perf_counter", lambda: clock.now)
    return clock


class Loop(SampledLoop):
    count = samples = 0

    def add_skipped(self, steps):
        self.count += steps

    def run(self, sampler, clock, steps, seconds, steady):
        for _ in range(steps):
            clock.now += seconds
            if self.skip > 0:
                self.skip -= 1
            else:
                sampler.sample(self, steady)
                self.count += 1
                self.samples += 1


@pytest.mark.parametrize(("seconds", "steady", "samples"), [(0.001, True, 17), (0.001, False, 1000), (0.1, True, 1000)])
def test_only_a_steady_and_fast_loop_is_skipped_and_its_count_stays_exact(agent, clock, seconds, steady, samples):
    loop = Loop()
    loop.run(agent.get(Sampling), clock, 1000, seconds, steady)
    assert 1000 - STRIDE < loop.count <= 1000
    agent.finish()
    assert (loop.count, loop.samples, loop.step_seconds) == (1000, samples, pytest.approx(seconds))


@pytest.mark.parametrize(("seconds", "stride"), [(0.0001, 251), (0.0004, 127), (0.002, 61)])
def test_a_long_loop_is_sampled_more_rarely_the_faster_it_is(agent, clock, seconds, stride):
    loop = Loop()
    loop.run(agent.get(Sampling), clock, 10_000, seconds, True)
    before = loop.samples
    loop.run(agent.get(Sampling), clock, 20 * stride, seconds, True)
    agent.finish()
    assert (loop.samples - before, loop.count) == (20, 10_000 + 20 * stride)


def test_a_loop_that_turns_slow_is_sampled_at_every_step_again(agent, clock):
    loop = Loop()
    loop.run(agent.get(Sampling), clock, 10 * STRIDE + 1, 0.001, True)
    loop.run(agent.get(Sampling), clock, STRIDE + 99, 0.2, True)
    assert loop.samples == 11 + 100


@pytest.mark.parametrize(
    ("per_step", "longest_gap"), [(0, STRIDE), (CLIMB_BYTES // 100, STRIDE), (CLIMB_BYTES // 50, 13), (1 << 20, 13)]
)
def test_a_loop_is_sampled_more_often_while_memory_climbs(agent, clock, monkeypatch, per_step, longest_gap):
    counter = agent.get(StepCounters).of(StepUnit.FUNCTION_CALL)
    monkeypatch.setattr(steps, "resident_bytes", lambda: per_step * counter.counters.count)
    loop, sampled = Loop(), []
    loop.add_skipped = counter.step
    for step in range(1000):
        # As after a slow element, two steps in a row are sampled.
        if step % 100 < 2:
            loop.flush()
        before = loop.samples
        loop.run(agent.get(Sampling), clock, 1, 0.001, True)
        if loop.samples > before:
            counter.step()
            sampled.append(step)
    agent.finish()
    assert counter.counters.count == 1000
    assert max(after - before for before, after in pairwise(sampled) if before > 200) == longest_gap


class Ops:
    """Runs ops through the sampler, as the observer does."""

    def __init__(self):
        self.timed = 0
        self.clock = SimpleNamespace(account=SimpleNamespace(times_ops=True))
        self.sampling = EagerSampling(ImportWatcher(), self)
        self.estimates, self.samples = Counter(), Counter()
        self.execute = self.sampling.wrap(max, self._sample, 1)

    def add(self, started, arguments, result, weight):
        self.timed += weight

    def _sample(self, context, op_type):
        self.samples[op_type] += 1
        self.estimates[op_type] += self.sampling.advance(op_type, 4)
        return max(context, op_type)

    def run(self, op_types, times):
        return {self.execute("", op_type) for _ in range(times) for op_type in op_types}

    def python_calls(self, times):
        """How many of that many ops enter the hook."""
        names = []
        sys.setprofile(lambda frame, event, _: names.append(frame.f_code.co_name) if event == "call" else None)
        try:
            self.run(["Mul"], times)
        finally:
            sys.setprofile(None)
        return names.count("hook")


def test_eager_ops_all_run_and_a_few_samples_estimate_their_counts():
    ops = Ops()
    assert ops.run(["Mul", "Add", "Relu"], 30_000) == {"Mul", "Add", "Relu"}
    for op_type, estimate in ops.estimates.items():
        assert estimate == pytest.approx(30_000, rel=0.05) and ops.samples[op_type] < 100
    assert ops.timed == pytest.approx(90_000, rel=0.01)


def test_familiar_ops_bypass_python_until_something_is_new():
    ops = Ops()
    assert ops.python_calls(100) == 100
    ops.run(["Mul"], 10_000)
    assert ops.python_calls(10 * STRIDE) == 10
    ops.run(["Sqrt"], STRIDE)
    assert ops.samples["Sqrt"] > 0 and ops.python_calls(100) == 100


def test_the_bypass_ends_when_ops_become_rare(clock):
    ops = Ops()
    ops.run(["Mul"], 10_000)
    clock.now += 1
    ops.run(["Mul"], eager_sampling.MAX_GAP + 2 * STRIDE)
    assert ops.python_calls(100) == 100


def test_an_ignored_type_is_never_sampled_and_a_reset_forgets_that():
    ops = Ops()
    ops.sampling.ignore("Call")
    ops.run(["Call"], 50)
    assert not ops.samples
    ops.sampling.reset()
    ops.run(["Call"], 1)
    assert ops.estimates == {"Call": 1}
