from collections.abc import Iterator

from msgspec.structs import replace

from ...recording.events.pipelines import Pipeline
from ...recording.events.timing import Activity
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, Work
from ..analysis.phases import TimeSpent, activity_name, cost, require_times, run_share
from ..catalog import Rule
from ..types import Effect, Fact, Finding, Related
from ..units import count, duration

EXPLANATION = """\
A training loop also does things between its steps: it calls callbacks, validates, saves, writes
summaries, and starts each epoch. With fast steps or short epochs, that can take longer than the
training.

- A callback after each batch: do its work once in an epoch, or on every hundredth batch. To keep
  weights in shape, use a `constraint`, which runs inside the step.
- Validation: give `fit` a `validation_freq`, or a larger `validation_batch_size`. Callbacks that
  watch a validation figure then get one only in those epochs.
- Saving and summaries: write less often.
- The set-up of epochs: Keras makes a new iterator for each, which takes tens of milliseconds. A
  dataset with `repeat()`, together with `steps_per_epoch`, keeps one for the whole fit.

The rule compares such work with the loop's whole time, without tracing and compiling, and names the
largest part. Work that is done only a few times, or that is a small part of the run, is left alone.
On a GPU, a callback's wait for the step's result counts as the step.
"""

# One kind of work that takes this share of its loop makes the loop 1.7 times as slow.
MIN_SHARE_ALONE = 0.4
# Or several together, which then take longer than the steps.
MIN_SHARE_TOGETHER = 0.5
# A smaller part is not worth naming beside the largest.
MIN_SHARE_NAMED = 0.1
# A loop that is a smaller part of the run is not what the user waits for.
MIN_SHARE_OF_RUN = 0.25
# A shorter time, over the whole run, is not worth changing the code for.
MIN_SECONDS = 1.0
# Keras spends tens of milliseconds on any epoch or validation, which adds up only over this many.
MIN_CALLS = 50
# Fewer calls are a habit of the loop only from this many on.
MIN_SLOW_CALLS = 4
# They must then each take this long, which is well above that fixed cost.
SLOW_CALL_SECONDS = 0.25

_BUILT_IN_CURES = {
    "ProgbarLogger": "pass verbose=2, which prints one line for each epoch",
    "TensorBoard": "give TensorBoard update_freq='epoch', and a larger histogram_freq or none",
    "ModelCheckpoint": "give ModelCheckpoint a larger save_freq, or save_weights_only=True",
}


def check(recording: Recording) -> Iterator[Finding]:
    for process, spent in require_times(recording):
        activities = map(_without_one_stall, process.all(Activity))
        left = sorted(filter(_repeats, activities), key=lambda activity: -activity.seconds)
        left = [activity for activity in left if not _keeps_its_iterator(process, activity)]
        while left:
            together = [other for other in left if _in_one_loop(left[0], other)]
            left = [other for other in left if other not in together]
            if _is_costly(together, spent):
                yield _finding(process, together)


def _without_one_stall(activity: Activity) -> Activity:
    """TensorFlow can take seconds to end a pipeline, once, and that is no cost of each epoch."""
    if activity.work != Work.EPOCH_SET_UP or activity.longest_seconds < SLOW_CALL_SECONDS:
        return activity
    stall = activity.longest_seconds
    return replace(activity, seconds=activity.seconds - stall, loop_seconds=activity.loop_seconds - stall)


def _repeats(activity: Activity) -> bool:
    if activity.work == Work.BETWEEN_CELLS or activity.loop_seconds <= 0 or activity.step_seconds <= 0:
        return False
    if activity.work == Work.EPOCH_SET_UP:
        # A few slow ones are Keras reading its input, or TensorFlow ending a pipeline, and no cure here fits that.
        return activity.name == "fit" and activity.calls >= MIN_CALLS
    is_slow = activity.calls >= MIN_SLOW_CALLS and activity.seconds >= SLOW_CALL_SECONDS * activity.calls
    return is_slow or activity.calls >= MIN_CALLS


def _keeps_its_iterator(process: Process, activity: Activity) -> bool:
    """Then the only cure for the set-up is already in use."""
    return activity.work == Work.EPOCH_SET_UP and any(
        pipeline.stack[:1] == activity.stack[:1]
        and pipeline.iterators < activity.calls / 2
        and any(stage.name == "repeat" for stage in pipeline.stages)
        for pipeline in process.all(Pipeline)
    )


