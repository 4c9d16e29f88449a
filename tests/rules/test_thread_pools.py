"""The pools that `run` reports, held to sizes that the program finds out by other means."""

import functools
import json
import os

import pytest

from ..support.harness import NEWEST, PROGRAMS, V1, V2, diagnose, new_folder, write

CPUS = len(os.sched_getaffinity(0))
OWN_POOL = "use_per_session_threads=True"
LIST = "device_lib.list_local_devices()"
PER_DEVICE = "os.environ['TF_OVERRIDE_GLOBAL_THREADPOOL'] = '1'"
ONE_CPU = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
NO_CONFIG = "last = v1.Session(graph=tf.Graph())"
# Name: the code, the sizes that its last session (or else eager execution) has, and whether a setting is ignored.
CASES = {
    "a later size": ("session(1, 1).close(); last = session(3, 5)", (1, 1), True),
    "a later limit": ("session(3, 5).close(); last = session(1, 1)", (3, 5), True),
    "a later own pool": (f"session(3, 5).close(); last = session(1, 1, {OWN_POOL})", (3, 1), True),
    "variables": ("variables(4, 6); last = session()", (4, 6), False),
    "variables, eager": ("variables(4, 6); eager()", (4, 6), False),
    "setters": ("threads(3, 5); eager()", (3, 5), False),
    "setters, then a session": (f"threads(3, 5); {NO_CONFIG}", (3, 5), False),
    "setters after a listing": (f"{LIST}; threads(3, 5); eager()", (CPUS, 5), True),
    "setters after a session": ("session(1, 1); threads(3, 5); eager()", (1, 5), True),
}
ON_EVERY_VERSION = list(CASES)
CASES |= {
    "an own pool first": (f"session(3, 5, {OWN_POOL}); last = session(1, 7)", (3, 7), True),
    "variables under a config": ("variables(4, 6); last = session(3, 5)", (3, 5), False),
    "variables under setters": ("variables(4, 6); threads(3, 5); eager()", (3, 5), False),
    "late variables": (f"session(); variables(5, 7); last = session({OWN_POOL})", (CPUS, CPUS), True),
    "late variables, unused": ("last = session(); variables(5, 7)", (CPUS, CPUS), True),
    "variables after a listing": (f"{LIST}; variables(5, 7); last = session()", (CPUS, 7), True),
    "variables in words": ("variables('three', 'five'); last = session()", (CPUS, CPUS), True),
    "OpenMP's variable": ("os.environ['OMP_NUM_THREADS'] = '1'; last = session()", (CPUS, CPUS), False),
    "setters, then a config": ("threads(3, 5); last = session()", (CPUS, CPUS), True),
    "setters, then interactive": ("threads(3, 5); last = v1.InteractiveSession(graph=tf.Graph())", (CPUS, CPUS), True),
    "setters before a listing": (f"threads(3, 5); {LIST}; eager()", (CPUS, 5), True),
    "a session, then eager": ("session(3, 5); eager()", (3, CPUS), False),
    "eager, then a session": ("threads(3, 5); eager(); last = session(1, 7)", (3, 7), True),
    "a pool for each device": (f"{PER_DEVICE}; session(1, 1); last = session(3, 5)", (3, 1), True),
    "both pools for each": (f"{PER_DEVICE}; session(1, 1); last = session(4, 6, {OWN_POOL})", (4, 6), False),
    "that variable too late": (f"session(1, 1); {PER_DEVICE}; last = session(3, 1)", (1, 1), True),
    "a list of pools": ("last = session(3, 5, pools=[(4, '')])", (3, 4), True),
    "one CPU": (f"{ONE_CPU}; last = session()", (1, 1), False),
    "one CPU too late": (f"last = session(); {ONE_CPU}", (CPUS, CPUS), False),
    "a new context": ("threads(3, 5); eager(); context._reset_context(); threads(1, 7); eager()", (3, 7), True),
    "in the caller": ("last = session(3, -1)", (3, 1), False),
    "after one in the caller": ("session(3, -1); last = session(3, 5)", (3, 1), True),
    "the caller and an own pool": (f"last = session(3, -1, {OWN_POOL})", (3, CPUS), True),
}


