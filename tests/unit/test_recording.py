"""The writer and the reader, and the samples of every released format."""

import json
import os
import platform
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.launch.streams import LocalStreams
from tfdoctor.recording import layout, stream_files
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.pipelines import Pipeline
from tfdoctor.recording.events.process import Fault, Steps
from tfdoctor.recording.events.sessions import SessionSite
from tfdoctor.recording.manifest import save_manifest
from tfdoctor.recording.model import Manifest, Recording, UnusableInput
from tfdoctor.recording.reader import read_launch
from tfdoctor.recording.space import pid_namespace
from tfdoctor.recording.stream_files import StreamFiles
from tfdoctor.recording.vocabulary import Area
from tfdoctor.recording.writer import SourceFrame, Writer
from tfdoctor.reporter.formats import render
from tfdoctor.reporter.style import Style

from ..support.harness import ROOT, ask, assert_refused, tfdoctor, write

SAMPLE = ROOT / "tests" / "samples" / "recording-v1.zip"


@pytest.fixture
def folder(tmp_path):
    save_manifest(tmp_path, Manifest())
    return tmp_path


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.unpack_archive(SAMPLE, folder)
    return folder


def write_steps(folder, count):
    stream = Writer(StreamFiles(str(folder)))
    counters, series = stream.series("steps", ("count",), ("step", "time"), 16, unit="session run")
    for step in range(1, count + 1):
        counters.count += 1
        series.add(step, step / 2)
    return stream


@given(st.integers(1, 3000))
def test_a_series_keeps_its_ends_and_is_thinned_evenly(tmp_path_factory, count):
    folder = tmp_path_factory.mktemp("series")
    write_steps(folder, count)
    steps = read_launch(folder, Manifest()).streams[0].last(Steps)
    shutil.rmtree(folder)
    positions = [point.step for point in steps.points]
    assert (positions[0], positions[-1], steps.count) == (1, count, count)
    assert min(count, 8) <= len(positions) <= 16
    assert len({after - before for before, after in pairwise(positions[:-1])}) <= 1
    assert all(point.time == point.step / 2 for point in steps.points)


def write_process(folder, **identity):
    files = StreamFiles(str(folder))
    Writer(files).event("process-started", **{"host": platform.node(), "pid_namespace": pid_namespace(), **identity})
    Writer(files).counters("steps", ("count",), unit="session run").count = 7
    return Path(files.path(layout.COUNTERS))


def test_only_the_counters_of_a_process_that_ended_here_are_trimmed(folder):
    gone = 1 << 30
    ended = write_process(folder, pid=gone)
    others = [{"pid": os.getpid()}, {"pid": gone, "host": "another"}, {"pid": gone, "pid_namespace": 1}]
    kept = [write_process(folder, **identity) for identity in others]
    streams = LocalStreams(folder)
    assert sorted(started.pid for _, started in streams.discover()) == [os.getpid(), gone]
    streams.trim_ended()
    assert ended.stat().st_size < 100 and {path.stat().st_size for path in kept} == {layout.COUNTERS_BYTES}
    assert [(stream.gap, stream.last(Steps).count) for stream in read_launch(folder).streams] == [(None, 7)] * 4


@pytest.mark.parametrize(("limit", "value"), [("MAX_STREAMS", 2), ("RECORDING_BYTES", 8 << 20)])
def test_a_full_recording_takes_no_more_processes_and_says_so(folder, monkeypatch, limit, value):
    monkeypatch.setattr(layout, limit, value)
    for _ in range(4):
        write_steps(folder, 5)
    launch = read_launch(folder)
    assert len(launch.streams) == 2 and "later processes were not recorded" in launch.watcher.gap


def test_where_files_cannot_be_mapped_counters_are_saved_at_exit(folder, monkeypatch):
    def refuse(*args):
        raise OSError(19, "No such device")

    monkeypatch.setattr(stream_files, "map_file", refuse)
    stream = write_steps(folder, 5)
    assert isinstance(stream.files._space, bytearray)
    assert "only at a clean exit" in read_launch(folder).streams[0].gap
    stream.event("process-ended")
    stream.files.flush()
    (saved,) = read_launch(folder).streams
    assert (saved.gap, saved.last(Steps).count) == (None, 5)


def test_a_call_site_is_stored_once_however_many_events_refer_to_it(folder):
    stream, frames = Writer(StreamFiles(str(folder))), (SourceFrame("/job/a.py", 3, "step", "learn(x)"),)
    for number in range(50):
        stages = [{"name": "map", "stack": stream.stack(frames)}, {"name": "batch", "stack": stream.stack(())}]
        stream.event("pipeline", number=number, stack=stream.stack(frames), stages=stages)
    assert next(folder.glob("*.events")).read_text().count("learn(x)") == 1
    pipelines, stack = read_launch(folder).streams[0].all(Pipeline), (Frame("/job/a.py", 3, "step", "learn(x)"),)
    assert [(one.stack, one.stages[0].stack, one.stages[1].stack) for one in pipelines] == [(stack, stack, ())] * 50


