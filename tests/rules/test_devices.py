"""GPU memory, read through real TensorFlow and real pynvml on the stand-in."""

import contextlib
import os
import subprocess

import pytest

from ..support.harness import NEWEST, PROGRAMS, V2, ask, diagnose, execute, write

MIB = 1 << 20
CLOSES = PROGRAMS / "close_session.py"


@contextlib.contextmanager
def neighbour(env, mebibytes):
    """Another process on the card."""
    code = f"import tensorflow as tf; held = tf.ones([{mebibytes} << 18]); print(flush=True); input()"
    variables = {**os.environ, **env, "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    with subprocess.Popen([NEWEST, "-c", code], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        yield other.pid


def test_close_frees_the_variable_and_the_process_keeps_its_pool(standin):
    answer = diagnose(CLOSES, env=standin.gpu())
    (before,), (after,) = (answer.rows("gpu_memory", moment=moment) for moment in ("before-close", "after-close"))
    assert before["allocator_bytes"] >= 100 * MIB > MIB > after["allocator_bytes"]
    assert before["process_bytes"] // MIB == after["process_bytes"] // MIB == 769
    assert {"session-open", "sample", "peak", "exit"} <= {row["moment"] for row in answer.rows("gpu_memory")}
    assert answer.finding("gpu-memory-retained", "close")["severity"] == "note"
    assert answer.alarms == [] and answer.unknown == {}
    assert answer.done.stdout == "[769] False\n"
    assert answer.done.stderr.count("Created TensorFlow device") == 2


@pytest.mark.parametrize("option", ["growth", "fraction", "second-card"])
def test_a_script_takes_exactly_the_memory_that_it_takes_bare(standin, option):
    bare = execute([NEWEST, CLOSES, option], standin.gpu(gpu_count=2))
    answer = diagnose(CLOSES, option, env=standin.gpu(gpu_count=2))
    assert answer.done.stdout == bare.stdout != "[64, 769] False\n"
    (after,) = answer.rows("gpu_memory", moment="after-close", device="GPU:0")
    assert after["pci_bus_id"] == ("00000000:02:00.0" if option == "second-card" else "00000000:01:00.0")
    assert f"{after['process_bytes'] // MIB}" in bare.stdout and after["process_bytes"] > 100 * MIB
    assert bool(answer.findings("gpu-memory-preallocated")) <= (option == "second-card")


def test_eager_settings_still_take_effect_and_two_cards_are_told_apart(standin, tmp_path):
    script = write(
        tmp_path / "two.py",
        V2,
        """
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
        with tf.device("GPU:1"):
            held = tf.ones([25 << 20])
        tf.keras.backend.clear_session()
        """,
    )
    answer = diagnose(script, env=standin.gpu(gpu_count=2))
    first, second = answer.rows("gpu_memory", moment="exit")
    assert (first["device"], second["device"]) == ("GPU:0", "GPU:1")
    assert first["process_bytes"] < 100 * MIB <= second["allocator_bytes"] < second["process_bytes"] < 300 * MIB
    assert len(answer.rows("gpu_memory", moment="after-clear-session")) == 2
    assert answer.report["findings"] == []


@pytest.mark.parametrize(
    ("mode", "process_known", "card_known", "reason"),
    [
        ("container", False, True, "container"),
        ("wsl", False, True, "WSL"),
        ("unified", True, False, "unified memory"),
        ("mig", False, False, "MIG"),
        ("nodriver", False, False, "DriverNotLoaded"),
        ("mismatch", False, False, "LibRmVersionMismatch"),
    ],
)
def test_what_nvml_cannot_tell_is_null_with_a_reason(standin, mode, process_known, card_known, reason):
    answer = diagnose(CLOSES, env=standin.gpu(nvml_mode=mode))
    (row,) = answer.rows("gpu_memory", moment="before-close")
    assert row["allocator_bytes"] >= 100 * MIB
    assert (row["process_bytes"] is not None, row["device_wide_used_bytes"] is not None) == (process_known, card_known)
    assert reason in row["reason"]
    assert answer.status("gpu-memory-retained") == ("found" if process_known else "unknown")


def test_a_shared_card(standin, tmp_path):
    script = write(tmp_path / "greedy.py", V2, "small = tf.ones([1000])\nbig = tf.ones([150 << 20])  # too big\n")
    env = standin.gpu(gpu_mib=1400)
    with neighbour(env, 300) as pid:
        answer = diagnose(script, env=env, status=1)
        (card,) = ask("devices", env=env).rows("devices", device="GPU:0")
    failure = answer.finding("gpu-out-of-memory", "too big")
    assert (failure["severity"], failure["evidence"]["other_pids"]) == ("error", [pid])
    assert failure["evidence"]["others_bytes"] >= 300 * MIB and "other processes" in failure["title"]
    assert answer.finding("gpu-memory-preallocated")["severity"] == "warning"
    assert card["tenant_pids"] == [pid]


def test_tensors_kept_from_every_step_are_found(standin, tmp_path):
    leak = "x, kept = tf.ones([256, 1024]), []\nfor _ in range(300):\n    time.sleep(0.004)\n    kept.append(x * 2)\n"
    answer = diagnose(write(tmp_path / "keeps.py", V2, "import time\n", leak), env=standin.gpu())
    assert answer.finding("gpu-memory-growth")["evidence"]["last_bytes"] > 200 * MIB
