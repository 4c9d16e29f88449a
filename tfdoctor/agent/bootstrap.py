"""Waits for the script to import TensorFlow. Until then almost nothing is loaded."""

from __future__ import annotations

import atexit
import os
import sys

from ..recording import layout
from ..recording.settings import AgentSettings
from .core.imports import ImportWatcher

TYPE_CHECKING = False  # typing is slow to import, and this runs in every interpreter
if TYPE_CHECKING:
    from .core.agent import Agent


def arm() -> None:
    settings = AgentSettings.from_environment()
    if settings is None:
        return
    start_folder = os.getcwd()
    imports = ImportWatcher()

    def start() -> Agent:
        from .assembly import start_agent

        atexit.unregister(explain_absence)
        return start_agent(settings, imports, start_folder)

    def observe() -> None:
        atexit.register(start().finish)

    def explain_absence() -> None:
        error = getattr(sys, "last_value", None)
        if isinstance(error, ImportError) and error.name == "tensorflow":
            start().finish()

    atexit.register(explain_absence)
    imports.before("tensorflow", observe)
    imports.install()
    os.close(os.open(os.path.join(settings.folder, layout.INJECTED), os.O_WRONLY | os.O_CREAT, 0o600))