FLOODS = {
    "events": lambda writer: writer.event("placement-skipped", reason="x" * 9_000),
    "counters": lambda writer: writer.series("graph", (), ("run", "ops", "run_seconds"), 200, graph=1),
    "call sites": lambda writer: writer.stack((SourceFrame(os.urandom(4_500).hex(), 1, "", ""),)),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_an_area_that_fills_its_share_leaves_the_others_theirs(folder, flood):
    files = StreamFiles(str(folder), areas=tuple(Area))
    for _ in range(500):
        FLOODS[flood](Writer(files, Area.PLACEMENT))
    for number in range(100):
        Writer(files, Area.SESSIONS).counters("session-site", ("opened",), site=number).opened = 3
    (stream,) = read_launch(folder).streams
    assert [site.opened for site in stream.all(SessionSite)] == [3] * 100
    assert ([fault.area for fault in stream.all(Fault)], stream.gap) == ([Area.PLACEMENT], None)
    assert next(folder.glob("*.events")).stat().st_size <= layout.EVENTS_BYTES


def test_a_stream_is_bounded_and_says_when_it_overflowed(folder):
    stream = Writer(StreamFiles(str(folder)))
    for _ in range(100):
        stream.event("task", name="x" * 100_000)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 5_000_000
    assert "incomplete" in read_launch(folder).streams[0].gap


@pytest.mark.parametrize(
    ("tail", "damaged"),
    [
        (b'{"kind":"ste', False),
        (b'{"kind":"from-the-future"}\n', False),
        (b"\xff[\n", True),
        (b'{"kind":"line-seen","stack":{"call-site":7}}\n', True),
    ],
)
def test_a_bad_line_costs_that_line_alone(lenient, folder, tail, damaged):
    write_steps(folder, 5)
    with next(folder.glob("*.events")).open("ab") as file:
        file.write(tail)
    (stream,) = read_launch(folder).streams
    assert stream.last(Steps).count == 5
    assert (stream.gap is not None) == damaged


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "is not a tfdoctor recording"),
        ('{"format": "other"}', "is not a tfdoctor recording"),
        ("{", "is damaged"),
        (json.dumps({"format": layout.FORMAT, "version": 1, "command": 3}), "is damaged"),
        (json.dumps({"format": layout.FORMAT, "version": 99}), "version 99, and this tfdoctor reads up to version 2"),
    ],
)
def test_an_unusable_recording_is_refused(tmp_path, manifest, message):
    if manifest:
        write(tmp_path / layout.MANIFEST, manifest)
    assert_refused(tfdoctor("report", tmp_path), message)


def test_a_missing_recording_is_refused(tmp_path):
    assert_refused(tfdoctor("report", tmp_path / "absent"), "no such recording")


def test_the_first_format_still_opens_whole(sample):
    assert [stream.gap for stream in read_launch(sample).streams] == [None]
    answer = ask("report", sample)
    assert answer.finding("graph-growth")["location"]["source"].strip().startswith("patch = ")
    assert answer.rows("graphs")[0]["runs"] == 120


@given(st.data())
def test_a_corrupted_recording_is_read_or_refused(lenient, sample, tmp_path_factory, data):
    folder = shutil.copytree(sample, tmp_path_factory.mktemp("fuzz"), dirs_exist_ok=True)
    path = data.draw(st.sampled_from(sorted(path for path in folder.iterdir() if path.stat().st_size)))
    content = bytearray(path.read_bytes())
    for position, patch in data.draw(st.lists(st.tuples(st.integers(0, 6000), st.binary(max_size=8)), max_size=8)):
        content[position % len(content) : position % len(content) + len(patch)] = patch
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        report = diagnose(Recording([read_launch(folder)]))
    except UnusableInput as error:
        assert str(folder) in str(error)
    else:
        assert json.loads(render(report, "json", Style()))["checks"]
        assert "tfdoctor" in render(report, "text", Style(verbose=True))
    shutil.rmtree(folder)


def test_fail_on_and_ignore(sample):
    assert tfdoctor("report", sample).returncode == 0
    assert tfdoctor("report", sample, "--fail-on", "warning").returncode == 1
    assert tfdoctor("report", sample, "--fail-on", "error").returncode == 0
    assert tfdoctor("report", sample, "--fail-on", "warning", "--ignore", "graph-growth").returncode == 0


@pytest.mark.parametrize(("name", "start"), [("r.md", "## tfdoctor"), ("r.JSON", "{"), ("r.log", "warning[")])
def test_the_format_follows_the_extension(sample, tmp_path, name, start):
    assert tfdoctor("report", sample, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "latin-1"}])
def test_a_plain_terminal_gets_ascii(sample, env):
    assert not tfdoctor("report", sample, env={"LC_ALL": "C.UTF-8"}).stdout.isascii()
    assert tfdoctor("report", sample, env=env).stdout.isascii()
