"""The cures that limit threads, and that no rule's cure is left untried."""

import os

from tfdoctor.diagnosis.catalog import all_rules

from ..support.harness import V2, diagnose, write
from . import test_devices, test_eager, test_sessions, test_timing
from .applying import exported

# Their cures are to an install, a machine or a job's script, or they say that nothing is wrong.
NO_CURE_IN_CODE = {
    *("conflicting-builds", "dependency-conflict", "keras-mismatch", "tensorflow-import-failed", "tensorflow-missing"),
    *("gpu-not-visible", "gpu-memory-retained", "process-killed", "worker-lag", "workers-differ"),
}


def test_each_rule_with_a_cure_in_code_has_a_test():
    tables = (
        test_sessions.CASES,
        test_eager.CASES,
        test_eager.NEWEST_CASES,
        test_timing.CASES,
        test_timing.KERAS_CASES,
        test_devices.CASES,
        test_devices.FAILING_CASES,
    )
    tested = {case[0] for table in tables for case in table.values()}
    # The last is in tests/rules/test_threads.py, which has what a test of CPU time needs.
    assert set(all_rules()) - NO_CURE_IN_CODE == tested | {"threads-oversubscribed", "threads-outside-limit"}


def test_the_variables_end_an_oversubscription(tmp_path):
    script = write(tmp_path / "job.py", V2, "x = tf.ones([500, 500])\nfor _ in range(200):\n    x @ x\nprint('done')")
    sick = diagnose(script, env={"TF_NUM_INTRAOP_THREADS": str(4 * os.cpu_count())})
    cured = diagnose(script, env=exported(sick.finding("threads-oversubscribed")["fix"]))
    assert cured.alarms == [] and cured.done.stdout == "done\n"
