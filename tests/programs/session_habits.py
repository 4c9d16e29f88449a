"""Healthy code that resembles each mistake with graphs and sessions."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

# Weights loaded one by one, then six stages that each add a layer and train it.
with tf.Graph().as_default(), tf.Session() as sess:
    for variable in [tf.Variable(0.0) for _ in range(8)]:
        sess.run(variable.assign(1.0))
    signal = tf.constant(1.0)
    for _ in range(6):
        scale = tf.Variable(1.0)
        signal = signal * scale
        train = tf.train.GradientDescentOptimizer(0.01).minimize(signal, var_list=[scale])
        sess.run(tf.variables_initializer([scale]))
        for _ in range(30):
            sess.run(train)

# An ensemble, all in use.
members = []
for seed in range(6):
    with tf.Graph().as_default():
        members.append((tf.constant(seed), tf.Session()))
for _ in range(10):
    votes = [member.run(vote) for vote, member in members]

# A second session on the graph, which never touches the variables.
with tf.Graph().as_default():
    table = tf.Variable(tf.zeros([6_000_000]))
    unrelated = tf.constant(3) + 1
    with tf.Session() as trainer, tf.Session() as helper:
        trainer.run(table.initializer)
        helper.run(unrelated)

with tf.Graph().as_default(), tf.Session() as sess:
    grid_in = tf.placeholder(tf.float32, [1000, 1000])
    total = tf.reduce_sum(grid_in)
    # One buffer, changed in a single cell that no sample would hit.
    grid = np.zeros((1000, 1000), "float32")
    for step in range(60):
        grid[0, 1] = step
        sess.run(total, {grid_in: grid})
    sess.run([grid_in, total], {grid_in: grid})
    sess.run([])
