"""Watches a part of this process, with the agent and the rules that `tfdoctor run` uses."""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from ..agent.assembly import start_agent
from ..agent.core.agent import Agent
from ..agent.core.callsites import cell_name
from ..agent.core.imports import ImportWatcher
from ..agent.timing.pauses import Pauses
from ..diagnosis.catalog import known_rule
from ..diagnosis.engine import diagnose
from ..diagnosis.settings import Settings
from ..diagnosis.types import Report
from ..launch.store import new_recording, prune_cache
from ..launch.watcher import Watcher
from ..recording.manifest import new_manifest
from ..recording.model import Recording
from ..recording.settings import AgentSettings
from ..recording.space import process_name
from ..recording.vocabulary import Area, Subject
from ..reporter.as_json import as_data
from ..reporter.formats import render
from ..reporter.style import Style


class Result:
    """A report. `data` is its JSON form, and `str()` gives its text."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.data = as_data(report)
        self.findings: list[dict[str, Any]] = self.data["findings"]

    def render(self, format: str = "text", verbose: bool = False, quiet: bool = False) -> str:
        return render(self._report, format, Style(verbose, quiet=quiet))

    def __str__(self) -> str:
        return self.render()

    def _ipython_display_(self) -> None:
        """It has been printed already."""


class Watch:
    """Use it in a `with` statement, or call `start` and `stop`."""

    def __init__(self, record: str | os.PathLike[str] | None = None) -> None:
        self._requested = None if record is None else Path(record)
        self._imports = ImportWatcher()
        self._agent: Agent | None = None
        self._watcher: Watcher | None = None
        self.recording: Path | None = None

    def __enter__(self) -> "Watch":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> "Watch":
        if self.recording is not None:
            raise RuntimeError("this watch has been started before; call tfdoctor.watch() for a new one")
        folder = self.recording = new_recording(self._requested)
        manifest = new_manifest(Subject.RUN, sys.executable)
        manifest.injected = True
        self._watcher = Watcher(folder, manifest, cell_name)
        settings = AgentSettings(
            str(folder), self._watcher.open(), dump_crashes=False, watcher=process_name(os.getpid())
        )
        self._watcher.start()

        def attach() -> None:
            self._agent = start_agent(settings, self._imports, os.getcwd())

        self._imports.install()
        if self._imports.is_loaded("tensorflow"):
            attach()
        else:
            self._imports.before("tensorflow", attach)
        return self

    def stop(self) -> None:
        """Remove every hook, and end the recording."""
        watcher = self._watcher
        # A forked child that leaves the block must not end its parent's recording.
        if watcher is None or watcher.manifest.ended is not None or os.getpid() != watcher.manifest.watcher_pid:
            return
        self._imports.remove()
        if self._agent is not None:
            self._agent.finish()
            self._agent.hooks.remove()
            self._agent = None
        watcher.stop()
        prune_cache()

    def pause(self) -> None:
        """Book the time until `resume` as idle, as between a notebook's cells."""
        if self._agent is not None:
            self._agent.attempt(Area.TIMING, lambda agent: agent.get(Pauses).begin(), self._agent)

    def resume(self) -> None:
        if self._agent is not None:
            self._agent.attempt(Area.TIMING, lambda agent: agent.get(Pauses).end(), self._agent)

    def report(
        self,
        format: str = "text",
        *,
        verbose: bool = False,
        quiet: bool = False,
        ignore: Collection[str] = (),
        file: IO[str] | None = None,
    ) -> Result:
        """Print the report so far to `file`, by default stderr, and return it."""
        if self._watcher is None:
            raise RuntimeError("this watch has not been started; use it in a with statement")
        if self._agent is not None:
            self._agent.flush()
        launch = self._watcher.read()
        report = diagnose(Recording([launch]), Settings([known_rule(name) for name in ignore]))
        stream = file or sys.stderr
        print(render(report, format, Style.for_stream(stream, verbose, quiet)), end="", file=stream)
        return Result(report)
