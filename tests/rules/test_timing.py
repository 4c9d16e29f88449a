"""Phases, and the rules about speed, on real programs. tests/cures/test_timing.py has more of both kinds."""

import pytest

from tfdoctor.recording.events.timing import EagerTime, HeavyOps, MapLoop
from tfdoctor.recording.reader import read_launch

from ..support.harness import V1, V2, tensorflow_version, write

PAUSE = "import time\n"


def events(answer, kind):
    return [event for stream in read_launch(answer.recording).streams for event in stream.all(kind)]


def phases(answer):
    return {row["phase"]: row for row in answer.rows("phases", process=2)}


@pytest.fixture
def keras_forks(forks, python):
    if tensorflow_version(python) < (2, 0):
        return forks(python), V1 + "keras = tf.keras\n"
    return forks(python), V2 + "keras = tf.keras\n"


def test_a_fit_has_its_phases_and_each_callback_by_name(keras_forks, tmp_path):
    program = """
        class Nap(keras.callbacks.Callback):
            def on_train_batch_end(self, batch, logs=None):  # nap
                time.sleep(0.02)
        class Idle(keras.callbacks.Callback):
            pass
        x = np.ones((40, 4), "float32")
        model = keras.Sequential([keras.layers.InputLayer((4,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        saver = keras.callbacks.ModelCheckpoint("model.weights.h5", save_weights_only=True)
        tail = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: time.sleep(0.1))
        callbacks = [Nap(), Idle(), saver, tail]
        model.fit(x, x[:, :1], batch_size=4, epochs=2, validation_data=(x, x[:, :1]), callbacks=callbacks)
        """
    server, header = keras_forks
    answer = server.diagnose(write(tmp_path / "job.py", header, PAUSE, program))
    found = phases(answer)
    assert {"steps", "callbacks", "validation", "saving", "other"} <= set(found)
    assert sum(row["share"] for row in found.values()) == pytest.approx(1)
    parts = {part["name"]: part["seconds"] for part in found["callbacks"]["parts"]}
    assert parts["Nap"] >= 0.4 and parts["LambdaCallback"] >= 0.2 and "Idle" not in parts
    assert [part["name"] for part in found["saving"]["parts"]] == ["ModelCheckpoint"]
    (nap,) = answer.rows("callbacks", callback="Nap")
    assert (nap["when"], nap["location"]["line"]) == ("batch", answer.line("nap")) and answer.alarms == []


def test_a_custom_loop_in_another_thread_has_its_phases(forks, python, tmp_path):
    program = """
        import threading
        def nap(seconds):
            time.sleep(seconds)
            return seconds
        @tf.function
        def step(x):
            time.sleep(0.3)
            return tf.numpy_function(nap, [x / 2], tf.float64)
        def train():
            time.sleep(0.5)
            for x in tf.data.Dataset.from_generator(lambda: map(nap, [0.1] * 5), tf.float64):
                step(x)
        worker = threading.Thread(target=train)
        worker.start()
        worker.join()
        """
    found = phases(forks(python).diagnose(write(tmp_path / "job.py", V2, PAUSE, program)))
    assert found["tracing"]["seconds"] >= 0.3 and found["other"]["seconds"] >= 0.4
    assert found["input"]["seconds"] >= 0.05
    assert found["steps"]["seconds"] + found.get("compiling", {"seconds": 0})["seconds"] >= 0.25


@pytest.mark.parametrize("header", [V1, V2], ids=["session", "function"])
def test_the_loop_of_map_fn_is_found_with_its_turns(forks, python, tmp_path, header):
    program = """
        def total(x):
            return tf.reduce_sum(tf.map_fn(lambda row: tf.cos(row) * 2, x))  # map
        x = np.ones((300, 2), "float32")
        if tf.executing_eagerly():
            run = tf.function(total, input_signature=[tf.TensorSpec([None, 2])])
        else:
            fed, sess = tf.placeholder(tf.float32, [None, 2]), tf.Session()
            result = total(fed)
            run = lambda x: sess.run(result, {fed: x})
        for _ in range(3):
            run(x)
        """
    answer = forks(python).diagnose(write(tmp_path / "job.py", header, program))
    (loop,) = events(answer, MapLoop)
    turns = None if header == V2 and tensorflow_version(python) < (2, 0) else 300
    assert (loop.turns, loop.stack[0].line) == (turns, answer.line("map")) and 4 <= loop.ops <= 30


