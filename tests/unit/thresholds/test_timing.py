"""The thresholds of the rules about speed. Each run has 10 s of its own, after its import."""

import pytest

from tfdoctor.recording.events.devices import Card, Driver
from tfdoctor.recording.events.functions import TracedFunction
from tfdoctor.recording.events.models import Recompiled
from tfdoctor.recording.events.pipelines import Pipeline, Stage
from tfdoctor.recording.events.timing import (
    Activity,
    Conversion,
    EagerLine,
    EagerTime,
    HeavyOps,
    MapLoop,
    PythonOp,
    StepCost,
    TensorRead,
    UnrolledLoop,
)

from ...support.synthetic import at, judge, timed


def eager(ops=50_000, seconds=8.0, arithmetic=0.0, kind="plain", in_loop=True):
    loops = {"loop_lines": at(9), "loop_starts": [8]} if in_loop else {}
    line = EagerLine(kind_of_ops=kind, stack=at(3, 9), ops=ops, **loops)
    return *timed(eager=seconds), EagerTime(ops=ops, arithmetic_seconds=arithmetic), line


@pytest.mark.parametrize(
    ("change", "fires"),
    [
        ({}, True),
        ({"ops": 10_000}, True),
        ({"ops": 9_999}, False),
        ({"seconds": 3.1}, True),
        ({"seconds": 2.9}, False),
        ({"arithmetic": 3.1}, True),
        ({"arithmetic": 3.3}, False),
        ({"in_loop": False}, False),
    ],
)
def test_eager_hot_loop(change, fires):
    assert judge(*eager(**change)).alarms == ["eager-hot-loop"] * fires


@pytest.mark.parametrize(("reads", "alarms"), [(50_000, ["slow-conversion"]), (100, ["eager-hot-loop"])])
def test_indexing_is_a_conversion_only_if_the_elements_are_read(reads, alarms):
    assert judge(*eager(kind="elements"), TensorRead(stack=at(3), reads=reads)).alarms == alarms


def between_steps(work, seconds, calls=1000, loop=10.0, last_time=10.0, time=0.0, longest=0.1):
    phase = "callbacks" if "callback" in work else "other" if "set-up" in work else "validation"
    times = {"seconds": seconds, "loop_seconds": loop, "step_seconds": loop - seconds, "last_time": last_time}
    times |= {"time": time, "longest_seconds": longest}
    return Activity(phase=phase, work=work, name="fit", stack=at(4), calls=calls, **times)


@pytest.mark.parametrize(
    ("activities", "fires"),
    [
        ([between_steps("batch-callback", 4.1)], True),
        ([between_steps("batch-callback", 3.9)], False),
        ([between_steps("validation", 2.6), between_steps("epoch-set-up", 2.6)], True),
        ([between_steps("validation", 2.4), between_steps("epoch-set-up", 2.4)], False),
        ([between_steps("validation", 2.6, last_time=5), between_steps("epoch-set-up", 2.6, time=5)], False),
        ([between_steps("batch-callback", 2.4, loop=3)], False),
        ([between_steps("validation", 8, calls=4)], True),
        ([between_steps("validation", 8, calls=3)], False),
        ([between_steps("validation", 8, calls=49)], False),
        ([between_steps("epoch-set-up", 8, calls=50)], True),
        ([between_steps("epoch-set-up", 8, calls=10)], False),
        ([between_steps("epoch-set-up", 8, calls=50, longest=7)], False),
        ([between_steps("epoch-set-up", 8, calls=50, longest=1)], True),
    ],
)
def test_loop_overhead(activities, fires):
    assert judge(*timed(), *activities).alarms == ["loop-overhead"] * fires


@pytest.mark.parametrize(
    ("stage", "iterators", "fires"), [("repeat", 1, False), ("repeat", 50, True), ("map", 1, True)]
)
def test_repeat_is_not_advised_where_it_is_in_use(stage, iterators, fires):
    pipeline = Pipeline(number=1, stack=at(4), stages=[Stage(name=stage)], iterators=iterators)
    assert judge(*timed(), pipeline, between_steps("epoch-set-up", 8, calls=50)).alarms == ["loop-overhead"] * fires


