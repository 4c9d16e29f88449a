"""The cures of the rules about sessions and graphs, applied to the letter."""

import pytest

from ..support.harness import V1
from .applying import assert_cured

CASES = {
    "ops in the loop": (
        "graph-growth",
        "feed what changes through a placeholder",
        """
          sess = tf.Session()
        + x = tf.placeholder(tf.int32)
        + double = x * 2
          for i in range(30):
        -     print(sess.run(tf.constant(i) * 2))
        +     print(sess.run(double, {x: i}))
        """,
    ),
    "assign in the loop": (
        "graph-growth",
        "build the assign ops once",
        """
          rate, sess = tf.Variable(0), tf.Session()
        + value = tf.placeholder(tf.int32)
        + assign = rate.assign(value)
          for i in range(30):
        -     print(sess.run(rate.assign(i)))
        +     print(sess.run(assign, {value: i}))
        """,
    ),
    "saver in the loop": (
        "graph-growth",
        "create the Saver once",
        """
          weight, sess = tf.Variable(1), tf.Session()
          sess.run(weight.initializer)
        + saver = tf.train.Saver()
          for i in range(12):
        -     tf.train.Saver().save(sess, "./model")
        +     saver.save(sess, "./model")
              print(sess.run(weight))
        """,
    ),
    "a session for each run": (
        "session-churn",
        "open one session before the loop",
        """
          x = tf.placeholder(tf.int32)
          double = x * 2
        + sess = tf.Session()
          for i in range(40):
        -     with tf.Session() as sess:
        -         print(sess.run(double, {x: i}))
        +     print(sess.run(double, {x: i}))
        """,
    ),
    "sessions left open": (
        "session-leak",
        "close each session when its work is done",
        """
          x = tf.placeholder(tf.int32)
          double, sessions = x * 2, []
          for stage in range(6):
              sessions.append(tf.Session())
              print(sum(sessions[-1].run(double, {x: i}) for i in range(50)))
        +     sessions[-1].close()
        """,
    ),
    "a copy for each session": (
        "duplicated-variables",
        "open one session and share it",
        """
          table = tf.Variable(tf.ones([4096, 4096]))
          total = tf.reduce_max(table)
        - sessions = [tf.Session(), tf.Session()]
        + sessions = [tf.Session()] * 2
          for sess in sessions:
              sess.run(table.initializer)
              print(sess.run(total))
        """,
    ),
    "the same feed": (
        "repeated-feed",
        "load the array into a variable once",
        """
          data, x, sess = np.ones([2048, 2048], "float32"), tf.placeholder(tf.float32, [2048, 2048]), tf.Session()
        - total = tf.reduce_max(x)
        + loaded = tf.Variable(x)
        + total = tf.reduce_max(loaded)
        + sess.run(loaded.initializer, {x: data})
          for i in range(20):
        -     print(sess.run(total, {x: data}))
        +     print(sess.run(total))
        """,
    ),
    "fetching the feed": (
        "fetch-is-feed",
        "fetch a tensor that is computed from the feed",
        """
          x, sess = tf.placeholder(tf.float32), tf.Session()
        - y = x
        + y = x * x
          print(sess.run(y, {x: np.ones([1000, 1000], "float32")}).sum())
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_cure_works(forks, python, tmp_path, name):
    rule, words, program = CASES[name]
    assert_cured(forks(python).diagnose, tmp_path, rule, words, V1, program)