def test_map_fn_in_eager_code_is_named_and_no_eager_loop_beside_it(forks, tmp_path):
    program = "for _ in range(30):\n    tf.map_fn(lambda row: tf.cos(row) * 2, tf.ones([300, 2]))  # map\n"
    answer = forks().diagnose(write(tmp_path / "job.py", V2, program))
    assert answer.finding("serial-map", "map") and answer.alarms == ["serial-map"]


def test_a_step_written_out_in_its_loop_is_blamed_there(forks, tmp_path):
    program = """
        weights = tf.Variable(tf.ones([4]))
        for _ in range(1500):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.cos(weights) * weights)
            weights.assign_sub(0.01 * tape.gradient(loss, weights))  # update
            shown = loss.numpy()  # read
        """
    answer = forks().diagnose(write(tmp_path / "job.py", V2, program))
    finding = answer.finding("eager-hot-loop", "update")
    assert "into a function with @tf.function" in finding["fix"] and f"job.py:{answer.line('read')}" in finding["fix"]


def test_a_tiny_op_that_waits_for_a_core_is_no_arithmetic(forks, python, tmp_path):
    program = """
        import os, subprocess, sys
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(3)]
        x = tf.ones([4])
        for _ in range(3500):
            x = tf.cos(x)
        for rival in rivals:
            rival.kill()
        """
    answer = forks(python).diagnose(write(tmp_path / "job.py", V2, program))
    (eager,) = [one for stream in read_launch(answer.recording).streams for one in stream.all(EagerTime)]
    # Each turn of the rivals takes some milliseconds, and most of them begin inside an op.
    assert eager.arithmetic_seconds < 0.35 * answer.rows("phases", process=2, phase="eager")[0]["seconds"]


HEALTHY = {
    "arithmetic": """
        x = tf.random.normal([200, 200]) / 20
        for _ in range(12_000):
            x @ x
        """,
    "building models": """
        for width in range(1, 200):
            tf.keras.layers.Dense(width).build((None, 4))
        """,
    "a deep model": """
        weights = [tf.Variable(0.5) for _ in range(300)]
        @tf.function
        def deep(x):
            for weight in weights:
                x = tf.cos(x * weight + 1)
            return x
        deep(tf.ones([2]))
        """,
    "unfreezing": """
        model = tf.keras.Sequential([tf.keras.Input((2,))] + [tf.keras.layers.Dense(2) for _ in range(8)])
        for layer in model.layers[:-1]:
            layer.trainable = False
            model.compile("sgd", "mse")
            model.train_on_batch(np.ones((2, 2)), np.ones((2, 2)))
        """,
    "float16 that is only stored": """
        step = tf.function(lambda x: tf.cast(tf.cast(x, tf.float32) @ tf.ones([300, 300]), tf.float16))
        for _ in range(50):
            step(tf.ones([300, 300], tf.float16))
        """,
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_look_alike_is_left_alone(forks, tmp_path, name):
    answer = forks().diagnose(write(tmp_path / "job.py", V2, HEALTHY[name]))
    assert answer.alarms == [] and answer.unknown == {}


def test_a_slow_type_is_traced_back_to_its_cast(forks, tmp_path):
    program = """
        @tf.function
        def step(x):
            half = tf.cast(x, tf.float16)  # cast
            doubled = half + half
            return doubled @ doubled
        for _ in range(3):
            step(tf.ones([8, 8]))
        """
    answer = forks().diagnose(write(tmp_path / "job.py", V2, program))
    (heavy,) = events(answer, HeavyOps)
    assert (heavy.dtype, heavy.on_gpu, heavy.stack[0].line) == ("float16", False, answer.line("cast"))


def test_on_a_gpu_it_is_float64_that_is_noted(forks, one_gpu, tmp_path):
    program = """
        step = tf.function(lambda x: x @ x)
        for dtype in (tf.float16, tf.float64) * 3:
            step(tf.ones([8, 8], dtype))
        """
    answer = forks(env=one_gpu).diagnose(write(tmp_path / "job.py", V2, program))
    assert [(heavy.dtype, heavy.on_gpu) for heavy in events(answer, HeavyOps)] == [("float64", True)]
