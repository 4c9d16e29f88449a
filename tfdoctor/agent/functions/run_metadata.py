"""Has TensorFlow collect the per-device graphs of one function call, for any number of observers."""

from __future__ import annotations

from typing import Any, Callable

from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer


class Collector(Observer):
    """The eager context has one collector. `tf.summary.trace_on` uses it too, and must get only what it asked for."""

    area = Area.FUNCTIONS
    inherited = ("_script_collects",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._script_collects = False
        self._collecting = False

    def start(self) -> None:
        for point in internals.COLLECTION_ON:
            self.hook(point, lambda _: self._script_switched(True))
        for point in internals.COLLECTION_OFF:
            self.hook(point, lambda _: self._script_switched(False))

    def begin(self) -> bool:
        """Returns False if the collector is in use."""
        context = internals.eager_context()
        with self.agent.lock:
            if self._collecting or self._script_collects or context is None:
                return False
            self._collecting = True
            internals.collect_graphs(context, True)
            return True

    def end(self) -> Any:
        """The RunMetadata since `begin`, or None if the script has taken the collector over."""
        self._collecting = False
        if self._script_collects:
            return None
        context = internals.eager_context()
        try:
            return context.export_run_metadata()
        finally:
            internals.collect_graphs(context, False)

    def _script_switched(self, on: bool) -> None:
        self._script_collects = on


class CallMetadata:
    def __init__(self, collector: Collector, function: Any) -> None:
        self._collector = collector
        self._function = function
        self._collecting = False
        self._readers: list[tuple[Observer, Callable[[Any, Any], None]]] = []

    def ask(self, reader: Observer, read: Callable[[Any, Any], None]) -> None:
        """Have `read(metadata, results)` called after the call. The metadata is None if it could not be collected."""
        if not self._readers and not internals.is_compiled(self._function):
            self._collecting = self._collector.begin()
        self._readers.append((reader, read))

    def deliver(self, results: Any) -> None:
        metadata = self.stop()
        for reader, read in self._readers:
            reader.attempt(read, metadata, results)

    def stop(self) -> Any:
        """Free the collector, and return what it holds."""
        collecting, self._collecting = self._collecting, False
        return self._collector.end() if collecting else None
