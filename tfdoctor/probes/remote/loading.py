"""Imports TensorFlow for a probe."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ...recording.writer import Writer


def load_tensorflow(writer: Writer) -> Any:
    tensorflow = import_module("tensorflow")
    writer.event("tensorflow-loaded", version=tensorflow.__version__)
    return tensorflow


def internal(name: str) -> Any:
    return import_module(f"tensorflow.python.{name}")
