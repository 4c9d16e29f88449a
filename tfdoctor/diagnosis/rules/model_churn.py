from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from ...recording.events.models import ModelSite
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..catalog import NotApplicable, Rule
from ..knowledge.versions import version_numbers
from ..types import Fact, Finding
from ..units import MIB, count, duration, size

EXPLANATION = """\
Building or loading a model takes far longer than using it, and its first call is traced. A function
that builds or loads the model for each item pays that every time. Make the model once, keep it, and
change its weights with `set_weights` or `load_weights` if they differ.

A search or a cross-validation does need many models, and then memory is the danger. A model stays
for as long as a list, a `History` or a callback refers to it, and Keras keeps state of its own. Keep
the scores and not the models, and before each new one call:

    keras.backend.clear_session()

With Keras 2, `fit` leaks each model's graphs in spite of that. Reuse one model, train each in a
process of its own, or move to Keras 3.

Left alone are the parts of one larger model, an ensemble whose members are all used later,
different checkpoints that are each loaded once, and loops whose memory stays level.
"""

# A program may build the same model a few times, to train, test and export it. This many means a loop.
MIN_REBUILT = 8
# A model that is called more often than this has done enough work to be worth building.
MAX_USES_EACH = 3
# The first model also starts TensorFlow. The others must give at least one reading in each quarter of the loop.
MIN_PILED_UP = 5
# A loop with fewer models than this is likely a cross-validation, which ends before memory runs out.
MANY_MODELS = 10
# As for host-memory-growth: a healthy process drifts by some tens of MiB.
MIN_GAINED_BYTES = 48 * MIB
# Five folds of a small model leave some tens of MiB behind, so a short loop must gain more.
MIN_GAINED_BYTES_FOR_FEW = 100 * MIB
# Memory must not fall from one quarter of the loop to the next, and two of the three rises must each be this share of
# the whole gain. One jump is then not enough.
MIN_SHARE_OF_GAIN = 0.1


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(ModelSite):
        raise NotApplicable("the program used no Keras model or SavedModel")
    for process, site in recording.each(ModelSite):
        if site.revisited >= site.models / 2:
            continue
        levels = _memory_levels(process, site)
        piles_up = _piles_up(site, levels)
        same_model = site.distinct <= site.models / 4 and not site.trained
        rebuilt = site.models >= MIN_REBUILT and same_model and site.uses <= MAX_USES_EACH * site.models
        if piles_up or rebuilt:
            yield _finding(process, site, rebuilt, levels if piles_up else [])


def _memory_levels(process: Process, site: ModelSite) -> list[tuple[int, int]]:
    """Resident memory as each model came into use, from the second on: the first also starts TensorFlow."""
    exact = [(point.model, point.resident_bytes) for point in site.points[1:] if point.resident_bytes]
    if exact:
        return exact
    samples = process.memory_use.points if process.memory_use else []
    times = [sample.time for sample in samples]
    places = [(point.model, bisect_left(times, point.time)) for point in site.points[1:]]
    return [(model, samples[max(place - 1, 0)].resident_bytes) for model, place in places if samples]


def _piles_up(site: ModelSite, levels: list[tuple[int, int]]) -> bool:
    if site.models < MIN_PILED_UP or len(levels) < MIN_PILED_UP - 1:
        return False
    quarters = [levels[part * len(levels) // 4 : (part + 1) * len(levels) // 4] for part in range(4)]
    floors = [min(amount for _, amount in quarter) for quarter in quarters]
    gains = sorted(after - before for before, after in pairwise(floors))
    rising = gains[0] >= 0 and gains[1] > MIN_SHARE_OF_GAIN * sum(gains)
    needed = MIN_GAINED_BYTES if site.models >= MANY_MODELS else MIN_GAINED_BYTES_FOR_FEW
    return rising and _bytes_per_model(levels) * site.models >= needed


def _bytes_per_model(levels: list[tuple[int, int]]) -> float:
    return (levels[-1][1] - levels[0][1]) / (levels[-1][0] - levels[0][0])


def _finding(process: Process, site: ModelSite, rebuilt: bool, levels: list[tuple[int, int]]) -> Finding:
    made = "loaded" if site.loaded else "built"
    facts = [Fact("models", f"{site.models:,} {made}, with {count(site.uses / site.models, 'call')} each")]
    if rebuilt:
        facts.append(Fact("cost", f"{duration(site.setup_seconds)} in making them and in their first calls"))
    if levels:
        amounts = [amount for _, amount in levels]
        facts.append(Fact("memory", f"{size(amounts[0])} -> {size(amounts[-1])}", amounts))
    return Finding(
        "warning",
        f"models are {made} in a loop, and each leaves {size(_bytes_per_model(levels))} behind"
        if levels
        else f"the same model is {made} {site.models:,} times, for {count(site.uses / site.models, 'call')} each",
        fix=_cure(process, site, rebuilt),
        stack=site.stack,
        evidence={
            "models": site.models,
            "alive": site.alive,
            "uses": site.uses,
            "per_model_bytes": round(_bytes_per_model(levels)) if levels else None,
            "setup_seconds": site.setup_seconds,
        },
        facts=facts,
        processes=[process.id],
        cost_seconds=site.setup_seconds,
        explains={
            "bytes": _bytes_per_model(levels) * site.models if levels else 0,
            "repeats": max(site.models, min(site.uses, MAX_USES_EACH * site.models)),
        },
    )


def _cure(process: Process, site: ModelSite, rebuilt: bool) -> str:
    if rebuilt:
        return "make the model once, outside the loop, and reuse it; set_weights can change its weights"
    if site.cleared < site.models / 2:
        return "keep each model's results and not the model, and call keras.backend.clear_session() before the next"
    if site.alive > site.models / 2 and version_numbers(process.tensorflow_version) >= (2, 16):
        return "something still refers to the old models, such as a list or a History; keep only their results"
    return (
        "clear_session() does not free what fit leaves behind in Keras 2, nor a model that you still refer to; "
        "reuse one model with set_weights, or train each in a process of its own"
    )


RULE = Rule(
    name="model-churn",
    summary="models are built or loaded in a loop, and memory piles up or each serves only a call or two",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.KERAS, Area.SAMPLING),
)
