"""What is made of the times of ops and stages."""

import pytest

from tfdoctor.recording.events.ops import NamedTime, OpTime, OpTimes
from tfdoctor.recording.events.pipelines import Pipeline, Stage

from ...support.synthetic import at, judge, timed

STAGES = [
    Stage(name="from_tensor_slices", stack=at(1)),
    Stage(name="map", weight=1, stack=at(2)),
    Stage(name="map", weight=100, stack=at(3)),
    Stage(name="batch", stack=at(4)),
]


def profiled(waited, first_map):
    chain = "Iterator::Root::Prefetch::MapAndBatch::ParallelMapV2::TensorSlice".split("::")  # noqa: SIM905
    totals = [waited, waited, 1.0, first_map, 0.01]
    stages = [NamedTime("::".join(chain[: depth + 2]), seconds) for depth, seconds in enumerate(totals)]
    return judge(
        *timed(),
        Pipeline(number=1, stages=STAGES, iterators=1),
        OpTimes(steps=10, stands_for=100, wall_seconds=1.0, stages=stages),
    )


@pytest.mark.parametrize(("first_map", "line"), [(0.8, 2), (0.2, 3)])
def test_the_stage_that_was_measured_is_blamed_whatever_its_ops_suggest(first_map, line):
    assert profiled(0.7, first_map).finding("input-bound")["location"]["line"] == line


@pytest.mark.parametrize(("waited", "status"), [(0.31, "found"), (0.29, "passed")])
def test_the_profiler_shows_the_wait_inside_a_function(waited, status):
    assert profiled(waited, 0.8).status("input-bound") == status


def test_a_window_weighs_as_much_as_the_steps_that_it_stands_for():
    windows = [
        OpTimes(steps=10, stands_for=stands_for, op_seconds=1.0, ops=[OpTime(op_type=op_type, seconds=1.0)])
        for op_type, stands_for in (("Cos", 10), ("Sin", 90))
    ]
    rows = judge(*timed(), *windows).rows("hot_ops")
    assert [(row["op_type"], row["seconds"], row["share"]) for row in rows] == [("Sin", 9, 0.9), ("Cos", 1, 0.1)]
