"""Where the rules for functions, models, pipelines and host memory draw their lines."""

import pytest

from tfdoctor.recording.events.functions import CallPoint, Compilations, CompiledShapes, RetraceCause, TracedFunction
from tfdoctor.recording.events.models import ModelPoint, ModelSite, ModelsMade, PredictSite
from tfdoctor.recording.events.pipelines import Pipeline, Stage
from tfdoctor.recording.events.process import MemoryPoint, MemoryUse, ProcessEnded, StepPoint, Steps
from tfdoctor.recording.events.threads import Pool

from ..support.synthetic import at, judge

MIB = 1 << 20


def spread(number, within):
    return [CallPoint(within * index // number) for index in range(1, number + 1)]


def retraced(retraces, within, calls, cause):
    function = TracedFunction(number=1, name="step", calls=calls, retraces=retraces, points=spread(retraces, within))
    return function, RetraceCause(number=1, cause=cause, argument=None if cause == "made-anew" else "x", stack=at(5))


def memory(mebibytes_at, seconds=10):
    points = [MemoryPoint(tick / 10, int(mebibytes_at(tick / 10) * MIB)) for tick in range(10 * seconds + 1)]
    return [MemoryUse(pid=100, points=points, available_bytes=1000 * MIB)]


STEPS = Steps(unit="function call", count=1000, points=[StepPoint(step, step / 100) for step in range(10, 1001, 10)])


@pytest.mark.parametrize(
    ("retraces", "within", "calls", "cause", "found"),
    [
        (4, 1000, 1000, "python-number", False),
        (5, 100_000, 100_000, "python-number", True),
        (8, 1000, 1000, "shape", False),
        (9, 1000, 1000, "shape", True),
        (20, 100, 1000, "shape", False),
        (40, 100, 1000, "shape", True),
        (40, 100, 1000, "made-anew", False),
        (40, 0, 0, "shape", False),
    ],
    ids=["few", "slow", "sorted buckets", "lengths", "buckets", "too many buckets", "many layers", "exported"],
)
def test_retracing(retraces, within, calls, cause, found):
    assert judge(*retraced(retraces, within, calls, cause)).alarms == ["retracing"] * found


@pytest.mark.parametrize(
    ("number", "within", "seconds", "found"),
    [(9, 500, 1, True), (8, 500, 1, False), (12, 50, 1, False), (99, 500, 0.1, False)],
)
def test_recompilation(number, within, seconds, found):
    record = Compilations(
        number=1, calls=500, compilations=number, compile_seconds=seconds, points=spread(number, within)
    )
    answer = judge(TracedFunction(number=1, name="step"), record, CompiledShapes(number=1))
    assert answer.alarms == ["xla-recompilation"] * found


@pytest.mark.parametrize(
    ("site", "mebibytes_at", "found"),
    [
        ({"models": 8, "uses": 16, "distinct": 1}, lambda _: 300, True),
        ({"models": 7, "uses": 7, "distinct": 1}, lambda _: 300, False),
        ({"models": 9, "uses": 90, "distinct": 1}, lambda _: 300, False),
        ({"models": 9, "uses": 9, "distinct": 9}, lambda _: 300, False),
        ({"models": 5, "trained": 5}, lambda time: 300 + 33 * time, True),
        ({"models": 5, "trained": 5}, lambda time: 300 + 9 * time, False),
        ({"models": 9, "trained": 9, "revisited": 8}, lambda time: 300 + 33 * time, False),
        ({"models": 10, "trained": 10}, lambda time: 300 + 60 * (time % 3), False),
    ],
    ids=["rebuilt", "few", "well used", "checkpoints", "leak", "small folds", "ensemble", "sawtooth"],
)
def test_model_churn(site, mebibytes_at, found):
    points = [ModelPoint(model, model) for model in range(1, site["models"] + 1)]
    answer = judge(ModelSite(stack=at(3), points=points, **site), watcher=memory(mebibytes_at, site["models"]))
    assert answer.alarms == ["model-churn"] * found


@pytest.mark.parametrize(("calls", "span", "found"), [(14, 1, True), (13, 1, False), (50, 60, False)])
def test_predict_in_loop(calls, span, found):
    site = PredictSite(stack=at(3), calls=calls, small_calls=calls, overhead_seconds=0.06 * calls, span_seconds=span)
    assert judge(site).alarms == ["predict-in-loop"] * found


def pipeline(wait=0.05, step=0.06, slow=100, stages=None):
    stages = stages or [Stage(name="map", weight=5, stack=at(2)), Stage(name="map", weight=100, stack=at(3))]
    times = {"wait_seconds": 100 * wait, "step_seconds": 100 * step}
    return Pipeline(number=1, stages=stages, iterators=1, elements=101, timed=100, slow=slow, **times)


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({}, True),
        ({"step": 0.2}, False),
        ({"step": 0.05}, False),
        ({"slow": 1}, False),
        ({"wait": 0.001, "step": 0.002}, False),
    ],
    ids=["starved", "busy", "only reads", "one stall", "tiny steps"],
)
def test_input_bound(fields, found):
    assert [one["location"]["line"] for one in judge(pipeline(**fields)).findings("input-bound")] == [3] * found


