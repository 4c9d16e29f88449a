"""`tfdoctor env`, and the failures that `run` explains, on installs that are really broken."""

import venv

import pytest

from tfdoctor.recording.events.install import Interpreter, Package, TensorflowFound
from tfdoctor.recording.events.process import KilledForMemory, MemoryPoint, MemoryUse

from ..support.harness import NEWEST, OLDER, V2, ask, diagnose, execute, overlay, tensorflow_version, unavailable, write
from ..support.synthetic import judge, judge_launches, launch

IMPORT = "import tensorflow as tf  # import\n"


@pytest.fixture(scope="module")
def keras_2():
    return next((one for one in OLDER if tensorflow_version(one) == (2, 15)), None) or unavailable("needs 2.15")


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder, with_pip=False)
    return folder


def install(*packages, version="3.12.1", system="Linux", machine="x86_64", bits=64):
    markers = {"platform_system": system, "platform_machine": machine}
    python = Interpreter(version=version, implementation="CPython", bits=bits, markers=markers)
    found = TensorflowFound(origin="/env/tensorflow/__init__.py" if packages else None)
    return judge_launches(launch(watcher=[python, found, *packages], subject="env"))


def build(version, name="tensorflow", **fields):
    return Package(name=name, version=version, **{"owns_tensorflow": True, **fields})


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


@pytest.mark.parametrize(
    ("python_", "exists"),
    [
        ({}, True),
        ({"version": "3.15.0"}, False),
        ({"bits": 32}, False),
        ({"version": "3.13.0", "system": "Darwin"}, False),
    ],
)
def test_whether_there_is_a_wheel(python_, exists):
    assert install(**python_).finding("tensorflow-missing")["evidence"]["wheel_exists"] == exists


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


@pytest.mark.parametrize(
    ("packages", "system", "rules"),
    [
        (
            [build("2.10.1", requires=["numpy (>=1.20)"]), Package(name="numpy", version="2.0.0")],
            "Linux",
            ["dependency-conflict"],
        ),
        ([build("2.18.0"), Package(name="tensorflow-metal", version="1.1.0")], "Darwin", ["dependency-conflict"]),
        ([build("2.20.0"), Package(name="pyarrow", version="21.0.0")], "Linux", []),
        (
            [build("2.19.0", requires=["six<1; os_name == 'none'", "absent", "?"]), Package(name="six", version="2")],
            "Linux",
            [],
        ),
        (
            [build("2.19.0"), Package(name="tensorflow-text", version="2.15.0", requires=["tensorflow<2.16"])],
            "Linux",
            ["dependency-conflict"],
        ),
        (
            [build("2.19.0"), Package(name="tf-keras", version="2.16.0", requires=["tensorflow<2.17"])],
            "Linux",
            ["keras-mismatch"],
        ),
        (
            [build("2.15.0", requires=["keras<2.16"]), Package(name="keras", version="3.1.0")],
            "Linux",
            ["keras-mismatch"],
        ),
        ([build("2.17.0", owns_tensorflow=False), build("2.17.0", "tensorflow-intel")], "Windows", []),
        ([build("2.19.0", location="/a"), build("2.17.0", "tensorflow-cpu", location="/b")], "Linux", []),
    ],
)
def test_conflicts(packages, system, rules):
    assert install(*packages, system=system).alarms == rules


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("tf.train.Saver", ["removed-api"]),
        ("import tensorflow.contrib.slim", ["removed-api"]),
        ("tf.Sesion", []),
        ("tf.compat.v1.nn.rnn_cell.LSTMCell", ["keras-mismatch"]),
        ("{}['Killed: failed to allocate']", []),
    ],
)
def test_old_names_are_explained_and_ordinary_errors_are_not(tmp_path, line, rules):
    answer = diagnose(write(tmp_path / "job.py", IMPORT, f"{line}  # use\n"), status=1)
    assert answer.alarms == rules
    assert all(answer.finding(rule, "use")["severity"] == "error" for rule in rules)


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


@pytest.mark.parametrize(
    ("line", "status", "signal", "marker"),
    [
        ("ctypes.string_at(0)", 139, "SIGSEGV", "end"),
        ("os.abort()", 134, "SIGABRT", "end"),
        ("os.kill(os.getpid(), 9)", 137, "SIGKILL", "op"),
    ],
)
def test_a_death_by_signal_has_its_line_and_memory(tmp_path, line, status, signal, marker):
    check = "import ctypes, faulthandler, os\nprint(faulthandler.is_enabled(), flush=True)\n"
    code = f"{check}tf.ones([2]) + 1  # op\n{line}  # end\n"
    answer = diagnose(write(tmp_path / "job.py", V2, code), status=status)
    evidence = answer.finding("process-killed", marker)["evidence"]
    assert (evidence["signal"], evidence["out_of_memory"]) == (signal, False) and evidence["peak_bytes"] > 100 << 20
    assert answer.done.stdout == "False\n" and "Fatal Python error" not in answer.done.stderr


@pytest.mark.parametrize(
    ("left", "kernel", "for_memory"), [(50 << 20, [], True), (9 << 30, [KilledForMemory()], True), (9 << 30, [], False)]
)
def test_a_kill_is_put_down_to_memory_only_with_a_sign_of_it(left, kernel, for_memory):
    use = MemoryUse(pid=100, available_bytes=left, points=[MemoryPoint(1, 1 << 30)])
    finding = judge(watcher=[use, *kernel], exit_status=137).finding("process-killed")
    assert finding["evidence"]["out_of_memory"] == for_memory


def test_a_request_to_stop_is_no_finding():
    assert judge(exit_status=143, signal="SIGTERM").status("process-killed") == "passed"
