"""Loops that are long or endless."""

import json
import subprocess

import pytest

from ..support.harness import NEWEST, TFDOCTOR, V1, V2, assert_refused, tfdoctor, wait_for, write

ENDLESS = """
    import os, sys, time
    with tf.Session() as sess:
        while not os.path.exists(sys.argv[1]):
            sess.run(tf.ones([2]) + 1)
            time.sleep(0.03)
    sys.exit(7)
    """


def test_counts_stay_exact_and_a_rare_leak_is_found_once_a_loop_is_steady(forks, tmp_path, python):
    script = write(
        tmp_path / "steady.py",
        V1,
        """
        x = tf.placeholder(tf.float32, [4])
        y, sess = x * 2, tf.Session()
        for step in range(1, 15_008):
            sess.run(y, {x: np.ones(4, "float32")})
            if step % 2_500 == 0:
                tf.constant(step)  # leak
        """,
    )
    answer = forks(python).diagnose(script)
    (row,) = answer.rows("sessions")
    assert (row["runs"], row["fed_bytes"], row["fetched_bytes"]) == (15_007, 16 * 15_007, 16 * 15_007)
    assert answer.finding("graph-growth", "leak") and answer.rows("graphs")[0]["runs"] == 15_007


def test_steady_functions_iterators_and_eager_ops_are_still_counted(forks, tmp_path, python):
    script = write(
        tmp_path / "steady.py",
        V2,
        """
        double, x = tf.function(lambda x: x * 2), tf.ones([2])
        for _ in tf.data.Dataset.range(3_007):
            double(x)
        for _ in range(12_000):
            x * x
        for _ in range(400):
            tf.sqrt(x)
        x + tf.ones([3])
        """,
    )
    answer = forks(python).diagnose(script, status=1)
    assert answer.rows("functions", function="<lambda>")[0]["calls"] == answer.rows("pipelines")[0]["elements"] == 3_007
    assert answer.rows("placement", op_type="Sqrt") and "InvalidArgumentError" in answer.done.stderr


def test_the_agent_keeps_nothing_alive(forks, tmp_path):
    script = write(
        tmp_path / "objects.py",
        V2,
        """
        import gc, weakref
        def use_things():
            array, graph = np.ones([600_000], "float32"), tf.Graph()
            with graph.as_default():
                x = tf.compat.v1.placeholder(tf.float32)
                element = tf.compat.v1.data.make_one_shot_iterator(tf.data.Dataset.range(99)).get_next()
                sess = tf.compat.v1.Session()
                for _ in range(20):
                    sess.run([x + 1, element], {x: array})
            data, function = tf.data.Dataset.range(1_500).map(lambda n: n + 1), tf.function(lambda x, n: x * n)
            iterator = iter(data)
            for _ in iterator:
                function(array[:2], 1)
            for number in range(9):
                function(array, number)
            model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1)])
            model.predict(np.ones([1, 1]), verbose=0)
            things = dict(locals())
            return {name: weakref.ref(things[name]) for name in "array graph sess data iterator function model".split()}
        references = use_things()
        tf.keras.backend.clear_session()
        gc.collect()
        print([name for name, reference in references.items() if reference() is not None])
        """,
    )
    assert forks().diagnose(script).done.stdout == "[]\n"


def test_duration_reports_while_the_script_goes_on(tmp_path):
    script, report = write(tmp_path / "server.py", V1, ENDLESS), tmp_path / "report.json"
    command = [*TFDOCTOR, "run", "--python", NEWEST, "--duration", "0.5", "-o", report, script, tmp_path / "stop"]
    with subprocess.Popen(command) as process:
        try:
            early = json.loads(
                wait_for(lambda: report.exists() and report.read_text().endswith("}\n") and report.read_text())
            )
            assert early["runs"][0]["exit_status"] is None and process.poll() is None
        finally:
            (tmp_path / "stop").touch()
    assert process.returncode == json.loads(report.read_text())["runs"][0]["exit_status"] == 7


def test_live_prints_each_finding_once(tmp_path):
    command = [
        *TFDOCTOR,
        "run",
        "--python",
        NEWEST,
        "--live",
        write(tmp_path / "server.py", V1, ENDLESS),
        tmp_path / "stop",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("warning[graph-growth]") for line in process.stderr) and process.poll() is None
        finally:
            (tmp_path / "stop").touch()
        rest = process.stderr.read()
    assert "warning[graph-growth]" not in rest and "tfdoctor: 1 warning" in rest and process.returncode == 7


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "soon"])
def test_a_bad_duration(seconds):
    assert_refused(tfdoctor("run", "--duration", seconds, "-c", "pass"), "positive number of seconds")
