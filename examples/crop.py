"""Crops a patch out of each image, and gets slower with every one. Try: tfdoctor run examples/crop.py"""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()


def crop(image, top, left):
    patch = tf.image.crop_to_bounding_box(image, top, left, 32, 32)
    return patch[..., 0]


random = np.random.RandomState(0)
patches = []
with tf.Session() as sess:
    for image in random.rand(120, 64, 64, 3):
        patches.append(sess.run(crop(image, *random.randint(0, 32, 2))))
print(f"cropped {len(patches)} images")
