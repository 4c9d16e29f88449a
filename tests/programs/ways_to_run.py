"""Each way of running a session, each in a session of its own."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [10])
doubled = x * 2
ones = tf.ones([5])
weights = tf.Variable(tf.zeros([100, 25]))
ten = np.ones(10)

with tf.Session() as sess:  # run
    for _ in range(40):
        sess.run({"out": doubled}, {x: list(ten)})
with tf.Session():  # eval
    doubled.eval({x: ten})
    weights.initializer.run()
with tf.Session() as sess:  # callable
    sess.make_callable(doubled, [x])(ten)
    sess.make_callable(ones)()
    sess.make_callable([ones, {"op": weights.initializer}])()
    sess.make_callable(ones, accept_options=True)(options=tf.RunOptions())
with tf.Session() as sess:  # partial
    sess.partial_run(sess.partial_run_setup([doubled], [x]), doubled, {x: ten})
interactive = tf.InteractiveSession()  # interactive
ones.eval()
interactive.close()
with tf.Graph().as_default():
    three = tf.ones([3])
    with tf.train.MonitoredTrainingSession() as sess:  # monitored
        for _ in range(50):
            sess.run(three)

# Keras 3 has no graph mode.
if not getattr(sys.modules.get("keras"), "__version__", "2").startswith("3"):
    with tf.Graph().as_default(), tf.Session():  # keras
        model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(10,))])
        model.predict(np.ones((200, 10), "float32"), batch_size=4)
        print("keras")
