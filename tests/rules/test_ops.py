"""`run --ops`, and the wait for an iterator inside a function."""

import pytest

from ..support.harness import NEWEST, V1, V2, diagnose, tensorflow_version, write

FIT = """
    import time
    keras = tf.keras
    def nap(x, y):
        return tf.reshape(tf.numpy_function(lambda x: time.sleep(0.03) or x, [x], tf.float32), [256]), y
    data = tf.data.Dataset.from_tensor_slices((np.ones((240, 256), "float32"), np.ones(240, "float32")))
    data = data.map(nap)  # slow
    data = data.shuffle(2).map(lambda x, y: (tf.reshape(tf.image.resize(x[None, :, None], [1, 256]), [256]), y))
    first = keras.layers.Dense(2048, name="first")
    wide = keras.layers.Dense(2048, name="wide")  # wide
    model = keras.Sequential([keras.Input((256,)), first, wide, keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(data.batch(8), verbose=0)
    """
SESSION = """
    x = tf.Variable(tf.ones([600, 600]))
    product = tf.matmul(x, x)  # product
    train = tf.train.GradientDescentOptimizer(0.0).minimize(tf.reduce_sum(product))
    with tf.Session() as sess:
        sess.run(x.initializer)
        for _ in range(10):
            sess.run(train)
    """


def test_the_hot_op_has_its_layer_and_line(python, tmp_path):
    has_profiler = tensorflow_version(python) >= (2, 2)
    script = write(tmp_path / "job.py", *((V2, FIT) if has_profiler else (V1, SESSION)))
    answer = diagnose(script, python=python, options=["--ops"])
    (top, *others) = answer.rows("hot_ops", op_type="MatMul")
    assert top["location"]["line"] == answer.line("wide" if has_profiler else "product")
    assert top["layer"] == ("wide" if has_profiler else None)
    assert top["location"] not in [row["location"] for row in others], "forward and backward are one row"
    assert sum(row["share"] for row in answer.rows("hot_ops")) == pytest.approx(1, abs=0.05)
    assert not list(answer.recording.glob("*.new"))
    if has_profiler:
        slowest = max(answer.rows("pipeline_stages"), key=lambda row: row["share"])
        assert (slowest["stage"], slowest["location"]["line"]) == ("map", answer.line("slow"))
        assert answer.finding("input-bound", "slow")["evidence"]["stage_basis"] == "measured"


def test_it_sees_through_xla_and_sessions_and_gives_way_to_the_programs_profiler(tmp_path):
    program = """
        import glob
        @tf.function(jit_compile=True)
        def step(x):
            return tf.math.lgamma(x)  # compiled
        x = tf.ones([300, 300])
        for number in range(40):
            if number == 6:
                tf.profiler.experimental.start("profile")
            step(x)
            if number == 35:
                tf.profiler.experimental.stop()
        with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
            digits = tf.math.digamma(tf.random.uniform([300, 300]))  # session
            for _ in range(4):
                sess.run(digits)
            sess.run(digits, options=tf.compat.v1.RunOptions(trace_level=3), run_metadata=tf.compat.v1.RunMetadata())
        print(len(glob.glob("profile/**/*.xplane.pb", recursive=True)))
        """
    answer = diagnose(write(tmp_path / "job.py", V2, program), options=["--ops"])
    lines = {row["op_type"]: row["location"] and row["location"]["line"] for row in answer.rows("hot_ops")}
    assert answer.done.stdout == "1\n"
    assert (lines["Lgamma"], lines["Digamma"]) == (answer.line("compiled"), answer.line("session"))


@pytest.mark.parametrize("is_slow", [True, False])
def test_a_functions_wait_for_python_code_is_timed_without_the_profiler(forks, python, tmp_path, is_slow):
    program = f"""
        import time
        def rows():
            for _ in range(80):
                time.sleep({0.02 * is_slow})
                yield 1.0
        def work(x):
            time.sleep({0.002 if is_slow else 0.05})
            return x
        data = tf.data.Dataset.from_generator(rows, tf.float32, [])  # source
        batches = iter(data.shuffle(3).batch(4))
        step = tf.function(lambda scale: tf.numpy_function(work, [scale * next(batches)], tf.float32))
        for _ in range(19):
            step(tf.ones([]))
        """
    answer = forks(python).diagnose(write(tmp_path / "job.py", V2, program))
    assert answer.status("input-bound") == ("found" if is_slow else "passed")
    assert not is_slow or answer.finding("input-bound", "source")


def test_the_wait_for_a_sequence_is_seen_in_every_keras(forks, python, tmp_path):
    if tensorflow_version(python) < (2, 2):
        python = NEWEST
    program = """
        import time
        class Batches(tf.keras.utils.Sequence):
            def __len__(self):
                return 15
            def __getitem__(self, index):
                time.sleep(0.06)
                return np.ones((2, 4), "float32"), np.ones(2, "float32")
        model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(Batches(), epochs=2, verbose=0)  # fit
        """
    assert forks(python).diagnose(write(tmp_path / "job.py", V2, program)).finding("input-bound", "fit")
