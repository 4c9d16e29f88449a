"""The cures of the rules about GPUs and about errors, applied to the letter on the stand-in."""

import pytest

from ..support.harness import V2
from .applying import assert_cured

CASES = {
    "an op without a kernel": (
        "cpu-only-op",
        "use an op that has a GPU kernel",
        """
          x = tf.ones([64, 64])
          for _ in range(100):
              y = tf.matmul(x, x)
        -     y = tf.matmul(tf.raw_ops.TruncateMod(x=y, y=y + 1), x)
        +     y = tf.matmul(y - (y + 1) * tf.floor(y / (y + 1)), x)
          print(y.shape)
        """,
    ),
    "a device that is missing": (
        "device-fallback",
        "request one of the devices that exist",
        """
        - with tf.device("GPU:3"):
        + with tf.device("GPU:0"):
              print(tf.matmul(tf.ones([8, 8]), tf.ones([8, 8])).shape)
        """,
    ),
    "the whole card": (
        "gpu-memory-preallocated",
        "turn on memory growth",
        """
        + SNIPPET
          print((tf.ones([256, 256]) + 1).shape)
        """,
    ),
    "tensors that are kept": (
        "gpu-memory-growth",
        "keep x.numpy() or float(x)",
        """
          import time
          step, kept = tf.function(lambda x: x + 1), []
          for _ in range(120):
        -     kept.append(step(tf.ones([256, 256])))
        +     kept.append(float(step(tf.ones([256, 256]))[0, 0]))
              time.sleep(0.01)
          print(len(kept))
        """,
    ),
}
FAILING_CASES = {
    "a setting after the start": (
        "setting-too-late",
        "before TensorFlow's first op",
        """
        + tf.config.set_visible_devices([], "GPU")
          print((tf.ones([2]) + 1).shape)
        - tf.config.set_visible_devices([], "GPU")
        """,
    ),
    "too much at once": (
        "gpu-out-of-memory",
        "let go of tensors that are no longer needed",
        """
        - print(len([tf.fill([25 << 20], 1.0) for _ in range(12)]))
        + print(len([tf.fill([25 << 20], 1.0).shape for _ in range(12)]))
        """,
    ),
    "an old name": (
        "removed-api",
        "import the old names",
        """
        + SNIPPET
          print(tf.constant(1).shape)
          print(tf.Session().run(tf.constant(1)))
        """,
    ),
}


@pytest.mark.parametrize("name", CASES | FAILING_CASES)
def test_the_cure_works(forks, one_gpu, tmp_path, name):
    rule, words, program = (CASES | FAILING_CASES)[name]
    assert_cured(forks(env=one_gpu).diagnose, tmp_path, rule, words, V2, program, fails=name in FAILING_CASES)
