"""What the agent is told by the process that watches it. Every interpreter loads this file, so it imports little."""

from __future__ import annotations

import os

FOLDER_VARIABLE = "TFDOCTOR_RECORDING"
_DRIVER_VARIABLE = "TFDOCTOR_DRIVER_SOCKET"
_PLACEMENT_LOG_VARIABLE = "TFDOCTOR_PLACEMENT_LOG"
_OPS_VARIABLE = "TFDOCTOR_OPS"
_WATCHER_VARIABLE = "TFDOCTOR_WATCHER"


class AgentSettings:
    def __init__(
        self,
        folder: str,
        driver_address: str | None = None,
        log_placement: bool = False,
        dump_crashes: bool = True,
        time_ops: bool = False,
        watcher: str = "",
    ) -> None:
        # The recording.
        self.folder = folder
        # The socket on which the watcher answers questions about NVML.
        self.driver_address = driver_address
        # Whether to write every placed op to a side file.
        self.log_placement = log_placement
        # Whether a watcher outlives this process, and can read the stacks of a crash.
        self.dump_crashes = dump_crashes
        # Whether to time the ops of a few steps.
        self.time_ops = time_ops
        # The process that may read this one's stacks, as `space.process_name` gives it.
        self.watcher = watcher

    def variables(self) -> dict[str, str]:
        """The environment variables that carry these settings to a program and its children."""
        return {
            FOLDER_VARIABLE: self.folder,
            _DRIVER_VARIABLE: self.driver_address or "",
            _PLACEMENT_LOG_VARIABLE: "1" if self.log_placement else "",
            _OPS_VARIABLE: "1" if self.time_ops else "",
            _WATCHER_VARIABLE: self.watcher,
        }

    @classmethod
    def from_environment(cls) -> AgentSettings | None:
        """None if this process is not being watched."""
        folder = os.environ.get(FOLDER_VARIABLE)
        if not folder:
            return None
        return cls(
            folder,
            os.environ.get(_DRIVER_VARIABLE) or None,
            bool(os.environ.get(_PLACEMENT_LOG_VARIABLE)),
            time_ops=bool(os.environ.get(_OPS_VARIABLE)),
            watcher=os.environ.get(_WATCHER_VARIABLE, ""),
        )
