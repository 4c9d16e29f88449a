from collections.abc import Iterator
from itertools import pairwise

from ...recording.events.functions import RetraceCause, TracedFunction
from ...recording.events.models import LastPrediction, ModelSite
from ...recording.events.pipelines import Pipeline
from ...recording.events.process import LongCall, MemoryUse, Steps
from ...recording.events.threads import Pool
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis import footprints
from ..analysis.memory_trend import MemoryTrend, eager_trend, loop_trend, step_readings, step_trend, trends_to_exit
from ..analysis.pipelines import has_cache
from ..analysis.rises import MIN_SAMPLES_PER_WINDOW, MIN_SHARE_OF_RISE, WINDOWS, Samples, short_rise
from ..analysis.steps import main_steps
from ..catalog import Rule, Unknown
from ..causes import MIN_EXPLAINED_SHARE
from ..types import Effect, Fact, Finding, Related
from ..units import MIB, duration, size

EXPLANATION = """\
The process's resident memory rises step after step and does not level off. In the end the system
kills it, with no traceback. The usual cause is a list or dict that keeps something from every step:
tensors, weights, predictions, a `GradientTape`, or figures that are never closed.

Keep plain numbers, such as `float(loss)`, bound any history with `collections.deque(maxlen=N)`, or
write to disk as you go. A memory profiler such as memray can name the line that allocates.

The rule follows the low points of the curve, so memory that rises and falls does not count. The rise
may begin at any step, but must be steady up to the last one, while the program repeats something. So
start-up, the loading of models, one long call and a cache that fills do not count either. Nor does the
set-up of one model after another on different lines, as in a notebook. The first pass over a
pipeline with `cache()` gives only a note.

If kept traces of one function are large enough to explain the growth, the finding names them. If another
finding is, the figures appear there.
"""

# The resident memory of a healthy loop drifts by some tens of MiB, as the allocator fills its pools.
MIN_GAINED_BYTES = 48 * MIB
# Without steps to go by, a shorter climb could be data being loaded.
MIN_SECONDS_WITHOUT_STEPS = 1.5
# A rise of this size and length is no start-up, so it does not pass unless one long call was seen to make it.
MIN_UNEXPLAINED_BYTES, MIN_UNEXPLAINED_SECONDS = 256 * MIB, 5
# A few traces of one function are for modes or buckets.
MIN_KEPT_TRACES = 9
# Each new model is a jump, and it takes this many jumps to look like a steady rise.
MIN_NEW_MODELS = 3
_CAUSES = ("graph-growth", "session-leak", "model-churn", "retracing", "xla-recompilation", "dataset-in-loop")


def check(recording: Recording) -> Iterator[Finding]:
    doubts = []
    for process in recording.processes:
        use = process.memory_use or MemoryUse(pid=0)
        samples = [(point.time, float(point.resident_bytes)) for point in use.points]
        if trend := _trend(process, samples):
            if not (_is_prediction(process, trend) or _is_set_up(process, samples, trend)):
                yield _finding(process, use, trend)
        elif doubt := _doubt(process, samples):
            doubts.append(doubt)
    if not any(process.memory_use for process in recording.processes):
        raise Unknown("no process's memory was sampled")
    if doubts:
        raise Unknown(doubts[0])


def _trend(process: Process, samples: Samples) -> MemoryTrend | None:
    steps = main_steps(process)
    if steps and (trend := step_trend(steps, MIN_GAINED_BYTES)):
        return trend
    # A few slow steps after many fast ones show only over time.
    if steps and (trend := loop_trend(process, samples, MIN_GAINED_BYTES)) and _lasts(steps, trend):
        return trend
    return eager_trend(process, samples, MIN_GAINED_BYTES, MIN_SECONDS_WITHOUT_STEPS) if process.all(Pool) else None


def _lasts(steps: Steps, trend: MemoryTrend) -> bool:
    """Many fast steps that gain nothing take little time after a slow start, but show that the rise is over."""
    last = [amount for step, amount in step_readings(steps) if step >= steps.count * (1 - 1 / WINDOWS)]
    return not last or last[-1] - last[0] >= MIN_SHARE_OF_RISE * trend.gained_bytes / WINDOWS


def _is_prediction(process: Process, trend: MemoryTrend) -> bool:
    """One call of `predict` gathers its result step by step."""
    last = process.last(LastPrediction)
    return bool(last and last.ended >= trend.end and last.result_bytes >= MIN_EXPLAINED_SHARE * trend.gained_bytes)


