"""Reads TensorFlow's GPU allocators, but only once the script has made the devices itself."""

from __future__ import annotations

import re
from typing import Any

from .. import internals
from ..core.agent import Agent

_PCI_BUS_ID = re.compile(r"pci bus id: ([0-9A-Fa-f:.]+)")


class Allocators:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        # A copy of the configuration that made the GPUs. Any other could map them differently.
        self._config: Any = None
        self._private_context: Any = None

    def adopt(self, config: Any) -> None:
        self._config = internals.proto("ConfigProto")()
        self._config.CopyFrom(config)
        self._config.inter_op_parallelism_threads = 1
        self._config.log_device_placement = False

    def read(self, device: str) -> dict[str, Any]:
        if not internals.reports_allocators():
            return {"reason": "this TensorFlow does not report its allocator's figures"}
        try:
            in_use, peak = internals.allocator_bytes(self._context_for(device), device)
        except ValueError as error:
            return {"reason": f"TensorFlow's allocator gave no figures: {error}"}
        return {"allocator_bytes": in_use, "allocator_peak_bytes": peak}

    def pci_bus_ids(self) -> dict[str, str]:
        """Describing the devices makes TensorFlow log them again, so this is a last resort."""
        with self._agent.unobserved():
            described = internals.describe_devices(self._config)
        matches = {device.name: _PCI_BUS_ID.search(device.physical_device_desc) for device in described}
        return {name.partition("device:")[2]: match.group(1) for name, match in matches.items() if match}

    def _context_for(self, device: str) -> Any:
        handle = internals.context_handle_with(device)
        if handle is not None:
            return handle
        if self._private_context is None:
            # Starting the script's own context would freeze its settings. The allocators are process-wide.
            with self._agent.unobserved():
                self._private_context = internals.new_context_handle(self._config)
        return self._private_context
