"""Asks the watching tfdoctor what NVML sees, so that NVML is never loaded for the script."""

from __future__ import annotations

import _socket
import os
from json import dumps, loads
from time import monotonic
from typing import Any

# NVML answers in milliseconds once it is up, and the watcher starts it while TensorFlow is imported.
TIMEOUT_SECONDS = 2.0
# On a busy machine its start can take this long. After a failure, it is asked once more, this much later.
RETRY_SECONDS = 20.0
_Socket = _socket.socket


class DriverLink:
    def __init__(self, address: str | None) -> None:
        self._address = address
        self._failure = None if self._address else "NVML cannot be asked on this system"
        self._has_failed = False
        self._retry_at = float("inf")

    def ask(self, pci_bus_ids: dict[str, str | None]) -> dict[str, dict[str, Any]]:
        """The driver's side of a `gpu-reading`, for each device."""
        if monotonic() >= self._retry_at:
            self._failure, self._retry_at = None, float("inf")
        if self._failure is None:
            try:
                return self._exchange({"pid": os.getpid(), "devices": pci_bus_ids})
            except (OSError, ValueError) as error:
                if not self._has_failed:
                    self._has_failed, self._retry_at = True, monotonic() + RETRY_SECONDS
                self._failure = f"tfdoctor did not answer for NVML: {error}"
        return {device: {"reason": self._failure} for device in pci_bus_ids}

    def _exchange(self, question: object) -> dict[str, dict[str, Any]]:
        link = _Socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            link.settimeout(TIMEOUT_SECONDS)
            link.connect(self._address or "")
            # A script may have restored SIGPIPE's default, which would kill it.
            link.sendall(dumps(question).encode() + b"\n", getattr(_socket, "MSG_NOSIGNAL", 0))
            answer: dict[str, dict[str, Any]] = loads(b"".join(iter(lambda: link.recv(65536), b"")))
            return answer
        finally:
            link.close()
