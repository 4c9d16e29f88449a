"""Records TensorFlow's errors as they are raised, and the error that ends the script."""

from __future__ import annotations

import os
import re
import sys
import traceback
from typing import Any

from ...recording.secrets import secrets_in_environment
from ...recording.variables import is_on
from ...recording.vocabulary import Area, Moment
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer
from ..devices.gpu_memory import GpuMemory

# Errors on different lines. A program that catches errors in a loop must not fill the recording.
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


class Failures(Observer):
    area = Area.FAILURES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._seen: set[object] = set()

    def start(self) -> None:
        self.hook(internals.OP_ERROR, self._raising)

    def _raising(
        self, error: Any, _: object = None, op: Any = None, message: object = "", *__: Any, **___: Any
    ) -> None:
        name = type(error).__name__
        if name in _ROUTINE or len(self._seen) >= MAX_FAILURES:
            return
        sites = self.sites
        site = sites.here()
        key = (name, site[:1], op is None)
        # Libraries probe for files and features by catching errors, with no line of the user's involved.
        if key in self._seen or not site:
            return
        self._seen.add(key)
        self.writer.event(
            "op-failure",
            error=name,
            message=shortened(message),
            stack=self.stack(site),
            op_type=None if op is None else op.type,
            op_stack=[] if op is None else self.stack(sites.select(internals.op_frames(op))),
        )
        if name in _WORTH_A_READING and op is None:
            # Asked for only now, so that errors are recorded even if that observer did not start.
            self.agent.attempt(Area.GPU_MEMORY, lambda: self.agent.get(GpuMemory).read(Moment.FAILURE))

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
