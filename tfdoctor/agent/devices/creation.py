"""Notices when the script's runtime makes its devices. Nothing here starts anything itself."""

from __future__ import annotations

import os
from typing import Any

from ...recording.device_names import short_device
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer, Signal
from ..sessions.lifecycle import SESSION_OPENED, SessionState

# Listeners get the devices, and the ConfigProto that made them.
DEVICES_CREATED = Signal(Area.DEVICES)

# Each distinct list of devices is recorded. A program has one or two.
MAX_RECORDED = 20


class DeviceCreation(Observer):
    area = Area.DEVICES
    inherited = ("eager_devices", "has_gpu")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._recorded: set[tuple[str, ...]] = set()
        self.eager_devices: list[str] = []
        self.has_gpu = False
        self._last_listed: tuple[bytes, list[str]] | None = None

    def start(self) -> None:
        self.hook(internals.CONTEXT_READY, lambda context: context, self._context_started)
        self.subscribe(SESSION_OPENED, self._session_opened)

    def catch_up(self) -> None:
        context = internals.eager_context()
        if context is not None:
            self._context_started(context, None)

    def devices_of(self, session: Any, state: SessionState) -> list[str]:
        if state.devices is None:
            # Listing a remote session's devices would wait for the whole cluster.
            state.devices = self._listed(session) if state.local else []
        return state.devices

    def _listed(self, session: Any) -> list[str]:
        """One config always gives the same devices, and listing them takes a tenth as long as a short session."""
        config = internals.session_config(session).SerializeToString()
        if self._last_listed is None or self._last_listed[0] != config:
            self._last_listed = config, _short([device.name for device in session.list_devices()])
        return self._last_listed[1]

    def _session_opened(self, session: Any, state: SessionState) -> None:
        if state.local:
            self._note(self.devices_of(session, state), internals.session_config(session))

    def _context_started(self, context: Any, _: None) -> None:
        names = internals.context_devices(context)
        own_task = names[0].rpartition("/")[0]
        self.eager_devices = _short([name for name in names if name.rpartition("/")[0] == own_task])
        self._note(self.eager_devices, context.config)

    def _note(self, devices: list[str], config: Any) -> None:
        self.has_gpu |= any(device.startswith("GPU") for device in devices)
        is_new = tuple(devices) not in self._recorded
        if is_new and len(self._recorded) >= MAX_RECORDED:
            self.fault(f"only the first {MAX_RECORDED} lists of devices were recorded")
        elif is_new:
            self._recorded.add(tuple(devices))
            self.writer.event(
                "devices-created",
                devices=devices,
                stack=self.stack(),
                cuda_build=internals.is_cuda_build(),
                visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
                declined_gpu=self._declined(config),
            )
        self.agent.publish(DEVICES_CREATED, devices, config)

    @staticmethod
    def _declined(config: Any) -> bool:
        asked_for_none = "GPU" in config.device_count and config.device_count["GPU"] == 0
        # The context's own config always counts the GPUs, so 0 is a choice only if it found some.
        return asked_for_none and internals.physical_gpus() != []


def _short(names: list[str]) -> list[str]:
    return [device for device in map(short_device, names) if device and not device.startswith("XLA_")]
