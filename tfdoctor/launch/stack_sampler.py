"""Samples the Python stacks of the processes that have loaded TensorFlow, one window of time after another.

py-spy writes only when it ends. With windows, a recording is never far behind, and the rate can fall with time.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ..recording.events.process import ProcessEnded, ProcessStarted, TensorflowLoaded
from ..recording.writer import Writer
from .py_spy import CannotSample, Window
from .stack_tree import FileNamer, Room, StackTree
from .streams import EventTail

# The first windows are short, so that an early report has lines. Starting one takes about 25 ms.
WINDOW_SECONDS = (2, 4, 8, 15)
MAX_RATE, MIN_RATE = 100, 4
# A short run needs some hundreds of samples, and may take the first share of a core for them.
# After BURST_SECONDS that falls in step with the run's age, down to the second.
BURST_LOAD, LASTING_LOAD = 0.05, 0.008
BURST_SECONDS = 6
# More processes at once would each get too few samples.
MAX_PROCESSES = 4
# How often a new process is checked for having loaded TensorFlow. Its import is timed by the agent.
_POLL_SECONDS = 0.05
# py-spy ends at its next sample. One that takes longer than this has hung.
_STOP_SECONDS = 2.0


class StackSampler:
    def __init__(self, writer: Writer, name_file: FileNamer) -> None:
        self._writer = writer
        self._name_file = name_file
        self._room = Room()
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._windows: dict[int, Window] = {}
        self._first_sample: float | None = None

    def follow(self, events: Path, started: ProcessStarted) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if self._stopped.is_set():
            return
        if len(self._threads) >= MAX_PROCESSES:
            reason = f"only {MAX_PROCESSES} processes are sampled at a time"
            self._writer.event("stacks-unreadable", pid=started.pid, reason=reason)
            return
        thread = threading.Thread(target=self._run, args=(events, started), name="tfdoctor-stacks", daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
        for end in (Window.interrupt, Window.kill):
            for window in list(self._windows.values()):
                end(window)
            for thread in self._threads:
                thread.join(_STOP_SECONDS)

    def _run(self, events: Path, started: ProcessStarted) -> None:
        try:
            with suppress(psutil.NoSuchProcess):
                process, tail = psutil.Process(started.pid), EventTail(events)
                while not tail.read(TensorflowLoaded):
                    if self._stopped.wait(_POLL_SECONDS) or not _is_running(process):
                        return
                self._sample(process, tail, StackTree(self._writer, started, self._room, self._name_file))
        except CannotSample as error:
            self._writer.event("stacks-unreadable", pid=started.pid, reason=str(error))
        except Exception as error:
            self._writer.event("stacks-unreadable", pid=started.pid, reason=f"sampling failed: {error!r}")

    def _sample(self, process: psutil.Process, tail: EventTail, tree: StackTree) -> None:
        rate, lengths, began = MAX_RATE, iter(WINDOW_SECONDS), time.time()
        self._first_sample = self._first_sample or began
        while _is_running(process):
            with self._lock:
                if self._stopped.is_set():
                    return
                seconds, file = next(lengths, WINDOW_SECONDS[-1]), tail.path.with_suffix(".stacks.new")
                window = self._windows[process.pid] = Window(process.pid, file, rate, seconds)
            own_cpu = time.thread_time()
            try:
                samples = window.read()
            except CannotSample:
                # It was too late for a process that was ending.
                if self._stopped.is_set() or tail.read(ProcessEnded) or not _is_running(process):
                    return
                raise
            finally:
                del self._windows[process.pid]
            now, ends = time.time(), [event.time for event in tail.read(ProcessEnded)]
            tree.add(samples, max(min([now, *ends]) - began, 0))
            if ends:
                return
            load = (samples.cpu_seconds + time.thread_time() - own_cpu) / (now - began)
            rate, began = self._next_rate(rate, load, now - self._first_sample), now

    def _next_rate(self, rate: int, load: float, age: float) -> int:
        allowed = max(BURST_LOAD * min(BURST_SECONDS / age, 1), LASTING_LOAD) / (len(self._windows) + 1)
        return round(min(max(rate * allowed / max(load, 1e-4), MIN_RATE), MAX_RATE))


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
