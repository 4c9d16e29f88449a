"""Runs the real command on real programs."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tfdoctor.recording.events.process import Fault
from tfdoctor.recording.reader import read_launch

ROOT = Path(__file__).parent.parent.parent
PROGRAMS = ROOT / "tests" / "programs"
NEWEST = sys.executable
OLDER = [os.path.abspath(path) for path in os.environ.get("TFDOCTOR_TEST_PYTHONS", "").split(os.pathsep) if path]
TFDOCTOR = [str(Path(sys.executable).with_name("tfdoctor"))]
# Names the folder in which all of pytest's processes keep the runs that they share.
SHARED_VARIABLE = "TFDOCTOR_TEST_SHARED_RUNS"
V1 = "import numpy as np\nimport tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
V2 = "import numpy as np\nimport tensorflow as tf\ntf.compat.v1.enable_eager_execution()\n"


def unavailable(reason):
    """Skip for want of a tool, except in CI, where a skip must not pass for a test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def execute(command, env=None, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    variables = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    return subprocess.run(
        list(map(str, command)), env=variables, capture_output=True, text=True, errors="replace", timeout=240, **options
    )


def tfdoctor(*args, **options):
    return execute([*TFDOCTOR, *args], **options)


def new_folder():
    return Path(tempfile.mkdtemp(dir=os.environ["XDG_CACHE_HOME"]))


def write(path, *parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(textwrap.dedent(part) for part in parts))
    return path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@functools.cache
def overlay(*requirements, python=NEWEST):
    """A folder for PYTHONPATH with these packages alone, which then win over those of `python`."""
    folder = str(new_folder())
    version = execute([python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]).stdout.strip()
    options = ["--no-deps", "--only-binary=:all:", "--python-version", version, "--target", folder]
    done = execute([NEWEST, "-m", "pip", "install", "-q", *options, *requirements])
    assert done.returncode == 0, done.stderr
    return folder


@functools.cache
def tensorflow_version(python):
    code = "import glob,sysconfig;print(glob.glob(sysconfig.get_path('purelib')+'/tensorflow*-[12]*-info')[::-1])"
    names = [Path(path).name for path in json.loads(execute([python, "-c", code]).stdout.replace("'", '"'))]
    version = next(name.split("-")[1] for name in names if name.split("-")[0] in ("tensorflow", "tensorflow_cpu"))
    return tuple(map(int, version.split(".")[:2]))


@dataclass
class Answer:
    """A JSON report, with the process that gave it."""

    report: dict
    done: subprocess.CompletedProcess = None
    script: Path = None
    recording: Path = None

    def findings(self, rule):
        return [finding for finding in self.report["findings"] if finding["rule"] == rule]

    def finding(self, rule, marker=None):
        """The one finding of `rule`, or the one on the line that ends in `# marker`."""
        found = self.findings(rule)
        if marker:
            found = [one for one in found if one["location"] and one["location"]["line"] == self.line(marker)]
            assert all(one["location"]["file"] == str(self.script) for one in found)
        assert len(found) == 1, (rule, marker, self.report["findings"], self.unknown, self.done and self.done.stderr)
        return found[0]

    def line(self, marker):
        lines = self.script.read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"# {marker}")]
        return number

    def rows(self, table, **wanted):
        return [row for row in self.report["tables"][table] if wanted.items() <= row.items()]

    def status(self, rule):
        return next(check["status"] for check in self.report["checks"] if check["rule"] == rule)

    @property
    def alarms(self):
        """The rules that gave a warning or an error. A CPU quota on the test machine is not the program's fault."""
        findings = [one for one in self.report["findings"] if one["evidence"].get("limited_by") != "the cgroup quota"]
        return sorted(one["rule"] for one in findings if one["severity"] != "note")

    @property
    def unknown(self):
        return {check["rule"]: check["reason"] for check in self.report["checks"] if check["status"] == "unknown"}


def assert_no_observer_failed(recording):
    launch = read_launch(recording)
    faults = [fault.reason for stream in (launch.watcher, *launch.streams) for fault in stream.all(Fault)]
    assert not any(" failed" in reason for reason in faults), faults


def diagnose(script, *args, python=NEWEST, status=0, options=(), sabotaged=False, **process_options):
    folder = new_folder()
    report, recording = folder / "report.json", folder / "recording"
    process_options.setdefault("cwd", folder)
    own = ["--python", python, "--record", recording, "-o", report, *options]
    done = tfdoctor("run", *own, script, *args, **process_options)
    assert done.returncode == status, done.stderr
    if not sabotaged:
        assert_no_observer_failed(recording)
    return Answer(json.loads(report.read_text()), done, Path(script), recording)


def ask(*args, **options):
    """The report of a command other than `run`."""
    done = tfdoctor(args[0], "--format", "json", *args[1:], **options)
    assert done.returncode == 0, done.stderr
    return Answer(json.loads(done.stdout), done)


def assert_refused(done, *phrases):
    assert done.returncode == 2, done.stderr
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(phrase in done.stderr for phrase in phrases), done.stderr
