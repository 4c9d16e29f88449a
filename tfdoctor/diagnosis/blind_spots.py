"""Says what a recording could not see, so that nothing unseen is shown as passed."""

import re
from collections.abc import Collection
from itertools import takewhile

from ..recording.events.process import Fault, TensorflowLoaded
from ..recording.model import Launch, Recording
from ..recording.vocabulary import Area, Subject
from .analysis.endings import outcome, ran_anything

# Python's one-letter options that may share a word with -I, -E or -S.
_ISOLATING_OPTION = re.compile(r"-[bBdiOPqsuvx]*([IES])[A-Za-z]*")


def why_nothing_was_recorded(recording: Recording) -> str | None:
    runs = [launch for launch in recording.launches if launch.manifest.subject == Subject.RUN]
    if not runs or recording.has(TensorflowLoaded):
        return None
    return _reason(runs[0])


def blind_spot(recording: Recording, areas: Collection[Area]) -> str | None:
    for launch in recording.launches:
        if outcome(launch) == "stopped" and not ran_anything(launch):
            return "the program was stopped before TensorFlow had run anything"
        for stream in (*launch.streams, launch.watcher):
            for fault in stream.all(Fault):
                if fault.area in (*areas, Area.PROCESS):
                    return fault.reason
        for stream in (*launch.streams, launch.watcher):
            if stream.gap:
                return stream.gap
    return None


def _reason(launch: Launch) -> str:
    manifest = launch.manifest
    gaps = [stream.gap for stream in (*launch.streams, launch.watcher) if stream.gap]
    if gaps:
        return gaps[0]
    if manifest.ended is None:
        return "TensorFlow had not been imported when the recording was read"
    if outcome(launch) == "stopped":
        return "the program was stopped before TensorFlow had been imported"
    if launch.streams:
        return "the import of TensorFlow did not complete"
    if manifest.injected:
        return "the program never imported TensorFlow, or only in a child with a cleared environment"
    for word in takewhile(lambda word: word.startswith("-"), manifest.command[1:]):
        if option := _ISOLATING_OPTION.fullmatch(word):
            return f"Python's -{option[1]} option keeps tfdoctor's agent out; run without it"
    return (
        "no Python 3.7 or later loaded tfdoctor's agent: the command started none, "
        "started it with -I, -E or -S, or replaced PYTHONPATH"
    )