@functools.cache
def run_cases(python):
    names = CASES if python == NEWEST else ON_EVERY_VERSION
    file = new_folder() / "cases.json"
    file.write_text(json.dumps({name: CASES[name][0] for name in names}))
    answer = diagnose(PROGRAMS / "thread_cases.py", file, python=python)
    truths = {name: (pid, tuple(sizes)) for name, pid, *sizes in map(json.loads, answer.done.stdout.splitlines())}
    return answer, truths


def check_case(name, python):
    code, sizes, ignored = CASES[name]
    answer, truths = run_cases(python)
    pid, truth = truths[name]
    assert truth == sizes
    (process,) = [row["process"] for row in answer.rows("processes", pid=pid)]
    # The sleeping ops start eager execution too, from no line of the script's.
    pools = [row for row in answer.rows("thread_pools", process=process) if row["fixed_at"]]
    inter = "eager-inter-op" if "last" not in code else "per-session-inter-op"
    if "last" in code and not any(word in code.rpartition("last")[2] for word in (OWN_POOL, "pools=")):
        inter = "session-inter-op"
    reported = [[row for row in pools if row["pool"] == pool][-1] for pool in ("intra-op", inter)]
    assert tuple(row["effective"] for row in reported) == truth
    assert {row["basis"] for row in reported} == {"measured"}
    warnings = [one for one in answer.findings("threads-ignored") if one["severity"] == "warning"]
    assert any(process in one["processes"] for one in warnings) == ignored


@pytest.mark.parametrize("name", ON_EVERY_VERSION)
def test_the_main_cases(name, python):
    check_case(name, python)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ON_EVERY_VERSION])
def test_the_other_cases(name):
    check_case(name, NEWEST)


def test_an_ignored_limit_names_both_lines_though_the_script_is_killed(forks, tmp_path, python):
    script = write(
        tmp_path / "limit.py",
        V1,
        """
        import os, signal
        tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=5))  # first
        config = tf.ConfigProto(intra_op_parallelism_threads=1, use_per_session_threads=True)
        tf.Session(config=config)  # limit
        os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    answer = forks(python).diagnose(script, status=137)
    finding = answer.finding("threads-ignored", "limit")
    assert (finding["evidence"]["requested"], finding["evidence"]["effective"]) == (1, 5)
    assert [related["line"] for related in finding["related"]] == [answer.line("first")]
    assert "covers only the inter-op pool" in finding["fix"]
    assert answer.rows("thread_pools", pool="intra-op")[0]["fixed_at"]["line"] == answer.line("first")


def test_threads_that_start_at_the_same_moment_are_not_counted(forks, tmp_path):
    script = write(
        tmp_path / "crowd.py",
        V1,
        """
        import os, sys, threading, time
        # A slow count gives the other openers time to overtake the one that is counted.
        sys.modules["_tfdoctor.agent.threads.new_threads"].listdir = lambda path: time.sleep(0.05) or os.listdir(path)
        opened = threading.Event()
        def start_threads():
            while not opened.is_set():
                threading.Thread(target=opened.wait).start()
                time.sleep(0.0005)
        threading.Thread(target=start_threads).start()
        config = tf.ConfigProto(intra_op_parallelism_threads=3, inter_op_parallelism_threads=7)
        openers = [threading.Thread(target=lambda: tf.Session(config=config)) for _ in range(4)]
        [opener.start() for opener in openers]
        [opener.join() for opener in openers]
        opened.set()
        """,
    )
    pools = forks().diagnose(script).rows("thread_pools", basis="measured")
    assert [(row["pool"], row["effective"]) for row in pools] == [("intra-op", 3), ("session-inter-op", 7)]


def test_without_proc_the_intra_op_pool_is_measured_and_the_rest_predicted(forks, tmp_path, python):
    script = write(
        tmp_path / "elsewhere.py",
        V2,
        """
        import sys
        sys.modules["_tfdoctor.agent.threads.new_threads"].PROC = "/no/proc"
        tf.config.threading.set_intra_op_parallelism_threads(5)
        tf.config.threading.set_inter_op_parallelism_threads(3)
        tf.ones([2]) + 1
        config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=7)
        tf.compat.v1.Session(config=config)
        print(len(tf.compat.v1.get_default_graph().get_operations()))
        """,
    )
    answer = forks(python).diagnose(script)
    assert answer.done.stdout == "0\n"
    assert [(row["pool"], row["effective"], row["basis"]) for row in answer.rows("thread_pools")] == [
        ("intra-op", 5, "measured"),
        ("eager-inter-op", 3, "predicted"),
        ("session-inter-op", 7, "predicted"),
    ]
