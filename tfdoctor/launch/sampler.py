"""Samples the memory and CPU time of every process that writes to the recording."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from ..probes import cgroups
from ..probes.cpus import cpu_seconds, thread_seconds
from ..recording.counters import MISSING, Counters, Series
from ..recording.events.process import ProcessStarted
from ..recording.events.threads import Pool
from ..recording.vocabulary import Area, PoolKind, Role
from ..recording.writer import Writer
from .streams import EventTail, LocalStreams

# Short enough to give a curve for a loop of one second. The interval grows as the run goes on.
FIRST_INTERVAL_SECONDS = 0.04
# A killed script's last memory figure should be recent.
LONGEST_INTERVAL_SECONDS = 1.0
# The kernel counts CPU time in ticks of 10 ms, so shorter spans give false peaks.
CPU_INTERVAL_SECONDS = 0.25
# Each of the two kinds of sampling is spaced out so as to take no more than this share of a core.
MAX_LOAD = 0.003
# The series of this many processes fit in the watcher's counters.
MAX_PROCESSES = 128
_GROUPS = ("total", "intra", "inter", "main")


class _Followed:
    """One process, and the part of its stream that has been read."""

    def __init__(self, writer: Writer, events: Path, pid: int) -> None:
        self._writer = writer
        self._tail = EventTail(events)
        self._process = psutil.Process(pid)
        self._pools: dict[int, str] = {}
        self._has_started = False
        self._seen: dict[int, float] = {}
        self._spent = dict.fromkeys(_GROUPS, 0.0)
        self._cpu_sampled = 0.0
        self._cpu: tuple[Counters, Series] | None = None
        self._memory, self.memory_series = writer.series(
            "memory-use",
            ("peak_bytes", "available_bytes"),
            ("time", "resident_bytes"),
            192,
            FIRST_INTERVAL_SECONDS / 2,
            pid=pid,
        )
        self._memory.available_bytes = MISSING

    def sample_memory(self, available_bytes: int) -> None:
        now, resident = time.time(), self._process.memory_info().rss
        # Nothing is resident in a process that has ended, but has not been collected.
        if not resident:
            raise psutil.ZombieProcess(self._process.pid)
        self.memory_series.add(now, resident)
        self._memory.peak_bytes = max(self._memory.peak_bytes, resident)
        self._memory.available_bytes = available_bytes

    def sample_cpu(self) -> None:
        self._read_pools()
        if self._has_started:
            self._sample_cpu(time.time())

    def _read_pools(self) -> None:
        for pool in self._tail.read(Pool):
            role = Role.INTRA if pool.pool == PoolKind.INTRA_OP else Role.INTER
            self._pools.update(dict.fromkeys(pool.thread_ids, role))
            self._has_started = True

    def _sample_cpu(self, now: float) -> None:
        # Only Linux's thread ids are those that the agent saw.
        threads = thread_seconds(self._process) if self._pools else {}
        before = dict(self._spent)
        self._spent["total"] = cpu_seconds(self._process)
        for thread, seconds in threads.items():
            group = "main" if thread == self._process.pid else self._pools.get(thread)
            if group:
                self._spent[group] += max(seconds - self._seen.get(thread, 0), 0)
        self._seen = threads
        if self._cpu is None:
            peaks = tuple(f"peak_{group}" for group in (*_GROUPS, "other"))
            self._cpu = self._writer.series(
                "cpu-use",
                peaks,
                ("time", *_GROUPS),
                64,
                CPU_INTERVAL_SECONDS,
                pid=self._process.pid,
                by_thread=bool(threads),
            )
        else:
            cores = {group: (self._spent[group] - before[group]) / (now - self._cpu_sampled) for group in _GROUPS}
            cores["other"] = cores["total"] - cores["intra"] - cores["inter"] - cores["main"]
            for group, used in cores.items():
                setattr(self._cpu[0], f"peak_{group}", max(getattr(self._cpu[0], f"peak_{group}"), used))
        self._cpu[1].add(now, *self._spent.values())
        self._cpu_sampled = now


class Sampler:
    def __init__(self, folder: Path, writer: Writer, on_process: Callable[[Path, ProcessStarted], None]) -> None:
        self._writer = writer
        self._on_process = on_process
        self._streams = LocalStreams(folder)
        self._seen = 0
        self._followed: list[_Followed] = []
        self._limit = cgroups.memory_limit()
        self._available = (0.0, 0)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="tfdoctor-sampler", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._sample_until_stopped()
            self._discover()
            self._streams.trim_ended()
        except Exception as error:
            self._writer.event("fault", area=Area.SAMPLING, reason=f"sampling failed: {error!r}")

    def _sample_until_stopped(self) -> None:
        cpu_due = 0.0
        while True:
            self._discover()
            if time.monotonic() >= cpu_due:
                self._streams.trim_ended()
                rest = self._for_each(_Followed.sample_cpu)
                cpu_due = time.monotonic() + max(CPU_INTERVAL_SECONDS, rest)
            available = self._available_bytes()
            rest = self._for_each(partial(_Followed.sample_memory, available_bytes=available))
            wanted = min((2 * one.memory_series.spacing for one in self._followed), default=0.1)
            if self._stopped.wait(max(min(wanted, LONGEST_INTERVAL_SECONDS), rest)):
                return

    def _discover(self) -> None:
        for events, started in self._streams.discover():
            self._follow(events, started.pid)
            if self._seen <= MAX_PROCESSES and not self._stopped.is_set():
                self._on_process(events, started)

    def _for_each(self, sample: Callable[[_Followed], None]) -> float:
        """Returns how long to rest after this much work."""
        started = time.thread_time()
        for followed in list(self._followed):
            try:
                sample(followed)
            except (psutil.Error, OSError):
                self._followed.remove(followed)
        return (time.thread_time() - started) / MAX_LOAD

    def _follow(self, events: Path, pid: int) -> None:
        self._seen += 1
        if self._seen <= MAX_PROCESSES:
            with suppress(psutil.Error):
                self._followed.append(_Followed(self._writer, events, pid))
        elif self._seen == MAX_PROCESSES + 1:
            self._writer.event("fault", area=Area.SAMPLING, reason=f"only {MAX_PROCESSES} processes were sampled")

    def _available_bytes(self) -> int:
        if time.monotonic() - self._available[0] >= LONGEST_INTERVAL_SECONDS:
            available = psutil.virtual_memory().available
            if self._limit and (held := cgroups.memory_in_use(self._limit[1])) is not None:
                available = min(available, max(self._limit[0] - held, 0))
            self._available = (time.monotonic(), available)
        return self._available[1]
