"""What is written must be in the schema."""

import ast
import re
from importlib import import_module
from typing import get_args

import pytest
from msgspec import structs

from tfdoctor.diagnosis import engine
from tfdoctor.diagnosis.catalog import Rule, TableMaker
from tfdoctor.recording.events import KINDS
from tfdoctor.recording.events.sessions import Graph
from tfdoctor.recording.model import Manifest, Recording
from tfdoctor.recording.reader import read_launch
from tfdoctor.recording.schema import SchemaError
from tfdoctor.recording.stream_files import StreamFiles
from tfdoctor.recording.writer import Writer

from ..support.harness import ROOT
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


def writer_calls():
    """Each call that writes an event: its place, its kind, the fields that it names, and the columns of its series."""
    for path in (ROOT / "tfdoctor").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and re.search(r"writer\.(event|counters|series)$", ast.unparse(call.func)):
                if not (call.args and isinstance(call.args[0], ast.Constant)):
                    continue
                constants = vars(import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
                lists = [*(_constant(names, constants) for names in call.args[1:3]), (), ()]
                keywords = {keyword.arg for keyword in call.keywords} - {None, "rows", "spacing"}
                yield f"{path.name}:{call.lineno}", call.args[0].value, {*lists[0], *keywords}, set(lists[1])


def _constant(node, constants):
    try:
        return eval(ast.unparse(node), constants)
    except NameError:
        # The names are in a local variable. Real recordings check those.
        return ()


def test_every_call_of_the_writer_fits_the_schema_even_if_no_test_reaches_it():
    calls = list(writer_calls())
    assert len(calls) > 55
    for place, kind, names, columns in calls:
        assert kind in KINDS, place
        fields = {field.encode_name: field.type for field in structs.fields(KINDS[kind])}
        assert names <= fields.keys(), place
        if columns:
            assert columns <= set(get_args(fields["points"])[0].__struct_fields__), place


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
