"""`tfdoctor compare`."""

from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.process import StepPoint, Steps
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionSite

from ..support.harness import ROOT, ask, tfdoctor
from ..support.synthetic import launch, saved, stream

SAMPLE = ROOT / "tests" / "samples" / "ticket-v1.zip"


def test_a_fix_and_its_reverse(forks):
    before, after = (forks().diagnose(ROOT / "examples" / name).recording for name in ("crop.py", "crop_fixed.py"))
    fixed = ask("compare", before, after, "--fail-on", "warning")
    assert [(row["change"], row["rule"]) for row in fixed.rows("finding_changes")] == [("gone", "graph-growth")]
    ratios = {row["measure"]: row["ratio"] for row in fixed.rows("measure_changes")}
    assert ratios["step_seconds"] > 0 and ratios["graph_ops"] < 0.1 and ratios["host_peak_bytes"] > 0
    broken = tfdoctor("compare", after, SAMPLE, "--fail-on", "warning")
    assert broken.returncode == 1 and "0 gone, 0 left, 1 new" in broken.stdout


def test_the_change_in_step_time(tmp_path):
    def run(name, seconds):
        steps = Steps(unit="session run", count=100, points=[StepPoint(n, n * seconds) for n in range(1, 101)])
        return saved(tmp_path / name, launch(stream(steps)))

    (row,) = ask("compare", run("before", 0.5), run("after", 0.125)).rows("measure_changes", measure="step_seconds")
    assert (row["before"], row["after"], row["ratio"]) == (0.5, 0.125, 0.25)


def test_a_finding_that_moved_is_left_and_one_that_went_unseen_is_not_gone(tmp_path):
    def run(name, *lines, version="2.22.0"):
        idle = [FetchIsFeed(stack=(Frame("a.py", line, "f", source),), runs=9) for line, source in lines]
        return saved(tmp_path / name, launch(*[stream(SessionSite(site_number=1), *idle)] * bool(version)))

    before = run("before", (3, "one()"), (4, "two()"))
    rows = ask("compare", before, run("after", (9, "two()"))).rows("finding_changes")
    assert [(row["change"], row["location"]["line"]) for row in rows] == [("gone", 3), ("left", 9)]
    rows = ask("compare", before, run("blind", version=None)).rows("finding_changes")
    assert {row["change"] for row in rows} == {"unchecked"}
