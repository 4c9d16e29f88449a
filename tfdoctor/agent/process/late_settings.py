"""Notices settings that are made after TensorFlow has read what they would change."""

from __future__ import annotations

import functools
import os
import re
import sys
from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area, Milestone
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.environment import VARIABLE_SET
from ..core.observer import Observer
from ..devices.creation import DEVICES_CREATED
from ..threads.pools import Pools

# Each variable, and the moment at which it is read for good.
_VARIABLES = {
    "TF_CPP_MIN_LOG_LEVEL": Milestone.IMPORTED,
    "TF_ENABLE_ONEDNN_OPTS": Milestone.IMPORTED,
    "TF_USE_LEGACY_KERAS": Milestone.KERAS_LOADED,
    "KERAS_BACKEND": Milestone.KERAS_LOADED,
    "CUDA_VISIBLE_DEVICES": Milestone.DRIVER_STARTED,
    "CUDA_DEVICE_ORDER": Milestone.DRIVER_STARTED,
    "TF_FORCE_GPU_ALLOW_GROWTH": Milestone.STARTED,
    "TF_GPU_ALLOCATOR": Milestone.STARTED,
    "TF_GPU_THREAD_MODE": Milestone.STARTED,
}
# This only bounds the recording. There is one record for each setting and line.
MAX_SETTINGS = 50
# Commands that may start TensorFlow, so that a variable may have been set for them. Tools such as git do not match.
_MAY_USE_TENSORFLOW = re.compile(r"python|\.py\b|\.sh\b|(s|mpi|horovod)run\b|sbatch|tensor")


class LateSettings(Observer):
    area = Area.SETTINGS
    inherited = ("_imported_at", "_listed_at", "_values")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._pools = agent.get(Pools)
        self._imported_at: Frames = ()
        self._listed_at: Frames | None = None
        # What each variable was when TensorFlow read it, or is now if it has not been read.
        self._values = {name: os.environ.get(name) for name in _VARIABLES}
        self._records: dict[object, Counters] = {}

    def start(self) -> None:
        if not self.agent.came_late:
            self._imported_at = self.sites.here()
        self.subscribe(VARIABLE_SET, self._variable_set)
        self.subscribe(DEVICES_CREATED, self._devices_created)
        self.hook(internals.LIST_PHYSICAL_DEVICES, self._listing)
        self.hook(internals.START_PROGRAM, self._starting_program)
        for name, point in internals.SETTERS.items():
            self.hook(point, functools.partial(self._setting, name), self._set, self._refused)

    def _listing(self, *_: Any, **__: Any) -> None:
        if self._listed_at is None:
            self._listed_at = self.sites.here()

    def _starting_program(self, _: object, command: object, *__: Any, **___: Any) -> None:
        if self._records and _MAY_USE_TENSORFLOW.search(str(command)):
            for record in self._records.values():
                record.later_programs += 1

    def _variable_set(self, name: str) -> None:
        if name not in _VARIABLES:
            return
        moment, value = _VARIABLES[name], os.environ[name]
        read_at = self._read_at(moment, name, value)
        if read_at is None:
            self._values[name] = value
        elif value != self._values[name]:
            self._record(f"{name}={value}", moment, read_at, variable=name)

    def _read_at(self, moment: Milestone, name: str, value: str) -> Frames | None:
        if not self.agent.tensorflow_version:
            return None
        if moment == Milestone.IMPORTED:
            return self._imported_at if internals.reads_at_import(name, value) else None
        if moment == Milestone.KERAS_LOADED:
            return self._imported_at if internals.keras_is_chosen(sys.modules["tensorflow"], name, value) else None
        if moment == Milestone.DRIVER_STARTED and self._listed_at is not None:
            return self._listed_at
        return self._pools.started_at

    def _setting(self, name: str, _: object, *args: Any, **__: Any) -> tuple[str, tuple[Any, ...]]:
        return name, args

    def _set(self, token: tuple[str, tuple[Any, ...]], _: None) -> None:
        """Only the eager context refuses. After a session or a listing, the same call silently does nothing."""
        name, args = token
        grows = name == "set_memory_growth" and args[-1:] == (True,)
        if grows and internals.eager_context() is None and self._pool_lacks(growth=True):
            self._record(name, Milestone.STARTED, self._pools.started_at or ())

    def _refused(self, token: tuple[str, tuple[Any, ...]], error: BaseException) -> None:
        if isinstance(error, RuntimeError) and "initializ" in str(error):
            self._record(token[0], Milestone.STARTED, self._pools.started_at or (), error=str(error))

    def _devices_created(self, devices: list[str], config: Any) -> None:
        if not any(name.startswith("GPU") for name in devices) or self.sites.here() == self._pools.started_at:
            return
        options = config.gpu_options
        if self.sites.passes_through(internals.SESSION_FILES):
            if options.allow_growth and self._pool_lacks(growth=True):
                self._record("gpu_options.allow_growth", Milestone.STARTED, self._pools.started_at or ())
            elif self._pool_lacks(fraction=options.per_process_gpu_memory_fraction):
                self._record(
                    "gpu_options.per_process_gpu_memory_fraction", Milestone.STARTED, self._pools.started_at or ()
                )

    def _pool_lacks(self, growth: bool = False, fraction: float = 0.0) -> bool:
        """Whether the GPU's memory pool already exists, and was made without this option."""
        first = self._pools.first_config
        if first is None or ("GPU" in first.device_count and not first.device_count["GPU"]):
            return False
        if growth:
            return not (first.gpu_options.allow_growth or self._values["TF_FORCE_GPU_ALLOW_GROWTH"] == "true")
        return fraction not in (0, first.gpu_options.per_process_gpu_memory_fraction)

    def _record(self, setting: str, moment: Milestone, read_at: Frames, **details: str) -> None:
        site = self.sites.here()
        key = (details.get("variable", setting), site[:1])
        if not site or key in self._records:
            return
        if len(self._records) >= MAX_SETTINGS:
            self.fault(f"only the first {MAX_SETTINGS} late settings were recorded")
        else:
            self._records[key] = self.writer.counters(
                "late-setting",
                ("later_programs",),
                setting=setting,
                moment=moment,
                stack=self.stack(site),
                read_stack=self.stack(read_at),
                **details,
            )
