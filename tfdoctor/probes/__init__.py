"""Asks the machine and the install questions. TensorFlow is imported only in a subprocess."""
