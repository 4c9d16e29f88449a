"""Reads TensorFlow's GPU allocators, but only once the script has made the devices itself."""

from __future__ import annotations

import re
import sys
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
        api = internals.eager_api()
        if not hasattr(api, "TFE_GetMemoryInfo"):
            return {"reason": "this TensorFlow does not report its allocator's figures"}
        try:
            figures = api.TFE_GetMemoryInfo(self._context_for(device), device)
        except ValueError as error:
            return {"reason": f"TensorFlow's allocator gave no figures: {error}"}
        return {"allocator_bytes": figures["current"], "allocator_peak_bytes": figures["peak"]}

    def pci_bus_ids(self) -> dict[str, str]:
        """Describing the devices makes TensorFlow log them again, so this is a last resort."""
        # tf.test imports this module on every version.
        device_lib = sys.modules["tensorflow.python.client.device_lib"]
        with self._agent.unobserved():
            described = device_lib.list_local_devices(self._config)
        matches = {device.name: _PCI_BUS_ID.search(device.physical_device_desc) for device in described}
        return {name.partition("device:")[2]: match.group(1) for name, match in matches.items() if match}

    def _context_for(self, device: str) -> Any:
        context = internals.eager_context()
        if context is not None and any(name.endswith(f":{device}") for name in context._context_devices or ()):
            return context._context_handle
        if self._private_context is None:
            # Starting the script's own context would freeze its settings. The allocators are process-wide.
            api = internals.eager_api()
            options = api.TFE_NewContextOptions()
            try:
                api.TFE_ContextOptionsSetConfig(options, self._config.SerializeToString())
                with self._agent.unobserved():
                    self._private_context = api.TFE_NewContext(options)
            finally:
                api.TFE_DeleteContextOptions(options)
        return self._private_context
