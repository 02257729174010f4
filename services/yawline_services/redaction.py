"""Keeps passwords out of text that is shown or stored."""

import re

_CREDENTIALS = re.compile(r"(://).*@|[^\s:@(]+:\S*@")
_AFTER_HOST = re.compile(r"(\w://[^/?#\s]*)[/?#][^\s)'\"]*")


def redact(text: str) -> str:
    """Cut each URL down to its scheme and host, since paths and queries can hold tokens too."""
    return _AFTER_HOST.sub(r"\1", _CREDENTIALS.sub(lambda found: found[1] or "", text[:2000]))
