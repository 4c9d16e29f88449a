"""Which names hold secrets. The agent and the ticket both go by this."""

from __future__ import annotations

import os
import re

# A pattern for part of the name of a variable or option that holds a secret, to be matched in any case.
SECRET_NAME = (
    r"token(?!iz|s|_id|_type)|secret|passw(?:or)?d|passphrase|[_-]pass\b|[_-]pwd\b|credential|cookie|signature(?<!_signature)"
    r"|auth(?!or(?!iz))|(?:api|access|private|account|license|[_-])[_-]?key\b|\bkey(?==)|\bsig(?==)"
)
# A shorter value, such as "1" or "true", also stands in ordinary text, and masking it would spoil that.
MIN_SECRET_LENGTH = 6


def secrets_in_environment() -> list[str]:
    named = [value for name, value in list(os.environ.items()) if re.search(SECRET_NAME, name, re.I)]
    return [value for value in named if len(value) >= MIN_SECRET_LENGTH]
