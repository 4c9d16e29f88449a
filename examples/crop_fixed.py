"""crop.py with the cure applied: the ops are built once, and what changes is fed."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

image_in = tf.placeholder(tf.float64, [64, 64, 3])
corner_in = tf.placeholder(tf.int32, [2])
patch = tf.image.crop_to_bounding_box(image_in, corner_in[0], corner_in[1], 32, 32)[..., 0]

random = np.random.RandomState(0)
patches = []
with tf.Session() as sess:
    for image in random.rand(120, 64, 64, 3):
        patches.append(sess.run(patch, {image_in: image, corner_in: random.randint(0, 32, 2)}))
print(f"cropped {len(patches)} images")
