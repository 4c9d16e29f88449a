"""TensorFlow's private modules. Only the files in this folder use them."""

from __future__ import annotations

import sys
from typing import Any

_PYTHON = "tensorflow.python."


def module(name: str) -> Any:
    """A module under `tensorflow.python` that is already loaded. The agent never imports one."""
    return sys.modules[_PYTHON + name]


def eager_api() -> Any:
    return sys.modules.get(_PYTHON + "pywrap_tfe") or module("pywrap_tensorflow")


def session_api() -> Any:
    return module("client.session").tf_session
