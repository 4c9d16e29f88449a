"""Watches a part of this process, with the agent and the rules that `tfdoctor run` uses."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from ..agent.assembly import start_agent
from ..agent.core.agent import Agent
from ..agent.core.imports import ImportWatcher
from ..diagnosis.catalog import known_rule
from ..diagnosis.engine import diagnose
from ..diagnosis.settings import Settings
from ..diagnosis.types import Report
from ..launch.driver_service import DriverService
from ..launch.store import new_recording, prune_cache
from ..launch.watcher import Watcher
from ..recording.manifest import new_manifest, save_manifest
from ..recording.model import Recording
from ..recording.reader import read_launch
from ..recording.settings import AgentSettings
from ..recording.vocabulary import Subject
from ..reporter.as_json import as_data
from ..reporter.formats import render
from ..reporter.style import Style


class Result:
    """A report. `data` is its JSON form, and `str()` gives its text."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.data = as_data(report)
        self.findings: list[dict[str, Any]] = self.data["findings"]

    def render(self, format: str = "text", verbose: bool = False) -> str:
        return render(self._report, format, Style(verbose))

    def __str__(self) -> str:
        return self.render()

    def _ipython_display_(self) -> None:
        """It has been printed already."""


class Watch:
    """Use it in a `with` statement, or call `start` and `stop`."""

    def __init__(self, record: str | os.PathLike[str] | None = None) -> None:
        self._requested = None if record is None else Path(record)
        self._manifest = new_manifest(Subject.RUN, sys.executable)
        self._imports = ImportWatcher()
        self._agent: Agent | None = None
        self._services = ExitStack()
        self.recording: Path | None = None

    def __enter__(self) -> "Watch":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> "Watch":
        if self.recording is not None:
            raise RuntimeError("this watch has been started before; call tfdoctor.watch() for a new one")
        folder = self.recording = new_recording(self._requested)
        self._manifest.started, self._manifest.injected = time.time(), True
        self._save()
        watcher = Watcher(folder)
        address = self._services.enter_context(DriverService()).address
        watcher.start()
        self._services.callback(watcher.stop)

        def attach() -> None:
            self._agent = start_agent(AgentSettings(str(folder), address), self._imports, os.getcwd())

        self._imports.install()
        if self._imports.is_loaded("tensorflow"):
            attach()
        else:
            self._imports.before("tensorflow", attach)
        return self

    def stop(self) -> None:
        """Remove every hook, and end the recording."""
        # A forked child that leaves the block must not end its parent's recording.
        if self.recording is None or self._manifest.ended is not None or os.getpid() != self._manifest.watcher_pid:
            return
        self._imports.remove()
        if self._agent is not None:
            self._agent.finish()
            self._agent.hooks.remove()
            self._agent = None
        self._services.close()
        self._manifest.ended = time.time()
        self._save()
        prune_cache()

    def report(
        self, format: str = "text", *, verbose: bool = False, ignore: Collection[str] = (), file: IO[str] | None = None
    ) -> Result:
        """Print the report so far to `file`, by default stderr, and return it."""
        if self.recording is None:
            raise RuntimeError("this watch has not been started; use it in a with statement")
        launch = read_launch(self.recording, self._manifest)
        report = diagnose(Recording([launch]), Settings([known_rule(name) for name in ignore]))
        stream = file or sys.stderr
        print(render(report, format, Style.for_stream(stream, verbose)), end="", file=stream)
        return Result(report)

    def _save(self) -> None:
        if self.recording is not None:
            with suppress(OSError):
                save_manifest(self.recording, self._manifest)
