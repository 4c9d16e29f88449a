"""The rules for tf.function, on real programs."""

import pytest

from ..support.harness import PROGRAMS, diagnose
from ..support.shared_runs import VERSION_2, faults


@pytest.mark.parametrize(
    ("marker", "cause", "argument"),
    [
        ("number", "python-number", "epoch"),
        ("shape", "shape", "batch['ids']"),
        ("object", "object", "options"),
        ("length", "length", "parts"),
        ("dtype", "dtype", "x"),
        ("anew", "made-anew", None),
        ("instance", "new-instance", None),
    ],
)
def test_retracing_names_its_cause(python, marker, cause, argument):
    evidence = faults(python).finding("retracing", marker)["evidence"]
    assert (evidence["cause"], evidence["argument"]) == (cause, argument)


def test_slow_retracing_is_one_finding_with_its_values_and_its_table_row(python):
    answer = faults(python)
    assert answer.finding("retracing", "number")["evidence"]["values"] == ["1", "2", "3", "4"]
    assert len(answer.findings("retracing")) == 7
    (row,) = answer.rows("functions", function="step")
    assert (row["calls"], row["traces"]) == (320, 8) and row["ops"] > 8 and row["lost_seconds"] > 0


def test_the_input_signature_is_the_real_one(python):
    fix = faults(python).finding("retracing", "shape")["fix"]
    assert "{'ids': tf.TensorSpec([None, 3], tf.int32)},\n    tf.TensorSpec([2], tf.float32)," in fix


@pytest.mark.parametrize("interpreter", VERSION_2)
def test_recompilation_and_a_map_that_waits(interpreter):
    answer = faults(interpreter)
    evidence = answer.finding("xla-recompilation", "xla")["evidence"]
    assert (evidence["compilations"], evidence["argument"]) == (13, "signal")
    assert "prefetch" not in answer.finding("input-bound", "waiting")["fix"]
    assert answer.unknown == {}


@pytest.mark.parametrize("interpreter", VERSION_2)
def test_sound_functions_and_pipelines_are_left_alone(interpreter):
    answer = diagnose(PROGRAMS / "function_habits.py", python=interpreter)
    assert answer.alarms == []
    rules = ("retracing", "xla-recompilation", "input-bound", "dataset-in-loop", "host-memory-growth")
    assert {answer.status(rule) for rule in rules} == {"passed"}
