from collections.abc import Iterator

from ...recording.events.devices import GpuSeries
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.gpu_memory import readings_of, require_figure, require_gpu
from ..analysis.memory_trend import eager_trend, loop_trend
from ..analysis.steps import main_steps
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import MIB, duration, size

EXPLANATION = """\
A tensor keeps its GPU memory for as long as Python refers to it. Appending outputs, losses or
activations to a list, or keeping a persistent `GradientTape`, makes the memory in use climb with
every step until an allocation fails. `nvidia-smi` does not show this, because the climb happens
inside the pool that TensorFlow took at the start.

Keep plain values and not tensors: `history.append(loss.numpy())` or `float(loss)`.

The rule follows the low points of the allocator's figure, and fires when they rise in every fifth
of the loop. Building a model, and a cache that fills and stays full, are left alone.
"""

# The allocator's figure is exact, so a small limit is enough. It leaves alone a list of scalar losses.
MIN_GAINED_BYTES = 16 * MIB
# Where no steps are visible, a shorter climb could be a model being built.
MIN_SECONDS_WITHOUT_STEPS = 0.5


def check(recording: Recording) -> Iterator[Finding]:
    require_gpu(recording)
    for process, series in recording.each(GpuSeries):
        samples = [(point.time, point.allocator_bytes) for point in series.points if point.allocator_bytes is not None]
        # The last sample is from the exit, after the script may have let everything go.
        if main_steps(process):
            trend = loop_trend(process, samples[:-1], MIN_GAINED_BYTES)
        else:
            trend = eager_trend(process, samples[:-1], MIN_GAINED_BYTES, MIN_SECONDS_WITHOUT_STEPS)
        if not trend:
            continue
        facts = [Fact("in use", f"{size(trend.first_bytes)} -> {size(trend.last_bytes)}", trend.curve)]
        total = next(
            (one.card_total_bytes for one in readings_of(process, series.device) if one.card_total_bytes), None
        )
        left = max(total - trend.last_bytes, 0) / trend.per_second_bytes if total else None
        if left is not None:
            facts.append(Fact("full in", f"at most {duration(left)} more at this rate"))
        yield Finding(
            "warning",
            f"memory in use on {series.device} climbs by {trend.rate}",
            fix="look for a list or dict that keeps tensors from each step, and keep x.numpy() or float(x) instead",
            evidence={"device": series.device, **trend.evidence, "left_seconds": left},
            facts=facts,
            processes=[process.id],
            cause=series.device,
        )
    require_figure(recording, "allocator_bytes")


RULE = Rule(
    name="gpu-memory-growth",
    summary="device memory in use climbs step after step",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.GPU_MEMORY, Area.DEVICES),
)
