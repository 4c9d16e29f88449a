"""Sound uses of Keras that look like mistakes."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from scenarios import run_all, scenario

keras = tf.keras
ROWS = np.ones([96, 4], "float32")


def small_model(outputs=1):
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(outputs)])
    model.compile("sgd", "mse")
    return model


@scenario
def blocks_and_an_ensemble():
    x = inputs = keras.Input([4])
    for _ in range(10):
        x = small_model(4)(x)
    keras.Model(inputs, x)(ROWS)
    members = []
    for _ in range(9):
        members.append(small_model())
        members[-1](ROWS)
    for member in members:
        member(ROWS)


@scenario
def checkpoints():
    folder, model = tempfile.mkdtemp(), small_model()
    for epoch in range(9):
        model.save(os.path.join(folder, f"{epoch}.h5"))
    for name in os.listdir(folder):
        keras.models.load_model(os.path.join(folder, name), compile=False)(ROWS)


@scenario
def folds_with_previews():
    for _ in range(5):
        keras.backend.clear_session()
        model = small_model()
        preview = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_, m=model: m.predict(ROWS[:1], verbose=0))
        model.fit(ROWS, ROWS[:, :1], epochs=3, validation_split=0.2, callbacks=[preview], verbose=0)
    for _ in range(30):
        model.predict_on_batch(ROWS[:1])


@scenario
def many_epochs_of_a_small_dataset():
    data = tf.data.Dataset.from_tensor_slices((ROWS, ROWS[:, :1])).batch(32)
    small_model().fit(data, epochs=22, verbose=0)


@scenario
def a_sweep_of_checkpoints():
    folder, checkpoint = tempfile.mkdtemp(), tf.train.Checkpoint(model=small_model())
    for path in [checkpoint.save(os.path.join(folder, "step")) for _ in range(9)]:
        model = small_model()
        tf.train.Checkpoint(model=model).restore(path).expect_partial()
        model(ROWS)


run_all()
