"""Saves a model of each kind in the current folder."""

import pathlib

import tensorflow as tf

v1, keras = tf.compat.v1, tf.keras
module = tf.Module()
inner = tf.function(lambda x: tf.matmul(x, x))
module.square = tf.function(lambda x: inner(x) + 1, input_signature=[tf.TensorSpec([2, 2], tf.int32)])
tf.saved_model.save(module, "saved")

with tf.Graph().as_default() as graph:
    tf.raw_ops.Mod(x=v1.placeholder(tf.float32), y=2.0)
    tf.io.write_graph(graph, ".", "graph.pb", as_text=False)
    tf.io.write_graph(graph, ".", "graph.pbtxt")
    v1.train.export_meta_graph("graph.meta")


inputs = keras.Input((4,))
hidden = keras.layers.Lambda(lambda x: (__import__("pathlib").Path("trap-ran").touch(), x)[1], name="trap")(inputs)
inner_model = keras.Sequential([keras.layers.Dense(3, "softsign"), keras.layers.BatchNormalization()])
keras.Model(inputs, inner_model(hidden) * 2).save("model.keras")
pathlib.Path("trap-ran").unlink()
