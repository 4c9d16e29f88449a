"""Records TensorFlow's errors that reach the script's code, and the error that ends the script."""

from __future__ import annotations

import os
import re
import sys
import traceback
import weakref
from typing import Any, NamedTuple

from ...recording.secrets import secrets_in_environment
from ...recording.variables import is_on
from ...recording.vocabulary import Area, Moment
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..devices.gpu_memory import GpuMemory

# Errors of one type, on different lines. A program that catches errors in a loop must not fill the recording.
MAX_FAILURES = 30
# Enough for the cause at the start and at the end of one of TensorFlow's messages.
MAX_MESSAGE_LENGTH = 1500
# These are normal: they end every epoch and every queue.
_ROUTINE = ("OutOfRangeError", "CancelledError")
# A failed allocation can raise any of these, so GPU memory is read when they come.
_WORTH_A_READING = ("ResourceExhaustedError", "InternalError", "UnknownError")
_PACKAGE = re.compile(r"^<module> .*[\\/]tensorflow[\\/]__init__\.py$")
_LOADING = re.compile(r"keras[\\/].*saving[\\/]")


def shortened(message: object) -> str:
    """TensorFlow puts stack traces in the middle of a message, and the cause at either end."""
    text = str(message)
    # Only this process knows these values; a ticket is made later, in another environment.
    for secret in secrets_in_environment():
        text = text.replace(secret, "<secret>")
    half = MAX_MESSAGE_LENGTH // 2
    return text if len(text) <= MAX_MESSAGE_LENGTH else f"{text[:half]}\n...\n{text[-half:]}"


class Raised(NamedTuple):
    error: weakref.ref[Any]
    name: str
    message: object
    site: Frames
    op_type: str | None
    op_site: Frames


class Failures(Observer):
    """TensorFlow and Keras probe for attributes and files by catching their own errors.

    So an error is judged when it is freed. Only then does its traceback show how far it got.
    """

    area = Area.FAILURES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._recorded: dict[str, set[object]] = {}
        self._in_flight: dict[int, Raised] = {}

    def start(self) -> None:
        self.hook(internals.OP_ERROR, self._raising)
        self.agent.hooks.add(internals.OP_ERROR_FREED, lambda error: self.attempt(self._settle, error))

    def _raising(
        self, error: Any, _: object = None, op: Any = None, message: object = "", *__: Any, **___: Any
    ) -> None:
        name = type(error).__name__
        site = () if name in _ROUTINE else self.sites.here()
        if not site:
            return
        op_site = () if op is None else self.sites.select(internals.op_frames(op))
        raised = Raised(weakref.ref(error), name, message, site, None if op is None else op.type, op_site)
        if name not in _WORTH_A_READING:
            self._in_flight[id(error)] = raised
        # A failed allocation matters whoever catches it, and the memory must be read now.
        elif self._record(raised) and op is None:
            # Asked for only now, so that errors are recorded even if that observer did not start.
            self.agent.attempt(Area.GPU_MEMORY, lambda: self.agent.get(GpuMemory).read(Moment.FAILURE))

    def _settle(self, error: BaseException) -> None:
        raised = self._in_flight.pop(id(error), None)
        if raised is not None:
            files = {frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)}
            if any(file in files for file, _, _ in raised.site):
                self._record(raised)

    def _record(self, raised: Raised) -> bool:
        recorded, key = self._recorded.setdefault(raised.name, set()), (raised.site[:1], raised.op_type is None)
        if key in recorded:
            return False
        if len(recorded) >= MAX_FAILURES:
            self.fault(f"only the first {MAX_FAILURES} lines that met a {raised.name} were recorded")
            return False
        recorded.add(key)
        self.writer.event(
            "op-failure",
            error=raised.name,
            message=shortened(raised.message),
            stack=self.stack(raised.site),
            op_type=raised.op_type,
            op_stack=self.stack(raised.op_site),
        )
        return True

    def flush(self) -> None:
        for raised in list(self._in_flight.values()):
            error = raised.error()
            if error is not None:
                self._settle(error)

    def finish(self) -> None:
        """Record the error that ended the script, if one did."""
        error = getattr(sys, "last_value", None)
        # A shell or a test runner leaves here the last error that it handled itself.
        if error is None or hasattr(sys, "ps1") or "_pytest" in sys.modules:
            return
        frames = traceback.walk_tb(getattr(sys, "last_traceback", None))
        positions = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in frames]
        importing = [index for index, (file, _, name) in enumerate(positions) if _PACKAGE.search(f"{name} {file}")]
        self.writer.event(
            "uncaught-error",
            error=type(error).__name__,
            message=shortened(getattr(error, "message", None) or error),
            stack=self.stack(self.sites.select(positions[: min(importing, default=None)][::-1])),
            in_import=bool(importing),
            in_loading=any(_LOADING.search(file) for file, _, _ in positions),
            old_name=self.attempt(internals.old_name, error),
            legacy_keras=is_on(os.environ.get("TF_USE_LEGACY_KERAS")),
            first_on_path=os.path.abspath(sys.path[0] if sys.path else ""),
        )
