"""How to read devices and their allocators in each version."""

from __future__ import annotations

import sys
from typing import Any

from .loaded import eager_api
from .runtime import any_context, eager_context


def context_devices(context: Any) -> list[str]:
    """The full names of the devices that a context has made, with those of remote tasks."""
    return list(context._context_devices or ())


def physical_gpus() -> list[Any] | None:
    """The GPUs that the eager context found, or None if it has not searched. Asking starts nothing."""
    found = getattr(any_context(), "_physical_devices", None)
    return None if found is None else [device for device in found if device.device_type == "GPU"]


def describe_devices(config: Any) -> list[Any]:
    # tf.test imports this module on every version.
    return list(sys.modules["tensorflow.python.client.device_lib"].list_local_devices(config))


def reports_allocators() -> bool:
    return hasattr(eager_api(), "TFE_GetMemoryInfo")


def allocator_bytes(context_handle: Any, device: str) -> tuple[int, int]:
    """What is in use now, and the peak. Raises ValueError for an allocator that keeps no figures."""
    figures = eager_api().TFE_GetMemoryInfo(context_handle, device)
    return figures["current"], figures["peak"]


def context_handle_with(device: str) -> Any:
    """The handle of the program's eager context, if that has started and has this device."""
    context = eager_context()
    if context is not None and any(name.endswith(f":{device}") for name in context_devices(context)):
        return context._context_handle
    return None


def new_context_handle(config: Any) -> Any:
    api = eager_api()
    options = api.TFE_NewContextOptions()
    try:
        api.TFE_ContextOptionsSetConfig(options, config.SerializeToString())
        return api.TFE_NewContext(options)
    finally:
        api.TFE_DeleteContextOptions(options)
