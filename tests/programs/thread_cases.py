"""Runs each case of the JSON file in a fresh fork, and prints each child's pid and true pool sizes.

The truth comes from neither of tfdoctor's methods. Inter-op: how many threads run a set of sleeping ops.
Intra-op: how many threads are charged CPU time for a large op, beside the one that starts it.
"""

import json
import os
import sys
import time

import numpy as np
import tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.eager import context

v1 = tf.compat.v1
v1.enable_eager_execution()


def session(intra=0, inter=0, pools=(), **options):
    config = v1.ConfigProto(intra_op_parallelism_threads=intra, inter_op_parallelism_threads=inter, **options)
    for size, name in pools:
        config.session_inter_op_thread_pool.add(num_threads=size, global_name=name)
    return v1.Session(graph=tf.Graph(), config=config)


def threads(intra, inter):
    tf.config.threading.set_intra_op_parallelism_threads(intra)
    tf.config.threading.set_inter_op_parallelism_threads(inter)


def variables(intra, inter):
    os.environ.update(TF_NUM_INTRAOP_THREADS=str(intra), TF_NUM_INTEROP_THREADS=str(inter))


def eager():
    tf.ones([2]) + 1


def nanoseconds():
    times = {}
    for thread in os.listdir("/proc/self/task"):
        with open(f"/proc/self/task/{thread}/schedstat") as file:
            times[thread] = int(file.read().split()[0])
    return times


def truth(sess):
    """The sizes that `sess`, or else eager execution, really has."""
    sleepers = set()

    def sleep():
        time.sleep(0.03)
        sleepers.add(int(os.readlink("/proc/thread-self").split("/")[-1]))
        return np.float32(0)

    def sleeping_ops():
        return [v1.py_func(sleep, [], tf.float32) for _ in range(16)]

    data = np.random.rand(1 << 21).astype("float32")
    if sess is None:
        fed = tf.constant(data)
        run_sleepers, run_large = v1.wrap_function(sleeping_ops, []), lambda: tf.math.lgamma(fed)
    else:
        with sess.graph.as_default():
            fed = v1.placeholder(tf.float32)
            ops, large = sleeping_ops(), tf.math.lgamma(fed).op
        run_sleepers, run_large = lambda: sess.run(ops), lambda: sess.run(large, {fed: data})
    run_large()
    before = nanoseconds()
    for _ in range(10):
        run_large()
    spent = {thread: now - before.get(thread, 0) for thread, now in nanoseconds().items()}
    run_sleepers()
    # The threads that start an op take a share of its work too, and the sleeping ops have shown which they are.
    workers = sorted(time for thread, time in spent.items() if int(thread) not in (*sleepers, os.getpid()))
    return max(1, sum(time > sum(spent.values()) / 100 for time in workers)), len(sleepers)


def main():
    with open(sys.argv[1]) as file:
        cases = json.load(file)
    for name, code in cases.items():
        if os.fork() == 0:
            scope = {"v1": v1, "context": context, "device_lib": device_lib, **globals(), "last": None}
            exec(code, scope)
            print(json.dumps([name, os.getpid(), *truth(scope["last"])]), flush=True)
            os._exit(0)
        os.wait()


main()
