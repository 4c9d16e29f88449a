"""Which ops can be placed on a GPU: by the recorded registry of a GPU build, else by a shipped snapshot."""

import gzip
import re
from functools import cache
from pathlib import Path

import msgspec

from ...recording.events.placement import Attributes, OpKernels
from ...recording.model import Stream

SNAPSHOT_FILE = Path(__file__).with_name("kernel_snapshot.json.gz")

_LABEL = "_kernel"
# The attribute that gives an op's data its dtype, as opposed to its indices or shapes.
_DATA_ATTRIBUTES = ("dtype", "T", "Tparams", "SrcT", "Ta", "element_dtype", "Tinput")
_HOST_WORK = {
    "input pipeline": r"Dataset|Iterator|Optional|Queue|Reader|Decode|Encode(Jpeg|Png|Base64)|Parse|ReadFile|Staging",
    "saver": r"^(Save|Restore|MergeV2Checkpoints|ShardedFile)",
    "summary": r"Summary|^(WriteFile|Timestamp)$",
    "logging": r"^(Print|Assert|StringFormat)",
    "text": r"String|Regex|Unicode|Substr|ReduceJoin|HashTable|LookupTable|InitializeTable",
    "variable housekeeping": r"^(VarIsInitializedOp|IsVariableInitialized|DisableCopyOnRead)$",
}


class Snapshot(msgspec.Struct):
    version: str
    ops: list[OpKernels]


@cache
def _snapshot() -> tuple[str, dict[str, OpKernels]]:
    snapshot = msgspec.json.decode(gzip.decompress(SNAPSHOT_FILE.read_bytes()), type=Snapshot)
    return snapshot.version, {op.op_type: op for op in snapshot.ops}


class Registry:
    def __init__(self, stream: Stream) -> None:
        recorded = {op.op_type: op for op in stream.all(OpKernels)}
        self.measured = bool(recorded)
        self._ops = recorded or _snapshot()[1]
        self.source = "this build's registry" if recorded else f"a snapshot of TensorFlow {_snapshot()[0]} with CUDA"

    def op_types(self) -> list[str]:
        return list(self._ops)

    def cpu_only(self) -> list[str]:
        return [name for name, op in self._ops.items() if op.cpu and not self.has_gpu_kernel(name)]

    def has_gpu_kernel(self, op_type: str) -> bool | None:
        """For any dtype. None if the registry has no kernel at all, as for XLA-only and custom ops."""
        op = self._ops.get(op_type)
        if op is None or not (op.cpu or op.gpu_kernels):
            return None
        return any(_LABEL not in kernel for kernel in op.gpu_kernels)

    def fits_gpu(self, op_type: str, attributes: Attributes) -> bool | None:
        if self.has_gpu_kernel(op_type) is None:
            return None
        return any(_fits(kernel, attributes) for kernel in self._ops[op_type].gpu_kernels)

    def gpu_dtypes(self, op_type: str) -> list[str]:
        """The data dtypes that have a kernel, or ["any"]."""
        op = self._ops.get(op_type)
        dtypes = [data_dtypes(kernel) or ["any"] for kernel in (op.gpu_kernels if op else ()) if _LABEL not in kernel]
        names = sorted({name for each in dtypes for name in each})
        return ["any"] if "any" in names else names

    def obstacle(self, op_type: str, attributes: Attributes) -> str | None:
        """Why the op cannot be placed on a GPU, if it cannot."""
        if self.fits_gpu(op_type, attributes) is not False:
            return None
        return "no kernel for this dtype" if self.has_gpu_kernel(op_type) else "no kernel"


def data_dtypes(attributes: Attributes) -> list[str]:
    # In a random op, T is the type of the shape.
    if "Tout" in attributes and set(attributes.get("T", ["?"])) <= {"int32", "int64"}:
        return attributes["Tout"]
    return next((attributes[name] for name in _DATA_ATTRIBUTES if name in attributes), [])


def host_work(op_type: str, attributes: Attributes) -> str | None:
    """The kind of work that belongs on the CPU, if this op is part of one."""
    kind = next((kind for kind, pattern in _HOST_WORK.items() if re.search(pattern, op_type)), None)
    return kind or ("text" if any("string" in values for values in attributes.values()) else None)


def _fits(kernel: Attributes, attributes: Attributes) -> bool:
    """TensorFlow's rule: the labels are equal and every constraint holds. An attribute that was not recorded fits."""
    if kernel.get(_LABEL, [""]) != attributes.get(_LABEL, [""]):
        return False
    return all(value in allowed for name, allowed in kernel.items() for value in attributes.get(name, ()))
