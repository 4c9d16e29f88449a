"""Hand-built recordings, for testing thresholds without starting TensorFlow."""

from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.process import ProcessStarted, TensorflowLoaded
from tfdoctor.recording.model import Launch, Manifest, Recording, Stream
from tfdoctor.reporter.as_json import as_data

from .harness import Answer


def at(*lines, file="/job/train.py"):
    return tuple(Frame(file, line, "<module>", f"code_on_line_{line}()") for line in lines)


def stream(*events, pid=100, version="2.22.0", host="box"):
    return Stream([ProcessStarted(pid=pid, host=host), TensorflowLoaded(version=version), *events])


def launch(*streams, watcher=(), **manifest):
    fields = {"command": ["python", "train.py"], "started": 0.0, "ended": 60.0, "exit_status": 0, **manifest}
    return Launch(Manifest(**fields), Stream(watcher), list(streams))


def judge_launches(*launches):
    answer = Answer(as_data(diagnose(Recording(launches))))
    assert not any("itself failed" in reason for reason in answer.unknown.values()), answer.unknown
    return answer


def judge(*events, watcher=(), version="2.22.0", **manifest):
    return judge_launches(launch(stream(*events, version=version), watcher=watcher, **manifest))
