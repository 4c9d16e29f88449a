"""Holds a 100 MiB variable in a session, closes it, and prints what the driver says. Arguments set options."""

import os
import sys

import pynvml
import tensorflow.compat.v1 as tf
from tensorflow.python.eager import context

tf.disable_eager_execution()
config = tf.ConfigProto()
for options in (config.gpu_options, config.pluggable_device_options):
    options.allow_growth = "growth" in sys.argv
    options.per_process_gpu_memory_fraction = 0.3 * ("fraction" in sys.argv)
if "second-card" in sys.argv:
    config.pluggable_device_options.visible_device_list = "GPU:1"
table = tf.Variable(tf.random.uniform([25 << 20]))
sess = tf.Session(config=config)
sess.run(table.initializer)
sess.close()  # close

if not os.environ.get("STANDIN_NVML_MODE"):
    pynvml.nvmlInit()
    handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
    print([pynvml.nvmlDeviceGetMemoryInfo(handle).used >> 20 for handle in handles], context.context()._initialized)
