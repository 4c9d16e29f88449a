"""Which names hold secrets. The agent and the ticket both go by this."""

from __future__ import annotations

import os
import re

# A pattern for part of the name of a variable or option that holds a secret, to be matched in any case.
SECRET_NAME = (
    r"token(?!iz|s|_id|_type)|secret|passw(?:or)?d|passphrase|[_-](?:pass|pwd?)(?:[_-]?\d+)?\b|credential|cookie"
    r"|signature(?<!_signature)|auth(?!or(?!iz))|(?:api|access|private|account|license|signing|ssh)[_-]?key(?![a-z])"
    r"|[_-]key(?:[_-]?\d+)?\b|(?<=\w)[_-]key[_-](?!dim|size|col|len|name|field|type|val|point|pad)|\b(?:key|sig|pwd)(?==)"
)
# A shorter value, such as "1" or "true", also stands in ordinary text, and masking it would spoil that.
MIN_SECRET_LENGTH = 6


def secrets_in_environment() -> list[str]:
    named = [value for name, value in list(os.environ.items()) if re.search(SECRET_NAME, name, re.I)]
    return [value for value in named if len(value) >= MIN_SECRET_LENGTH]
