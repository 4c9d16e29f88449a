"""The rules for tf.data, on real programs."""

import pytest

from ..support.harness import V2, write
from ..support.shared_runs import faults


def test_input_bound_points_at_the_stage(python):
    answer = faults(python)
    assert answer.finding("input-bound", "generator")["evidence"]["stages"] == ["from_generator", "map", "prefetch"]
    in_session = answer.finding("input-bound", "session")
    assert in_session["evidence"]["wait_share"] > 0.5 and "num_parallel_calls" in in_session["fix"]


def test_pipelines_in_loops(python):
    assert faults(python).finding("dataset-in-loop", "restarted")["evidence"]["iterators"] == 25
    assert faults(python).finding("dataset-in-loop", "extended")["evidence"]["added_stages"] == 11


def test_the_first_pass_over_a_cache_is_no_wait(forks, tmp_path):
    code = """
        import time
        def load(index):
            time.sleep(0.05)
            return index
        data = tf.data.Dataset.range(30).map(lambda i: tf.numpy_function(load, [i], tf.int64)).cache().prefetch(1)
        for epoch in range(4):
            for _ in data:
                time.sleep(0.005)
    """
    assert forks().diagnose(write(tmp_path / "job.py", V2, code)).status("input-bound") == "passed"


def test_the_share_of_waiting_is_the_scripts_own_even_if_few_elements_are_slow(forks, tmp_path):
    code = """
        import time
        def rows():
            for index in range(400):
                time.sleep(0.3 * (index % 50 == 49))
                yield index
        waited, started = 0, None
        for _ in tf.data.Dataset.from_generator(rows, tf.int32):
            now = time.perf_counter()
            waited, started = (waited + now - asked, started) if started else (0, now)
            time.sleep(0.002)
            asked = time.perf_counter()
        print(waited / (asked - started))
    """
    answer = forks().diagnose(write(tmp_path / "job.py", V2, code))
    share = answer.finding("input-bound")["evidence"]["wait_share"]
    assert share == pytest.approx(float(answer.done.stdout), abs=0.05)
