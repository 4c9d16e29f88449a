"""Prints all that a wrapper might disturb, then fails inside TensorFlow."""

import atexit
import hashlib
import inspect
import os
import pickle
import random
import signal
import sys
import threading

print(sys.argv, sys.path, sys.flags, __file__, __package__, __spec__, type(__loader__), type(__builtins__))
print(len(inspect.stack()), [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)])
print(sorted(name for name in os.environ if not name.startswith(("TFDOCTOR_", "PYTHONPATH"))))
print([name for name in ("click", "psutil", "tabulate", "tfdoctor", "tensorflow", "json") if name in sys.modules])
random.seed(1)

import numpy as np  # noqa: E402

np.random.seed(1)

import tensorflow.compat.v1 as tf  # noqa: E402
from tensorflow.python.client import session  # noqa: E402
from tensorflow.python.eager import context  # noqa: E402


class Local:
    pass


atexit.register(lambda: print(pickle.dumps(Local())))
tf.disable_v2_behavior()
tf.set_random_seed(3)
x = tf.placeholder(tf.float32, [None])
noise = tf.Variable(tf.random_normal([3]))
sess = tf.Session()
sess.run(noise.initializer)
for step in range(8):
    print(sess.run(noise + tf.random_uniform([3]) + x, {x: [step]}))
print(random.random(), np.random.rand(), sorted(vars(sess)), len(dir(sess.graph)), threading.active_count())
print(hashlib.sha256(sess.graph_def.SerializeToString(deterministic=True)).hexdigest())
print(type(session.__loader__), inspect.signature(session.BaseSession.__init__), context.context()._context_handle)
sess.run(noise + x, {x: [1, 2]})
