"""Has one session run return metadata that the script did not ask for, to any number of observers."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from .. import internals
from ..core.observer import Observer


class RunMetadata:
    """`buffers` are the script's own for options and metadata. They are empty if the run takes no options."""

    def __init__(self, session: Any, buffers: tuple[Any, ...]) -> None:
        self._session = session
        self._scripts_buffers = buffers
        self._options: Any = None
        self._buffers: internals.RunBuffers | None = None
        self._readers: list[tuple[Observer, Callable[[Any], None]]] = []

    def ask(self, reader: Observer, read: Callable[[Any], None], **options: int) -> bool:
        """Have `read` called with the metadata after the run. Returns False if this run cannot give it.

        `options` are fields of RunOptions. If several observers ask for one, the largest value is used.
        """
        if self._options is None:
            self._options = self._free_options()
        if self._options is None:
            return False
        for name, value in options.items():
            setattr(self._options, name, max(value, getattr(self._options, name)))
        self._readers.append((reader, read))
        return True

    def buffers(self) -> tuple[Any, Any] | None:
        """The buffers to run with in place of the script's, if any observer has asked."""
        if not self._readers:
            return None
        self._buffers = internals.RunBuffers(self._options)
        return self._buffers.options, self._buffers.metadata

    def deliver(self) -> None:
        if self._buffers is not None:
            try:
                metadata = self._buffers.read_metadata()
            finally:
                self.discard()
            for reader, read in self._readers:
                reader.attempt(read, metadata)

    def discard(self) -> None:
        if self._buffers is not None:
            self._buffers.delete()
            self._buffers = None

    def _free_options(self) -> Any:
        """The script's options; None if the run takes none, or if the script wants the metadata itself."""
        if not self._scripts_buffers or self._session.sess_str:
            return None
        options, config = internals.run_options(self._scripts_buffers[0]), internals.session_config(self._session)
        taken = (
            options.trace_level
            or options.output_partition_graphs
            or config.graph_options.build_cost_model
            or config.experimental.HasField("session_metadata")
            or getattr(config.experimental, "disable_output_partition_graphs", False)
        )
        return None if taken else options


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
