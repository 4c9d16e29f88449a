"""tf.function, Keras, tf.data and late settings, in real programs."""

import functools

import pytest

from ..support.harness import NEWEST, OLDER, PROGRAMS, V1, V2, diagnose, execute, overlay, tensorflow_version, write

ON_VERSION_1 = ("retracing", "serial_generator", "session_iterator", "restarting", "extending", "eager_leak")
VERSION_2 = [python for python in (NEWEST, *OLDER) if tensorflow_version(python) >= (2, 10)]


@functools.cache
def faults(python):
    return diagnose(PROGRAMS / "function_faults.py", *ON_VERSION_1 * (python not in VERSION_2), python=python)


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


def test_input_bound_points_at_the_stage(python):
    answer = faults(python)
    assert answer.finding("input-bound", "generator")["evidence"]["stages"] == ["from_generator", "map", "prefetch"]
    in_session = answer.finding("input-bound", "session")
    assert in_session["evidence"]["wait_share"] > 0.5 and "num_parallel_calls" in in_session["fix"]


def test_pipelines_in_loops(python):
    assert faults(python).finding("dataset-in-loop", "restarted")["evidence"]["iterators"] == 25
    assert faults(python).finding("dataset-in-loop", "extended")["evidence"]["added_stages"] == 11


def test_a_leak_in_plain_eager_code_has_a_rate_and_a_deadline(python):
    evidence = faults(python).finding("host-memory-growth")["evidence"]
    assert evidence["per_step_bytes"] is None and 2 << 20 < evidence["per_second_bytes"] < 60 << 20
    assert evidence["left_seconds"] > 0


@pytest.mark.parametrize("interpreter", VERSION_2)
def test_recompilation_and_a_missing_prefetch(interpreter):
    answer = faults(interpreter)
    evidence = answer.finding("xla-recompilation", "xla")["evidence"]
    assert (evidence["compilations"], evidence["argument"]) == (13, "signal")
    assert answer.finding("input-bound", "prefetch")["fix"].startswith("end the pipeline with prefetch")
    assert answer.unknown == {}


@pytest.mark.parametrize("interpreter", VERSION_2)
def test_sound_functions_and_pipelines_are_left_alone(interpreter):
    answer = diagnose(PROGRAMS / "function_habits.py", python=interpreter)
    assert answer.alarms == []
    rules = ("retracing", "xla-recompilation", "input-bound", "dataset-in-loop", "host-memory-growth")
    assert {answer.status(rule) for rule in rules} == {"passed"}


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
    # Keras 2, and the early Keras 3 beside 2.16, read the iterator inside the graph.
    if tensorflow_version(keras.get("python", NEWEST)) > (2, 16) and "env" not in keras:
        assert answer.finding("input-bound", "fit")["evidence"]["stage"] == "map"
        assert "model.compile" in answer.finding("xla-recompilation", "xla")["fix"]
    else:
        assert set(answer.unknown) == {"input-bound", "xla-recompilation"}
    assert "retracing" not in answer.alarms and "dataset-in-loop" not in answer.alarms


def test_sound_keras_is_left_alone(keras):
    answer = diagnose(PROGRAMS / "keras_habits.py", **keras)
    assert (answer.alarms, answer.status("model-churn")) == ([], "passed") and set(answer.unknown) <= {"input-bound"}


@pytest.mark.parametrize("interpreter", [python for python in VERSION_2 if tensorflow_version(python) >= (2, 13)])
def test_autograph_errors_saved_models_and_losses_are_as_they_are_bare(interpreter, tmp_path):
    script, env = PROGRAMS / "describe_keras.py", {"PYTHONHASHSEED": "0", "TF_ENABLE_ONEDNN_OPTS": "0"}
    bare = execute([interpreter, script, tmp_path / "bare"], env=env)
    assert bare.returncode == 0, bare.stderr
    assert diagnose(script, tmp_path / "wrapped", python=interpreter, env=env).done.stdout == bare.stdout


def test_late_settings_name_the_line_that_came_first(python):
    answer = diagnose(PROGRAMS / "late_settings.py", python=python, env={"TF_CPP_MIN_LOG_LEVEL": None})
    pairs = {"hiding": "listing", "growth": "start", "caught": "start"}
    pairs |= {"log level": "import"} if python in VERSION_2 else {}
    for late, earlier in pairs.items():
        assert answer.finding("setting-too-late", late)["related"][-1]["line"] == answer.line(earlier)
    assert answer.alarms == ["setting-too-late"] * len(pairs)


def test_memory_growth_after_the_first_op_is_an_error(standin, tmp_path):
    code = """
        tf.Variable(1.0)  # start
        tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("GPU")[0], True)  # late
        """
    answer = diagnose(write(tmp_path / "late.py", V2, code), status=1, env=standin.gpu())
    finding = answer.finding("setting-too-late", "late")
    assert (finding["severity"], finding["related"][0]["line"]) == ("error", answer.line("start"))


def test_memory_options_after_a_session_are_silently_lost(standin, tmp_path):
    code = """
        tf.Session()
        tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("GPU")[0], True)  # call
        tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True)))  # option
        """
    answer = diagnose(write(tmp_path / "late.py", V1, code), env=standin.gpu())
    assert "had no effect" in answer.finding("setting-too-late", "call")["title"]
    assert answer.finding("setting-too-late", "option")["evidence"]["setting"] == "gpu_options.allow_growth"
