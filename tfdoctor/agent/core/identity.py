"""The events that say which process a stream belongs to."""

from __future__ import annotations

import ctypes
import json
import os
import platform
import sys

from ...recording.space import pid_namespace, process_name
from ...recording.variables import BEHAVIOUR_VARIABLES
from ...recording.writer import Writer
from .callsites import CallSites

_PR_SET_PTRACER = 0x59616D61


def record_start(writer: Writer, forked: bool, sites: CallSites) -> None:
    writer.event(
        "process-started",
        pid=os.getpid(),
        parent_pid=os.getppid(),
        host=platform.node(),
        pid_namespace=pid_namespace(),
        python=sys.executable,
        python_version=platform.python_version(),
        forked=forked,
        counts_eager_work=True,
        start_folder=sites.start_folder,
        system_folders=sites.system_folders,
    )


def admit_watcher(watcher: str) -> None:
    """Under Yama only a process's ancestors may read it, and the watcher's sampler is a sibling.

    This admits the watcher and its descendants, and nobody else. Without Yama the call fails, and is not needed.
    """
    pid = watcher.partition(" ")[0]
    if sys.platform == "linux" and pid.isdigit() and watcher == process_name(int(pid)):
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (int(pid), 0, 0, 0)))


def record_setup(writer: Writer) -> None:
    loaded = {name: vars(sys.modules[name.lower()]) for name in ("Keras", "NumPy") if sys.modules.get(name.lower())}
    writer.event(
        "setup",
        versions={name: str(names["__version__"]) for name, names in loaded.items() if "__version__" in names},
        variables={name: os.environ[name] for name in BEHAVIOUR_VARIABLES if name in os.environ},
    )


def record_task(writer: Writer) -> None:
    try:
        task = json.loads(os.environ["TF_CONFIG"])["task"]
        name = f"{task['type']}:{task.get('index', 0)}"
    except (ValueError, LookupError, TypeError):
        return
    writer.event("task", name=name)
