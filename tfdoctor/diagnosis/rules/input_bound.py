from collections.abc import Iterator

from ...recording.events.pipelines import Pipeline, Stage
from ...recording.events.placement import OpsUsed
from ...recording.model import Process, Recording
from ...recording.thresholds import HEAVY_OP_WEIGHT, PYTHON_OP_WEIGHT
from ...recording.vocabulary import Area
from ..analysis.pipelines import stage_names, wait_share
from ..catalog import NotApplicable, Rule, Unknown
from ..types import Fact, Finding, Related
from ..units import duration

EXPLANATION = """\
A tf.data pipeline does its work when an element is asked for, one element at a time, unless it is
told otherwise. The step then waits while files are read and decoded, and the pipeline waits while
the step runs.

Run the costly stage in parallel, and end with a prefetch so that both work at once:

    dataset = dataset.map(load, num_parallel_calls=tf.data.AUTOTUNE)
    dataset = dataset.batch(32).prefetch(tf.data.AUTOTUNE)

A Python generator is always serial: let it yield only file names, and load them in a parallel map.

The wait is measured; which stage causes it is inferred from the ops in each stage's function. A
pipeline that is already parallel and prefetched gives only a note. A loop that does nothing but
read has no step that waits, and is left alone. In a session, a few runs are traced to time the
iterator. An iterator inside a `tf.function`, as in Keras 2's `fit`, cannot be timed, and the check
is then unknown.
"""

# With a smaller share, even a perfect pipeline would make the steps less than 1.5 times as fast.
MIN_WAIT_SHARE = 0.3
# With fewer timed elements than this, one slow element would decide the average.
MIN_TIMED = 8
# For each element. This is well above what Python takes to return an element that is ready.
MIN_WAIT_SECONDS = 0.002
# A shorter wait, over the whole run, is not worth changing the code for.
MIN_TOTAL_SECONDS = 0.3
# This share of the elements must be slow, so that one long wait, such as for a shuffle buffer, is not enough.
MIN_SLOW_SHARE = 0.1
# A loop that spends less than this on each element only reads the data, and has no step to keep waiting.
MIN_WORK_SECONDS = 0.0003
# A session times only some of its runs. If none of this many elements was timed, the wait cannot be seen.
MIN_UNTIMED_ELEMENTS = 100
_AUTOTUNE = "tf.data.AUTOTUNE"


def check(recording: Recording) -> Iterator[Finding]:
    hidden = any(op.op_type == "ReduceDataset" for _, used in recording.each(OpsUsed) for op in used.ops)
    if not (recording.has(Pipeline) or hidden):
        raise NotApplicable("the program read no tf.data pipeline of its own")
    for process, pipeline in recording.each(Pipeline):
        if _starves(pipeline):
            yield _finding(process, pipeline)
        hidden |= not (pipeline.elements or pipeline.exhausted) or (_untimed(pipeline))
    if hidden:
        raise Unknown("an iterator is read inside a graph, where its wait cannot be seen")


def _untimed(pipeline: Pipeline) -> bool:
    # The first two elements of each iterator are never timed.
    return not pipeline.timed and pipeline.elements >= max(MIN_UNTIMED_ELEMENTS, 2 * pipeline.iterators + 1)


def _starves(pipeline: Pipeline) -> bool:
    return (
        pipeline.timed >= MIN_TIMED
        and (wait_share(pipeline) or 0) >= MIN_WAIT_SHARE
        and pipeline.wait_seconds >= MIN_WAIT_SECONDS * pipeline.timed
        and pipeline.slow >= MIN_SLOW_SHARE * pipeline.timed
        and pipeline.step_seconds - pipeline.wait_seconds >= MIN_WORK_SECONDS * pipeline.timed
        and _total_wait(pipeline) >= MIN_TOTAL_SECONDS
    )


def _total_wait(pipeline: Pipeline) -> float:
    return pipeline.wait_seconds / pipeline.timed * pipeline.elements


def _finding(process: Process, pipeline: Pipeline) -> Finding:
    share, wait = wait_share(pipeline) or 0, pipeline.wait_seconds / pipeline.timed
    stage, cure = _culprit(pipeline.stages)
    stack = stage.stack if stage and stage.stack else pipeline.stack
    facts = [Fact("each step", f"waits {duration(wait)} of {duration(pipeline.step_seconds / pipeline.timed)}")]
    if pipeline.stages:
        facts.append(Fact("stages", " > ".join(stage_names(pipeline))))
    return Finding(
        "warning" if cure else "note",
        f"steps spend {share:.0%} of their time waiting for data",
        fix=cure or "it is already parallel and prefetched; add cache(), store the data prepared, or give it more CPUs",
        stack=stack,
        related=[Related(line, "reads the pipeline") for line in pipeline.stack[:1] if stack != pipeline.stack],
        evidence={
            "wait_share": round(share, 3),
            "per_step_wait_seconds": wait,
            "stages": stage_names(pipeline),
            "stage": stage and stage.name,
        },
        facts=facts,
        processes=[process.id],
        cost_seconds=_total_wait(pipeline),
        explained_by=("dataset-in-loop",),
    )


def _culprit(stages: list[Stage]) -> tuple[Stage | None, str | None]:
    own = [stage for stage in stages if not stage.by_keras]
    if not own or own[0].name.endswith("device_generator"):
        if stages and not own:
            return None, "give the PyDataset or Sequence workers=4, or load the data in a parallel tf.data map"
        return None, f"give the costly map num_parallel_calls={_AUTOTUNE}, and end with prefetch({_AUTOTUNE})"
    prefetches = any(stage.name.startswith("prefetch") for stage in stages[-4:])
    also = "" if prefetches else f", and end the pipeline with prefetch({_AUTOTUNE})"
    mapping = [stage for stage in own if stage.name in ("map", "interleave", "flat_map", "map_and_batch")]
    heaviest = max(mapping, key=lambda stage: (min(stage.weight, PYTHON_OP_WEIGHT), not stage.parallel), default=None)
    serial = heaviest if heaviest and not heaviest.parallel else None
    generator = next((stage for stage in own if stage.name == "from_generator"), None)
    if generator and (heaviest is None or heaviest.weight < HEAVY_OP_WEIGHT):
        return generator, f"a generator is serial; let it yield names, and load them in a parallel map{also}"
    if serial:
        change = "use interleave with" if serial.name == "flat_map" else f"give this {serial.name}"
        return serial, f"{change} num_parallel_calls={_AUTOTUNE}{also}"
    if not prefetches:
        return own[-1], f"end the pipeline with prefetch({_AUTOTUNE}), so that it works while the step runs"
    return None, None


RULE = Rule(
    name="input-bound",
    summary="steps spend much of their time waiting for data",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.PIPELINES,),
)
