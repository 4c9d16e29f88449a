"""One report on many workers."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.placement import OpsUsed, OpUse
from tfdoctor.recording.events.process import Setup, StepPoint, Steps, Task
from tfdoctor.recording.events.sessions import IdleRun, SessionSite
from tfdoctor.recording.events.threads import CpuPoint, CpuUse, ThreadVariables

from ..support.harness import NEWEST, PROGRAMS, TFDOCTOR, ask, wait_for
from ..support.synthetic import judge_launches, launch, saved, stream


@pytest.fixture
def start_job(tmp_path):
    """Starts a real worker for each (pause, steps, variables), on loopback."""
    started = []

    def start(*workers):
        with ExitStack() as stack:
            ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in workers]
        cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
        for index, (pause, steps, variables) in enumerate(workers):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            own = ["run", "--python", NEWEST, "--record", tmp_path / str(index), PROGRAMS / "two_workers.py"]
            env = {**os.environ, "TF_CONFIG": config, "no_proxy": "127.0.0.1", **variables}
            started.append(subprocess.Popen([*TFDOCTOR, *own, str(pause), str(steps)], env=env, stdout=subprocess.PIPE))
        return started

    yield start
    for process in started:
        if process.poll() is None:
            for member in (*psutil.Process(process.pid).children(recursive=True), process):
                member.kill()
        process.wait()
        process.stdout.close()


def test_a_slow_worker_of_a_real_job(start_job, tmp_path):
    for worker in start_job((0, 60, {}), (0.05, 60, {"TF_ENABLE_ONEDNN_OPTS": "0"})):
        worker.communicate()
    answer = ask("report", tmp_path)
    assert [row["task"] for row in answer.rows("processes")] == ["worker:0", "worker:1"]
    assert answer.finding("worker-lag")["evidence"]["worker"] == "worker:1"
    differences = answer.finding("workers-differ")["evidence"]
    assert differences == {"TF_ENABLE_ONEDNN_OPTS": {"unset": ["worker:0"], "0": ["worker:1"]}}
    assert answer.finding("retracing")["processes"] == [1, 2]
    assert ask("report", tmp_path / "0", tmp_path / "1", tmp_path / "1").report == answer.report


def test_a_killed_worker_of_an_even_job(start_job, tmp_path):
    survivor, victim = start_job((0.03, 10**6, {}), (0.03, 10**6, {}))
    victim.stdout.readline()
    wait_for(lambda: all(row["calls"] > 80 for row in ask("report", tmp_path).rows("functions", function="train")))
    os.kill(ask("report", tmp_path).rows("processes", task="worker:1")[0]["pid"], 9)
    assert victim.wait() == 137
    survivor.terminate()
    survivor.wait()
    answer = ask("report", tmp_path)
    assert [
        one["processes"] for one in answer.findings("process-killed") if one["evidence"]["signal"] == "SIGKILL"
    ] == [[2]]
    assert (answer.status("worker-lag"), answer.status("workers-differ")) == ("passed", "passed")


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
        return IdleRun(stack=(Frame(f"/scratch/{number}/train.py", 5, "", "sess.run(x, {x: 1})"),), runs=9)

    job = saved(tmp_path, *(worker(f"worker:{n}", extra=[SessionSite(site=1), idle(n)]) for n in range(256)))
    answer = ask("report", job)
    assert answer.alarms == ["fetch-is-feed"] and len(answer.finding("fetch-is-feed")["processes"]) == 256
    assert [row["task"] for row in answer.rows("processes")] == [f"worker:{n}" for n in range(256)]
