from collections.abc import Iterator

from ...recording.events.pipelines import Pipeline
from ...recording.events.process import MemoryUse
from ...recording.events.threads import Pool
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis.memory_trend import MemoryTrend, after_set_up, find_trend
from ..analysis.steps import main_steps
from ..catalog import Rule, Unknown
from ..types import Fact, Finding
from ..units import MIB, duration, size

EXPLANATION = """\
The process's resident memory rises step after step and does not level off. In the end the system
kills it, with no traceback. The usual cause is a list or dict that keeps something from every step:
tensors, weights, predictions, a `GradientTape`, or figures that are never closed.

Keep plain numbers, such as `float(loss)`, bound any history with `collections.deque(maxlen=N)`, or
write to disk as you go. A memory profiler such as memray can name the line that allocates.

The rule follows the low points of the curve, so memory that rises and falls does not count. It
needs a rise in every fifth of the loop and up to its end, so start-up, the loading of models and a cache
that fills do not either. The first pass over a pipeline with `cache()` gives only a note. When
another finding explains the growth, the figures appear there.
"""

# The resident memory of a healthy loop drifts by some tens of MiB, as the allocator fills its pools.
MIN_GAINED_BYTES = 48 * MIB
# Without steps to go by, a shorter climb could be data being loaded.
MIN_SECONDS_WITHOUT_STEPS = 1.5
_CAUSES = ("graph-growth", "session-leak", "model-churn", "retracing", "xla-recompilation", "dataset-in-loop")


def check(recording: Recording) -> Iterator[Finding]:
    sampled = [(process, use) for process in recording.processes if (use := process.memory_use)]
    if not sampled:
        raise Unknown("no process's memory was sampled")
    for process, use in sampled:
        if trend := _trend(process, use):
            yield _finding(process, use, trend)


def _trend(process: Process, use: MemoryUse) -> MemoryTrend | None:
    samples = [(point.time, float(point.resident_bytes)) for point in use.points]
    steps = main_steps(process)
    trend = find_trend(samples, steps) if steps else None
    if trend and trend.gained_bytes >= MIN_GAINED_BYTES:
        return trend
    trend = find_trend(after_set_up(process, samples), None) if process.all(Pool) else None
    lasting = trend and trend.gained_bytes >= MIN_GAINED_BYTES and trend.seconds >= MIN_SECONDS_WITHOUT_STEPS
    return trend if lasting else None


def _finding(process: Process, use: MemoryUse, trend: MemoryTrend) -> Finding:
    facts = [Fact("memory", f"{size(trend.first_bytes)} -> {size(trend.last_bytes)}", trend.curve)]
    left = None if use.available_bytes is None else use.available_bytes / trend.per_second_bytes
    if left is not None:
        facts.append(
            Fact("time left", f"{duration(left)}, until the {size(use.available_bytes or 0)} that are free run out")
        )
    caching = any(
        pipeline.iterators == 1 and any(stage.name == "cache" for stage in pipeline.stages)
        for pipeline in process.all(Pipeline)
    )
    return Finding(
        "note" if caching else "warning",
        f"the process's memory climbs by {trend.rate}",
        fix="nothing, if the data fits: cache() fills during the first pass; to keep it on disk, give it a file name"
        if caching
        else "look for a list or dict that keeps something from each step; keep plain numbers, or write to disk",
        evidence={**trend.evidence, "left_seconds": left},
        facts=facts,
        processes=[process.id],
        explained_by=_CAUSES,
        evidence_key="host_memory",
    )


RULE = Rule(
    name="host-memory-growth",
    summary="resident memory climbs without levelling off, and no other rule explains it",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.SAMPLING,),
)
