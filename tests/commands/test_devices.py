"""`tfdoctor devices`, and every cause of an unseen GPU."""

import array
from pathlib import Path

import pytest

from ..support.harness import NEWEST, V2, ask, diagnose, write

EVERYTHING = ("nvml", "cuda", "libraries")


def causes(answer):
    # Whether the tests themselves run in a container is not theirs to stage.
    return [name for name in answer.finding("gpu-not-visible")["evidence"]["causes"] if name != "container-without-gpu"]


def test_both_views_of_two_cards_and_no_more_memory_than_a_context(standin):
    env = standin.gpu(gpu_count=2)
    answer = ask("devices", env=env)
    assert [(row["device"], row["pci_bus_id"]) for row in answer.rows("devices")] == [
        ("CPU:0", None),
        ("GPU:0", "00000000:01:00.0"),
        ("GPU:1", "00000000:02:00.0"),
    ]
    assert answer.rows("devices", device="GPU:1", memory_bytes=1 << 30, capability="9.0", driver_version="580.65.06")
    assert answer.rows("cuda", component="libcudnn.so.9", wanted="cuDNN 9")
    assert answer.report["findings"] == []
    (book,) = Path(env["STANDIN_GPU_LEDGER"]).iterdir()
    assert max(array.array("q", book.read_bytes())) == 64 << 20


def test_a_machine_without_a_gpu_gets_a_note(python):
    answer = ask("devices", "--python", python)
    assert answer.finding("gpu-not-visible")["severity"] == "note"
    assert ("cpu-build" in causes(answer)) == (python != NEWEST)
    assert answer.rows("devices", device="CPU:0", seen_by_tensorflow=True)


@pytest.mark.parametrize(
    ("parts", "settings", "variables", "expected"),
    [
        (("nvml", "cuda"), {}, {}, ["missing-library"]),
        (EVERYTHING, {"nvml_mode": "nodriver", "cuinit": 100}, {}, ["no-driver"]),
        (EVERYTHING, {"nvml_mode": "mismatch", "cuinit": 803}, {}, ["driver-mismatch"]),
        (EVERYTHING, {"driver": 470, "cuinit": 35}, {}, ["driver-too-old"]),
        (("nvml", "cuda"), {}, {"CUDA_VISIBLE_DEVICES": "1"}, ["hidden-by-environment", "missing-library"]),
        (("cuda", "libraries"), {}, {}, ["nvml-unavailable"]),
        (EVERYTHING, {"cc": 30}, {}, ["unsupported-capability"]),
        (EVERYTHING, {"cc": 120}, {}, ["unsupported-capability"]),
    ],
)
def test_each_cause_that_can_be_staged(standin, parts, settings, variables, expected):
    answer = ask("devices", env={**standin.driver(*parts, **settings), **variables})
    assert causes(answer) == expected
    assert answer.alarms == ["gpu-not-visible"]
    assert set(answer.finding("gpu-not-visible")["evidence"]["cures"]) >= set(expected)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("import os; os.abort()", "crashed with SIGABRT"), ("import time; time.sleep(99)", "no answer")],
)
def test_it_survives_a_tensorflow_that_crashes_or_hangs(standin, tmp_path, fault, reason):
    # The real TensorFlow imports this early.
    write(tmp_path / "absl" / "__init__.py", fault)
    timeout = "2" if "sleep" in fault else "120"
    answer = ask("devices", env={**standin.gpu(), "PYTHONPATH": str(tmp_path), "TFDOCTOR_PROBE_TIMEOUT": timeout})
    assert answer.rows("devices", seen_by_driver=True, seen_by_tensorflow=None)
    assert reason in answer.unknown["gpu-not-visible"]


@pytest.mark.parametrize(
    ("prelude", "severities"),
    [("", ["warning"]), ("import os; os.environ['CUDA_VISIBLE_DEVICES'] = '-1'\n", ["note"])],
)
def test_a_run_that_misses_the_machines_gpu_is_told_why(standin, tmp_path, prelude, severities):
    answer = diagnose(write(tmp_path / "one.py", prelude, V2, "tf.ones([2])"), env=standin.driver("nvml", "cuda"))
    assert [finding["severity"] for finding in answer.findings("gpu-not-visible")] == severities
    assert causes(answer) == ["hidden-by-environment"] * bool(prelude) + ["missing-library"]
