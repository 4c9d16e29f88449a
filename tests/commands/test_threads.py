"""`tfdoctor threads` in its three forms."""

import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from tfdoctor.cli.commands import threads
from tfdoctor.cli.main import main
from tfdoctor.launch import tuning
from tfdoctor.launch.target import Target
from tfdoctor.probes.live_process import BUSY_CORES

from ..support.harness import NEWEST, V1, V2, Answer, ask, assert_refused, tfdoctor, write


def test_the_pools_of_a_fresh_process(python):
    answer = ask("threads", "--python", python, "--intra", 3, "--inter", 5, env={"SLURM_CPUS_PER_TASK": "1"})
    pools = {row["pool"]: row["effective"] for row in answer.rows("thread_pools", basis="measured")}
    assert pools == {"intra-op": 3, "eager-inter-op": 5, "session-inter-op": 5}
    assert answer.rows("cpus", limit="usable")[0]["cpus"] == 1
    assert answer.finding("threads-oversubscribed")["evidence"]["limited_by"] == "SLURM's allocation"
    assert "TF_NUM_INTRAOP_THREADS=3" in answer.report["advice"][-1]["snippet"][0]


def test_the_default_pools_and_those_of_blas():
    answer = ask("threads", "--python", NEWEST, env={"OPENBLAS_NUM_THREADS": "1"})
    assert {row["effective"] for row in answer.rows("thread_pools")} == {len(os.sched_getaffinity(0))}
    assert {row["threads"] for row in answer.rows("native_pools", api="blas")} == {1}
    assert answer.alarms == []


def test_a_running_process_is_seen_from_outside(tmp_path):
    script = write(tmp_path / "kernel.py", V2, "tf.ones([2]) + 1\nprint(flush=True)\nwhile True: pass\n")
    with subprocess.Popen([NEWEST, script], stdout=subprocess.PIPE, env={"TF_NUM_INTEROP_THREADS": "7"}) as kernel:
        try:
            kernel.stdout.readline()
            answer = ask("threads", "--pid", kernel.pid)
            assert kernel.poll() is None
        finally:
            kernel.kill()
    assert answer.rows("threads", name="tf_Compute")[0]["threads"] == 7
    # How much of a core it gets depends on the machine's load.
    busiest = answer.rows("threads")[0]
    assert busiest["name"] == "main thread" and busiest["cores"] > 0
    assert busiest["busy"] == 1 or busiest["cores"] <= BUSY_CORES
    assert answer.rows("thread_variables") == [{"variable": "TF_NUM_INTEROP_THREADS", "value": "7"}]
    assert "cannot be known" in answer.report["advice"][0]["text"]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--intra", "-1"], "whole number"),
        (["--inter", "many"], "not many"),
        (["--pid", "99999999"], "no running process"),
        (["--pid", "x"], "--pid"),
        (["--tune"], "nothing to run"),
        (["--tune", "--pid", "1"], "only one of"),
    ],
)
def test_bad_input(words, phrase):
    assert_refused(tfdoctor("threads", *words), phrase)


def test_tuning_times_steps_and_notices_the_scripts_own_settings(tmp_path, monkeypatch):
    # One run each of two settings, however long that takes.
    monkeypatch.setattr(tuning, "ROUNDS", 1)
    monkeypatch.setattr(threads, "candidates", lambda _: [(0, 0), (1, 1)])
    script = write(
        tmp_path / "fixed.py",
        V1,
        """
        session, one = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=3)), tf.ones([2])
        for _ in range(300):
            session.run(one)
        print("hidden")
        """,
    )
    words = ["threads", "--format", "json", "--python", NEWEST, "--budget", "9999", "--tune", str(script)]
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    answer = Answer(json.loads(done.stdout), done)
    assert answer.done.stderr.startswith("The script will run several times")
    default, limited = answer.rows("tuning")
    assert default["step"] == "session run" and default["step_seconds"] > 0 and not default["overridden"]
    assert limited["overridden"] and not answer.rows("tuning", recommended=True)
    assert "fixed.py:5" in answer.report["advice"][0]["text"]


def test_tuning_starts_no_run_after_its_budget():
    assert tuning.tune(Target(["false"], None), [(0, 0)], 0, pytest.fail) == []
