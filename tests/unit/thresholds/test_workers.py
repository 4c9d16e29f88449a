"""Where the rules that compare workers draw their lines."""

import pytest

from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.placement import OpsUsed, OpUse
from tfdoctor.recording.events.process import Setup, StepPoint, Steps, Task
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionSite
from tfdoctor.recording.events.threads import CpuPoint, CpuUse, ThreadVariables

from ...support.harness import ask
from ...support.synthetic import judge_launches, launch, saved, stream


def worker(name, step=0.1, inside=0.9, cores=1.0, collective=True, version="2.22.0", extra=()):
    points = [StepPoint(n, n * step, n * step * inside) for n in range(1, 101)]
    used = OpsUsed(ops=[OpUse("CollectiveReduceV2")] * collective)
    events = [Task(name=name), Steps(unit="function call", count=100, points=points), used, ThreadVariables(), *extra]
    cpu = CpuUse(pid=100, points=[CpuPoint(second, second * cores, 0, 0, 0) for second in range(11)])
    return launch(stream(*events, version=version), watcher=[cpu])


@pytest.mark.parametrize(
    ("odd", "sign"),
    [
        ({"step": 0.16}, "step time"),
        ({"step": 0.13}, None),
        ({"step": 0.02}, None),
        ({"inside": 0.5}, "waiting"),
        ({"inside": 0.5, "collective": False}, None),
        ({"cores": 2.5}, "CPU"),
        ({"step": 1, "name": "evaluator:0"}, None),
    ],
)
def test_the_signs_of_lag(odd, sign):
    answer = judge_launches(*(worker(f"worker:{n}") for n in range(3)), worker(**{"name": "worker:3", **odd}))
    assert [one["evidence"]["sign"] for one in answer.findings("worker-lag")] == [sign] * bool(sign)


@pytest.mark.parametrize(
    ("odd", "items"),
    [
        ({"version": "2.19.0"}, ["TensorFlow"]),
        ({"extra": [Setup(variables={"TF_CPP_MIN_LOG_LEVEL": "2"})]}, []),
        ({"extra": [ThreadVariables(values={"OMP_NUM_THREADS": "1", "SLURM_CPUS_ON_NODE": "4"})]}, ["OMP_NUM_THREADS"]),
    ],
)
def test_what_counts_as_a_difference(odd, items):
    findings = judge_launches(worker("worker:0"), worker("worker:1", **odd)).findings("workers-differ")
    assert [item for finding in findings for item in finding["evidence"]] == items


def test_a_finding_of_256_workers_stands_once_wherever_their_scripts_lie(tmp_path):
    def idle(number):
        return FetchIsFeed(stack=(Frame(f"/scratch/{number}/train.py", 5, "", "sess.run(x, {x: 1})"),), runs=9)

    job = saved(tmp_path, *(worker(f"worker:{n}", extra=[SessionSite(site_number=1), idle(n)]) for n in range(256)))
    answer = ask("report", job)
    assert answer.alarms == ["fetch-is-feed"] and len(answer.finding("fetch-is-feed")["processes"]) == 256
    assert [row["task"] for row in answer.rows("processes")] == [f"worker:{n}" for n in range(256)]
