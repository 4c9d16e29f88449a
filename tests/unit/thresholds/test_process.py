"""Where the rules for host memory and kills draw their lines."""

import pytest

from tfdoctor.recording.events.models import LastPrediction, ModelSite, ModelsMade
from tfdoctor.recording.events.pipelines import Pipeline, Stage
from tfdoctor.recording.events.process import (
    EagerPoint,
    EagerWork,
    KilledForMemory,
    LongCall,
    MemoryPoint,
    MemoryUse,
    ProcessEnded,
    ProcessStarted,
    StepPoint,
    Steps,
)
from tfdoctor.recording.events.threads import Pool

from ...support.synthetic import MIB, at, judge, memory, retraced

STEPS = Steps(unit="function call", count=1000, points=[StepPoint(step, step / 100) for step in range(10, 1001, 10)])


@pytest.mark.parametrize(
    ("mebibytes_at", "found"),
    [
        (lambda time: 300 + 10 * time, True),
        (lambda time: 300 + 10 * time + 80 * (time % 1), True),
        (lambda time: 300 + 100 * (time // 2.01), True),
        (lambda time: 300 + 50 * (time // 1.3), True),
        (lambda time: 300 + 10 * time + 500 * (7 < time < 7.5), True),
        (lambda time: 300 + 30 * min(time, 3.5) + 15 * time, True),
        (lambda time: 300 + 60 * time**0.4, True),
        (lambda time: 300 + 100 * max(time - 5, 0), True),
        (lambda time: 300 + 100 * max(time - 8, 0), True),
        (lambda time: 300 + 300 * min(time, 4) + 20 * time, True),
        (lambda time: 300 + 3 * time, False),
        (lambda time: 300 + 100 * min(time, 5), False),
        (lambda time: 300 + 100 * min(time, 8.2), False),
        (lambda time: 300 + 20 * min(time, 7) + 2 * time, False),
        (lambda time: 300 + 14 * min(time, 3.5) + 4 * time, False),
        (lambda time: 300 + 7 * min(time, 5) + 4 * time, False),
        (lambda time: 300 + 200 * (time % 2), False),
        (lambda time: 300 + 500 * (time > 6), False),
    ],
    ids=[
        "leak",
        "leak under a sawtooth",
        "five epochs",
        "eight epochs",
        "leak and a spike",
        "cache and leak",
        "leak that slows the loop",
        "leak from half way",
        "leak in the last fifth",
        "large cache and slow leak",
        "slight",
        "cache",
        "cache that fills late",
        "cache and creep",
        "small cache, then drift",
        "small slow cache, then drift",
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


def steps_with_memory(mebibytes_at, count=200, seconds=0.1):
    points = [StepPoint(step, 5 + seconds * step / count, 0, int(mebibytes_at(step) * MIB)) for step in range(1, count)]
    return Steps(unit="function call", count=count, points=points)


@pytest.mark.parametrize(
    ("mebibytes_at", "per_step"),
    [(lambda step: step, 1), (lambda step: 4 * max(step - 170, 0), 4), (lambda step: 4 * min(step, 60), None)],
    ids=["leak", "late leak", "loading"],
)
def test_readings_at_the_steps_need_no_sample_from_outside(mebibytes_at, per_step):
    answer = judge(steps_with_memory(mebibytes_at), watcher=memory(lambda time: 300))
    rates = [one["evidence"]["per_step_bytes"] / MIB for one in answer.findings("host-memory-growth")]
    assert rates == pytest.approx([per_step] if per_step else [], rel=0.15)


@pytest.mark.parametrize(
    ("mebibytes_at", "status"),
    [
        (lambda step: 20 * max(step - 196, 0), "unknown"),
        (lambda step: 8 * max(step - 192, 0), "unknown"),
        (lambda step: 10 * max(step - 196, 0), "passed"),
        (lambda step: 100 * max(step - 197, 0), "passed"),
        (lambda step: 500 * (step > 196) + step / 100, "passed"),
        (lambda step: 20 * (step % 5), "passed"),
    ],
    ids=["steep", "longer", "slight", "two jumps", "jump", "sawtooth"],
)
def test_a_rise_in_the_last_few_readings_does_not_pass(mebibytes_at, status):
    assert (
        judge(steps_with_memory(mebibytes_at), watcher=memory(lambda time: 300)).status("host-memory-growth") == status
    )


def test_a_rise_in_a_loop_too_short_to_sample_is_unknown():
    steps = Steps(unit="function call", count=50, points=[StepPoint(step, 5 + step / 200) for step in range(50)])
    assert (
        "too short" in judge(steps, watcher=memory(lambda time: 300 + 200 * (time > 5.1))).unknown["host-memory-growth"]
    )


@pytest.mark.parametrize(
    ("times", "seconds", "status"),
    [
        ([2, 4, 5, 7, 9], 10, "found"),
        ([2, 5, 9], 10, "passed"),
        ([2, 2.1, 2.2, 2.3, 9], 10, "passed"),
        ([2], 20, "unknown"),
    ],
    ids=["loop", "three calls", "burst and a long call", "long rise"],
)
def test_a_leak_needs_something_that_repeats(times, seconds, status):
    work = EagerWork(points=[EagerPoint(time, calls) for calls, time in enumerate(times)])
    events = ProcessStarted(pid=100, counts_eager_work=True), Pool(number=1, pool="intra-op", size=1), work
    events += (LongCall(ended=9.9),) if seconds == 10 else ()
    assert judge(*events, watcher=memory(lambda time: 100 * time, seconds)).status("host-memory-growth") == status


@pytest.mark.parametrize(("result", "found"), [(90 * MIB, False), (MIB, True)])
def test_the_result_of_one_prediction_is_no_leak(result, found):
    events = STEPS, LastPrediction(result_bytes=result, ended=10.1)
    assert judge(*events, watcher=memory(lambda time: 10 * time)).alarms == ["host-memory-growth"] * found


@pytest.mark.parametrize(("leak", "alarms"), [(0, []), (10, ["host-memory-growth"])])
def test_the_set_up_of_models_on_different_lines_is_no_leak(leak, alarms):
    models = [ModelSite(stack=at(line), models=1, time=line) for line in range(10)]
    answer = judge(STEPS, *models, watcher=memory(lambda time: 15 * int(time - 0.01) + leak * time))
    assert answer.alarms == alarms


@pytest.mark.parametrize(
    ("stages", "elements", "severity"),
    [("cache batch", 1000, "note"), ("cache repeat", 1000, "warning"), ("cache batch", 1, "warning")],
    ids=["first pass", "repeated", "preview"],
)
def test_a_cache_excuses_growth_only_while_it_feeds_the_first_pass(stages, elements, severity):
    pipeline = Pipeline(number=1, stages=[Stage(name=name) for name in stages.split()], iterators=1, elements=elements)
    answer = judge(STEPS, pipeline, watcher=memory(lambda time: 10 * time))
    assert answer.finding("host-memory-growth")["severity"] == severity


def test_a_few_small_traces_do_not_explain_a_large_leak():
    answer = judge(STEPS, *retraced(40, 1000, 1000, "shape", ops=160), watcher=memory(lambda time: 40 * time))
    assert sorted(answer.alarms) == ["host-memory-growth", "retracing"]


def test_a_slow_exit_hides_no_leak():
    events = Pool(number=1, pool="intra-op", size=1), ProcessEnded(time=6)
    assert judge(*events, watcher=memory(lambda time: 300 + 100 * min(time, 6))).alarms == ["host-memory-growth"]


def test_growth_that_another_rule_explains_becomes_its_evidence():
    answer = judge(STEPS, *retraced(50, 1000, 1000, "shape", ops=5000), watcher=memory(lambda time: 300 + 10 * time))
    assert answer.alarms == ["retracing"]
    evidence = answer.finding("retracing")["evidence"]["host_memory"]
    assert evidence["per_step_bytes"] == pytest.approx(MIB / 10, rel=0.05)
    assert evidence["per_second_bytes"] == pytest.approx(10 * MIB, rel=0.05)
    assert evidence["left_seconds"] == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize(
    ("left", "kernel", "for_memory"), [(50 << 20, [], True), (9 << 30, [KilledForMemory()], True), (9 << 30, [], False)]
)
def test_a_kill_is_put_down_to_memory_only_with_a_sign_of_it(left, kernel, for_memory):
    use = MemoryUse(pid=100, available_bytes=left, points=[MemoryPoint(1, 1 << 30)])
    finding = judge(watcher=[use, *kernel], exit_status=137).finding("process-killed")
    assert finding["evidence"]["out_of_memory"] == for_memory


@pytest.mark.parametrize("kill", [[], [KilledForMemory()], [KilledForMemory(in_own_cgroup=True)]])
def test_a_request_to_stop_is_no_finding(kill):
    assert judge(STEPS, watcher=kill, exit_status=143, signal="SIGTERM").status("process-killed") == "passed"


def test_a_signal_that_was_not_seen_is_not_named():
    assert "dmesg" in judge(watcher=[KilledForMemory()], exit_status=1).unknown["process-killed"]
    finding = judge(watcher=[KilledForMemory(in_own_cgroup=True)], exit_status=1).finding("process-killed")
    assert "SIGKILL" not in finding["title"] and finding["evidence"]["signal"] is None
