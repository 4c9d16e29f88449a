"""Has one session run hand back metadata that the script did not ask for."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from ...recording.vocabulary import Area
from .. import internals


class Capture:
    """The buffers to run with in place of the script's, and who reads the metadata afterwards."""

    def __init__(self, area: Area, options: Any, read: Callable[[Any], None]) -> None:
        self.area = area
        self.buffers = internals.RunBuffers(options)
        self._read = read

    def finish(self) -> None:
        try:
            metadata = self.buffers.read_metadata()
        finally:
            self.abandon()
        self._read(metadata)

    def abandon(self) -> None:
        self.buffers.delete()


def options_with(session: Any, buffers: tuple[Any, ...], **wanted: object) -> Any:
    """The script's options with `wanted` added; None if the run takes none, or the script wants the metadata."""
    if not buffers or session.sess_str:
        return None
    options, config = internals.run_options(buffers[0]), internals.session_config(session)
    if (
        options.trace_level
        or options.output_partition_graphs
        or config.graph_options.build_cost_model
        or config.experimental.HasField("session_metadata")
        or getattr(config.experimental, "disable_output_partition_graphs", False)
    ):
        return None
    options.MergeFrom(internals.proto("RunOptions")(**wanted))
    return options


def needed_ops(ops: list[Any], feeds: Iterable[Any] | None) -> list[Any]:
    """The ops that a run of these executes."""
    seen = {internals.fed_tensor(feed).op.name for feed in feeds or () if not isinstance(feed, tuple)}
    needed, pending = [], list(ops)
    while pending:
        op = pending.pop()
        if op.name not in seen:
            seen.add(op.name)
            needed.append(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return needed
