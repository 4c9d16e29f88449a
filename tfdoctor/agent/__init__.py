"""Observes TensorFlow from inside the script's process. Standard library only, Python 3.7 and later."""
