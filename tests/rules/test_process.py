"""Late settings, host memory, errors and crashes, in real programs."""

import os

import pytest

from tfdoctor.diagnosis.analysis.memory_trend import step_trend
from tfdoctor.diagnosis.analysis.steps import main_steps
from tfdoctor.diagnosis.units import MIB
from tfdoctor.recording.model import Recording
from tfdoctor.recording.reader import read_launch

from ..support.harness import PROGRAMS, V1, V2, diagnose, write
from ..support.shared_runs import VERSION_2, ending_with, faults

IMPORT = "import tensorflow as tf  # import\n"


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
def test_old_names_are_explained_and_ordinary_errors_are_not(forks, tmp_path, line, rules):
    # After a missing attribute, tfdoctor also examines the install. That needs a run of its own, so one case has it.
    run = diagnose if line == "tf.Sesion" else forks().diagnose
    answer = run(write(tmp_path / "job.py", IMPORT, "tf.ones([2]) + 1\n", f"{line}  # use\n"), status=1)
    assert answer.alarms == rules
    assert all(answer.finding(rule, "use")["severity"] == "error" for rule in rules)


@pytest.mark.parametrize(
    ("line", "status", "signal", "marker"),
    [
        ("ctypes.string_at(0)", 139, "SIGSEGV", "end"),
        ("os.abort()", 134, "SIGABRT", "end"),
        ("os.kill(os.getpid(), 9)", 137, "SIGKILL", "leak"),
    ],
)
def test_a_death_by_signal_has_its_line_and_memory(line, status, signal, marker):
    answer = ending_with(line, status)
    evidence = answer.finding("process-killed", marker)["evidence"]
    assert (evidence["signal"], evidence["out_of_memory"]) == (signal, False) and evidence["peak_bytes"] > 100 << 20
    assert answer.done.stdout == "False\n" and "Fatal Python error" not in answer.done.stderr


def test_a_leak_in_plain_eager_code_has_a_rate_and_a_deadline(python):
    evidence = faults(python).finding("host-memory-growth")["evidence"]
    assert evidence["per_step_bytes"] is None and evidence["per_second_bytes"] > 0
    # The program keeps 170 MiB, and the start of its loop is left out.
    assert 100 << 20 < evidence["last_bytes"] - evidence["first_bytes"] < 200 << 20
    assert evidence["left_seconds"] > 0


def test_late_settings_name_the_line_that_came_first(python):
    answer = diagnose(PROGRAMS / "late_settings.py", python=python, env={"TF_CPP_MIN_LOG_LEVEL": None})
    pairs = {"hiding": "listing", "growth": "start", "caught": "start"}
    pairs |= {"log level": "import"} if python in VERSION_2 else {}
    for late, earlier in pairs.items():
        assert answer.finding("setting-too-late", late)["related"][-1]["line"] == answer.line(earlier)
    assert answer.alarms == ["setting-too-late"] * len(pairs)


def test_memory_growth_after_the_first_op_is_an_error(forks, one_gpu, tmp_path):
    code = """
        tf.Variable(1.0)  # start
        tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("GPU")[0], True)  # late
        """
    answer = forks(env=one_gpu).diagnose(write(tmp_path / "late.py", V2, code), status=1)
    finding = answer.finding("setting-too-late", "late")
    assert (finding["severity"], finding["related"][0]["line"]) == ("error", answer.line("start"))


def test_memory_options_after_a_session_are_silently_lost(forks, one_gpu, tmp_path):
    code = """
        tf.Session()
        tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("GPU")[0], True)  # call
        tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True)))  # option
        """
    answer = forks(env=one_gpu).diagnose(write(tmp_path / "late.py", V1, code))
    assert "had no effect" in answer.finding("setting-too-late", "call")["title"]
    assert answer.finding("setting-too-late", "option")["evidence"]["setting"] == "gpu_options.allow_growth"


def test_one_long_call_is_no_leak_but_a_late_one_in_a_loop_is(tmp_path):
    code = """
        import sys, time
        class Slow(tf.keras.layers.Layer):
            def call(self, x):
                time.sleep(0.1)
                return x + 1
        net = tf.keras.Sequential([tf.keras.Input([1024]), *(Slow() for _ in range(30))])
        net(np.ones([2048, 1024], "float32")).numpy()
        step, kept = tf.function(lambda x: x + 1), []
        for index in range(int(sys.argv[1])):
            result = step(tf.ones([512, 512]))
            if index >= 2400:
                kept.append(result.numpy())
    """
    script = write(tmp_path / "job.py", V2, code)
    assert diagnose(script, 0).status("host-memory-growth") == "passed"
    answer = diagnose(script, 3000)
    # Each step keeps 1 MiB. The allocator may waste some more.
    assert 0.7 < answer.finding("host-memory-growth")["evidence"]["per_step_bytes"] / MIB < 2


@pytest.mark.parametrize(
    ("prelude", "loop"),
    [
        (V1, "session, one = tf.Session(), tf.constant(1)\nfor index in range(3000):\n    session.run(one)\n"),
        (V2, "step = tf.function(lambda: tf.constant(1))\nfor index in range(3000):\n    step()\n"),
        (V2, "for index, _ in enumerate(tf.data.Dataset.range(3000)):\n"),
    ],
    ids=["session", "function", "iterator"],
)
def test_a_late_leak_in_a_fast_loop_needs_no_sample_from_outside(forks, python, tmp_path, prelude, loop):
    leak = "    if index >= 2600:\n        kept.append(np.ones(1 << 17))\n"
    answer = forks(python).diagnose(write(tmp_path / "job.py", prelude, "kept = []\n" + loop + leak))
    steps = main_steps(Recording([read_launch(answer.recording)]).processes[-1])
    assert step_trend(steps, 100 * MIB).per_step_bytes / MIB == pytest.approx(1, rel=0.3)


def test_only_errors_that_reached_the_script_are_recorded_and_none_hides_a_later_one(forks, one_gpu, tmp_path):
    lines = [f"tf.function(lambda x: x + {number}, autograph=False)(tf.ones(2))\n" for number in range(35)]
    code = """
        try:
            [tf.fill([25 << 20], 1.0) for _ in range(12)]  # too much
        except tf.errors.OpError:
            pass
    """
    answer = forks(env=one_gpu).diagnose(write(tmp_path / "job.py", V2, *lines, code))
    assert answer.finding("gpu-out-of-memory", "too much") and len(answer.rows("errors")) == 1


@pytest.mark.skipif(os.getuid() != 0, reason="only root can change its user")
def test_a_child_that_may_not_record_leaves_the_checks_unknown(tmp_path):
    code = """
        import os
        if not os.fork():
            os.setuid(65534)
            tf.ones([2]) + 1
            os._exit(0)
        os.wait()
    """
    assert "change of user" in diagnose(write(tmp_path / "job.py", V2, code)).unknown["retracing"]
