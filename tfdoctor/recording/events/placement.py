"""Events about where ops ran, and where they could."""

from msgspec import Struct

from ..vocabulary import UnitKind
from .base import Event, Stack
from .content import FilePath, Message, Text, Word

# Attribute name to its values: one, or several for a list of types.
Attributes = dict[Word, list[Word]]


class PlacedOps(Struct, kw_only=True):
    """Nodes of one graph that are alike in all these fields."""

    # For a compiled function it is "XLA(name)".
    op_type: Text
    device: Word
    count: int = 1
    requested: Word | None = None
    attributes: Attributes = {}
    colocated: bool = False
    folded: bool = False
    # On the host, between data that comes from a GPU and data that goes back to one.
    round_trip: bool = False
    # These are looked up only for ops that did not run where one would expect.
    input_bytes: int | None = None
    stack: Stack = ()
    request_stack: Stack = ()


class Transfer(Struct, kw_only=True):
    source: Word
    target: Word
    tensors: int
    # None unless every shape is known.
    bytes_per_run: int | None = None


class Placement(Event, kw_only=True):
    """One session graph or function, after TensorFlow placed and optimised it."""

    unit: Text
    kind_of_unit: UnitKind
    devices: list[Word] = []
    stack: Stack = ()
    ops: list[PlacedOps] = []
    transfers: list[Transfer] = []
    runs: int = 0


class PlacementSkipped(Event, kw_only=True):
    reason: Message
    # The devices that the unseen ops may have asked for.
    requested: list[Word] = []


class EagerPlacement(Event, kw_only=True):
    """Eager ops are sampled, so `runs` and `round_trips` are estimates."""

    ops: PlacedOps
    devices: list[Word] = []
    copied_from: Word | None = None
    copied_bytes: int | None = None
    runs: int = 0
    round_trips: int = 0


class MissingDevice(Event, kw_only=True):
    """Eager code entered the scope of a device that does not exist, with soft placement on."""

    requested: Word
    devices: list[Word] = []
    stack: Stack = ()


class OpUse(Struct):
    op_type: Word
    attributes: Attributes = {}


class OpsUsed(Event, kw_only=True):
    """Ops as they were written, before optimisation."""

    ops: list[OpUse]


class OpKernels(Event, kw_only=True):
    """From the registry of a build that has GPU kernels. A kernel is the values that it accepts."""

    op_type: Word
    cpu: bool = False
    gpu_kernels: list[Attributes] = []


class KernelQuestion(Event, kw_only=True):
    """What `tfdoctor kernels` was asked."""

    op_types: list[Word] = []
    models: list[FilePath] = []


class ModelProblem(Event, kw_only=True):
    model: FilePath
    reason: Message
    fatal: bool = False
