"""loops.py NAME: for each line on stdin, runs one block of a tight loop and prints its seconds."""

import itertools
import os
import sys
import time

# Before any thread starts. The loop pins itself, so that a watching process stays free to use another core.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402


def session():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x = v1.placeholder(tf.float32, [4])
    y = x * 2
    sess, feed = v1.Session(), {x: np.ones(4, "float32")}
    return lambda: sess.run(y, feed)


def function():
    double, x = tf.function(lambda x: x * 2), tf.ones([4])
    return lambda: double(x)


def eager():
    x = tf.ones([4])
    return lambda: x * x


def iterator():
    elements = iter(tf.data.Dataset.range(4).repeat())
    return lambda: next(elements)


def fetch_lists():
    """More different fetches than the agent tells apart."""
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x = v1.placeholder(tf.float32, [4])
    fetches = itertools.cycle([x * index for index in range(1_100)])
    sess, feed = v1.Session(), {x: np.ones(4, "float32")}
    return lambda: sess.run(next(fetches), feed)


def short_sessions():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    y = tf.ones([4]) * 2

    def step():
        with v1.Session() as sess:
            sess.run(y)

    return step


def datasets():
    return lambda: tf.data.Dataset.range(8).shuffle(4).batch(2).take(2)


def deep_iterators():
    """Each step makes an iterator, 200 calls down."""
    data = tf.data.Dataset.range(4)

    def step(depth=200):
        return step(depth - 1) if depth else next(iter(data))

    return step


def fit():
    """A step is one batch of one endless `fit`, whose callback waits for its turn."""
    keras = tf.keras
    model = keras.Sequential([keras.Input([784]), keras.layers.Dense(128, "relu"), keras.layers.Dense(10)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    data = tf.data.Dataset.from_tensor_slices((np.random.rand(4096, 784).astype("float32"), np.arange(4096) % 10))
    steps = turns()

    def wait_for_turn(batch, logs=None):
        model.stop_training = not next(steps, False)

    pacer = keras.callbacks.LambdaCallback(on_train_batch_end=wait_for_turn)
    # Keras 3 would otherwise call it from another thread.
    pacer.async_safe = False
    model.fit(data.repeat().batch(32), steps_per_epoch=10**9, callbacks=[pacer], verbose=0)


def turns():
    for line in sys.stdin:
        start = time.perf_counter()
        yield from itertools.repeat(True, int(line))
        print(f"block {time.perf_counter() - start}", flush=True)


if os.environ.get("LOOP_TOOL") == "profiler":
    tf.profiler.experimental.start("profile")
elif os.environ.get("LOOP_TOOL") == "tfdbg2":
    tf.debugging.experimental.enable_dump_debug_info("dump")
step = globals()[sys.argv[1]]()
if step:
    for _ in turns():
        step()
