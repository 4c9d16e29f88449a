"""`tfdoctor threads` in its three forms."""

import os
import subprocess

import pytest

from ..support.harness import NEWEST, V1, V2, ask, assert_refused, tfdoctor, write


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
    assert answer.rows("threads", name="main thread")[0]["busy"] == 1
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


def test_tuning_times_steps_and_notices_the_scripts_own_settings(tmp_path):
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
    answer = ask("threads", "--python", NEWEST, "--budget", 25, "--tune", script)
    assert answer.done.stderr.startswith("The script will run several times")
    default, limited = answer.rows("tuning")[:2]
    assert default["step"] == "session run" and default["step_seconds"] > 0 and not default["overridden"]
    assert limited["overridden"] and not answer.rows("tuning", recommended=True)
    assert "fixed.py:5" in answer.report["advice"][0]["text"]
