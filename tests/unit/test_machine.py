"""What is read from /proc and /sys: cgroup limits, cards and containers."""

import os

import psutil
import pytest

from tfdoctor.probes import cgroups
from tfdoctor.probes.live_process import observe_process
from tfdoctor.probes.machine import read_machine
from tfdoctor.recording.model import UnusableInput

from ..support.harness import write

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


@pytest.mark.parametrize(
    ("mount", "membership", "files", "expected"),
    [
        (V2_MOUNT, "0::/a/b", {"a/memory.events": "oom_kill 5", "a/b/memory.events": "oom 9\noom_kill 2"}, (2, True)),
        (
            "33 25 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory",
            "4:memory:/job",
            {"memory/job/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 3"},
            (3, True),
        ),
        (V2_MOUNT, "0::/", {}, (70, False)),
    ],
)
def test_kills_for_memory_are_counted_in_the_own_group_if_it_counts_them(tmp_path, mount, membership, files, expected):
    lay_out(tmp_path, mount, membership, files)
    write(tmp_path / "proc/vmstat", "pgfault 1\noom_kill 70\n")
    assert cgroups.memory_kills(tmp_path) == expected


def test_a_process_of_another_user(monkeypatch):
    def deny(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "environ", deny)
    with pytest.raises(UnusableInput, match="not yours to read"):
        observe_process(os.getpid())


def test_a_card_and_a_container_show_in_the_file_system(tmp_path):
    write(tmp_path / "sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n")
    write(tmp_path / "sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n")
    write(tmp_path / ".dockerenv", "")
    machine = read_machine(tmp_path)
    assert (machine.nvidia_on_pci, machine.container, machine.nvidia_device_files) == (True, True, False)
