"""Where each session rule draws its line."""

import pytest

from tfdoctor.recording.events.process import Fault
from tfdoctor.recording.events.sessions import (
    Graph,
    GraphGrowth,
    RepeatedFeed,
    SessionGroup,
    SessionSite,
    VariableCopies,
)

from ...support.synthetic import at, judge

SITE = SessionSite(site_number=1, stack=at(3), opened=1)


def growth(line=10, times=100, first=2, last=101, ops=None, **fields):
    stack = fields.pop("stack", at(line))
    return GraphGrowth(graph=1, stack=stack, times=times, ops=ops or times, first_run=first, last_run=last, **fields)


@pytest.mark.parametrize(
    ("added", "runs", "stages", "found"),
    [
        (growth(times=4, last=5), 5, 0, False),
        (growth(times=5, last=6), 6, 0, True),
        (growth(times=5, first=10_000, last=50_000), 50_000, 0, True),
        (growth(times=30, last=31), 5000, 0, False),
        (growth(times=300, last=301), 5000, 0, True),
        (growth(times=8, first=100, last=800), 900, 8, False),
        (growth(times=8, first=2, last=16), 16, 8, True),
        (growth(times=40, first=100, last=4000), 4000, 40, True),
    ],
    ids=["few", "habit", "rare", "set-up", "long set-up", "stages", "model per item", "endless stages"],
)
def test_graph_growth(added, runs, stages, found):
    assert judge(SITE, Graph(graph=1, runs=runs, stages=stages), added).alarms == ["graph-growth"] * found


def test_lines_in_step_are_one_cause_and_the_costlier_cause_comes_first():
    answer = judge(
        SITE,
        Graph(graph=1, runs=101),
        growth(10, ops=100, run_seconds=1),
        growth(11, ops=300, run_seconds=1),
        growth(50, times=10, first=10, last=100, run_seconds=5),
    )
    first, second = answer.findings("graph-growth")
    assert (first["location"]["line"], second["location"]["line"]) == (50, 11)
    assert second["evidence"]["ops_per_run"] == 4
    assert [related["line"] for related in second["related"]] == [10]


@pytest.mark.parametrize(
    ("site", "runs", "rules"),
    [
        ({"opened": 9, "closed_by_script": 9}, 9, []),
        ({"opened": 10, "closed_by_script": 10}, 40, ["session-churn"]),
        ({"opened": 10, "closed_by_script": 10}, 41, []),
        ({"opened": 10, "closed_by_script": 10, "managed": True}, 60, ["session-churn"]),
        ({"opened": 50, "open_peak": 2}, 50, ["session-churn"]),
        ({"opened": 50, "open_peak": 50}, 50, ["session-leak"]),
        ({"opened": 4, "open_peak": 4}, 400, []),
        ({"opened": 8, "open_peak": 8, "revisited": 7}, 800, []),
        ({"opened": 8, "open_peak": 8, "closed_by_script": 8}, 800, []),
        ({"opened": 200, "open_peak": 200, "revisited": 199}, 8000, ["session-leak"]),
    ],
)
def test_churn_and_leak(site, runs, rules):
    assert (
        judge(SessionSite(site_number=1, stack=at(3), **site), SessionGroup(site_number=1, graph=1, runs=runs)).alarms
        == rules
    )


@pytest.mark.parametrize(("mebibytes", "found"), [(15, False), (16, True)])
def test_duplicated_variables(mebibytes, found):
    copies = VariableCopies(graph=1, stack=at(3), sessions=2, duplicated_bytes=mebibytes << 20)
    assert judge(SITE, copies).alarms == ["duplicated-variables"] * found


@pytest.mark.parametrize(
    ("megabytes", "feeds", "unchanged", "runs", "found"),
    [(20, 12, 10, 12, True), (20, 11, 9, 11, False), (3, 22, 20, 22, False), (20, 52, 50, 5000, False)],
    ids=["every step", "too few", "too little", "validation"],
)
def test_repeated_feed(megabytes, feeds, unchanged, runs, found):
    feed = RepeatedFeed(graph=1, array_bytes=megabytes * 10**6, feeds=feeds, unchanged=unchanged, graph_runs=runs)
    assert judge(SITE, feed).alarms == ["repeated-feed"] * found


def test_a_fault_makes_only_the_checks_that_need_its_area_unknown():
    answer = judge(SITE, Fault(area="feeds", reason="broke"))
    assert answer.unknown["repeated-feed"] == "broke"
    assert answer.status("graph-growth") == "passed"


def test_a_fault_in_the_agents_core_makes_every_check_that_needs_the_agent_unknown():
    assert judge(SITE, Fault(area="process", reason="broke")).unknown["graph-growth"] == "broke"


def test_without_sessions_the_rules_do_not_apply():
    assert judge().status("session-leak") == "not-applicable"
