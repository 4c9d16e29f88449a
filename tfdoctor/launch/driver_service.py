"""Answers the agents' questions about NVML over a private socket file, while the script waits."""

import json
import shutil
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..probes.nvml import read_driver
from ..recording.events.devices import Card, Driver, same_slot

_QUESTION_SECONDS = 1.0
_MAX_QUESTION_BYTES = 1 << 16


class DriverService:
    def __init__(self) -> None:
        self._folder: str | None = None
        self._listener: socket.socket | None = None

    def start(self) -> str | None:
        """Returns the socket's address, or None where there are no Unix sockets or no room for one."""
        try:
            self._folder = tempfile.mkdtemp(prefix="tfdoctor-")
            self._listener = socket.socket(socket.AF_UNIX)
            self._listener.bind(str(Path(self._folder, "nvml")))
            self._listener.listen(64)
        except (OSError, AttributeError):
            return None
        threading.Thread(target=self._serve, args=(self._listener,), name="tfdoctor-nvml", daemon=True).start()
        return str(self._listener.getsockname())

    def stop(self) -> None:
        if self._listener is not None:
            with suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)
            self._listener.close()
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)

    @staticmethod
    def _serve(listener: socket.socket) -> None:
        while True:
            try:
                link, _ = listener.accept()
            except OSError:
                return
            with link, suppress(OSError, ValueError, LookupError, TypeError):
                link.settimeout(_QUESTION_SECONDS)
                with link.makefile("rb") as lines:
                    question = json.loads(lines.readline(_MAX_QUESTION_BYTES))
                link.sendall(msgspec.json.encode(answer(read_driver(), question["pid"], question["devices"])))


def answer(driver: Driver, pid: int, pci_bus_ids: dict[str, str | None]) -> dict[str, dict[str, Any]]:
    """The driver's side of a reading, for each of a process's devices."""
    if driver.error or not driver.cards:
        reason = f"NVML is not available ({driver.error})" if driver.error else "NVML lists no card"
        return {device: {"reason": reason} for device in pci_bus_ids}
    readings = {}
    for device, bus_id in pci_bus_ids.items():
        card = _match(driver.cards, pid, bus_id, len(pci_bus_ids))
        unmatched = {"unmatched": True, "reason": "it is not known which of NVML's cards this device is"}
        readings[device] = _reading(card, pid) if card else unmatched
    return readings


def _match(cards: list[Card], pid: int, bus_id: str | None, device_count: int) -> Card | None:
    """Never by index: NVML and CUDA number the cards differently."""
    if bus_id:
        return next((card for card in cards if same_slot(card.pci_bus_id, bus_id)), None)
    listing = [card for card in cards if any(tenant.pid == pid for tenant in card.tenants or ())]
    if len(cards) == 1:
        return cards[0]
    return listing[0] if len(listing) == 1 and device_count == 1 else None


def _reading(card: Card, pid: int) -> dict[str, Any]:
    own = next((tenant for tenant in card.tenants or () if tenant.pid == pid), None)
    reason = None
    if own is None and card.mig:
        reason = "the card is split by MIG, and NVML does not list this process on it"
    elif card.tenants is None:
        reason = "NVML does not list this card's processes"
    elif own is None:
        reason = "NVML does not list this process; in a container it knows only the host's process ids"
    elif own.held_bytes is None:
        reason = "NVML gives no figure for each process here, as on WSL and Windows"
    elif card.used_bytes is None:
        reason = "NVML gives no device-wide figure, as with unified memory"
    return {
        "process_bytes": own.held_bytes if own else None,
        "card_used_bytes": card.used_bytes,
        "card_total_bytes": card.total_bytes,
        "others": [tenant for tenant in card.tenants or () if tenant is not own] if own else None,
        "pci_bus_id": card.pci_bus_id,
        "reason": reason,
    }
