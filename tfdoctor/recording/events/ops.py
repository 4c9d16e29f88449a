"""Events about the times of single ops, which `run --ops` asks for."""

from msgspec import Struct

from .base import Event, Stack
from .content import Text


class OpTime(Struct, kw_only=True):
    """Ops of one type, layer and line, with their gradients."""

    op_type: Text
    layer: Text | None = None
    stack: Stack = ()
    seconds: float = 0.0


class NamedTime(Struct):
    name: Text
    seconds: float


class OpTimes(Event, kw_only=True):
    """A few steps in a row, which stand for the `stands_for` steps up to the next such event."""

    steps: int
    stands_for: int = 0
    wall_seconds: float = 0.0
    step_seconds: float = 0.0
    # The slowest, and the time of all.
    ops: list[OpTime] = []
    op_seconds: float = 0.0
    # The loops of map_fn, by their scope: how long any of their ops was running.
    loops: list[NamedTime] = []
    # The tf.data iterators, by TensorFlow's chain of names, each with the time of those before it.
    stages: list[NamedTime] = []
