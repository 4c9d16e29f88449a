"""`tfdoctor.watch()`, and the extension in a real IPython kernel."""

import json

import pytest
from jupyter_client.manager import start_new_kernel

from ..support.harness import NEWEST, V1, V2, ask, execute, write

HOOKS_LEFT = """
import gc, types
owners = [owner for owner in gc.get_objects() if isinstance(owner, (type, types.ModuleType))]
functions = [value for owner in owners for value in list(vars(owner).values()) if type(value) is types.FunctionType]
print([one.__name__ for one in functions if one.__code__.co_filename.endswith("tfdoctor_hook.py")])
"""


@pytest.fixture
def run_cell(tmp_path):
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def run(code):
        messages = []
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda one: messages.append(one["content"]))
        text = "".join(one["text"] for one in messages if one.get("name") == "stdout")
        return text + "".join(one["data"]["text/plain"] for one in messages if "data" in one), reply["content"]

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_the_extension_in_a_kernel_where_tensorflow_is_running(run_cell):
    run_cell(
        "import tensorflow as tf\nv1 = tf.compat.v1\n"
        "def session(n): return v1.Session(graph=tf.Graph(), config=v1.ConfigProto(intra_op_parallelism_threads=n))\n"
        "session(5); double = tf.function(lambda x: x * 2)"
    )
    assert run_cell("%load_ext tfdoctor")[1]["status"] == "ok"
    run_cell("session(1).close()")
    report = json.loads(run_cell("%tfdoctor --format json")[0])
    (intra,) = [row for row in report["tables"]["thread_pools"] if row["pool"] == "intra-op"]
    assert (intra["requested"], intra["effective"], intra["basis"]) == (1, 5, "measured")
    (ignored,) = [finding for finding in report["findings"] if finding["rule"] == "threads-ignored"]
    assert (ignored["location"]["file"], ignored["location"]["line"]) == ("In[1]", 3)
    assert ignored["related"][0]["file"] == "In[3]"

    text, _ = run_cell("%%tfdoctor\nfor number in range(9):\n    double(number)\nnumber * 100")
    assert "warning[retracing]" in text and "--> In[5]:3" in text and "3 | double(number)" in text
    assert text.endswith("800") and "threads-ignored" not in text
    text, reply = run_cell("%%tfdoctor\n1 / 0")
    assert reply["ename"] == "ZeroDivisionError" and "tfdoctor:" in text
    assert run_cell("%tfdoctor --ignore retrace")[1]["evalue"].endswith("did you mean retracing?")
    assert "warning[retracing]" in run_cell("%tfdoctor")[0]

    assert "clear_session" in run_cell(HOOKS_LEFT)[0]
    run_cell("%unload_ext tfdoctor")
    assert run_cell(HOOKS_LEFT)[0] == "[]\n"


@pytest.mark.parametrize("before", [V2 + "tf.ones([2]) + 1\n", ""], ids=["running", "not imported"])
def test_watching_a_part_of_a_program(tmp_path, before):
    script = write(
        tmp_path / "part.py",
        before,
        """
        import sys, threading, tfdoctor
        threads_before = set(threading.enumerate())
        with tfdoctor.watch(sys.argv[1]) as run:
            import tensorflow as tf
            double = tf.function(lambda x: x * 2)
            for number in range(9):
                double(number)
        for number in range(20, 40):
            double(number)
        (finding,) = [one for one in run.report().findings if one["rule"] == "retracing"]
        assert finding["evidence"]["traces"] == 9 and finding["location"]["source"].strip() == "double(number)"
        assert not any("tfdoctor" in type(finder).__module__ for finder in sys.meta_path)
        for thread in set(threading.enumerate()) - threads_before:
            thread.join(60)
            assert not thread.is_alive(), thread
        """,
        HOOKS_LEFT,
    )
    done = execute([NEWEST, script, tmp_path / "recording"])
    assert done.stdout == "[]\n" and "warning[retracing]" in done.stderr, done.stderr
    assert ask("report", tmp_path / "recording").rows("thread_pools", pool="intra-op", basis="measured")


def test_a_finished_watch_leaves_no_descriptor(forks, tmp_path):
    code = """
        import os, tfdoctor
        for _ in range(4):
            with tfdoctor.watch():
                tf.ones([2]) + 1
            print(len(os.listdir("/proc/self/fd")))
    """
    done = forks(watched=False).execute(write(tmp_path / "job.py", V2, code))
    assert len(set(done.stdout.split())) == 1, done.stderr


def test_a_session_that_was_opened_before_the_watch_is_judged_by_its_config(forks, tmp_path):
    code = """
        import tfdoctor
        sessions = [tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=size)) for size in (5, 1)]
        with tfdoctor.watch() as watch:
            pass
        print(*[finding["rule"] for finding in watch.report().findings])
    """
    assert "threads-ignored" in forks(watched=False).execute(write(tmp_path / "job.py", V1, code)).stdout
