"""Timings and load tests. Run them with `make bench` on a quiet machine."""