@pytest.mark.parametrize(
    ("change", "fires"),
    [
        ({}, True),
        ({"turns": 29}, False),
        ({"variables": 16}, False),
        ({"loop_ops": 900}, False),
        ({"trace_seconds": 2.4}, False),
    ],
)
def test_unrolled_loop(change, fires):
    fields = {"turns": 30, "loop_ops": 1000, "own_ops": 2000, "variables": 15, "trace_seconds": 2.5, **change}
    loop = UnrolledLoop(number=1, stack=at(5), trace_ops=4000, **fields)
    assert judge(*timed(), TracedFunction(number=1, name="decode"), loop).alarms == ["unrolled-loop"] * fires


STEP = StepCost(number=1, runs=800, timed=100, timed_seconds=1.0, fastest_seconds=0.01)


@pytest.mark.parametrize(("turns", "status"), [(500, "found"), (450, "passed"), (None, "unknown")])
def test_a_map_is_judged_by_its_turns_and_is_unknown_without_them(turns, status):
    assert judge(*timed(), STEP, MapLoop(step=1, stack=at(5), turns=turns, ops=10)).status("serial-map") == status


@pytest.mark.parametrize(
    ("seconds", "loops", "severities"), [(2.7, True, ["warning"]), (2.7, False, ["note"]), (2.6, True, [])]
)
def test_a_python_function_in_a_step(seconds, loops, severities):
    answer = judge(*timed(), STEP, PythonOp(step=1, stack=at(5), by_element=loops, calls=800, seconds=seconds))
    assert [finding["severity"] for finding in answer.findings("serial-map")] == severities


@pytest.mark.parametrize(
    ("what", "calls", "seconds", "severities"),
    [
        ("list-of-numbers", 10, 3.0, ["warning"]),
        ("list-of-numbers", 10, 2.9, []),
        ("list-of-numbers", 9, 3.0, ["note"]),
        ("list-of-arrays", 1, 3.0, ["warning"]),
        ("copy", 10, 3.0, ["warning"]),
        ("copy", 9, 3.0, []),
    ],
)
def test_slow_conversion(what, calls, seconds, severities):
    answer = judge(*timed(), Conversion(what=what, stack=at(5), calls=calls, seconds=seconds))
    assert [finding["severity"] for finding in answer.findings("slow-conversion")] == severities


@pytest.mark.parametrize(("capability", "status"), [("8.6", "found"), ("8.0", "passed"), (None, "unknown")])
def test_float64_is_judged_by_the_card(capability, status):
    heavy = HeavyOps(step=1, dtype="float64", on_gpu=True, stack=at(2))
    driver = Driver(cards=[Card(index=0, capability=capability)])
    assert judge(*timed(), STEP, heavy, watcher=[driver]).status("slow-dtype") == status


@pytest.mark.parametrize(("runs", "fastest", "fires"), [(101, 0.001, True), (99, 0.001, False), (800, 0.0009, False)])
def test_float16_must_be_in_steps_that_take_time(runs, fastest, fires):
    step = StepCost(number=1, runs=runs, timed=10, timed_seconds=0.1, fastest_seconds=fastest)
    assert judge(*timed(), step, HeavyOps(step=1, dtype="float16", stack=at(2))).alarms == ["slow-dtype"] * fires


@pytest.mark.parametrize(("traced", "seconds", "fires"), [(5, 1.0, True), (4, 1.0, False), (5, 0.9, False)])
def test_compile_in_a_loop(traced, seconds, fires):
    line = Recompiled(stack=at(5), compiles=traced, traced=traced, trace_seconds=seconds)
    assert judge(*timed(), line).alarms == ["retracing"] * fires


def test_a_recording_with_no_times_passes_no_check_of_speed():
    assert {judge().status(rule) for rule in ("eager-hot-loop", "loop-overhead", "slow-dtype")} == {"not-applicable"}
