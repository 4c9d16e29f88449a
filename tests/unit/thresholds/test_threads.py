"""Where the rules for threads draw their lines."""

import pytest

from tfdoctor.diagnosis.analysis.tuning import outcomes, winner
from tfdoctor.recording.events.threads import CpuLimits, CpuPoint, CpuUse, Pool, Trial

from ...support.synthetic import judge, judge_launches, launch, stream


def pool(size, cpus=8, time=1.0, **fields):
    return Pool(number=1, pool="intra-op", size=size, cpus=list(range(cpus)), time=time, **fields)


def cpu_use(pid=100, seconds=10, total=1.0, intra=0.0, main=0.0, start=1):
    points = [CpuPoint(start + at, total * at, intra * at, 0, main * at) for at in range(seconds + 1)]
    return CpuUse(pid=pid, by_thread=True, points=points)


@pytest.mark.parametrize(
    ("size", "limits", "found"),
    [
        (8, {}, False),
        (15, {}, False),
        (16, {}, True),
        (8, {"quota": 2}, True),
        (8, {"quota": 6}, False),
        (8, {"slurm": 4}, True),
        (2, {"quota": 0.5}, True),
        (1, {"quota": 0.2}, False),
    ],
)
def test_one_pool_against_the_cpus_allowed(size, limits, found):
    assert bool(judge(pool(size), watcher=[CpuLimits(**limits)]).findings("threads-oversubscribed")) == found


@pytest.mark.parametrize(
    ("second_start", "second_cores", "found"),
    [(2, 1, True), (20, 1, False), (2, 0.01, False)],
    ids=["together", "in turn", "one only waits"],
)
def test_workers_add_up_only_while_they_are_busy_together(second_start, second_cores, found):
    streams = stream(pool(8), pid=1), stream(pool(8, time=second_start), pid=2)
    uses = [cpu_use(1), cpu_use(2, total=second_cores, start=second_start)]
    assert bool(judge_launches(launch(*streams, watcher=uses)).findings("threads-oversubscribed")) == found


@pytest.mark.parametrize(
    ("requested", "use", "status"),
    [
        (1, {"total": 3, "main": 1}, "found"),
        (1, {"total": 1.2, "main": 1}, "passed"),
        (1, {"total": 2, "main": 1, "intra": 1}, "passed"),
        (None, {"total": 3, "main": 1}, "not-applicable"),
    ],
)
def test_cpu_use_outside_a_limit(requested, use, status):
    assert judge(pool(1, requested=requested), watcher=[cpu_use(**use)]).status("threads-outside-limit") == status


@pytest.mark.parametrize(
    ("default", "other", "wins"),
    [
        ((10, 10.2), (7, 7.1), True),
        ((10, 12), (9.6, 9.7), False),
        ((10, 10), (9.8, 9.8), False),
        ((10, 10), (5,), False),
    ],
    ids=["clear", "within the noise", "slight", "one run"],
)
def test_a_setting_must_beat_the_noise(default, other, wins):
    trials = [
        Trial(intra=size, inter=size, seconds=time) for size, times in enumerate([default, other]) for time in times
    ]
    assert (winner(outcomes(trials)) is not None) == wins
