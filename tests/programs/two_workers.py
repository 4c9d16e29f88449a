"""two_workers.py PAUSE STEPS [FACTOR]: one worker of a synchronous job.

Before each step it rests for PAUSE seconds, plus FACTOR times as long as its last step took. After each step it prints
how long the pause and the step took.
"""

import sys
import time

import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
with strategy.scope():
    weights = tf.Variable(tf.ones([8]))


@tf.function
def train():
    return strategy.reduce("SUM", strategy.run(lambda: weights * 2), axis=None)


double = tf.function(lambda x: x * 2)
pause, steps, factor = map(float, [*sys.argv[1:], 0][:3])
step_seconds = 0
for step in range(int(steps)):
    began = time.perf_counter()
    time.sleep(pause + factor * step_seconds)
    rested = time.perf_counter()
    train()
    # The first step also traces, and waits for the other worker to start.
    step_seconds = time.perf_counter() - rested if step else 0
    print(rested - began, step_seconds, flush=True)
for number in range(8):
    double(number)  # common
