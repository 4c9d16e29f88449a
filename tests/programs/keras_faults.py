"""Mistakes with Keras."""

import os
import tempfile
import time

import numpy as np
import tensorflow as tf
from scenarios import run_all, scenario

keras = tf.keras
ROWS = np.ones([8, 4], "float32")


def small_model():
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model


class Scorer(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(1)

    def call(self, x):
        return self.dense(x)


@scenario
def rebuilding():
    for _ in range(10):
        scorer = Scorer()  # rebuilt
        scorer(ROWS)


@scenario
def reloading():
    path = os.path.join(tempfile.mkdtemp(), "model.h5")
    small_model().save(path)
    for _ in range(16):
        model = keras.models.load_model(path, compile=False)  # reloaded
        model.predict(ROWS, verbose=0)


@scenario
def reloading_a_saved_model():
    module, folder = tf.Module(), tempfile.mkdtemp()
    module.double = tf.function(lambda x: x * 2, input_signature=[tf.TensorSpec([None, 4])])
    tf.saved_model.save(module, folder)
    for _ in range(10):
        tf.saved_model.load(folder).double(ROWS)  # saved model


@scenario
def hoarding():
    histories, wide = [], np.ones([4, 2000], "float32")
    for _ in range(7):
        keras.backend.clear_session()
        model = keras.Sequential([keras.Input([2000]), keras.layers.Dense(4500)])  # hoarded
        model.compile("sgd", "mse")
        histories.append(model.fit(wide, wide[:, :1], verbose=0))


@scenario
def predicting():
    model = small_model()
    for _ in range(16):
        model.predict(ROWS[:2], verbose=0)  # predict


@scenario
def starved_fit():
    def load(_):
        time.sleep(0.03)
        return ROWS

    data = tf.data.Dataset.range(25)
    data = data.map(lambda i: tf.ensure_shape(tf.numpy_function(load, [i], tf.float32), [8, 4]))  # fit
    small_model().fit(data.map(lambda x: (x, x[:, :1])), verbose=0)


@scenario
def compiled_steps():
    model = keras.Sequential([keras.Input([None, 4]), keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=True)
    batches = ((np.ones([2, size, 4], "float32"), np.ones([2, size, 1], "float32")) for size in range(1, 15))
    specs = (tf.TensorSpec([2, None, 4]), tf.TensorSpec([2, None, 1]))
    model.fit(tf.data.Dataset.from_generator(lambda: batches, output_signature=specs), verbose=0)  # xla


run_all()
