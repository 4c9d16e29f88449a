from collections.abc import Iterator

from ...recording.events.devices import GpuReading
from ...recording.events.process import OpFailure
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, Moment
from ..analysis.failures import severity_of, without_repeats
from ..analysis.gpu_memory import describe_processes, require_gpu
from ..catalog import Rule
from ..knowledge import allocation_errors
from ..types import Fact, Finding, Related
from ..units import size

EXPLANATION = """\
A failed GPU allocation shows in many ways: "OOM when allocating tensor", "Dst tensor is not
initialized" when an array is copied to a full card, `CUDA_ERROR_OUT_OF_MEMORY`, and cuBLAS or cuDNN
failing to start. tfdoctor reads the memory at the moment of the error, and says who held it.

- If other processes hold the card, stop them or choose another card with `CUDA_VISIBLE_DEVICES`.
- If this process's tensors fill it, use a smaller batch or model, or mixed precision. Look for
  tensors kept from earlier steps.
- "Dst tensor is not initialized" on passing a NumPy array to `fit` means that the whole array is
  copied at once, so a smaller batch does not help. Stream it with `tf.data`, built on the CPU.

The finding is an error if the failure ended the program, and a warning if the program caught it.
"""

# An ambiguous error counts as a lack of memory only if the card was this full.
FULL_SHARE = 0.9
# If other processes hold this share of the card, the cure is about them and not about the batch size.
CROWDED_SHARE = 0.25


def check(recording: Recording) -> Iterator[Finding]:
    require_gpu(recording)
    for process in recording.processes:
        for failure in without_repeats(process.all(OpFailure)):
            reading = _reading_at(process, failure)
            if _is_out_of_memory(failure.message, reading):
                yield _finding(process, failure, reading)


def _reading_at(process: Process, failure: OpFailure) -> GpuReading | None:
    readings = [one for one in process.all(GpuReading) if one.moment == Moment.FAILURE and one.stack == failure.stack]
    named = [one for one in readings if f"device:{one.device}" in failure.message]
    return max(named or readings, key=lambda one: one.allocator_bytes or 0, default=None)


def _is_out_of_memory(message: str, reading: GpuReading | None) -> bool:
    if allocation_errors.ON_THE_HOST.search(message):
        return False
    full = reading and (reading.card_used_bytes or 0) >= FULL_SHARE * (reading.card_total_bytes or float("inf"))
    return bool(allocation_errors.CERTAIN.search(message) or (full and allocation_errors.POSSIBLE.search(message)))


def _finding(process: Process, failure: OpFailure, reading: GpuReading | None) -> Finding:
    reading = reading or GpuReading(device="the GPU", moment=Moment.FAILURE)
    others = reading.others or []
    held_by_others = sum(tenant.held_bytes or 0 for tenant in others) if reading.others is not None else None
    said = allocation_errors.CERTAIN.search(failure.message) or allocation_errors.POSSIBLE.search(failure.message)
    facts = [Fact("error", f'{failure.error}: "{said[0] if said else ""}"')]
    if tensor := allocation_errors.TENSOR.search(failure.message):
        facts.append(Fact("wanted", f"a {tensor[2]} tensor of shape [{tensor[1]}]"))
    figures = {
        "its tensors": reading.allocator_bytes,
        "this process": reading.process_bytes,
        "device-wide": reading.card_used_bytes,
        "the card has": reading.card_total_bytes,
    }
    facts += [Fact(label, size(amount)) for label, amount in figures.items() if amount is not None]
    if others or reading.reason:
        facts.append(Fact("others", describe_processes(others) or f"unknown: {reading.reason}"))
    crowded = (held_by_others or 0) >= CROWDED_SHARE * (reading.card_total_bytes or float("inf"))
    return Finding(
        severity_of(process, failure),
        f"{reading.device} ran out of memory" + (", and other processes hold much of it" if crowded else ""),
        fix="stop the other processes, or choose another card with CUDA_VISIBLE_DEVICES"
        if crowded
        else allocation_errors.CURE,
        stack=failure.stack,
        related=[Related(line, f"creates the {failure.op_type} that failed") for line in failure.op_stack[:1]],
        evidence={
            "device": reading.device,
            "error": failure.error,
            "allocator_bytes": reading.allocator_bytes,
            "process_bytes": reading.process_bytes,
            "others_bytes": held_by_others,
            "other_pids": [tenant.pid for tenant in others],
            "device_total_bytes": reading.card_total_bytes,
        },
        facts=facts,
        processes=[process.id],
    )


RULE = Rule(
    name="gpu-out-of-memory",
    summary="an allocation on a GPU failed",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.FAILURES, Area.DEVICES),
)
