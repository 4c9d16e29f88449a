"""One instance of each mistake with graphs and sessions. Comments mark the lines to blame."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()


def checkpoint(sess):
    tf.train.Saver().save(sess, "./model", write_meta_graph=False)  # saver


with tf.Graph().as_default(), tf.Session() as sess:
    counter = tf.Variable(0.0)
    bump = counter.assign_add(1.0)
    sess.run(counter.initializer)
    for _ in range(6):
        for _ in range(1000):
            sess.run(bump)
        checkpoint(sess)  # saver's caller

with tf.Graph().as_default() as frozen:
    tf.add(tf.constant(1.0), 2.0, name="out")
with tf.Graph().as_default(), tf.Session() as sess:
    for _ in range(8):
        (out,) = tf.import_graph_def(frozen.as_graph_def(), return_elements=["out:0"])  # import
        sess.run(out)

with tf.Graph().as_default():
    seven = tf.constant(7)
    for _ in range(12):
        with tf.train.MonitoredSession() as sess:  # churn
            sess.run(seven)

with tf.Graph().as_default():
    table = tf.Variable(tf.zeros([5_000_000]))
    kept = []
    for _ in range(6):
        kept.append(tf.Session())  # leak
        kept[-1].run(table.initializer)

with tf.Graph().as_default():
    weights = tf.Variable(tf.zeros([2500, 2000]), use_resource=True)
    start = tf.global_variables_initializer()
    trainer = tf.Session()  # first copy
    tester = tf.Session()  # second copy
    trainer.run(start)
    tester.run(start)
    trainer.close()
    tester.close()

with tf.Graph().as_default(), tf.Session() as sess:
    data_in = tf.placeholder(tf.float32, [None, 1000])
    total = tf.reduce_sum(data_in)
    data = np.random.rand(1000, 2000)
    for _ in range(30):
        sess.run(total, {data_in: data.T})  # same feed
    sess.run([data_in], {data_in: data.T[:2]})  # idle
