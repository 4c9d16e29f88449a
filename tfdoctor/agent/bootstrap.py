"""Waits for the script to import TensorFlow. Until then next to nothing is loaded."""

from __future__ import annotations

import os

from ..recording import layout
from .imports import ImportWatcher


def arm() -> None:
    folder = os.environ.get(layout.FOLDER_VARIABLE)
    if not folder:
        return
    start_folder, driver_address = os.getcwd(), os.environ.get(layout.DRIVER_SOCKET_VARIABLE)
    imports = ImportWatcher()

    def start() -> None:
        from .assembly import start_agent

        start_agent(folder, imports, start_folder, driver_address).finish_at_exit()

    imports.before("tensorflow", start)
    imports.install()
    os.close(os.open(os.path.join(folder, layout.INJECTED), os.O_WRONLY | os.O_CREAT, 0o600))
