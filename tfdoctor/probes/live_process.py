"""Observes a running process from outside, without stopping or signalling it."""

import re
import time
from collections import defaultdict

import psutil

from ..recording.events.base import Event
from ..recording.events.threads import LiveProcess, ThreadGroup
from ..recording.model import UnusableInput
from .cpus import cpu_seconds, read_cpu_limits, read_thread_variables, thread_seconds
from .machine import read_text

# A hundred of the kernel's ticks, which gives each thread's use to about 1%.
WATCH_SECONDS = 1.0
# Above the noise of the kernel's 10 ms ticks.
BUSY_CORES = 0.05


def observe_process(pid: int) -> list[Event]:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(pid)
        variables = process.environ()
        return [read_cpu_limits(pid, variables), read_thread_variables(variables), _watch(process)]
    except (psutil.NoSuchProcess, OverflowError):
        raise UnusableInput(f"there is no running process {pid}") from None
    except psutil.AccessDenied:
        raise UnusableInput(f"process {pid} is not yours to read; run this as its owner") from None


def _watch(process: psutil.Process) -> LiveProcess:
    start, spent, before = time.monotonic(), cpu_seconds(process), thread_seconds(process)
    time.sleep(WATCH_SECONDS)
    after, seconds = thread_seconds(process), time.monotonic() - start
    cores: dict[str, list[float]] = defaultdict(list)
    for thread, total in after.items():
        name = read_text(f"/proc/{process.pid}/task/{thread}/comm").strip()
        group = "main thread" if thread == process.pid else "unnamed" if name in ("", process.name()) else name
        cores[re.sub(r"(?<=^tf_Compute)\d+", "", group)].append((total - before.get(thread, 0)) / seconds)
    maps = read_text(f"/proc/{process.pid}/maps")
    return LiveProcess(
        pid=process.pid,
        name=process.name(),
        seconds=seconds,
        cores=(cpu_seconds(process) - spent) / seconds,
        has_tensorflow="_pywrap_tensorflow" in maps if maps else None,
        groups=[
            ThreadGroup(name, len(used), sum(share >= BUSY_CORES for share in used), sum(used))
            for name, used in cores.items()
        ],
    )
