"""Ops that land where they were not meant to, on a machine with one GPU."""

import contextlib

import numpy as np
import tensorflow as tf

weights = tf.Variable(tf.ones([64, 64]))


@tf.function
def wrap(x):
    return tf.raw_ops.TruncateMod(x=x, y=x + 1)  # in a function


@tf.function
def step(x):
    for _ in tf.range(2):
        x = wrap(x @ weights) @ weights
    return x


@tf.function
def elsewhere(x):
    with tf.device("/gpu:2"):  # function request
        return tf.tanh(x)


x = tf.ones([64, 64])
for _ in range(30):
    step(x)
elsewhere(x)

for _ in range(30):
    remainder = tf.raw_ops.Mod(x=x @ weights, y=x)  # eager
    tf.nn.relu(remainder)
with tf.device("GPU:1"):  # eager request
    tf.exp(x)

v1 = tf.compat.v1
with tf.Graph().as_default():
    rows = v1.placeholder(tf.float32, [32, 32])
    whole = tf.cast(tf.sigmoid(rows), tf.int64)
    product = tf.matmul(whole, whole)  # in a session
    result = tf.sqrt(tf.cast(product, tf.float32))
    with tf.device("/cpu:0"):
        on_request = tf.sin(result)
    with v1.train.MonitoredSession() as sess:
        for _ in range(30):
            sess.run(on_request, {rows: np.ones((32, 32))})

with tf.Graph().as_default():
    with tf.device("/gpu:0"):
        picture = v1.summary.image("noise", tf.zeros([1, 4, 4, 1]))  # pinned
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        v1.Session().run(picture)
