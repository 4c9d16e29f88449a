"""`tfdoctor threads` in its three forms, and the reader of cgroup limits."""

import os
import subprocess

import psutil
import pytest

from tfdoctor.diagnosis.analysis.tuning import outcomes, winner
from tfdoctor.probes import cgroups
from tfdoctor.probes.live_process import look_at
from tfdoctor.recording.events.threads import Trial
from tfdoctor.recording.model import UnusableInput

from ..support.harness import NEWEST, V1, V2, ask, assert_refused, tfdoctor, write

V2_MOUNT = "30 24 0:26 / /sys/fs/cgroup rw,nosuid - cgroup2 cgroup2 rw"
V1_MOUNT = "33 25 0:29 {top} /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
POD = "kubepods.slice/kubepods-burstable.slice/pod7"
JOB = "slurm/uid_5/job_9"


def v1_quota(group, microseconds):
    return {
        f"cpu,cpuacct/{group}/cpu.cfs_{name}_us": value for name, value in (("quota", microseconds), ("period", 100000))
    }


TREES = {
    "Docker, v2": (V2_MOUNT, "0::/", {"cpu.max": "150000 100000"}, 1.5),
    "Docker, v2, no limit": (V2_MOUNT, "0::/", {"cpu.max": "max 100000"}, None),
    "Docker, v1": (V1_MOUNT.format(top="/docker/ab"), "4:cpu,cpuacct:/docker/ab", v1_quota(".", 300000), 3),
    "Docker, v1, no limit": (V1_MOUNT.format(top="/docker/ab"), "4:cpu,cpuacct:/docker/ab", v1_quota(".", -1), None),
    "Kubernetes, v2, limit on the pod": (
        V2_MOUNT,
        f"0::/{POD}/cri-1.scope",
        {f"{POD}/cpu.max": "50000 100000", f"{POD}/cri-1.scope/cpu.max": "200000 100000"},
        0.5,
    ),
    "Kubernetes, v1": (
        V1_MOUNT.format(top="/"),
        "3:cpuset:/other\n4:cpu,cpuacct:/kubepods/pod7/c1",
        {**v1_quota("kubepods/pod7/c1", 250000), **v1_quota("other", 1000)},
        2.5,
    ),
    "SLURM, v1": (
        V1_MOUNT.format(top="/"),
        f"4:cpu,cpuacct:/{JOB}/step_0/task_0",
        {**v1_quota(JOB, 400000), **v1_quota(f"{JOB}/step_0/task_0", -1)},
        4,
    ),
    "SLURM, v2": (
        V2_MOUNT,
        "0::/system.slice/slurmstepd.scope/job_9/step_0/user/task_0",
        {"system.slice/slurmstepd.scope/job_9/cpu.max": "600000 100000"},
        6,
    ),
    "no cgroups": ("", "", {}, None),
}


