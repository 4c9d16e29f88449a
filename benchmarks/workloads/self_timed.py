"""self_timed.py NAME: a program that times its own phases and lines, and prints those seconds as JSON."""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict

PHASES, LINES = defaultdict(float), defaultdict(float)
STARTED = time.perf_counter()

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

keras = tf.keras
keras.layers.Dense  # noqa: B018 - Keras is loaded when it is first used
PHASES["import"] = time.perf_counter() - STARTED
FOLDER = tempfile.TemporaryDirectory()


class Timed:
    """Books the time of the one line in its block to that line, and to a phase."""

    def __init__(self, phase=None):
        self.phase = phase

    def __enter__(self):
        self.line, self.started = sys._getframe(1).f_lineno + 1, time.perf_counter()

    def __exit__(self, *_):
        seconds = time.perf_counter() - self.started
        LINES[self.line] += seconds
        if self.phase:
            PHASES[self.phase] += seconds


def session():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x = v1.placeholder(tf.float32, [None, 256])
    weights = v1.get_variable("weights", [256, 256])
    train = v1.train.GradientDescentOptimizer(1e-6).minimize(tf.reduce_mean(tf.tanh(tf.matmul(x, weights))))
    sess, saver, rows = v1.Session(), v1.train.Saver(), np.ones([512, 256], "float32")
    sess.run(v1.global_variables_initializer())
    for step in range(1_000):
        with Timed():
            batch = rows + np.random.rand(512, 256).astype("float32")
        with Timed("steps"):
            sess.run(train, {x: batch})
        with Timed():
            sum(range(60_000))
        if step % 10 == 0:
            with Timed("saving"):
                saver.save(sess, os.path.join(FOLDER.name, "model"))


def custom_loop():
    tf.compat.v1.enable_eager_execution()
    weights = tf.Variable(tf.ones([256, 256]))
    checkpoint = tf.train.Checkpoint(weights=weights)

    @tf.function
    def step(x):
        for _ in range(100):
            tf.tanh(x[0])
        return tf.tanh(tf.matmul(tf.matmul(x, weights), weights))

    def load(_):
        time.sleep(0.008)
        return np.ones([512, 256], "float32")

    with Timed("tracing"):
        step.get_concrete_function(tf.ones([512, 256]))
    data = tf.data.Dataset.range(2_000).map(lambda i: tf.reshape(tf.numpy_function(load, [i], tf.float32), [512, 256]))
    batches, small = iter(data), tf.ones([4])
    for index in range(600):
        with Timed("input"):
            batch = next(batches)
        with Timed("steps"):
            step(batch)
        with Timed("eager"):
            tf.reduce_sum(tf.tanh(small * 2 + 1) * tf.exp(small - 1) + tf.sqrt(small + 3) / tf.cos(small * small) - 1)
        with Timed():
            sum(range(60_000))
        if index % 10 == 0:
            with Timed("saving"):
                checkpoint.write(os.path.join(FOLDER.name, "model"))


def eager_loop():
    tf.compat.v1.enable_eager_execution()
    model = keras.Sequential([keras.layers.Dense(32, "tanh") for _ in range(4)])
    optimizer, x = keras.optimizers.SGD(), tf.ones([8, 32])
    model(x)
    for _ in range(500):
        with tf.GradientTape() as tape, Timed("eager"):
            loss = tf.reduce_mean(model(x))
        with Timed("eager"):
            gradients = tape.gradient(loss, model.trainable_weights)
        with Timed("eager"):
            optimizer.apply_gradients(zip(gradients, model.trainable_weights))
        with Timed():
            time.sleep(0.004)


class Meter(keras.callbacks.Callback):
    """Its steps include the wait for their batch, so the data is in memory."""

    def __init__(self):
        super().__init__()
        self.is_first = True

    def on_train_batch_begin(self, batch, logs=None):
        self.started = time.perf_counter()

    def on_train_batch_end(self, batch, logs=None):
        # The first step also traces and compiles, which cannot be told apart from here.
        PHASES["steps"] += 0 if self.is_first else time.perf_counter() - self.started
        self.is_first = False
        with Timed("callbacks"):
            sum(range(100_000))

    def on_test_begin(self, logs=None):
        self.started = time.perf_counter()

    def on_test_end(self, logs=None):
        PHASES["validation"] += 0 if tf.executing_eagerly() else time.perf_counter() - self.started

    def on_epoch_end(self, epoch, logs=None):
        with Timed("saving"):
            self.model.save_weights(os.path.join(FOLDER.name, "model.weights.h5"))


def fit():
    x = np.random.rand(51_200, 512).astype("float32")
    model = keras.Sequential([keras.layers.InputLayer((512,)), keras.layers.Dense(512, "relu"), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    evaluate = model.evaluate

    def timed_evaluate(*args, **kwargs):
        with Timed("validation"):
            return evaluate(*args, **kwargs)

    # In graph mode, fit does not call it, and the callback times the validation.
    model.evaluate = timed_evaluate
    model.fit(x, x[:, 0], batch_size=512, epochs=8, validation_data=(x, x[:, 0]), callbacks=[Meter()], verbose=0)


globals()[sys.argv[1]]()
print(json.dumps({"phases": PHASES, "lines": LINES}))
