"""The rules for tf.data, on real programs."""

from ..support.shared_runs import faults


def test_input_bound_points_at_the_stage(python):
    answer = faults(python)
    assert answer.finding("input-bound", "generator")["evidence"]["stages"] == ["from_generator", "map", "prefetch"]
    in_session = answer.finding("input-bound", "session")
    assert in_session["evidence"]["wait_share"] > 0.5 and "num_parallel_calls" in in_session["fix"]


def test_pipelines_in_loops(python):
    assert faults(python).finding("dataset-in-loop", "restarted")["evidence"]["iterators"] == 25
    assert faults(python).finding("dataset-in-loop", "extended")["evidence"]["added_stages"] == 11
