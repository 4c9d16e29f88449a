"""The cures of the rules about functions, pipelines, models and threads, applied to the letter."""

import pytest

from ..support.harness import V2, diagnose
from .applying import assert_cured

CASES = {
    "a Python number": (
        "retracing",
        "pass tf.constant(k)",
        """
          scale = tf.function(lambda x, k: x * k)
          for k in range(12):
        -     print(int(scale(tf.constant(2), k)))
        +     print(int(scale(tf.constant(2), tf.constant(k))))
        """,
    ),
    "a shape": (
        "retracing",
        "leave the sizes that vary open",
        """
        - @tf.function
        + SNIPPET
          def total(x):
              return tf.reduce_sum(x)
          for length in range(1, 14):
              print(float(total(tf.ones([length, 3]))))
        """,
    ),
    "a function made anew": (
        "retracing",
        "call tf.function once",
        """
          def square(x):
              return x * x
        + traced = tf.function(square)
          for i in range(12):
        -     traced = tf.function(square)
              print(int(traced(tf.constant(i))))
        """,
    ),
    "an iterator for each step": (
        "dataset-in-loop",
        "build it once with repeat()",
        """
          data = tf.data.Dataset.from_tensor_slices([1] * 40).shuffle(40).batch(4)
        + batches = iter(data.repeat())
          for _ in range(30):
        -     print(next(iter(data)).numpy())
        +     print(next(batches).numpy())
        """,
    ),
    "stages added in the loop": (
        "dataset-in-loop",
        "build the stages once",
        """
          data = tf.data.Dataset.range(40)
        + data = data.shuffle(8)
          for _ in range(12):
        -     data = data.shuffle(8)
              print(sum(batch.numpy().sum() for batch in data.batch(4)))
        """,
    ),
    "a list of results": (
        "host-memory-growth",
        "keep plain numbers",
        """
          step, kept = tf.function(lambda x: x + 1), []
          for _ in range(200):
        -     kept.append(step(tf.ones([512, 512])).numpy())
        +     kept.append(float(step(tf.ones([512, 512])).numpy().mean()))
          print(sum(np.mean(one) for one in kept))
        """,
    ),
    "threads asked for too late": (
        "threads-ignored",
        "before TensorFlow's first use",
        """
        + tf.config.threading.set_intra_op_parallelism_threads(1)
        - tf.config.threading.set_intra_op_parallelism_threads(2)
          print(int(tf.constant(1) + 1))
          config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1)
          tf.compat.v1.Session(graph=tf.Graph(), config=config).close()
        """,
    ),
}
NEWEST_CASES = {
    "compiling for each shape": (
        "xla-recompilation",
        "pad the input to a few fixed sizes",
        """
          total = tf.function(lambda x: tf.reduce_sum(x * x), [tf.TensorSpec([None])], jit_compile=True)
          for length in range(1, 14):
        -     print(float(total(tf.ones([length]))))
        +     print(float(total(tf.pad(tf.ones([length]), [[0, 16 - length]]))))
        """,
    ),
    "predict for each row": (
        "predict-in-loop",
        "model.predict_on_batch(x)",
        """
          model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(1, kernel_initializer="ones")])
          for i in range(20):
        -     print(model.predict(np.full([1, 4], i), verbose=0))
        +     print(model.predict_on_batch(np.full([1, 4], i)))
        """,
    ),
    "a model for each call": (
        "model-churn",
        "make the model once",
        """
          def make():
              return tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(1, kernel_initializer="ones")])
        + model = make()
          for i in range(12):
        -     model = make()
              print(float(model(tf.fill([1, 4], float(i)))[0, 0]))
        """,
    ),
    "traces that are kept": (
        "host-memory-growth",
        "let go of each tf.function",
        """
          import gc
          kept = []
          def fit(size):
              weights = tf.Variable(tf.ones([size, 1024]))
              step = tf.function(lambda: tf.reduce_max(weights.assign_add(weights)), autograph=False)
        -     kept.append(step)
              return [float(step()) for _ in range(12)][-1]
          for _ in range(24):
              print(fit(2048))
              gc.collect()
        """,
    ),
    "a map that waits": (
        "input-bound",
        "num_parallel_calls=16",
        """
          import time
          def load(index):
              time.sleep(0.1)
              return index
          def read(index):
              return tf.numpy_function(load, [index], tf.int64)
        - dataset = tf.data.Dataset.range(48).map(read)
        + dataset = tf.data.Dataset.range(48).map(read, num_parallel_calls=16)
        + SNIPPET
          for index in dataset:
              time.sleep(0.02)
              print(int(index))
        """,
    ),
    "a PyDataset without workers": (
        "input-bound",
        "workers=4",
        """
          import time
          class Rows(tf.keras.utils.PyDataset):
              def __len__(self):
                  return 30
              def __getitem__(self, index):
                  time.sleep(0.1)
                  return np.ones([2, 4], "float32"), np.ones([2, 1], "float32")
          model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(1)])
          model.compile("sgd", "mse")
          work = tf.keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: time.sleep(0.03))
        - print(model.fit(Rows(), callbacks=[work], verbose=0).epoch)
        + print(model.fit(Rows(workers=4), callbacks=[work], verbose=0).epoch)
        """,
    ),
    "a fork after the start": (
        "fork-after-init",
        "under the guard",
        """
          import multiprocessing
          def double(x):
              return int(tf.constant(x) * 2)
        - print(double(1), flush=True)
        - with multiprocessing.get_context("fork").Pool(1) as pool:
        -     print(pool.map(double, [2]))
        + SNIPPET
        +     print(double(1), flush=True)
        +     with context.Pool(1) as pool:
        +         print(pool.map(double, [2]))
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_cure_works(forks, python, tmp_path, name):
    rule, words, program = CASES[name]
    assert_cured(forks(python).diagnose, tmp_path, rule, words, V2, program)


@pytest.mark.parametrize("name", NEWEST_CASES)
def test_the_cure_works_on_the_newest_tensorflow(forks, tmp_path, name):
    rule, words, program = NEWEST_CASES[name]
    # A spawned child runs the main script again, which under a fork server is the server.
    run = diagnose if rule == "fork-after-init" else forks().diagnose
    assert_cured(run, tmp_path, rule, words, V2, program)
