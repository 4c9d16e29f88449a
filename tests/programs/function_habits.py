"""Sound uses of tf.function and tf.data that look like mistakes."""

import collections
import tempfile
import time

import numpy as np
import tensorflow as tf
from scenarios import run_all, scenario

tf.compat.v1.enable_eager_execution()


class Counter(tf.Module):
    total = None

    @tf.function
    def add(self, x):
        if self.total is None:
            self.total = tf.Variable(0.0)
        return self.total.assign_add(tf.reduce_sum(x))


@scenario
def traces_that_level_off():
    encode = tf.function(lambda x, training: tf.reduce_sum(x) * (2 if training else 1))
    random = np.random.RandomState(0)
    for step in range(600):
        encode(tf.ones([8 * random.randint(1, 9)]), step % 2 == 0)
    counters = [Counter() for _ in range(12)]
    for _ in range(5):
        for counter in counters:
            counter.add(tf.ones([2]))
    exported = tf.function(lambda x: x + 1)
    for size in range(1, 15):
        exported.get_concrete_function(tf.TensorSpec([size]))
    tf.saved_model.save(counters[0], tempfile.mkdtemp())


@scenario
def a_function_for_each_fold():
    for _ in range(10):
        counter = Counter()
        for _ in range(30):
            counter.add(tf.ones([2]))


@scenario
def an_ensemble_of_saved_models():
    module, folder = tf.Module(), tempfile.mkdtemp()
    module.table = tf.Variable(tf.ones([6_000_000]))
    module.double = tf.function(lambda x: x * 2, input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(module, folder)
    members = []
    for _ in range(9):
        members.append(tf.saved_model.load(folder))
        # As from a slow disk, so that the loading lasts long enough to look like a leak.
        time.sleep(0.3)
    for member in members:
        member.double(1.0)


@scenario
def a_fed_width():
    with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
        width = tf.constant(4, tf.int64)
        data = tf.data.Dataset.range(4).map(lambda n: n, num_parallel_calls=width)
        sess.run(tf.compat.v1.data.make_initializable_iterator(data).initializer, {width: 2})


@scenario
def compiled_buckets():
    norm = tf.function(lambda x: tf.reduce_sum(x * x), jit_compile=True, input_signature=[tf.TensorSpec([None])])
    for step in range(400):
        norm(tf.ones([1 + step % 12]))


@scenario
def pipelines():
    def slowly(index):
        time.sleep(0.004)
        return index

    tiny = tf.data.Dataset.range(4).batch(2)
    for _ in range(25):
        for _ in tf.data.Dataset.range(20).map(lambda i: i + 1).shuffle(20):
            pass
        for _ in tiny:
            pass
        next(iter(tiny.take(1)))
    ready = tf.data.Dataset.range(40).map(lambda i: tf.numpy_function(slowly, [i], tf.int64)).prefetch(4)
    for _ in ready:
        time.sleep(0.02)


@scenario
def bounded_history():
    kept = collections.deque(maxlen=60)
    for _ in range(170):
        kept.append(tf.random.uniform([256, 1024]) + 1)
        time.sleep(0.02)


run_all()
