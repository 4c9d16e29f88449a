"""two_workers.py PAUSE STEPS: one worker of a synchronous job, which rests PAUSE seconds before each step."""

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
for step in range(int(sys.argv[2])):
    time.sleep(float(sys.argv[1]))
    train()
    if step < 12:
        print(step, flush=True)
for number in range(8):
    double(number)  # common
