"""Kills at random moments, crowds of threads and children, and tfdoctors in each other's way."""

import json
import os
import random
import subprocess
import time

import psutil
import pytest

from tfdoctor.diagnosis.engine import diagnose as diagnose_recording
from tfdoctor.recording.model import Recording
from tfdoctor.recording.reader import read_launch

from ..support.harness import NEWEST, TFDOCTOR, V1, ask, diagnose, wait_for, write

GROW = """
    def grow(runs):
        with tf.Graph().as_default(), tf.Session() as sess:
            for _ in range(runs):
                sess.run(tf.ones([2]) + 1)  # grow
    """


def test_processes_killed_at_random_moments_leave_readable_recordings(tmp_path):
    code = """
        import os, random, time
        random.seed(3)
        for number in range(16):
            reader, writer = os.pipe()
            child = os.fork()
            while not child:
                grow(12)
                os.write(writer, b".")
            # Some may die while they start. The others have certainly recorded something.
            if number % 2:
                os.read(reader, 1)
            time.sleep(random.uniform(0, 0.2))
            os.kill(child, 9)
            os.wait()
        """
    answer = diagnose(write(tmp_path / "victims.py", V1, GROW, code))
    assert not any("damaged" in reason for reason in answer.unknown.values())
    assert len(answer.rows("processes")) > 8 and answer.finding("graph-growth", "grow")


def assert_readable(folder):
    report = diagnose_recording(Recording([read_launch(folder)]))
    assert not any("damaged" in (check.reason or "") for check in report.checks)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_script_outlives_a_killed_tfdoctor(tmp_path, standin, seed):
    code = """
        import sys
        print(flush=True)
        for _ in range(4): grow(12)
        input()
        for _ in range(4): grow(12)
        open(sys.argv[1], "w").close()
        """
    own = ["run", "--python", NEWEST, "--record", tmp_path / "run", write(tmp_path / "job.py", V1, GROW, code)]
    env = {name: value for name, value in {**os.environ, **standin.gpu()}.items() if value is not None}
    with subprocess.Popen(
        [*TFDOCTOR, *own, tmp_path / "done"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
    ) as watcher:
        watcher.stdout.readline()
        children = psutil.Process(watcher.pid).children()
        time.sleep(random.Random(seed).uniform(0, 0.8))
        watcher.kill()
        watcher.wait()
        # The script does its second half only after the kill and a first reading.
        assert_readable(tmp_path / "run")
        watcher.stdin.write(b"\n")
        watcher.stdin.flush()
        wait_for(lambda: assert_readable(tmp_path / "run") or (tmp_path / "done").exists())
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    answer = ask("report", tmp_path / "run")
    assert answer.alarms == ["graph-growth"] and sum(row["runs"] for row in answer.rows("graphs")) == 96


def test_32_threads_and_16_children(tmp_path):
    code = """
        import multiprocessing, threading
        def crowd(runners):
            [runner.start() for runner in runners]
            [runner.join() for runner in runners]
        crowd([multiprocessing.get_context("fork").Process(target=grow, args=[8]) for _ in range(16)])
        crowd([threading.Thread(target=grow, args=[8]) for _ in range(32)])
        """
    answer = diagnose(write(tmp_path / "crowd.py", V1, GROW, code))
    assert len(answer.rows("processes")) == len(answer.finding("graph-growth", "grow")["processes"]) == 17
    assert [row["runs"] for row in answer.rows("graphs")] == [8] * 48 and answer.unknown == {}


def test_two_at_once_and_one_inside_another(tmp_path):
    script = write(tmp_path / "job.py", V1, GROW, "grow(8)\n")

    def command(name):
        return [*TFDOCTOR, "run", "--python", NEWEST, "-o", tmp_path / f"{name}.json"]

    both = [[*command("alone"), script], [*command("outer"), "--", *command("inner"), script]]
    assert [process.wait() for process in [subprocess.Popen(words) for words in both]] == [0, 0]
    alone, outer, inner = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("alone", "outer", "inner"))
    assert [[row["runs"] for row in report["tables"]["graphs"]] for report in (alone, outer, inner)] == [[8], [], [8]]
    assert outer["nothing_recorded"] and alone["runs"][0]["recording"] != inner["runs"][0]["recording"]


def test_a_missing_hook_point_and_a_topic_that_fails_cost_only_their_checks(tmp_path):
    code = """
        import sys
        import _tfdoctor.agent.internals as internals
        places = ("tensorflow.python.eager.context:renamed",)
        internals.FUNCTION_TRACE = internals.FUNCTION_TRACE._replace(places=places)
        import _tfdoctor.agent.threads.settings as settings
        settings.ThreadSettings.__init__ = lambda *_: 1 / 0
        """
    answer = diagnose(write(tmp_path / "future.py", code, V1, GROW, "grow(8)\n"), sabotaged=True)
    assert "ZeroDivisionError" in answer.unknown["threads-ignored"]
    assert "has no renamed to observe" in answer.unknown["retracing"]
    assert answer.alarms == ["graph-growth"] and answer.status("session-leak") == "passed"
