"""long_runs.py NAME COUNT: does one thing very many times, and prints the process's peak memory in KiB."""

import resource
import sys

import tensorflow as tf

v1 = tf.compat.v1


def steps(count):
    with tf.Graph().as_default(), v1.Session() as sess:
        total = tf.ones([4]) * 2
        for step in range(1, count + 1):
            sess.run(total if step % 10_000 else total + 1)


def sessions(count):
    with tf.Graph().as_default():
        total = tf.ones([4]) * 2
        for _ in range(count):
            with v1.Session() as sess:
                sess.run(total)


def traces(count):
    # TensorFlow's own look-up is quadratic in one function's traces, so they are spread over many.
    for _ in range(count // 100):
        double = tf.function(lambda number: tf.constant(2) * number)
        for number in range(100):
            double(number)


def ops(count):
    with tf.Graph().as_default(), v1.Session() as sess:
        wanted = [tf.no_op() for _ in range(count)]
        for _ in range(6):
            sess.run(wanted[0])
            wanted[0] = tf.no_op()


globals()[sys.argv[1]](int(sys.argv[2]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
