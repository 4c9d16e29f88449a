"""What a log's messages and placement lines add up to."""

import re
from collections.abc import Iterator

from ...recording.events.logs import LoggedOp, LogMessage, LogRead
from ...recording.model import Recording, Stream
from ..knowledge.kernel_registry import Registry, host_work
from ..knowledge.messages import DEVICE_MADE, FEATURES, Known, identify

_LIBRARY = re.compile(r"(?:load dynamic|dlopen) library '([^']+)'")


def identified(recording: Recording) -> list[tuple[LogMessage, Known | None]]:
    return [
        (message, identify(message.text, message.source, message.level)) for message in recording.watched(LogMessage)
    ]


def sessions_per_process(recording: Recording) -> int:
    """A device is announced once for each session, and the CPU's features once for each process."""
    messages = identified(recording)
    sessions = max((message.count for message, known in messages if known is DEVICE_MADE), default=0)
    return sessions // max((message.count for message, known in messages if known is FEATURES), default=1)


def missing_libraries(recording: Recording) -> list[str]:
    names = (name for message in recording.watched(LogMessage) for name in _LIBRARY.findall(message.text))
    return [name for name in dict.fromkeys(names) if "nvinfer" not in name]


def logged_ops(recording: Recording) -> Iterator[tuple[LoggedOp, str | None]]:
    """Each op, with what kept it off the GPU if that can be told without its dtype."""
    for log in recording.watched(LogRead):
        has_gpu = any(op.device.startswith("GPU") for op in log.ops)
        registry = Registry(Stream()) if has_gpu else None
        for op in log.ops:
            obstacle = None
            if registry and op.device.startswith("CPU") and not host_work(op.op_type, {}):
                common = {"any", "float32"} & set(registry.gpu_dtypes(op.op_type))
                has_kernel = registry.has_gpu_kernel(op.op_type)
                if has_kernel is not None and not common:
                    obstacle = "no kernel for this dtype" if has_kernel else "no kernel"
            yield op, obstacle
