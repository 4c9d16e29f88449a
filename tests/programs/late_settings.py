"""Settings that come too late, and some that only seem to."""

import os
import subprocess
import sys

import tensorflow as tf  # import
from scenarios import run_all, scenario

tf.compat.v1.enable_eager_execution()


@scenario
def too_late():
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"  # log level
    tf.config.experimental.list_physical_devices()  # listing
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"  # hiding
    tf.ones([2]) + 1  # start
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # growth
    try:
        tf.config.threading.set_inter_op_parallelism_threads(3)  # caught
    except RuntimeError:
        subprocess.run(["echo", "going on"])


@scenario
def in_time():
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    os.environ["KERAS_BACKEND"] = "tensorflow"
    tf.ones([2]) + 1
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    for card in "12":
        os.environ["CUDA_VISIBLE_DEVICES"] = card
        subprocess.run([sys.executable, "-c", "pass"])


run_all()
