"""Too many threads, CPU use outside the pools, and forks."""

import os
import signal
import subprocess

from tfdoctor.recording.events.threads import CpuUse
from tfdoctor.recording.model import Stream
from tfdoctor.recording.reader import read_launch

from ..cures.applying import exported
from ..support.harness import TFDOCTOR, V1, V2, diagnose, wait_for, write
from ..support.synthetic import judge_launches


def test_workers_that_each_take_every_core(forks, tmp_path):
    script = write(
        tmp_path / "workers.py",
        V2,
        """
        import multiprocessing, sys
        def work(barrier):
            tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
            x = tf.ones([200, 200])
            barrier.wait()
            tf.matmul(x, x)
            barrier.wait()
        fork = multiprocessing.get_context("fork")
        count = int(sys.argv[2])
        barrier = fork.Barrier(count)
        workers = [fork.Process(target=work, args=[barrier]) for _ in range(count)]
        [worker.start() for worker in workers]
        [worker.join() for worker in workers]
        """,
    )
    launch = read_launch(forks().diagnose(script, 0, 3).recording)
    # On a busy machine the workers get so little CPU that they would seem to be waiting.
    launch.watcher = Stream(event for event in launch.watcher.events if not isinstance(event, CpuUse))
    answer = judge_launches(launch)
    evidence = answer.finding("threads-oversubscribed")["evidence"]
    assert (evidence["workers"], evidence["threads"]) == (3, 3 * len(os.sched_getaffinity(0)))
    assert answer.alarms == ["threads-oversubscribed"]
    assert forks().diagnose(script, 1, 2).status("threads-oversubscribed") == "passed"


def as_on_an_idle_machine(folder):
    """The main thread never waits, so on an idle machine the clock would show that thread's CPU time."""
    launch = read_launch(folder)
    for use in launch.watcher.all(CpuUse):
        for point in use.points:
            point.time = point.main
    return judge_launches(launch)


def test_blas_ignores_tensorflows_limit_until_the_cure_is_applied(tmp_path):
    script = write(
        tmp_path / "blas.py",
        V2,
        """
        import time
        tf.ones([2]) + 1
        x, end = np.ones([1200, 1200]), time.thread_time() + 2.5
        while time.thread_time() < end:
            x @ x
        """,
    )
    env = {"TF_NUM_INTRAOP_THREADS": "1", "OPENBLAS_NUM_THREADS": "2"}
    sick = as_on_an_idle_machine(diagnose(script, env=env).recording)
    cure = exported(sick.finding("threads-outside-limit")["fix"])
    cured = as_on_an_idle_machine(diagnose(script, env=env | cure).recording)
    assert cured.status("threads-outside-limit") == "passed"
    for answer in (sick, cured):
        cores = {row["threads"].split(":")[0]: row["average_cores"] for row in answer.rows("cpu_time")}
        assert cores["intra-op pool"] < 0.1 < cores["main thread"]
        assert (cores["the rest"] > 0.25) == (answer is sick)


def test_a_child_that_hangs_is_diagnosed_after_ctrl_c(tmp_path, python):
    script = write(
        tmp_path / "hang.py",
        V1,
        """
        import os, signal, sys
        total = tf.reduce_sum(tf.random_normal([500, 500]))
        tf.Session().run(total)
        if os.fork() == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            session = tf.Session()
            open(sys.argv[1], "w").close()
            session.run(total)
        os.wait()
        """,
    )
    command = [*TFDOCTOR, "run", "--python", python, script, tmp_path / "ready"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for((tmp_path / "ready").exists)
        os.killpg(process.pid, signal.SIGINT)
        report = process.communicate()[1]
    assert "warning[fork-after-init]" in report and "if os.fork() == 0:" in report


def test_forks_that_leave_tensorflow_alone_are_fine(forks, tmp_path):
    script = write(
        tmp_path / "fine.py",
        V2,
        """
        import multiprocessing, os, subprocess, sys
        weights = tf.Variable([1.0])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(abs, range(9))
        subprocess.run(["true"], preexec_fn=os.getpid)
        if os.fork() == 0:
            os.execv(sys.executable, [sys.executable, "-c", "import tensorflow as tf; tf.ones([2]) + 1"])
        os.wait()
        """,
    )
    answer = forks().diagnose(script)
    assert answer.status("fork-after-init") == "passed"