def test_a_pipeline_with_nothing_left_to_add_gives_a_note():
    stages = [Stage(name="map", weight=1000, parallel=True), Stage(name="map", weight=3), Stage(name="prefetch")]
    assert judge(pipeline(stages=stages)).finding("input-bound")["severity"] == "note"


@pytest.mark.parametrize(
    ("mebibytes_at", "found"),
    [
        (lambda time: 300 + 10 * time, True),
        (lambda time: 300 + 10 * time + 80 * (time % 1), True),
        (lambda time: 300 + 100 * (time // 2.01), True),
        (lambda time: 300 + 50 * (time // 1.3), True),
        (lambda time: 300 + 10 * time + 500 * (7 < time < 7.5), True),
        (lambda time: 300 + 3 * time, False),
        (lambda time: 300 + 100 * min(time, 5), False),
        (lambda time: 300 + 100 * min(time, 8.2), False),
        (lambda time: 300 + 20 * min(time, 7) + 2 * time, False),
        (lambda time: 300 + 200 * (time % 2), False),
        (lambda time: 300 + 500 * (time > 6), False),
    ],
    ids=[
        "leak",
        "leak under a sawtooth",
        "five epochs",
        "eight epochs",
        "leak and a spike",
        "slight",
        "cache",
        "cache that fills late",
        "cache and creep",
        "sawtooth",
        "jump",
    ],
)
@pytest.mark.parametrize("steps", [[STEPS], [Pool(number=1, pool="intra-op", size=1)]], ids=["steps", "eager"])
def test_host_memory_growth(mebibytes_at, found, steps):
    assert judge(*steps, watcher=memory(mebibytes_at)).alarms == ["host-memory-growth"] * found


@pytest.mark.parametrize(("models", "found"), [(9, False), (500, True)], ids=["ensemble", "loop"])
def test_making_models_is_set_up_unless_it_never_ends(models, found):
    events = Pool(number=1, pool="intra-op", size=1), ModelsMade(count=models, last_time=9.5)
    assert judge(*events, watcher=memory(lambda time: 300 + 100 * time)).alarms == ["host-memory-growth"] * found


def test_a_slow_exit_hides_no_leak():
    events = Pool(number=1, pool="intra-op", size=1), ProcessEnded(time=6)
    assert judge(*events, watcher=memory(lambda time: 300 + 100 * min(time, 6))).alarms == ["host-memory-growth"]


def test_growth_that_another_rule_explains_becomes_its_evidence():
    answer = judge(STEPS, *retraced(50, 1000, 1000, "shape"), watcher=memory(lambda time: 300 + 10 * time))
    assert answer.alarms == ["retracing"]
    evidence = answer.finding("retracing")["evidence"]["host_memory"]
    assert evidence["per_step_bytes"] == pytest.approx(MIB / 10, rel=0.05)
    assert evidence["left_seconds"] == pytest.approx(100, rel=0.05)
