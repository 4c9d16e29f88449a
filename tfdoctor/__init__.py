"""Diagnoses TensorFlow programs: the cause, the line and the cure."""

__version__ = "0.1.0"
