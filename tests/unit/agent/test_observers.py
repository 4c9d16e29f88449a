"""One observer cannot hurt another, and a forked child cannot hurt its parent."""

import os

import pytest

from tfdoctor.agent import assembly
from tfdoctor.agent.core.imports import ImportWatcher
from tfdoctor.agent.core.observer import Observer, Signal
from tfdoctor.recording.events.process import Fault, ProcessEnded, ProcessStarted
from tfdoctor.recording.events.sessions import Graph
from tfdoctor.recording.model import Manifest
from tfdoctor.recording.reader import read_launch
from tfdoctor.recording.settings import AgentSettings
from tfdoctor.recording.vocabulary import Area

RAN = Signal(Area.SESSIONS)


def streams(folder):
    return sorted(read_launch(folder, Manifest()).streams, key=lambda stream: stream.last(ProcessStarted).forked)


def faulty_areas(folder):
    return {fault.area for fault in streams(folder)[0].all(Fault)}


def fail(*_):
    raise RuntimeError("oops")


class Counting(Observer):
    area = Area.GRAPHS
    inherited = ("known",)

    def __init__(self, agent):
        super().__init__(agent)
        self.known = []
        self.record = None

    def start(self):
        self.subscribe(RAN, self._count)

    def _count(self):
        if self.record is None:
            self.record = self.writer.series("graph", ("runs",), ("run", "ops", "run_seconds"), 8, graph=1)
        self.record[0].runs += 1


@pytest.mark.parametrize("method", ["__init__", "start", "listener", "catch_up", "finish"])
def test_an_error_anywhere_in_an_observer_is_a_fault_of_its_area_alone(agent, tmp_path, method):
    members = {"area": Area.FEEDS, "start": lambda self: self.subscribe(RAN, self.listener), "listener": lambda _: None}
    agent.came_late = True
    agent.start(type("Broken", (Observer,), {**members, method: fail}))
    agent.start(Counting)
    agent.begin()
    agent.publish(RAN)
    agent.finish()
    (stream,) = streams(tmp_path)
    assert faulty_areas(tmp_path) == {Area.FEEDS} and "oops" in stream.last(Fault).reason
    assert stream.last(Graph).runs == 1 and stream.last(ProcessEnded)


def test_an_observer_that_did_not_start_is_a_fault_of_those_that_rely_on_it(agent, tmp_path):
    broken = type("Broken", (Observer,), {"area": Area.SESSIONS, "start": fail})
    user = type("User", (Observer,), {"area": Area.DEVICES, "start": lambda self: self.agent.get(broken)})
    for kind in (user, Counting, type("Apart", (Observer,), {"area": Area.KERAS})):
        agent.start(kind)
    agent.begin()
    assert faulty_areas(tmp_path) == {Area.SESSIONS, Area.DEVICES, Area.GRAPHS}


@pytest.mark.parametrize(
    ("topic", "areas"),
    [
        (None, set()),
        ("models", {"keras"}),
        ("placement", {"placement", "timing"}),
        ("functions", {"functions", "xla", "placement", "timing"}),
    ],
)
def test_a_topic_that_cannot_be_loaded_costs_only_what_needs_it(tmp_path, monkeypatch, topic, areas):
    observers_of = assembly.observers_of
    monkeypatch.setattr(assembly, "observers_of", lambda name: fail() if name == topic else observers_of(name))
    agent = assembly.start_agent(AgentSettings(str(tmp_path), dump_crashes=False), ImportWatcher(), str(tmp_path))
    agent.finish()
    agent.hooks.remove()
    assert faulty_areas(tmp_path) == areas


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_afresh_and_cannot_change_its_parents_counters(agent, tmp_path):
    observer = agent.get(Counting)
    observer.known.append("a dataset")
    for _ in range(5):
        agent.publish(RAN)
    (counters, series), writer = observer.record, observer.writer
    child = os.fork()
    if not child:
        try:
            counters.runs += 100
            series.add(1, 2, 3)
            writer.event("graph", graph=2)
            agent.publish(RAN)
        finally:
            os._exit(len(observer.known))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    graphs = [[(graph.runs, graph.points) for graph in stream.all(Graph)] for stream in streams(tmp_path)]
    assert graphs == [[(5, [])], [(1, [])]]
