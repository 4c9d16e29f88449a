"""The session rules and tables, on real programs."""

import pytest

from ..support.harness import PROGRAMS, V1, diagnose, tensorflow_version, write


@pytest.fixture(scope="module")
def faults(python):
    return diagnose(PROGRAMS / "session_faults.py", python=python)


def test_each_mistake_gives_one_finding(faults):
    assert faults.alarms == [
        "duplicated-variables",
        "fetch-is-feed",
        "graph-growth",
        "graph-growth",
        "repeated-feed",
        "session-churn",
        "session-leak",
    ]
    assert faults.unknown == {}


def test_rare_growth_is_blamed_through_a_library_call_and_shows_the_caller(faults):
    finding = faults.finding("graph-growth", "saver")
    assert finding["related"][0]["line"] == faults.line("saver's caller")
    assert "Saver" in finding["fix"]
    assert finding["evidence"]["additions"] == 6


def test_imported_ops_are_blamed_on_the_import(faults):
    assert faults.finding("graph-growth", "import")["evidence"]["ops_per_run"] == 3


def test_session_findings_blame_the_opening_line(faults):
    assert faults.finding("session-churn", "churn")["evidence"]["sessions"] == 12
    assert faults.finding("session-leak", "leak")["evidence"]["held_bytes"] == 6 * 20_000_000
    copies = faults.finding("duplicated-variables", "second copy")
    assert copies["evidence"]["duplicated_bytes"] == 20_000_000
    assert copies["related"][0]["line"] == faults.line("first copy")


def test_feed_findings_blame_the_run(faults):
    assert faults.finding("repeated-feed", "same feed")["evidence"]["array_bytes"] == 8_000_000
    assert faults.finding("fetch-is-feed", "idle")["evidence"]["fed_bytes"] == 8000


def test_look_alikes_are_healthy(forks, python):
    answer = forks(python).diagnose(PROGRAMS / "session_habits.py")
    assert answer.alarms == []
    assert answer.status("graph-growth") == answer.status("repeated-feed") == "passed"


def test_every_way_of_running_is_counted(forks, python):
    answer = forks(python).diagnose(PROGRAMS / "ways_to_run.py")
    rows = {row["opened_at"]["line"]: row for row in answer.rows("sessions")}

    def totals(marker):
        row = rows[answer.line(marker)]
        return row["runs"], row["fed_bytes"], row["fetched_bytes"]

    assert totals("run") == (40, 1600, 1600)
    assert totals("eval") == (2, 40, 40)
    assert totals("callable") == (4, 40, 100)
    assert totals("partial") == (1, 40, 40)
    assert totals("interactive") == (1, 0, 20)
    assert totals("monitored")[0] >= 50
    if tensorflow_version(python) < (2, 16):
        assert totals("keras")[0] >= 50 and totals("keras")[1] >= 8000
    shared = rows[answer.line("run")]
    assert shared["variable_bytes"] == 10_000
    assert shared["graph"] == rows[answer.line("eval")]["graph"] != rows[answer.line("monitored")]["graph"]
    assert answer.rows("graphs", graph=shared["graph"])[0]["runs"] == 48
    assert answer.alarms == []


def test_children_and_threads_are_covered(tmp_path):
    script = write(
        tmp_path / "family.py",
        V1,
        """
        import multiprocessing as mp, os, subprocess, sys, threading

        def leak():
            with tf.Graph().as_default(), tf.Session() as sess:
                for step in range(20):
                    sess.run(tf.constant(step))  # leak

        if __name__ == "__main__":
            if sys.argv[1:]:
                leak()
                sys.exit()
            with mp.get_context("fork").Pool(2) as pool:
                pool.map(abs, range(4))
            children = [mp.get_context(method).Process(target=leak) for method in ("fork", "spawn")]
            for child in children:
                child.start()
            subprocess.run([sys.executable, __file__, "child"], cwd="/", check=True)
            for child in children:
                child.join()
            thread = threading.Thread(target=leak)
            thread.start()
            thread.join()
        """,
    )
    answer = diagnose(script)
    assert len(answer.rows("processes")) == 4
    assert answer.finding("graph-growth", "leak")["processes"] == [1, 2, 3, 4]
    assert [(row["runs"], row["ops_last_run"]) for row in answer.rows("graphs")] == [(20, 20)] * 4
    assert len({row["graph"] for row in answer.rows("graphs")}) == 4


def test_a_program_that_is_itself_installed_is_blamed(tmp_path):
    module = write(
        tmp_path / "site-packages" / "installed_app.py",
        V1,
        """
        sess = tf.Session()
        for step in range(9):
            sess.run(tf.constant(step))  # leak
        """,
    )
    answer = diagnose("-m", "installed_app", env={"PYTHONPATH": str(module.parent)})
    answer.script = module
    assert answer.finding("graph-growth", "leak")["evidence"]["ops_per_run"] == 1


def test_sessions_that_are_only_counted_are_counted_exactly(forks, python, tmp_path):
    code = """
        x = tf.placeholder(tf.float32, [4])
        y, kept = x * 2, []
        for index in range(1500):
            sess = tf.Session()  # open
            sess.run(y, {x: np.ones(4)})
            sess.close() if index < 1490 else kept.append(sess)
    """
    answer = forks(python).diagnose(write(tmp_path / "job.py", V1, code))
    (row,) = answer.rows("sessions")
    assert (row["count"], row["runs"], row["fed_bytes"]) == (1500, 1500, 1500 * 16)
    evidence = answer.finding("session-leak", "open")["evidence"]
    assert (evidence["open_peak"], evidence["closed"]) == (10, 1490)
