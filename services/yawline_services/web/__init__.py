"""The HTTP endpoint: the live page, metrics and probes."""
