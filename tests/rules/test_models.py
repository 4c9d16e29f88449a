"""The rules for Keras, on real programs."""

import pytest

from ..support.harness import NEWEST, PROGRAMS, diagnose, overlay, tensorflow_version
from ..support.shared_runs import VERSION_2


@pytest.fixture(params=[*VERSION_2, "tf_keras"])
def keras(request):
    """How to run with each Keras."""
    if request.param != "tf_keras":
        return {"python": request.param}
    version = ".".join(map(str, tensorflow_version(NEWEST)))
    return {"env": {"PYTHONPATH": overlay(f"tf_keras<={version}.99"), "TF_USE_LEGACY_KERAS": "1"}}


def test_keras_faults(keras):
    answer = diagnose(PROGRAMS / "keras_faults.py", **keras)
    assert answer.finding("model-churn", "rebuilt")["evidence"]["models"] == 10
    assert "loaded 16 times" in answer.finding("model-churn", "reloaded")["title"]
    assert answer.finding("model-churn", "saved model")["evidence"]["uses"] == 9
    assert answer.finding("model-churn", "hoarded")["evidence"]["per_model_bytes"] > 20 << 20
    assert answer.finding("predict-in-loop")["location"]["line"] == answer.line("predict")
    assert answer.finding("input-bound", "fit")["evidence"]["stage"] == "map"
    # Keras 2, and the early Keras 3 beside 2.16, read the iterator inside the graph.
    if tensorflow_version(keras.get("python", NEWEST)) > (2, 16) and "env" not in keras:
        assert "model.compile" in answer.finding("xla-recompilation", "xla")["fix"]
    else:
        assert set(answer.unknown) == {"xla-recompilation"}
    assert "retracing" not in answer.alarms and "dataset-in-loop" not in answer.alarms


def test_sound_keras_is_left_alone(keras):
    answer = diagnose(PROGRAMS / "keras_habits.py", **keras)
    assert (answer.alarms, answer.status("model-churn")) == ([], "passed") and set(answer.unknown) <= {"input-bound"}
