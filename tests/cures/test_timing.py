"""The cures of the rules about speed, applied to the letter. The cured programs are these rules' healthy cases."""

import pytest

from ..support.harness import V1, V2
from .applying import assert_cured

MODEL = """
keras = tf.keras
keras.utils.set_random_seed(0)
x = np.random.rand(256, 4).astype("float32")
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(1)])
"""
CASES = {
    "an eager step": (
        "eager-hot-loop",
        "put @tf.function on step; a trace cannot give the NumPy array wanted at sick.py:8",
        """
        + @tf.function
          def step(x):
              for _ in range(10):
                  x = tf.cos(x)
              x = tf.sin(tf.sin(tf.sin(tf.sin(tf.sin(x)))))
        -     return x.numpy()
        +     return x
          for _ in range(2000):
              value = step(tf.ones([2]))
          print(round(float(value[0]), 4))
        """,
    ),
    "functions made eager": (
        "eager-hot-loop",
        "remove this call",
        """
        - tf.config.experimental_run_functions_eagerly(True)
          @tf.function
          def step(x):
              for _ in range(20):
                  x = tf.cos(x)
              return x
          ones = tf.ones([2])
          print({round(float(step(ones)[0]), 4) for _ in range(1000)})
        """,
    ),
    "a Python range": (
        "unrolled-loop",
        "loop over tf.range(n)",
        """
          @tf.function
          def settle(x):
        -     for _ in range(600):
        +     for _ in tf.range(600):
                  x = tf.cos(x * 0.5)
              return x
          print(round(float(settle(tf.constant(1.0))), 4))
        """,
    ),
    "a list of arrays": (
        "slow-conversion",
        "np.stack",
        """
          frames = [np.ones((300, 300), "float32")] * 8
          for _ in range(25):
        -     clip = tf.convert_to_tensor(frames)
        +     clip = tf.convert_to_tensor(np.stack(frames))
          print(clip.shape)
        """,
    ),
    "nested lists of numbers": (
        "slow-conversion",
        "keep the data in one NumPy array",
        """
        - rows = [[1.0] * 256] * 1000
        + rows = np.ones((1000, 256), "float32")
          for _ in range(50):
              batch = tf.convert_to_tensor(rows)
          print(batch.shape)
        """,
    ),
    "elements": (
        "slow-conversion",
        "call .numpy() on the whole tensor once",
        """
          scores = tf.range(20000.0)
        - print(sum([float(score) for score in scores]))
        + print(sum([float(score) for score in scores.numpy()]))
        """,
    ),
    "a Python function in a step": (
        "serial-map",
        "write it with TensorFlow's ops",
        """
          def positive(values):
              return np.array([max(value, 0) for value in values], "float32")
          @tf.function
          def step(x):
        -     return tf.reduce_sum(tf.numpy_function(positive, [x], tf.float32))
        +     return tf.reduce_sum(tf.maximum(x, 0))
          ones = tf.ones([50000])
          print({float(step(ones)) for _ in range(200)})
        """,
    ),
}
SESSION_CASES = {
    "a fed list": (
        "slow-conversion",
        "keep the data in one NumPy array",
        """
          x = tf.placeholder(tf.float32, [None, 100])
          total, sess = tf.reduce_sum(x), tf.Session()
        - rows = [[1.0] * 100] * 5000
        + rows = np.ones((5000, 100), "float32")
          print({sess.run(total, {x: rows[:4000]}) for _ in range(150)})
        """,
    ),
    "saving at each step": (
        "loop-overhead",
        "save less often",
        """
          weights = tf.Variable(tf.zeros([1000, 1000]))
          train, saver, sess = tf.assign_add(weights, tf.ones([1000, 1000])).op, tf.train.Saver(), tf.Session()
          sess.run(weights.initializer)
          for step in range(400):
              sess.run(train)
        -     saver.save(sess, "./model")
        +     if step % 100 == 0:
        +         saver.save(sess, "./model")
          print(sess.run(weights)[0, 0])
        """,
    ),
}
KERAS_CASES = {
    "run_eagerly": (
        "eager-hot-loop",
        "remove run_eagerly=True",
        """
        - model.compile("adam", "mse", run_eagerly=True)
        + model.compile("adam", "mse")
          print(len(model.fit(x, x[:, 0], batch_size=1, verbose=0).epoch))
        """,
    ),
    "a callback": (
        "loop-overhead",
        "only on every hundredth batch",
        """
          class Norms(keras.callbacks.Callback):
              def on_train_batch_end(self, batch, logs=None):
        -         sum(range(1_000_000))
        +         if batch % 100 == 0:
        +             sum(range(1_000_000))
          model.compile("sgd", "mse")
          print(round(model.fit(x, x[:, 0], batch_size=1, callbacks=[Norms()], verbose=0).history["loss"][-1], 4))
        """,
    ),
    "short epochs": (
        "loop-overhead",
        "a dataset with repeat() and steps_per_epoch",
        """
          model.compile("sgd", "mse")
        - history = model.fit(x, x[:, 0], batch_size=32, epochs=100, shuffle=False, verbose=0)
        + data = tf.data.Dataset.from_tensor_slices((x, x[:, 0])).batch(32).repeat()
        + history = model.fit(data, steps_per_epoch=8, epochs=100, shuffle=False, verbose=0)
          print(round(history.history["loss"][-1], 4))
        """,
    ),
    "compile in a loop": (
        "retracing",
        "assign to model.optimizer.learning_rate",
        """
        + model.compile(keras.optimizers.SGD(), "mse")
          for turn in range(8):
        -     model.compile(keras.optimizers.SGD(0.1 / (turn + 1)), "mse")
        +     model.optimizer.learning_rate = 0.1 / (turn + 1)
              loss = model.train_on_batch(x, x[:, 0], return_dict=True)
          print(round(float(model.predict_on_batch(x)[0, 0]), 4))
        """,
    ),
    "fit on one row": (
        "predict-in-loop",
        "model.train_on_batch(x, y)",
        """
          model.compile("sgd", "mse")
          for row in range(20):
        -     model.fit(x[row : row + 1], x[row : row + 1, 0], verbose=0)
        +     model.train_on_batch(x[row : row + 1], x[row : row + 1, 0])
          print(round(float(model.predict_on_batch(x)[0, 0]), 4))
        """,
    ),
    "float16 on a CPU": (
        "slow-dtype",
        'only if tf.config.list_physical_devices("GPU")',
        """
        - keras.mixed_precision.set_global_policy("mixed_float16")
        + if tf.config.list_physical_devices("GPU"):
        +     keras.mixed_precision.set_global_policy("mixed_float16")
          model = keras.Sequential([keras.Input((32, 32, 8)), keras.layers.Conv2D(16, 3), keras.layers.Flatten()])
          model.compile("sgd", "mse")
          print(len(model.fit(np.ones((320, 32, 32, 8)), np.ones((320, 1)), batch_size=8, verbose=0).epoch))
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_eager_code(forks, python, tmp_path, name):
    rule, words, program = CASES[name]
    assert_cured(forks(python).diagnose, tmp_path, rule, words, V2, program)


@pytest.mark.parametrize("name", SESSION_CASES)
def test_sessions(forks, python, tmp_path, name):
    rule, words, program = SESSION_CASES[name]
    assert_cured(forks(python).diagnose, tmp_path, rule, words, V1, program)


@pytest.mark.parametrize("name", KERAS_CASES)
def test_keras(forks, tmp_path, name):
    rule, words, program = KERAS_CASES[name]
    assert_cured(forks().diagnose, tmp_path, rule, words, V2 + MODEL, program)


def test_a_layer_in_float16_is_blamed_and_not_the_fit(forks, tmp_path):
    script = tmp_path / "half.py"
    script.write_text(
        "import numpy as np, tensorflow as tf\n"
        "layer = tf.keras.layers.Conv2D(16, 3, dtype='float16')\n"
        "model = tf.keras.Sequential([tf.keras.Input((32, 32, 8)), layer, tf.keras.layers.Flatten()])\n"
        "model.compile('sgd', 'mse')\n"
        "model.fit(np.ones((320, 32, 32, 8)), np.ones((320, 1)), batch_size=8, verbose=0)\n"
    )
    assert forks().diagnose(script).finding("slow-dtype")["location"]["line"] == 2
