"""The sentences of the summary about time, steps, memory and threads. Each is about one process."""

from itertools import pairwise
from statistics import median

from ...recording.events.process import Steps
from ...recording.events.threads import Pool, PoolUse
from ...recording.events.timing import Activity, EagerTime
from ...recording.model import Process
from ...recording.vocabulary import PoolKind, StepUnit, Work
from ..units import MIB, count, duration, place, size
from .phases import parts_of, time_spent
from .stacks import hot_lines, why_unreadable
from .steps import main_steps

# The summary names this many phases. The table has them all.
MAX_PHASES = 4
# Fewer, if they would not fit beside the topic's name in 80 columns.
MAX_COLUMNS = 70
# A smaller phase or line is not where the time went.
MIN_SHARE = 0.03
# Step times that differ by less than this factor are steady, on a machine that also does other things.
STEADY_FACTOR = 1.5
# Memory is level if it changes by less than this.
LEVEL_BYTES = 20 * MIB


def time_text(process: Process) -> str | None:
    spent = time_spent(process)
    if spent is None or not spent.wall_seconds:
        return None
    phases = []
    for phase, seconds in sorted(spent.seconds.items(), key=lambda pair: -pair[1])[:MAX_PHASES]:
        name, part = next(iter(parts_of(process, phase).items()), (phase, 0.0))
        named = f" ({name})" if name != phase and part >= seconds / 2 else ""
        phases += [f"{phase} {spent.share(seconds):.0%}{named}"] * (spent.share(seconds) >= MIN_SHARE)
    total = f"{duration(spent.wall_seconds)}: "
    while len(phases) > 2 and len(total + ", ".join(phases)) > MAX_COLUMNS:
        phases.pop()
    lines = [total + ", ".join(phases)]
    hot = hot_lines(process)
    # A line that waits for other threads says nothing, if theirs are known.
    line = next((line for line in hot if not line.waits_for_threads), hot[0] if hot else None)
    if line and spent.share(line.seconds) >= MIN_SHARE:
        lines.append(f"{spent.share(line.seconds):.0%} {place(line.location)}  {line.location.source.strip()}".rstrip())
    elif not hot and (reason := why_unreadable(process)):
        lines.append(f"lines unknown: {reason}")
    return "\n".join(lines)


def steps_text(process: Process) -> str | None:
    steps = main_steps(process) or max(process.all(Steps), key=lambda steps: steps.count, default=None)
    if steps is None or not steps.count:
        eager = process.last(EagerTime)
        return f"none; about {count(int(float(f'{eager.ops:.2g}')), 'eager op')}" if eager else None
    calls = next((one for one in process.all(Steps) if one.unit == StepUnit.FUNCTION_CALL), None)
    steps = calls if calls and calls.count >= steps.count / 2 else steps
    fits = [one for one in process.all(Activity) if one.work == Work.EPOCH_SET_UP and one.name == "fit"]
    is_batch = fits and steps.unit != StepUnit.ITERATOR_ELEMENT
    text = count(steps.count, "Keras batch", "Keras batches") if is_batch else count(steps.count, steps.unit)
    steady = steps.steady_time()
    if steady is None:
        return text
    early, late = _step_seconds(steps, 1), _step_seconds(steps, 3)
    if len(fits) > 1:
        text += f", in {len(fits):,} different fits"
    if early and late and max(early, late) >= STEADY_FACTOR * min(early, late):
        return f"{text}, at first one every {duration(early)}, later every {duration(late)}"
    return f"{text}, one every {duration(steady[0])}, steady"


def _step_seconds(steps: Steps, quarter: int) -> float | None:
    """The median in that quarter of the steps, counted from 0."""
    points = steps.points[len(steps.points) * quarter // 4 : len(steps.points) * (quarter + 1) // 4 + 1]
    times = [(after.time - before.time) / max(after.step - before.step, 1) for before, after in pairwise(points)]
    return median(times) if len(times) > 2 else None


def memory_text(process: Process) -> str | None:
    use = process.memory_use
    if use is None or not use.peak_bytes:
        return None
    text, steps = f"peak {size(use.peak_bytes)}", main_steps(process)
    if steps is None:
        return text
    first, last = steps.points[len(steps.points) // 4], steps.points[-1]
    readings = [point.resident_bytes for point in steps.points if point.step >= first.step and point.resident_bytes]
    readings = readings or [point.resident_bytes for point in use.points if first.time <= point.time <= last.time]
    if len(readings) < 2:
        return text
    fifth = max(len(readings) // 5, 1)
    change = median(readings[-fifth:]) - median(readings[:fifth])
    trend = "level" if abs(change) < LEVEL_BYTES else f"{'up' if change > 0 else 'down'} {size(abs(change))}"
    return f"{text}, {trend} during the steps"


def threads_text(process: Process) -> str | None:
    parts = []
    for role, is_intra in (("intra-op", True), ("inter-op", False)):
        pools = [pool for pool in process.all(Pool) if (pool.pool == PoolKind.INTRA_OP) == is_intra and pool.size]
        sizes = sorted({pool.size or 0 for pool in pools})
        unmet = [
            f" ({use.request.size} was asked for{f'; {place(pool.stack[0])} had fixed it' if pool.stack else ''})"
            for pool in pools
            for use in process.all(PoolUse)
            if use.pool == pool.number and use.request and use.request.size not in (None, 0, pool.size)
        ]
        parts += [f"{role} {'/'.join(map(str, sizes))}{''.join(unmet[-1:])}"] * bool(sizes)
    sentences = [f"{' and '.join(parts)} in force"] * bool(parts)
    use = process.cpu_use
    if use and len(use.points) > 1:
        first, last = use.points[0], use.points[-1]
        sentences.append(f"{count((last.total - first.total) / (last.time - first.time), 'core')} used")
    return "; ".join(sentences) or None
