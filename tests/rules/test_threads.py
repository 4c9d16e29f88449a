"""Too many threads, CPU use outside the pools, and forks."""

import os
import signal
import subprocess

import pytest

from tfdoctor.recording.events.threads import CpuLimits, CpuPoint, CpuUse, Pool

from ..support.harness import NEWEST, TFDOCTOR, V1, V2, diagnose, wait_for, write
from ..support.synthetic import judge, judge_launches, launch, stream


def pool(size, cpus=8, time=1.0, **fields):
    return Pool(number=1, pool="intra-op", size=size, cpus=list(range(cpus)), time=time, **fields)


def cpu_use(pid=100, seconds=10, total=1.0, intra=0.0, main=0.0, start=1):
    points = [CpuPoint(start + at, total * at, intra * at, 0, main * at) for at in range(seconds + 1)]
    return CpuUse(pid=pid, by_thread=True, points=points)


@pytest.mark.parametrize(
    ("size", "limits", "found"),
    [
        (8, {}, False),
        (15, {}, False),
        (16, {}, True),
        (8, {"quota": 2}, True),
        (8, {"quota": 6}, False),
        (8, {"slurm": 4}, True),
        (2, {"quota": 0.5}, True),
        (1, {"quota": 0.2}, False),
    ],
)
def test_one_pool_against_the_cpus_allowed(size, limits, found):
    assert bool(judge(pool(size), watcher=[CpuLimits(**limits)]).findings("threads-oversubscribed")) == found


@pytest.mark.parametrize(
    ("second_start", "second_cores", "found"),
    [(2, 1, True), (20, 1, False), (2, 0.01, False)],
    ids=["together", "in turn", "one only waits"],
)
def test_workers_add_up_only_while_they_are_busy_together(second_start, second_cores, found):
    streams = stream(pool(8), pid=1), stream(pool(8, time=second_start), pid=2)
    uses = [cpu_use(1), cpu_use(2, total=second_cores, start=second_start)]
    assert bool(judge_launches(launch(*streams, watcher=uses)).findings("threads-oversubscribed")) == found


@pytest.mark.parametrize(
    ("requested", "use", "status"),
    [
        (1, {"total": 3, "main": 1}, "found"),
        (1, {"total": 1.2, "main": 1}, "passed"),
        (1, {"total": 2, "main": 1, "intra": 1}, "passed"),
        (None, {"total": 3, "main": 1}, "not-applicable"),
    ],
)
def test_cpu_use_outside_a_limit(requested, use, status):
    assert judge(pool(1, requested=requested), watcher=[cpu_use(**use)]).status("threads-outside-limit") == status


def test_workers_that_each_take_every_core(tmp_path):
    script = write(
        tmp_path / "workers.py",
        V2,
        """
        import multiprocessing, sys, time
        def work(barrier):
            tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
            x = tf.ones([200, 200])
            barrier.wait()
            end = time.time() + 1.5
            while time.time() < end:
                tf.matmul(x, x)
        fork = multiprocessing.get_context("fork")
        count = int(sys.argv[2])
        barrier = fork.Barrier(count)
        workers = [fork.Process(target=work, args=[barrier]) for _ in range(count)]
        [worker.start() for worker in workers]
        [worker.join() for worker in workers]
        """,
    )
    answer = diagnose(script, 0, 3)
    evidence = answer.finding("threads-oversubscribed")["evidence"]
    assert (evidence["workers"], evidence["threads"]) == (3, 3 * len(os.sched_getaffinity(0)))
    assert answer.alarms == []
    assert diagnose(script, 1, 2).status("threads-oversubscribed") == "passed"


@pytest.mark.alone
@pytest.mark.parametrize(("blas_threads", "status"), [("2", "found"), ("1", "passed")])
def test_blas_ignores_tensorflows_limit(tmp_path, blas_threads, status):
    script = write(
        tmp_path / "blas.py",
        V2,
        """
        import time
        tf.ones([2]) + 1
        x, end = np.ones([1200, 1200]), time.time() + 3
        while time.time() < end:
            x @ x
        """,
    )
    answer = diagnose(script, env={"TF_NUM_INTRAOP_THREADS": "1", "OPENBLAS_NUM_THREADS": blas_threads})
    assert answer.status("threads-outside-limit") == status
    cores = {row["threads"].split(":")[0]: row["average_cores"] for row in answer.rows("cpu_time")}
    assert cores["intra-op pool"] < 0.1 < cores["main thread"]
    assert (cores["the rest"] > 0.25) == (status == "found")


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


def test_forks_that_leave_tensorflow_alone_are_fine(tmp_path):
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
    answer = diagnose(script, python=NEWEST)
    assert answer.status("fork-after-init") == "passed"
