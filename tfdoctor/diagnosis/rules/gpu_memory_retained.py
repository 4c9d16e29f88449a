from collections.abc import Iterator

from ...recording.events.devices import GpuReading
from ...recording.model import Recording
from ...recording.vocabulary import Area, Moment
from ..analysis.gpu_memory import require_figure, require_gpu
from ..catalog import NotApplicable, Rule
from ..types import Fact, Finding
from ..units import MIB, size

EXPLANATION = """\
There are two layers of GPU memory. TensorFlow takes a pool from the driver, and its allocator
hands out tensors from that pool. `Session.close()` and `clear_session()` give tensors back to the
allocator, where the next model can use them. The pool goes back to the driver only when the
process exits, so `nvidia-smi` shows no change. This is by design, and no leak.

If another program needs the card meanwhile, do the TensorFlow work in a child process that exits,
started with multiprocessing's `spawn` method. Memory growth makes the pool smaller, but it too
never shrinks.
"""

# A process that keeps less than this holds only its CUDA context, and no pool.
MIN_UNUSED_BYTES = 64 * MIB
# clear_session() always frees a few small tensors, even with no model.
MIN_CLEARED_BYTES = MIB
_CALLS = {Moment.AFTER_CLOSE: "close()", Moment.AFTER_CLEAR_SESSION: "clear_session()"}


def check(recording: Recording) -> Iterator[Finding]:
    require_gpu(recording)
    afters = [(process, reading) for process, reading in recording.each(GpuReading) if reading.moment in _CALLS]
    if not afters:
        raise NotApplicable("no session was closed or cleared")
    for process, after in afters:
        before = next(
            one for one in process.all(GpuReading) if (one.occasion, one.device) == (after.occasion, after.device)
        )
        if before.allocator_bytes is None or after.allocator_bytes is None or after.process_bytes is None:
            continue
        freed = before.allocator_bytes - after.allocator_bytes
        if (
            freed <= (0 if after.moment == Moment.AFTER_CLOSE else MIN_CLEARED_BYTES)
            or after.process_bytes - after.allocator_bytes < MIN_UNUSED_BYTES
            or not after.stack
        ):
            continue
        yield Finding(
            "note",
            f"{_CALLS[after.moment]} freed {size(freed)} on {after.device}, "
            f"but the process keeps its {size(after.process_bytes)} until it exits",
            fix="nothing is wrong; if another program needs the card, do this work in a child process that exits",
            stack=after.stack,
            evidence={
                "device": after.device,
                "freed_bytes": freed,
                "allocator_bytes": after.allocator_bytes,
                "process_bytes": after.process_bytes,
            },
            facts=[
                Fact("in use", f"{size(before.allocator_bytes)} -> {size(after.allocator_bytes)}, by TensorFlow"),
                Fact("held", f"{size(before.process_bytes or 0)} -> {size(after.process_bytes)}, by NVML"),
            ],
            processes=[process.id],
            cause=after.device,
        )
    require_figure(recording, "process_bytes")
    require_figure(recording, "allocator_bytes")


RULE = Rule(
    name="gpu-memory-retained",
    summary="closing a session freed tensors, but the process kept the pool",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.GPU_MEMORY, Area.DEVICES, Area.SESSIONS),
)
