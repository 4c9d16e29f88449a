"""What the report says of a run as a whole, and of two runs that are compared."""

from dataclasses import replace

import pytest

from tfdoctor.diagnosis import engine
from tfdoctor.diagnosis.catalog import all_rules, all_tables
from tfdoctor.diagnosis.comparison import compare
from tfdoctor.recording.events.process import Fault, ProcessEnded, StepPoint, Steps, UncaughtError
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionSite
from tfdoctor.recording.model import Recording
from tfdoctor.recording.vocabulary import Area
from tfdoctor.reporter.as_json import as_data
from tfdoctor.reporter.phrases import run_lines, verdict
from tfdoctor.reporter.style import Style

from ..support.synthetic import at, judge, judge_launches, launch, stream

FAULT = SessionSite(site_number=1), FetchIsFeed(stack=at(3), runs=9)


def steps(count, seconds=0.01):
    return Steps(unit="session run", count=count, points=[StepPoint(n, n * seconds) for n in range(1, count + 1)])


def run(*events, **manifest):
    return Recording([launch(stream(*events), **manifest)])


@pytest.mark.parametrize(
    ("events", "ending", "outcome", "words"),
    [
        ([ProcessEnded()], {}, "finished", "no problems found"),
        ([ProcessEnded()], {"exit_status": 1}, "failed", "the program failed"),
        ([ProcessEnded()], {"exit_status": 130, "signal": "SIGINT"}, "stopped", "stopped after 300 steps"),
        ([UncaughtError(error="KeyboardInterrupt"), ProcessEnded()], {"exit_status": 1}, "stopped", "after 300 steps"),
        ([], {"exit_status": 143}, "stopped", "stopped after at least 300 steps"),
        ([], {"exit_status": None, "ended": None}, "running", "no findings so far"),
        ([Fault(area="keras", reason="broken")], {"exit_status": 1}, "failed", "incomplete: the program failed"),
    ],
)
def test_a_run_is_finished_stopped_or_failed(events, ending, outcome, words):
    report = engine.diagnose(run(steps(300), *events, **ending))
    assert as_data(report)["runs"][0]["outcome"] == outcome and words in verdict(report)
    assert outcome == "running" or f": {outcome}, " in run_lines(report, Style())[0]


def test_nothing_has_passed_in_a_run_that_was_stopped_among_its_imports():
    assert "passed" not in {check["status"] for check in judge(exit_status=130).report["checks"]}


def test_each_area_is_needed_by_a_rule_and_each_rule_of_a_run_needs_one():
    # A fault of `--ops` is in its table's caption, and leaves the rules what they have without it.
    assert {area for rule in all_rules().values() for area in rule.needs} == set(Area) - {Area.OPS}
    # Rules about the install judge what probes find after the run.
    about_runs = [rule for rule in all_rules().values() if "run" in rule.subjects and not rule.is_about_install]
    assert [rule.name for rule in about_runs if not rule.needs] == []


def test_damage_to_the_watchers_stream_is_a_blind_spot():
    damaged = launch(stream(steps(300)))
    damaged.watcher.gap = "the recording is damaged"
    assert "damaged" in judge_launches(damaged).unknown["host-memory-growth"]


def test_a_part_that_fails_costs_only_itself(lenient, monkeypatch):
    monkeypatch.setattr(engine, "plots", lambda _: 1 / 0)
    monkeypatch.setattr(engine, "all_tables", lambda: [replace(one, brief=lambda _: 1 / 0) for one in all_tables()])
    report = as_data(engine.diagnose(run(*FAULT)))
    assert [finding["rule"] for finding in report["findings"]] == ["fetch-is-feed"]
    assert "ZeroDivisionError" in report["captions"]["sessions"] and "ZeroDivisionError" in report["advice"][0]["text"]


@pytest.mark.parametrize(
    ("later", "change"),
    [
        (run(steps(300)), "gone"),
        (run(steps(3)), "gone"),
        (run(), "unchecked"),
        (run(steps(3), exit_status=1), "unchecked"),
        (run(steps(900), exit_status=1), "gone"),
        (run(steps(3), exit_status=130), "unchecked"),
        (run(steps(280), exit_status=130), "gone"),
    ],
)
def test_a_finding_is_gone_only_if_the_later_run_came_as_far(later, change):
    report = compare(run(*FAULT, steps(300)), later)
    assert [row["change"] for row in as_data(report)["tables"]["finding_changes"]] == [change]
    assert report.reaches("note") == (change == "unchecked")
    assert change == "gone" or "no problems" not in verdict(report)


def test_the_fix_of_a_crash_is_judged_by_the_later_run():
    report = compare(run(steps(3), exit_status=1), run(steps(300)))
    assert verdict(report).startswith("no problems found")
    assert [one["outcome"] for one in as_data(report)["runs"]] == ["failed", "finished"]


@pytest.mark.parametrize(("seconds", "change"), [(0.0102, "within noise"), (0.012, "+20%")])
def test_a_change_within_the_noise_is_called_so(seconds, change):
    rows = as_data(compare(run(steps(300)), run(steps(300, seconds))))["tables"]["measure_changes"]
    assert rows[0]["change"] == change


def test_ctrl_c_during_the_import_is_no_failed_import():
    assert judge(UncaughtError(error="KeyboardInterrupt", in_import=True), exit_status=130).alarms == []
