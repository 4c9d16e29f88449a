"""loops.py NAME: for each line on stdin, runs one block of a tight loop and prints its seconds."""

import sys
import time

import numpy as np
import tensorflow as tf


def session():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x = v1.placeholder(tf.float32, [4])
    y = x * 2
    sess, feed = v1.Session(), {x: np.ones(4, "float32")}
    return lambda: sess.run(y, feed)


def serve(step):
    for line in sys.stdin:
        steps = range(int(line))
        start = time.perf_counter()
        for _ in steps:
            step()
        print(time.perf_counter() - start, flush=True)


serve({"session": session}[sys.argv[1]]())
