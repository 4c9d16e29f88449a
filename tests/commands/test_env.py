"""`tfdoctor env`, and the failures that `run` explains, on installs that are really broken."""

import venv

import pytest

from ..support.harness import NEWEST, OLDER, ask, diagnose, execute, overlay, tensorflow_version, unavailable, write

IMPORT = "import tensorflow as tf  # import\n"


@pytest.fixture(scope="module")
def keras_2():
    return next((one for one in OLDER if tensorflow_version(one) == (2, 15)), None) or unavailable("needs 2.15")


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder, with_pip=False)
    return folder


def test_a_sound_install(python):
    answer = ask("env", "--python", python, env={"TF_XLA_FLAGS": "--tf_xla_auto_jit=0", "TF_VAR_password": "x"})
    assert (answer.report["findings"], answer.unknown) == ([], {})
    system = {row["item"]: row["value"] for row in answer.rows("system")}
    assert system["one op"] == "ran" and system["TensorFlow"].startswith("{}.{}.".format(*tensorflow_version(python)))
    assert {"numpy", "protobuf"} <= {row["package"] for row in answer.rows("packages")}
    assert [row["variable"] for row in answer.rows("variables") if "TF_" in row["variable"]] == ["TF_XLA_FLAGS"]


def test_no_tensorflow_and_no_pip(empty, tmp_path):
    assert "-m pip install tensorflow" in ask("env", "--python", empty).finding("tensorflow-missing")["fix"]
    answer = diagnose(write(tmp_path / "job.py", IMPORT), python=empty, status=1)
    assert answer.finding("tensorflow-missing", "import")["evidence"]["wheel_exists"]
    assert answer.alarms == ["tensorflow-missing"]


def check_broken(python, requirement, package, tmp_path):
    env = {"PYTHONPATH": overlay(requirement, python=python)}
    examined = ask("env", "--python", python, env=env)
    ran = diagnose(write(tmp_path / "job.py", IMPORT), python=python, status=1, env=env)
    ran.finding("tensorflow-import-failed", "import")
    for answer in (examined, ran):
        assert answer.finding("dependency-conflict")["evidence"]["package"] == package
        failure = answer.finding("tensorflow-import-failed")
        assert package in failure["title"] and f"pip install '{package}<" in failure["fix"]


def test_numpy_2_beside_an_old_tensorflow(keras_2, tmp_path):
    check_broken(keras_2, "numpy==2.2.*", "numpy", tmp_path)


def test_protobuf_4_beside_the_newest(tmp_path):
    check_broken(NEWEST, "protobuf==4.25.*", "protobuf", tmp_path)


def test_the_legacy_flag_without_its_package(tmp_path):
    env = {"TF_USE_LEGACY_KERAS": "1"}
    assert "pip install 'tf_keras==2." in ask("env", "--python", NEWEST, env=env).finding("keras-mismatch")["fix"]
    answer = diagnose(write(tmp_path / "job.py", IMPORT, "tf.keras.Model  # use\n"), status=1, env=env)
    assert answer.finding("keras-mismatch", "use")["evidence"]["cause"] == "legacy-flag"


def test_a_local_file_that_shadows_tensorflow_is_named_and_not_run(tmp_path):
    write(tmp_path / "tensorflow.py", "open('ran', 'w').close()\n")
    finding = ask("env", "--python", NEWEST, cwd=tmp_path).finding("tensorflow-import-failed")
    assert finding["evidence"]["file"] == str(tmp_path / "tensorflow.py") and not (tmp_path / "ran").exists()
    answer = diagnose(write(tmp_path / "job.py", IMPORT, "tf.constant(1)  # use\n"), status=1)
    assert answer.finding("tensorflow-import-failed", "use")["evidence"]["cause"] == "shadowed"
    assert answer.alarms == ["tensorflow-import-failed"]


def test_two_builds_in_one_folder_and_an_import_that_crashes(tmp_path):
    for name in ("tensorflow", "tensorflow_cpu"):
        write(tmp_path / f"{name}-2.19.0.dist-info/METADATA", f"Name: {name}\nVersion: 2.19.0\n")
        write(tmp_path / f"{name}-2.19.0.dist-info/RECORD", "tensorflow/__init__.py,,\n")
    write(tmp_path / "tensorflow/__init__.py", "import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n")
    answer = ask("env", "--python", NEWEST, env={"PYTHONPATH": str(tmp_path)})
    assert "pip uninstall -y tensorflow" in answer.finding("conflicting-builds")["fix"]
    assert "AVX" in answer.finding("tensorflow-import-failed")["title"]


@pytest.mark.parametrize("newer_saves", [True, False])
def test_a_model_saved_by_another_keras(keras_2, tmp_path, newer_saves):
    saver, loader = (NEWEST, keras_2) if newer_saves else (keras_2, NEWEST)
    path = tmp_path / ("model.h5" if newer_saves else "model")
    model = "tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1)])"
    assert execute([saver, "-c", f"{IMPORT}{model}.save('{path}')"]).returncode == 0
    script = write(tmp_path / "job.py", IMPORT, f"tf.keras.models.load_model('{path}')  # load\n")
    assert (
        diagnose(script, python=loader, status=1).finding("keras-mismatch", "load")["evidence"]["cause"]
        == "saved-model"
    )
