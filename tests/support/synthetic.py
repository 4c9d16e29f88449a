"""Synthetic recordings, for testing thresholds without starting TensorFlow."""

import io

import msgspec

from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.diagnosis.knowledge.messages import sought_phrases
from tfdoctor.probes.logs import read_log
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.functions import CallPoint, RetraceCause, TracedFunction
from tfdoctor.recording.events.process import (
    MemoryPoint,
    MemoryUse,
    ProcessEnded,
    ProcessStarted,
    TensorflowLoaded,
)
from tfdoctor.recording.events.timing import PhasePoint, Phases
from tfdoctor.recording.manifest import save_manifest
from tfdoctor.recording.model import Launch, Manifest, Recording, Stream
from tfdoctor.recording.stream_files import StreamFiles
from tfdoctor.recording.writer import Writer
from tfdoctor.reporter.as_json import as_data

from .harness import Answer


def at(*lines, file="/job/train.py"):
    return tuple(Frame(file, line, "<module>", f"code_on_line_{line}()") for line in lines)


def stream(*events, pid=100, version="2.22.0", host="box"):
    return Stream([ProcessStarted(pid=pid, host=host), TensorflowLoaded(version=version), *events])


def launch(*streams, watcher=(), **manifest):
    fields = {"command": ["python", "train.py"], "started": 0.0, "ended": 60.0, "exit_status": 0, **manifest}
    sampled = any(isinstance(event, MemoryUse) for event in watcher)
    unmoved = [MemoryUse(pid=100)] * bool(streams and not sampled)
    return Launch(Manifest(**fields), Stream([*watcher, *unmoved]), list(streams))


def saved(folder, *launches):
    """Write launches as recordings' folders, with their counters as plain fields."""
    for number, one in enumerate(launches):
        (folder / str(number)).mkdir(parents=True)
        save_manifest(folder / str(number), one.manifest)
        for name, events in [("watcher", one.watcher), *enumerate(one.streams)]:
            writer = Writer(StreamFiles(str(folder / str(number)), str(name)))
            for event in events.events:
                writer.event(**msgspec.to_builtins(event))
    return folder


def judge_launches(*launches):
    report = as_data(diagnose(Recording(launches)))
    assert not any("could not be made" in caption for caption in report["captions"].values())
    return Answer(report)


def judge(*events, watcher=(), version="2.22.0", **manifest):
    return judge_launches(launch(stream(*events, version=version), watcher=watcher, **manifest))


MIB = 1 << 20


def spread(number, within):
    return [CallPoint(within * index // number) for index in range(1, number + 1)]


def retraced(retraces, within, calls, cause, ops=0):
    function = TracedFunction(
        number=1, name="step", ops=ops, calls=calls, retraces=retraces, points=spread(retraces, within)
    )
    return function, RetraceCause(number=1, cause=cause, argument=None if cause == "made-anew" else "x", stack=at(5))


def memory(mebibytes_at, seconds=10):
    points = [MemoryPoint(tick / 10, int(mebibytes_at(tick / 10) * MIB)) for tick in range(10 * seconds + 1)]
    return [MemoryUse(pid=100, points=points, available_bytes=1000 * MIB)]


def timed(importing=5.0, **seconds):
    """The events of a process that ran for 10 s after its import. What the phases leave of that is `other`."""
    point = PhasePoint(time=importing + 10, import_=importing, other=10 - sum(seconds.values()), **seconds)
    return Phases(points=[point]), ProcessEnded()


def judge_log(data):
    data = data.encode() if isinstance(data, str) else data
    return judge_launches(launch(watcher=read_log(io.BytesIO(data), "log", sought_phrases()), subject="logs"))