def _share(activity: Activity) -> float:
    """From the first call to the last there is one round of steps fewer than there are calls."""
    rounds = activity.calls / (activity.calls - 1)
    return activity.seconds / (activity.seconds + max(activity.loop_seconds - activity.seconds, 0) * rounds)


def _in_one_loop(one: Activity, other: Activity) -> bool:
    overlap = min(one.last_time, other.last_time) - max(one.time, other.time)
    return one is other or overlap >= max(one.last_time - one.time, other.last_time - other.time) / 2


def _is_costly(together: list[Activity], spent: TimeSpent) -> bool:
    seconds, largest = sum(activity.seconds for activity in together), together[0]
    slows_loop = _share(largest) >= MIN_SHARE_ALONE or sum(map(_share, together)) >= MIN_SHARE_TOGETHER
    # A loop with next to no steps is there to evaluate or to export.
    trains = largest.work not in (Work.EVALUATION, Work.SAVING) or largest.step_seconds >= 0.01 * largest.seconds
    return slows_loop and trains and seconds >= MIN_SECONDS and spent.own_share(seconds) >= MIN_SHARE_OF_RUN


def _finding(process: Process, together: list[Activity]) -> Finding:
    largest, seconds = together[0], sum(activity.seconds for activity in together)
    named = [largest, *(other for other in together[1:3] if _share(other) >= MIN_SHARE_NAMED)]
    share = min(sum(map(_share, named)), 1)
    facts = [
        Fact(activity_name(one), f"{duration(one.seconds / one.calls)} each, in {count(one.calls, 'call')}")
        for one in named
    ]
    return Finding(
        "warning",
        f"{' and '.join(map(_subject, named))} {'take' if named[1:] else 'takes'} {share:.0%} of the loop's time",
        fix="; and ".join(dict.fromkeys(map(_cure, named))),
        stack=largest.stack,
        related=[
            Related(other.stack[0], f"is {_subject(other)}")
            for other in named[1:]
            if other.stack and other.stack[:1] != largest.stack[:1]
        ],
        evidence={
            "work": largest.work,
            "name": activity_name(largest),
            "calls": largest.calls,
            "loop_share": round(share, 3),
            "step_seconds": largest.step_seconds,
            "lost_seconds": seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[
            *facts,
            Fact("steps", f"{duration(largest.step_seconds)} meanwhile"),
            cost(process, seconds, "between steps"),
        ],
        processes=[process.id],
        cost_seconds=seconds,
        cause=largest.name,
        effect=Effect(("predict-in-loop", "slow-conversion"), "seconds", seconds),
    )


def _subject(activity: Activity) -> str:
    if activity.work == Work.SAVING and activity.name:
        return f"the saving by {activity.name}"
    return {
        Work.VALIDATION: "validation",
        Work.EVALUATION: "evaluate",
        Work.SAVING: "saving",
        Work.LOGGING: "writing summaries",
        Work.EPOCH_SET_UP: "the set-up of epochs",
    }.get(activity.work, f"the callback {activity.name}")


def _cure(activity: Activity) -> str:
    if activity.name in _BUILT_IN_CURES and (activity.library or activity.work == Work.SAVING):
        return _BUILT_IN_CURES[activity.name]
    return {
        Work.BATCH_CALLBACK: f"do the work of {activity.name} only on every hundredth batch, or once in an epoch; "
        "what must happen at each step belongs inside it, as a constraint on the weights or a metric",
        Work.VALIDATION: "validate less often, with validation_freq=10",
        Work.EVALUATION: "evaluate less often, such as in every tenth round, or on less data",
        Work.SAVING: "save less often, such as in every tenth round",
        Work.LOGGING: "write summaries less often, such as at every hundredth step",
        Work.EPOCH_SET_UP: "give fit a dataset with repeat() and steps_per_epoch, so that it keeps one iterator",
    }.get(activity.work, f"do the work of {activity.name} less often, such as in every tenth epoch")


RULE = Rule(
    name="loop-overhead",
    summary="work between steps takes much of the loop's time",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.TIMING,),
)