def lay_out(root, mount, membership, files):
    write(root / "proc/self/mountinfo", f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n{mount}\n")
    write(root / "proc/self/cgroup", f"{membership}\n")
    for name, text in files.items():
        write(root / "sys/fs/cgroup" / name, f"{text}\n")


@pytest.mark.parametrize("name", TREES)
def test_the_cpu_quota(tmp_path, name):
    *tree, cpus = TREES[name]
    lay_out(tmp_path, *tree)
    assert (cgroups.cpu_quota(root=tmp_path) or [None])[0] == cpus


def test_the_memory_limit_is_the_tightest_enclosing_one(tmp_path):
    files = {"a/memory.max": 4096, "a/b/memory.max": "max", "a/memory.stat": "anon 1000\nfile 3000"}
    lay_out(tmp_path, V2_MOUNT, "0::/a/b", files)
    limit, folder = cgroups.memory_limit(root=tmp_path)
    assert (limit, cgroups.memory_in_use(folder)) == (4096, 1000)


def test_the_pools_of_a_fresh_process(python):
    answer = ask("threads", "--python", python, "--intra", 3, "--inter", 5, env={"SLURM_CPUS_PER_TASK": "1"})
    pools = {row["pool"]: row["effective"] for row in answer.rows("thread_pools", basis="measured")}
    assert pools == {"intra-op": 3, "eager-inter-op": 5, "session-inter-op": 5}
    assert answer.rows("cpus", limit="usable")[0]["cpus"] == 1
    assert answer.finding("threads-oversubscribed")["evidence"]["limited_by"] == "SLURM's allocation"
    assert "TF_NUM_INTRAOP_THREADS=3" in answer.report["advice"][-1]["snippet"][0]


def test_the_default_pools_and_those_of_blas():
    answer = ask("threads", "--python", NEWEST, env={"OPENBLAS_NUM_THREADS": "1"})
    assert {row["effective"] for row in answer.rows("thread_pools")} == {len(os.sched_getaffinity(0))}
    assert {row["threads"] for row in answer.rows("native_pools", api="blas")} == {1}
    assert answer.alarms == []


def test_a_running_process_is_seen_from_outside(tmp_path):
    script = write(tmp_path / "kernel.py", V2, "tf.ones([2]) + 1\nprint(flush=True)\nwhile True: pass\n")
    with subprocess.Popen([NEWEST, script], stdout=subprocess.PIPE, env={"TF_NUM_INTEROP_THREADS": "7"}) as kernel:
        try:
            kernel.stdout.readline()
            answer = ask("threads", "--pid", kernel.pid)
            assert kernel.poll() is None
        finally:
            kernel.kill()
    assert answer.rows("threads", name="tf_Compute")[0]["threads"] == 7
    assert answer.rows("threads", name="main thread")[0]["busy"] == 1
    assert answer.rows("thread_variables") == [{"variable": "TF_NUM_INTEROP_THREADS", "value": "7"}]
    assert "cannot be known" in answer.report["advice"][0]["text"]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--intra", "-1"], "whole number"),
        (["--inter", "many"], "not many"),
        (["--pid", "99999999"], "no running process"),
        (["--pid", "x"], "--pid"),
        (["--tune"], "nothing to run"),
        (["--tune", "--pid", "1"], "only one of"),
    ],
)
def test_bad_input(words, phrase):
    assert_refused(tfdoctor("threads", *words), phrase)


def test_a_process_of_another_user(monkeypatch):
    def deny(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "environ", deny)
    with pytest.raises(UnusableInput, match="not yours to read"):
        look_at(os.getpid())


@pytest.mark.parametrize(
    ("default", "other", "wins"),
    [
        ((10, 10.2), (7, 7.1), True),
        ((10, 12), (9.6, 9.7), False),
        ((10, 10), (9.8, 9.8), False),
        ((10, 10), (5,), False),
    ],
    ids=["clear", "within the noise", "slight", "one run"],
)
def test_a_setting_must_beat_the_noise(default, other, wins):
    trials = [
        Trial(intra=size, inter=size, seconds=time) for size, times in enumerate([default, other]) for time in times
    ]
    assert (winner(outcomes(trials)) is not None) == wins


def test_tuning_times_steps_and_notices_the_scripts_own_settings(tmp_path):
    script = write(
        tmp_path / "fixed.py",
        V1,
        """
        session, one = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=3)), tf.ones([2])
        for _ in range(300):
            session.run(one)
        print("hidden")
        """,
    )
    answer = ask("threads", "--python", NEWEST, "--budget", 25, "--tune", script)
    assert answer.done.stderr.startswith("The script will run several times")
    default, limited = answer.rows("tuning")[:2]
    assert default["step"] == "session run" and default["step_seconds"] > 0 and not default["overridden"]
    assert limited["overridden"] and not answer.rows("tuning", recommended=True)
    assert "fixed.py:5" in answer.report["advice"][0]["text"]
