"""Mistakes with tf.function and tf.data."""

import time

import numpy as np
import tensorflow as tf
from scenarios import run_all, scenario

tf.compat.v1.enable_eager_execution()


last_return = []


def slowly(index):
    """Takes more than twice as long as the step that came before it, however busy the machine is."""
    step_seconds = time.perf_counter() - last_return[-1] if last_return else 0
    time.sleep(0.02 + 2 * step_seconds)
    last_return.append(time.perf_counter())
    return np.float32(index)


class Options:
    scale = 2.0


class Scaler:
    @tf.function
    def apply(self, x):
        return x * 2


@scenario
def retracing():
    one = tf.ones([2])

    @tf.function
    def inner(x, epoch):
        return x * epoch

    @tf.function
    def step(x, epoch):
        return inner(x, epoch)

    for epoch in range(8):
        for _ in range(40):
            step(one, epoch)  # number
    pad = tf.function(lambda batch, weights: batch["ids"][:1])
    for length in range(1, 13):
        pad({"ids": np.ones([length, 3], "int32")}, one)  # shape
    scale = tf.function(lambda x, options: x * options.scale)
    for options in [Options() for _ in range(8)]:
        scale(one, options=options)  # object
    total = tf.function(lambda parts: tf.add_n(parts))
    for length in range(1, 9):
        total([one] * length)  # length
    first = tf.function(lambda x: x[0])
    for dtype in ("int8", "int16", "int32", "int64", "uint8", "float16", "float32", "float64"):
        first(np.ones(2, dtype))  # dtype
    for _ in range(12):
        square = tf.function(lambda x: x * x)  # anew
        square(one)
    for _ in range(12):
        scaler = Scaler()
        scaler.apply(one)  # instance


@scenario
def recompiling():
    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
    def norm(signal):
        return tf.reduce_sum(signal * signal)

    for length in range(1, 14):
        norm(tf.ones([length]))  # xla


@scenario
def serial_generator():
    data = tf.data.Dataset.from_generator(lambda: map(slowly, range(30)), tf.float32)  # generator
    for _ in data.map(lambda x: x / 255).prefetch(2):
        time.sleep(0.003)


@scenario
def waiting_map():
    def load(index):
        time.sleep(0.02)
        return np.float32(index)

    data = tf.data.Dataset.range(400).map(lambda i: tf.numpy_function(load, [i], tf.float32), 2)  # waiting
    for _ in data.batch(8).take(12):
        time.sleep(0.003)


@scenario
def session_iterator():
    with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
        data = tf.data.Dataset.range(30)
        data = data.map(lambda i: tf.numpy_function(slowly, [i], tf.float32))  # session
        iterator = tf.compat.v1.data.make_initializable_iterator(data.map(lambda x: x + 1))
        element = iterator.get_next()
        sess.run(iterator.initializer)
        for _ in range(30):
            sess.run(element)
            time.sleep(0.003)


@scenario
def restarting():
    data = tf.data.Dataset.range(100).shuffle(100).batch(4)
    for _ in range(25):
        next(iter(data))  # restarted


@scenario
def extending():
    data = tf.data.Dataset.range(40)
    for _ in range(12):
        data = data.shuffle(8)  # extended
        for _ in data.batch(4):
            pass


@scenario
def eager_leak():
    kept = []
    for _ in range(170):
        kept.append(tf.random.uniform([256, 1024]) + 1)
        time.sleep(0.02)


run_all()
