from collections.abc import Iterator

from ...recording.events.devices import GpuSeries
from ...recording.events.sessions import SessionSite
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.gpu_memory import (
    describe_processes,
    growth_snippet,
    peak_held,
    peak_in_use,
    readings_of,
    require_figure,
    require_gpu,
)
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import size

EXPLANATION = """\
At its first allocation, however small, TensorFlow takes nearly all of a card's free memory as its
pool. That avoids fragmentation and costs nothing on a card of your own. On a shared card it leaves
the others with nothing.

Turn on memory growth before anything uses the GPU, or set `TF_FORCE_GPU_ALLOW_GROWTH=true`:

    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)

For sessions, set `gpu_options.allow_growth` in the first session's config. The finding is a note,
and a warning when NVML shows another compute process on the card.
"""

# With growth on, the pool is at most about twice the peak, plus the context.
MIN_HELD_OVER_PEAK = 4
# A share of what the other processes left free. A CUDA context alone, or a fraction set on purpose, is less.
MIN_SHARE_OF_CARD = 0.6


def check(recording: Recording) -> Iterator[Finding]:
    require_gpu(recording)
    for process, series in recording.each(GpuSeries):
        held, peak = peak_held(process, series), peak_in_use(process, series)
        readings = readings_of(process, series.device)
        total = next((reading.card_total_bytes for reading in readings if reading.card_total_bytes), None)
        if held is None or peak is None or total is None:
            continue
        others = list({tenant.pid: tenant for reading in readings for tenant in reading.others or ()}.values())
        # What the others held before the pool was taken was never on offer.
        taken = sum(tenant.held_bytes or 0 for tenant in readings[0].others or ())
        if held < MIN_HELD_OVER_PEAK * peak or held < MIN_SHARE_OF_CARD * (total - taken) or not peak:
            continue
        yield Finding(
            "warning" if others else "note",
            f"the process holds {size(held)} of {series.device}, and never used more than {size(peak)}",
            fix=f"{'' if others else 'if the card is shared, '}turn on memory growth before the GPU is first used",
            snippet=growth_snippet(process.tensorflow_version, bool(process.all(SessionSite))),
            evidence={
                "device": series.device,
                "process_bytes": held,
                "peak_bytes": peak,
                "device_total_bytes": total,
                "other_pids": [tenant.pid for tenant in others],
            },
            facts=[Fact("also on the card", describe_processes(others))] if others else [],
            processes=[process.id],
            cause=series.device,
        )
    require_figure(recording, "process_bytes")
    require_figure(recording, "allocator_bytes")


RULE = Rule(
    name="gpu-memory-preallocated",
    summary="far more GPU memory is reserved than was ever used",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.GPU_MEMORY, Area.DEVICES),
    tables=("gpu_memory",),
)
