"""What is written must be in the schema."""

import pytest

from tfdoctor.diagnosis import engine
from tfdoctor.diagnosis.catalog import Rule, TableMaker
from tfdoctor.recording.events.sessions import Graph
from tfdoctor.recording.model import Manifest, Recording
from tfdoctor.recording.reader import read_launch
from tfdoctor.recording.schema import SchemaError
from tfdoctor.recording.stream_files import StreamFiles
from tfdoctor.recording.writer import Writer

from ..support.synthetic import launch, stream

MISTAKES = {
    "grpah": lambda writer: writer.event("grpah", graph=1),
    "stagse": lambda writer: writer.event("graph", graph=1, stagse=2),
    "rnus": lambda writer: writer.counters("graph", ("rnus",), graph=1),
    "tiem": lambda writer: writer.series("graph", (), ("run", "ops", "run_seconds", "tiem"), 4, graph=1)[1].add(
        1, 2, 3, 4
    ),
    "sorce": lambda writer: writer.event("line-seen", stack=[{"file": "a.py", "line": 1, "sorce": ""}]),
    "at-exit": lambda writer: writer.event("gpu-reading", device="GPU:0", moment="at-exit"),
}


@pytest.mark.parametrize("word", MISTAKES)
def test_an_unknown_kind_field_counter_or_word_fails(tmp_path, word):
    MISTAKES[word](Writer(StreamFiles(str(tmp_path))))
    with pytest.raises(SchemaError, match=word):
        read_launch(tmp_path, Manifest())


def test_for_users_a_field_of_a_later_release_is_skipped(lenient, tmp_path):
    Writer(StreamFiles(str(tmp_path))).event("graph", graph=1, runs=3, colour="red")
    (read,) = read_launch(tmp_path, Manifest()).streams
    assert (read.last(Graph).runs, read.gap) == (3, None)


def test_a_misspelt_counter_cannot_be_set(tmp_path):
    with pytest.raises(AttributeError):
        Writer(StreamFiles(str(tmp_path))).counters("graph", ("runs",), graph=1).rnus = 1


@pytest.fixture
def diagnose_with(monkeypatch):
    def diagnose(check=lambda _: [], rows=lambda _: []):
        monkeypatch.setattr(engine, "all_rules", lambda: {"a": Rule(name="a", summary="", explanation="", check=check)})
        monkeypatch.setattr(engine, "all_tables", lambda: [TableMaker(name="b", title="", columns={}, rows=rows)])
        return engine.diagnose(Recording([launch(stream())]))

    return diagnose


def broken(_):
    raise KeyError("oops")


@pytest.mark.parametrize("part", ["check", "rows"])
def test_a_broken_rule_or_table_fails_a_test(diagnose_with, part):
    with pytest.raises(KeyError):
        diagnose_with(**{part: broken})


def test_for_users_a_broken_rule_or_table_is_one_line_of_the_report(lenient, diagnose_with):
    report = diagnose_with(broken, broken)
    assert report.checks[0].status == "unknown" and "oops" in report.checks[0].reason
    assert "oops" in report.tables[0].caption