def _is_set_up(process: Process, samples: Samples, trend: MemoryTrend) -> bool:
    """The program goes from one model to the next, on lines that do not repeat, and each is level once it runs."""
    starts = sorted(site.time for site in process.all(ModelSite) if trend.start < site.time < trend.end)
    steps = main_steps(process)
    if len(starts) < MIN_NEW_MODELS or steps is None:
        return False
    readings = [(point.time, float(point.resident_bytes)) for point in steps.points if point.resident_bytes] or samples
    gained = 0.0
    for start, end in pairwise([trend.start, *starts, trend.end]):
        stage = [amount for time, amount in readings if start < time <= end]
        # The second half speaks for the whole, since the first has the set-up.
        gained += 2 * (stage[-1] - stage[(len(stage) - 1) // 2]) if stage else 0
    return gained < MIN_GAINED_BYTES


def _doubt(process: Process, samples: Samples) -> str | None:
    steps = main_steps(process)
    if steps and not step_readings(steps):
        before = [amount for time, amount in samples if time <= steps.points[0].time][-1:]
        during = [amount for time, amount in samples if steps.points[0].time < time <= steps.points[-1].time]
        gained = max(during, default=0) - min(before + during, default=0)
        if len(during) < WINDOWS * MIN_SAMPLES_PER_WINDOW and gained >= MIN_GAINED_BYTES:
            return f"memory rose by {size(gained)} in a loop that was too short to sample"
    if steps and (last := short_rise(step_readings(steps), MIN_GAINED_BYTES)):
        gained, count = last[-1][1] - last[0][1], steps.count - last[0][0]
        return f"memory rose by {size(gained)} in the last {count:,.0f} steps; a longer run would show if that goes on"
    trend = next(trends_to_exit(process, samples, MIN_UNEXPLAINED_BYTES, MIN_UNEXPLAINED_SECONDS), None)
    if trend and not any(call.ended > trend.start for call in process.all(LongCall)):
        return f"memory rose by {size(trend.gained_bytes)} up to the end, while no call of TensorFlow repeated"
    return None


def _finding(process: Process, use: MemoryUse, trend: MemoryTrend) -> Finding:
    facts = [Fact("memory", f"{size(trend.first_bytes)} -> {size(trend.last_bytes)}", trend.curve)]
    left = None if use.available_bytes is None else use.available_bytes / trend.per_second_bytes
    if left is not None:
        facts.append(
            Fact("time left", f"{duration(left)}, until the {size(use.available_bytes or 0)} that are free run out")
        )
    finding = Finding(
        "warning",
        f"the process's memory climbs by {trend.rate}",
        fix="look for a list or dict that keeps something from each step; keep plain numbers, or write to disk",
        evidence={**trend.evidence, "left_seconds": left},
        facts=facts,
        processes=[process.id],
        effect=Effect(_CAUSES, "bytes", trend.gained_bytes),
        evidence_key="host_memory",
    )
    if function := _kept_traces(process, trend):
        _blame_traces(finding, process, function, trend)
    elif caches := _first_passes(process):
        if any(map(_repeats_after_cache, caches)):
            facts.append(Fact("cache", "the pipeline's cache() explains this only if its first pass had not ended"))
        else:
            finding.severity = "note"
            finding.fix = "nothing, if the data fits: cache() fills in the first pass; to keep it on disk, name a file"
    return finding


def _kept_traces(process: Process, trend: MemoryTrend) -> TracedFunction | None:
    kept = [one for one in process.all(TracedFunction) if one.kept_traces >= MIN_KEPT_TRACES and not one.library]
    function = max(kept, key=footprints.of_traces, default=None)
    if function is None:
        return None
    held = footprints.of_traces(function) * function.kept_traces / function.traces
    return function if held >= MIN_EXPLAINED_SHARE * trend.gained_bytes else None


def _blame_traces(finding: Finding, process: Process, function: TracedFunction, trend: MemoryTrend) -> None:
    cause = next((one for one in reversed(process.all(RetraceCause)) if one.number == function.number), None)
    finding.title = (
        f"the process's memory climbs by {size(trend.last_bytes - trend.first_bytes)}, "
        f"as {function.kept_traces:,} traces of {function.name} are kept"
    )
    finding.fix = (
        "let go of each tf.function when its model is done, as a cache or list still refers to it; "
        "or trace once, and assign new values to the same variables"
    )
    finding.stack = (cause and (cause.made_at or cause.stack)) or function.stack
    if finding.stack != function.stack:
        finding.related = [Related(line, f"defines {function.name}") for line in function.stack[:1]]
    finding.evidence |= {"function": function.name, "kept_traces": function.kept_traces}


def _first_passes(process: Process) -> list[Pipeline]:
    """The cached pipelines that feed the loop, and have been started only once."""
    steps = main_steps(process)
    cached = [pipeline for pipeline in process.all(Pipeline) if has_cache(pipeline) and pipeline.iterators == 1]
    return [pipeline for pipeline in cached if steps and pipeline.elements >= steps.count / 2]


def _repeats_after_cache(pipeline: Pipeline) -> bool:
    """Then one iterator makes every pass, and the end of the first cannot be seen."""
    names = [stage.name for stage in pipeline.stages]
    return "repeat" in names[names.index("cache") :]


RULE = Rule(
    name="host-memory-growth",
    summary="resident memory climbs without levelling off, and no other rule explains it",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.SAMPLING,),
)
