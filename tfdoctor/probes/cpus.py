"""The CPUs that a process may use, and the variables that bear on its threads."""

import os
from collections.abc import Mapping
from contextlib import suppress

import psutil

from ..recording.events.threads import CpuLimits, ThreadVariables
from ..recording.variables import THREAD_VARIABLES
from . import cgroups


def read_cpu_limits(pid: int | None = None, variables: Mapping[str, str] = os.environ) -> CpuLimits:
    affinity = None
    # macOS has no affinity.
    with suppress(AttributeError, psutil.Error):
        affinity = len(psutil.Process(pid).cpu_affinity())
    quota, memory = cgroups.cpu_quota(pid or "self"), cgroups.memory_limit(pid or "self")
    slurm = variables.get("SLURM_CPUS_PER_TASK") or variables.get("SLURM_CPUS_ON_NODE") or ""
    return CpuLimits(
        logical=psutil.cpu_count(),
        physical=psutil.cpu_count(logical=False),
        affinity=affinity,
        quota=quota[0] if quota else None,
        quota_file=str(quota[1]) if quota else None,
        slurm=int(slurm) if slurm.isdecimal() else None,
        memory_limit_bytes=memory[0] if memory else None,
    )


def read_thread_variables(variables: Mapping[str, str] = os.environ) -> ThreadVariables:
    return ThreadVariables(values={name: variables[name] for name in THREAD_VARIABLES if name in variables})


def thread_seconds(process: psutil.Process) -> dict[int, float]:
    return {thread.id: thread.user_time + thread.system_time for thread in process.threads()}


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
