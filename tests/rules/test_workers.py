"""One report on many workers."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from ..support.harness import NEWEST, PROGRAMS, TFDOCTOR, ask


@pytest.fixture
def start_job(tmp_path):
    """Starts a real worker for each (arguments, variables), on loopback."""
    started = []

    def start(*workers):
        with ExitStack() as stack:
            ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in workers]
        cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
        for index, (arguments, variables) in enumerate(workers):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            own = ["run", "--python", NEWEST, "--record", tmp_path / str(index), PROGRAMS / "two_workers.py"]
            env = {**os.environ, "TF_CONFIG": config, "no_proxy": "127.0.0.1", **variables}
            started.append(subprocess.Popen([*TFDOCTOR, *own, *map(str, arguments)], env=env, stdout=subprocess.PIPE))
        return started

    yield start
    for process in started:
        if process.poll() is None:
            for member in (*psutil.Process(process.pid).children(recursive=True), process):
                member.kill()
        process.wait()
        process.stdout.close()


def test_a_slow_worker_of_a_real_job(start_job, tmp_path):
    for worker in start_job(((0, 60), {}), ((0.05, 60, 2), {"TF_ENABLE_ONEDNN_OPTS": "0"})):
        worker.communicate()
    answer = ask("report", tmp_path)
    assert [row["task"] for row in answer.rows("processes")] == ["worker:0", "worker:1"]
    assert answer.finding("worker-lag")["evidence"]["worker"] == "worker:1"
    differences = answer.finding("workers-differ")["evidence"]
    assert differences == {"TF_ENABLE_ONEDNN_OPTS": {"unset": ["worker:0"], "0": ["worker:1"]}}
    assert answer.finding("retracing")["processes"] == [1, 2]
    assert ask("report", tmp_path / "0", tmp_path / "1", tmp_path / "1").report == answer.report


def share_in_steps(lines):
    pauses, steps = zip(*(map(float, line.split()) for line in lines[len(lines) // 4 :]), strict=True)
    return sum(steps) / (sum(steps) + sum(pauses))


def test_a_killed_worker_of_an_even_job(start_job, tmp_path):
    survivor, victim = start_job(((0.03, 10**6), {}), ((0.03, 10**6), {}))
    lines = [[worker.stdout.readline() for _ in range(80)] for worker in (survivor, victim)]
    os.kill(ask("report", tmp_path).rows("processes", task="worker:1")[0]["pid"], 9)
    assert victim.wait() == 137
    survivor.terminate()
    survivor.wait()
    answer = ask("report", tmp_path)
    assert [
        one["processes"] for one in answer.findings("process-killed") if one["evidence"]["signal"] == "SIGKILL"
    ] == [[2]]
    assert answer.status("workers-differ") == "passed"
    # A busy machine can really slow one of them down. Their own clocks tell whether it did.
    one, other = map(share_in_steps, lines)
    assert answer.status("worker-lag") in (["passed"] if abs(one - other) < 0.1 else ["passed", "found"])
