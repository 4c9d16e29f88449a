"""Lets many small programs share one import of TensorFlow, which is most of what each would cost.

Each program runs in a fresh fork of a process that has only imported TensorFlow. Use `harness.diagnose` instead for a
program that depends on what comes before the import, on tfdoctor's own exit, or on samples of memory and CPU time.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import psutil
from msgspec.structs import replace

from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.recording import layout
from tfdoctor.recording.manifest import save_manifest
from tfdoctor.recording.model import Recording
from tfdoctor.recording.reader import read_launch, read_manifest
from tfdoctor.reporter.as_json import as_data

from .harness import NEWEST, PROGRAMS, TFDOCTOR, Answer, assert_no_observer_failed, new_folder, wait_for, write


class ForkServer:
    def __init__(self, python, env, watched):
        self._recording = new_folder() / "recording"
        files = ["--record", self._recording, "-o", self._recording.with_name("report.txt")]
        wrapper = [*TFDOCTOR, "run", *files, "--python"] if watched else []
        # With -c, its own lines are not taken for the user's.
        command = [*wrapper, python, "-c", (PROGRAMS / "fork_server.py").read_text()]
        self._process = subprocess.Popen(
            command, env={**os.environ, **env}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.is_usable = True
        self.execute(write(new_folder() / "nothing.py", ""))
        if watched:
            wait_for(lambda: Recording([read_launch(self._recording)]).processes[0].memory_use)
        self._own_files = set(self._recording.glob("*"))

    def execute(self, script, *args, env=None, cwd=None):
        folder, argv = cwd or new_folder(), list(map(str, [script, *args]))
        # If the test is cut short, the next one must not get this one's answer.
        self.is_usable = False
        print(json.dumps({"folder": str(folder), "argv": argv, "env": env or {}}), file=self._process.stdin)
        status = int(self._process.stdout.readline())
        self.is_usable = True
        output = [(folder / name).read_text(errors="replace") for name in ("stdout", "stderr")]
        return subprocess.CompletedProcess(argv, status, *output)

    def diagnose(self, script, *args, status=0, sabotaged=False):
        """The report on a recording that has only this program's processes, and the server as process 1."""
        earlier = set(self._recording.iterdir()) - self._own_files
        done = self.execute(script, *args)
        assert done.returncode == status, done.stderr
        recording = new_folder()
        # Events first: a counter that an event refers to is then always there.
        for path in sorted(set(self._recording.iterdir()) - earlier, key=lambda path: path.suffix != layout.EVENTS):
            # The watcher's draft of a trimmed file is gone in a moment.
            if path.suffix != ".new":
                shutil.copy(path, recording)
        save_manifest(recording, replace(read_manifest(recording), ended=time.time(), exit_status=status))
        if not sabotaged:
            assert_no_observer_failed(recording)
        return Answer(as_data(diagnose(Recording([read_launch(recording)]))), done, Path(script), recording)

    def stop(self):
        if not self.is_usable and self._process.poll() is None:
            for child in psutil.Process(self._process.pid).children(recursive=True):
                child.kill()
        self._process.communicate()


class ForkServers:
    """One server for each interpreter and set of variables, started when it is first asked for."""

    def __init__(self):
        self._servers = {}

    def __call__(self, python=NEWEST, env=None, watched=True):
        key = (python, str(env), watched)
        if key in self._servers and not self._servers[key].is_usable:
            self._servers.pop(key).stop()
        if key not in self._servers:
            self._servers[key] = ForkServer(python, env or {}, watched)
        return self._servers[key]

    def stop(self):
        for server in self._servers.values():
            server.stop()
