from collections.abc import Iterator

from ...recording.events.base import Stack
from ...recording.events.process import Crash, KilledForMemory, LineSeen, ProcessEnded
from ...recording.model import Launch, Process, Recording
from ...recording.vocabulary import Area
from ..analysis.endings import outcome
from ..catalog import NotApplicable, Rule, Unknown
from ..knowledge.messages import MATTERS
from ..types import Fact, Finding
from ..units import MIB, count, duration, size

EXPLANATION = """\
A process that dies by a signal leaves no traceback. tfdoctor's recording is current to the last
moment, so it gives the last known line and the memory curve.

- SIGKILL comes from outside: the kernel when memory runs out, a scheduler at a limit, or a person.
  The kernel's own count of such kills, and the memory that was left, tell these apart.
- SIGSEGV and SIGBUS are crashes in native code. Mismatched libraries are the usual cause, so run
  `tfdoctor env`.
- SIGABRT follows a failed check, which TensorFlow prints just before.
- SIGILL means that the CPU lacks an instruction that the build uses, usually AVX.

For a crash on Linux the line is exact. For SIGKILL it is the last line at which tfdoctor measured
a TensorFlow call, and the finding says how long before the end that was. Ctrl-C and SIGTERM are
requests to stop, and give no finding.

The signal that ends a child is not seen. If the program fails, a child was cut off, and the kernel
killed a process in the program's own control group for lack of memory, the finding says just that.
Where only the whole machine's count of kills is known, the check is `unknown`.
"""

_BY_NUMBER = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV"}
# With less than this left at the last sample, memory was the likely cause.
NEARLY_FULL_BYTES = 200 * MIB
_KNOWN = {known.cause: known for known in MATTERS if known.rule == "process-killed"}


def check(recording: Recording) -> Iterator[Finding]:
    doubt = None
    for launch in recording.launches:
        processes = [process for process in recording.processes if process.launch is launch]
        crashes = launch.watcher.all(Crash)
        for crash in crashes:
            process = next((one for one in processes if one.start.pid == crash.pid), None)
            yield _finding(launch, process, crash.signal, crash.stack)
        cut_off = [process for process in processes if not process.last(ProcessEnded)]
        # A shell in between reports its child's signal as 128 + N.
        signal = launch.manifest.signal or (
            _BY_NUMBER.get((launch.manifest.exit_status or 0) - 128) if cut_off else None
        )
        largest = max(cut_off, key=_peak, default=None)
        kill = launch.watcher.last(KilledForMemory) if cut_off and outcome(launch) == "failed" else None
        if crashes:
            continue
        if signal in _BY_NUMBER.values():
            yield _finding(launch, largest, signal, ())
        elif kill and kill.in_own_cgroup:
            yield _finding(launch, largest, None, ())
        elif kill:
            doubt = "the kernel killed some process on this machine for lack of memory; dmesg says which"
    if doubt:
        raise Unknown(doubt)
    unended = sum(launch.manifest.ended is None for launch in recording.launches)
    if unended == len(recording.launches):
        raise NotApplicable("no end was recorded")
    if unended:
        raise Unknown(f"no end was recorded for {count(unended, 'worker')}: still running, or killed with tfdoctor")


def _peak(process: Process) -> int:
    return process.memory_use.peak_bytes if process.memory_use else 0


def _finding(launch: Launch, process: Process | None, signal: str | None, stack: Stack) -> Finding:
    """With no `signal`, only the kernel's count of kills for memory is known."""
    use = process.memory_use if process else None
    nearly_full = use is not None and use.available_bytes is not None and use.available_bytes < NEARLY_FULL_BYTES
    for_memory = signal in ("SIGKILL", None) and (nearly_full or launch.watcher.last(KilledForMemory) is not None)
    known = _KNOWN.get("out-of-memory" if for_memory else "SIGSEGV" if signal in ("SIGBUS", "SIGFPE") else signal or "")
    facts = []
    seen = max(process.all(LineSeen), key=lambda line: line.last_time, default=None) if process else None
    if seen and not stack:
        stack, before = seen.stack, max((launch.manifest.ended or seen.last_time) - seen.last_time, 0)
        facts.append(Fact("line", f"the last known, {duration(before)} before the end"))
    if use and use.points:
        curve = [point.resident_bytes for point in use.points]
        left = "" if use.available_bytes is None else f", with {size(use.available_bytes)} left"
        facts.append(Fact("memory", f"{size(curve[-1])} at the end{left}", curve))
    return Finding(
        "error",
        f"the process died by {signal}: {known.meaning if known else 'something outside ended it'}"
        if signal
        else "a process was cut off, and the kernel killed one in its control group for lack of memory",
        fix=known.cure if known else "look for a limit on time or memory in the scheduler's log, or in dmesg",
        stack=stack,
        evidence={
            "signal": signal,
            "out_of_memory": for_memory,
            "peak_bytes": use and use.peak_bytes,
            "available_bytes": use and use.available_bytes,
        },
        facts=facts,
        processes=[process.id] if process else [],
        cause=signal or "out-of-memory",
    )


RULE = Rule(
    name="process-killed",
    summary="the script died by a signal",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.CRASHES,),
)
