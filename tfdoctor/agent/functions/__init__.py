"""The traces and calls of tf.function, and XLA."""
