"""Prints what a hook around tracing, Keras or tf.data could change."""

import hashlib
import os
import pickle
import re
import sys
import traceback

import numpy as np
import tensorflow as tf

keras = tf.keras
keras.utils.set_random_seed(1)


class Gate(keras.layers.Layer):
    @tf.function
    def call(self, x):
        if tf.reduce_sum(x) > 0:
            return x * 2
        return x

    def compute_output_shape(self, shape):
        return shape


class Broken(keras.Model):
    def call(self, x):
        return tf.matmul(x, x)


@tf.function
def collatz(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps


def show_failure(action):
    try:
        action()
    except Exception:
        print(re.sub(r"__autograph_generated_file\w+|0x[0-9a-f]+", "", traceback.format_exc()))


x = np.random.rand(40, 3).astype("float32")
model = keras.Sequential([keras.Input([3]), keras.layers.Dense(4), keras.layers.Dropout(0.2), Gate()])
model.compile("adam", "mse")
data = tf.data.Dataset.from_tensor_slices((x, x[:, :1])).shuffle(40).batch(8)
print(model.fit(data, epochs=2, verbose=0).history, model.predict(x[:1], verbose=0), model.to_json())
print(collatz(tf.constant(27)), tf.autograph.to_code(collatz.python_function))
print(tf.function(model).get_concrete_function(x).graph.as_graph_def(), len(pickle.dumps(keras.Model.fit)))
module = tf.Module()
module.collatz = collatz
tf.saved_model.save(module, sys.argv[1])
with open(os.path.join(sys.argv[1], "saved_model.pb"), "rb") as file:
    print(hashlib.sha256(file.read()).hexdigest(), tf.saved_model.load(sys.argv[1]).collatz(tf.constant(6)))
show_failure(lambda: Broken()(x))
show_failure(lambda: Broken().predict(x, verbose=0))
show_failure(lambda: tf.function(lambda y: tf.debugging.check_numerics(y / 0, "bad"))(x))
show_failure(lambda: tf.function(lambda y: y.missing)(x))
show_failure(lambda: next(iter(tf.data.Dataset.range(0))))
