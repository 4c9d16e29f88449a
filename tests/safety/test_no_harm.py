"""A script runs wrapped as it does bare, whatever goes wrong inside tfdoctor."""

import json
import re
import signal
import subprocess
import sys

import pytest

from ..support.harness import (
    NEWEST,
    PROGRAMS,
    TFDOCTOR,
    V1,
    V2,
    ask,
    diagnose,
    execute,
    overlay,
    tensorflow_version,
    tfdoctor,
    wait_for,
    write,
)
from ..support.shared_runs import VERSION_2, ending_with

LEAK = """
sess = tf.Session()
for step in range(10):
    print(sess.run(tf.constant(step)), flush=True)  # leak
"""
DIGITS = "".join(f"{step}\n" for step in range(10))


def traceback_in(stderr):
    text = stderr[stderr.index("Traceback (most recent call last)") :]
    # 2.4 lists an op's inputs in an order that changes from run to run.
    return re.sub(r"(?m)^ \S+ \(defined at .*$", "", text)


def test_a_self_describing_script_sees_no_difference(python):
    script = PROGRAMS / "describe_self.py"
    bare = execute([python, script, "-v", "--help"], cwd=PROGRAMS)
    wrapped = diagnose(script, "-v", "--help", python=python, status=1, cwd=PROGRAMS)
    assert bare.returncode == 1
    assert "InvalidArgumentError" in bare.stderr
    assert wrapped.done.stdout == bare.stdout
    seen = traceback_in(wrapped.done.stderr)
    if execute([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).returncode:
        seen, extra_frames = re.subn(
            r'  File "[^"]*(?:hooks?|agent/sessions/runs)\.py", line \d+, in \w+\n(    .*\n)?', "", seen
        )
        assert extra_frames == 2
    assert seen == traceback_in(bare.stderr)
    assert wrapped.alarms == ["graph-growth"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("raise ValueError", 1),
        ("os._exit(7)", 7),
        ("ctypes.string_at(0)", 128 + signal.SIGSEGV),
        ("os.kill(os.getpid(), 9)", 128 + signal.SIGKILL),
        ("os.execve('/bin/true', ['true'], {})", 0),
    ],
)
def test_any_ending_still_gets_its_report(ending, status):
    answer = ending_with(ending, status)
    assert answer.finding("graph-growth", "leak")["evidence"]["runs"] == 10


def test_a_hook_that_raises_costs_one_check(forks, tmp_path):
    sabotage = "tf.Graph.get_operations = lambda self: 1 / 0\n"
    answer = forks().diagnose(write(tmp_path / "odd.py", V1, sabotage, LEAK), sabotaged=True)
    assert answer.done.stdout == DIGITS
    assert "ZeroDivisionError" in answer.unknown["graph-growth"]
    assert answer.status("session-churn") == "passed"
    assert answer.rows("sessions")[0]["runs"] == 10


def test_a_hook_that_the_script_discards_is_reported(forks, tmp_path):
    discard = """
    from tensorflow.python.client.session import BaseSession
    BaseSession._do_run = BaseSession._do_run.__wrapped__
    """
    answer = forks().diagnose(write(tmp_path / "unhook.py", V1, discard, LEAK))
    assert answer.done.stdout == DIGITS
    assert "the script replaced BaseSession._do_run" in answer.unknown["graph-growth"]


@pytest.mark.parametrize("when", ["at the start", "midway"])
def test_a_full_disk_costs_the_checks_and_not_the_script(tmp_path, when):
    fill = "import resource, tempfile; tempfile.gettempdir(); resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    parts = (fill, V1) if when == "at the start" else (V1, fill)
    answer = diagnose(write(tmp_path / "full.py", *parts, LEAK))
    assert answer.done.stdout == DIGITS
    assert "the recording is incomplete" in answer.unknown["graph-growth"]
    assert [check["rule"] for check in answer.report["checks"] if check["status"] == "passed"] == []


def test_a_script_may_move_rewrite_argv_close_descriptors_and_mock_the_system(tmp_path):
    upheaval = """
    import os, sys, tempfile
    from unittest import mock
    folder = tempfile.mkdtemp()
    os.chdir(folder)
    os.rmdir(folder)
    sys.argv[:] = []
    os.closerange(3, 200)
    own = open(__file__ + ".out", "w")
    for name in ("os.open", "os.write", "os.close", "time.time", "json.dumps", "mmap.mmap", "builtins.open"):
        mock.patch(name, side_effect=RuntimeError).start()
    """
    answer = diagnose(write(tmp_path / "wild.py", V1, upheaval, LEAK))
    assert answer.finding("graph-growth", "leak")
    assert (tmp_path / "wild.py.out").read_text() == ""


def test_a_running_script_can_be_reported_on_and_outlives_a_killed_tfdoctor(tmp_path):
    script = write(tmp_path / "waits.py", V1, LEAK, "print(input()); sess.run(tf.constant(0)); print('done')")
    command = [*TFDOCTOR, "run", "--python", NEWEST, "--record", tmp_path / "live", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: process.stdout.readline() == "9\n")
        live = ask("report", tmp_path / "live")
        process.kill()
        assert process.communicate("hello\n")[0] == "hello\ndone\n"
    assert live.alarms == ["graph-growth"]
    assert live.report["runs"][0]["exit_status"] is None
    assert ask("report", tmp_path / "live").rows("graphs")[0]["runs"] == 11


def test_a_forked_child_keeps_the_scripts_own_signal_handler(forks, tmp_path):
    code = """
        import os, signal
        signal.signal(signal.SIGABRT, lambda *_: os._exit(5))
        if os.fork() == 0:
            os.kill(os.getpid(), signal.SIGABRT)
        print(os.WEXITSTATUS(os.wait()[1]))
        """
    assert forks().diagnose(write(tmp_path / "handler.py", V1, code)).done.stdout == "5\n"


@pytest.mark.parametrize("interpreter", [python for python in VERSION_2 if tensorflow_version(python) >= (2, 13)])
def test_autograph_errors_saved_models_and_losses_are_as_they_are_bare(interpreter, tmp_path):
    script, env = PROGRAMS / "describe_keras.py", {"PYTHONHASHSEED": "0", "TF_ENABLE_ONEDNN_OPTS": "0"}
    bare = execute([interpreter, script, tmp_path / "bare"], env=env)
    assert bare.returncode == 0, bare.stderr
    assert diagnose(script, tmp_path / "wrapped", python=interpreter, env=env).done.stdout == bare.stdout


def test_coverage_does_not_measure_the_agent(tmp_path):
    script = write(tmp_path / "job.py", V2, "tf.function(lambda x: x + 1, autograph=False)(tf.ones([2]))")
    env = {"PYTHONPATH": overlay("coverage")}
    assert tfdoctor("run", "-m", "coverage", "run", script, cwd=tmp_path, env=env).returncode == 0
    assert execute([sys.executable, "-m", "coverage", "json"], cwd=tmp_path, env=env).returncode == 0
    assert list(json.loads((tmp_path / "coverage.json").read_text())["files"]) == ["job.py"]
