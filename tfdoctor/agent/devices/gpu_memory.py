"""Takes readings of GPU memory at the moments that matter, and a thinned series in between."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from time import time
from typing import Any

from ...recording.counters import MISSING, Counters, Series
from ...recording.vocabulary import Area, Moment
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer
from ..core.steps import STEP_MEASURED
from ..sessions.lifecycle import SESSION_CLOSED, SESSION_CLOSING, SESSION_OPENED, SessionState
from .allocator import Allocators
from .creation import DEVICES_CREATED, DeviceCreation
from .driver_link import DriverLink

# A session per item would otherwise fill the recording with readings that all say the same.
# After this many of a kind, one is read each time that their number has doubled.
MAX_OCCASIONS = 30
# Short enough to give a curve for a run of one second. The spacing doubles whenever the series is full.
FIRST_SPACING_SECONDS = 0.002
# Asking the driver costs about a thousand times as much as asking the allocator.
DRIVER_SPACING_SECONDS = 0.5


class GpuMemory(Observer):
    """A forked child reads nothing until it makes devices itself. Asking about its parent's could hang."""

    area = Area.GPU_MEMORY

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        # It must hear of a new session first, so that the session's devices are known here.
        agent.get(DeviceCreation)
        self._driver = DriverLink(agent.settings.driver_address)
        self._allocators = Allocators(agent)
        self._pci_bus_ids: dict[str, str | None] = {}
        self._series: dict[str, tuple[Counters, Series]] = {}
        self._occasions: Counter[Moment] = Counter()
        self._numbers = itertools.count(1)
        self._closing: dict[int, int | None] = {}
        self._described = False
        self._sample_due = self._driver_due = 0.0

    def start(self) -> None:
        self.subscribe(DEVICES_CREATED, self._devices_created)
        self.subscribe(SESSION_OPENED, lambda *_: self._read_if_due(Moment.SESSION_OPEN))
        self.subscribe(SESSION_CLOSING, self._before_close)
        self.subscribe(SESSION_CLOSED, self._after_close)
        self.subscribe(STEP_MEASURED, self._sample)
        self.hook(internals.CLEAR_SESSION, self._before_clearing, self._after_clearing)

    def finish(self) -> None:
        self.read(Moment.EXIT)

    def read(self, moment: Moment, occasion: int = 0) -> None:
        if self._series:
            self.attempt(self._record_moment, moment, occasion)

    def _sample(self) -> None:
        if self._series and time() >= self._sample_due:
            self._measure(ask_driver=time() >= self._driver_due)

    def _devices_created(self, devices: list[str], config: Any) -> None:
        new = [device for device in devices if device.startswith("GPU") and device not in self._series]
        if new:
            self._allocators.adopt(config)
        for device in new:
            self._pci_bus_ids[device] = None
            self._series[device] = self.writer.series(
                "gpu-series",
                ("allocator_peak_bytes",),
                ("time", "allocator_bytes", "process_bytes"),
                rows=128,
                spacing=FIRST_SPACING_SECONDS,
                device=device,
            )
        if new and internals.eager_context() is not None:
            self.read(Moment.START)

    def _read_if_due(self, moment: Moment) -> int | None:
        if not self._series:
            return None
        self._occasions[moment] += 1
        if self._occasions[moment] > MAX_OCCASIONS and not math.log2(self._occasions[moment]).is_integer():
            return None
        occasion = next(self._numbers)
        self.read(moment, occasion)
        return occasion

    def _before_close(self, _: object, state: SessionState) -> None:
        self._closing[id(state)] = self._read_if_due(Moment.BEFORE_CLOSE)

    def _after_close(self, _: object, state: SessionState) -> None:
        occasion = self._closing.pop(id(state), None)
        if occasion is not None:
            self.read(Moment.AFTER_CLOSE, occasion)

    def _before_clearing(self, *_: Any, **__: Any) -> int | None:
        return self._read_if_due(Moment.BEFORE_CLEAR_SESSION)

    def _after_clearing(self, occasion: int, _: None) -> None:
        self.read(Moment.AFTER_CLEAR_SESSION, occasion)

    def _record_moment(self, moment: Moment, occasion: int) -> None:
        stack = self.stack()
        for device, reading in self._measure(ask_driver=True).items():
            self.writer.event("gpu-reading", device=device, moment=moment, occasion=occasion, stack=stack, **reading)

    def _measure(self, ask_driver: bool) -> dict[str, dict[str, Any]]:
        from_driver = self._ask_driver() if ask_driver else {}
        readings = {}
        for device, (counters, series) in list(self._series.items()):
            parts = (self._allocators.read(device), from_driver.get(device, {}))
            reading = readings[device] = {**parts[0], **parts[1]}
            reading["reason"] = "; ".join(part["reason"] for part in parts if part.get("reason")) or None
            figures = [reading.get(name) for name in ("allocator_bytes", "process_bytes")]
            # The script may reset TensorFlow's own peak.
            counters.allocator_peak_bytes = max(reading.get("allocator_peak_bytes") or 0, counters.allocator_peak_bytes)
            series.add(time(), *(MISSING if figure is None else figure for figure in figures))
            self._sample_due = series.due
        return readings

    def _ask_driver(self) -> dict[str, dict[str, Any]]:
        self._driver_due = time() + DRIVER_SPACING_SECONDS
        answer = self._driver.ask(self._pci_bus_ids)
        unmatched = [reading.pop("unmatched", False) for reading in answer.values()]
        if any(unmatched) and not self._described:
            self._described = True
            described = self._allocators.pci_bus_ids()
            self._pci_bus_ids.update({device: described.get(device) for device in self._pci_bus_ids})
            return self._ask_driver()
        return answer
