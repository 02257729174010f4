"""Keeps passwords out of text that is shown or stored."""

import re

_AFTER_HOST = re.compile(r"(\w://[^/?#\s]*)[/?#][^\s)'\"]*")


def redact(text: str) -> str:
    """Cut each URL down to its scheme and host, since paths and queries can hold tokens too."""
    before, at, after = text.rpartition("@")
    if at and "://" in before:
        text = f"{before.partition('://')[0]}://{after}"
    elif at and ":" in before:  # A URL that lacks its scheme.
        text = before[: before.rfind(" ", 0, before.index(":")) + 1] + after
    return _AFTER_HOST.sub(r"\1", text)
