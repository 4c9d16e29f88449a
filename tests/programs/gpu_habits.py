"""A healthy GPU program, with a pipeline, summaries and checkpoints on the CPU."""

import numpy as np
import tensorflow as tf

tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("GPU")[0], True)
x = np.random.rand(640, 32).astype("float32")
model = tf.keras.Sequential([tf.keras.Input((32,)), tf.keras.layers.Dense(64, "relu"), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse", jit_compile=False)
model.fit(tf.data.Dataset.from_tensor_slices((x, x[:, :1])).shuffle(64).batch(16), epochs=2, verbose=0)
writer = tf.summary.create_file_writer("logs")


@tf.function
def logged(batch, step):
    with tf.device("/gpu:0"), writer.as_default():
        out = model(batch)
        tf.summary.write("outputs", out, step=step)
        tf.debugging.assert_less(tf.reduce_max(out), 1e9)
        return out


cache = []
for step in range(100):
    logged(x, tf.constant(step, tf.int64))
    if step < 20:
        cache.append(tf.fill([1 << 19], float(step)))
tf.train.Checkpoint(model=model).save("checkpoint")
tf.keras.backend.clear_session()
