"""GPU memory, read through real TensorFlow and real pynvml on the stand-in."""

import contextlib
import os
import subprocess

import pytest

from ..support.harness import NEWEST, PROGRAMS, V2, ask, diagnose, write

MIB = 1 << 20
CLOSES = PROGRAMS / "close_session.py"
WATCH = """
    import runpy, sys, tfdoctor
    with tfdoctor.watch(sys.argv[2]):
        runpy.run_path(sys.argv[1])
    """


@contextlib.contextmanager
def neighbour(env, mebibytes):
    """Another process on the card."""
    code = f"import tensorflow as tf; held = tf.ones([{mebibytes} << 18]); print(flush=True); input()"
    variables = {**os.environ, **env, "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    with subprocess.Popen([NEWEST, "-c", code], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        yield other.pid


@pytest.fixture(scope="module")
def two_gpus(standin):
    return standin.gpu(gpu_count=2)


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
def test_a_script_takes_exactly_the_memory_that_it_takes_bare(forks, two_gpus, option):
    bare = forks(env=two_gpus, watched=False).execute(CLOSES, option)
    answer = forks(env=two_gpus).diagnose(CLOSES, option)
    assert answer.done.stdout == bare.stdout != "[64, 769] False\n"
    (after,) = answer.rows("gpu_memory", moment="after-close", device="GPU:0")
    assert after["pci_bus_id"] == ("00000000:02:00.0" if option == "second-card" else "00000000:01:00.0")
    assert f"{after['process_bytes'] // MIB}" in bare.stdout and after["process_bytes"] > 100 * MIB
    assert answer.status("gpu-memory-preallocated") == ("found" if option == "second-card" else "passed")


def test_eager_settings_still_take_effect_and_two_cards_are_told_apart(forks, two_gpus, tmp_path):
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
    answer = forks(env=two_gpus).diagnose(script)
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
def test_what_nvml_cannot_tell_is_null_with_a_reason(forks, one_gpu, tmp_path, mode, process_known, card_known, reason):
    # NVML is asked by the watcher, so each mode needs a watcher of its own.
    script = write(tmp_path / "watched.py", WATCH)
    done = forks(env=one_gpu, watched=False).execute(script, CLOSES, tmp_path / "run", env={"STANDIN_NVML_MODE": mode})
    assert done.returncode == 0, done.stderr
    answer = ask("report", tmp_path / "run")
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


def test_tensors_kept_from_every_step_are_found(forks, one_gpu, tmp_path):
    leak = "x, kept = tf.ones([256, 1024]), []\nfor _ in range(300):\n    time.sleep(0.004)\n    kept.append(x * 2)\n"
    answer = forks(env=one_gpu).diagnose(write(tmp_path / "keeps.py", V2, "import time\n", leak))
    assert answer.finding("gpu-memory-growth")["evidence"]["last_bytes"] > 200 * MIB
