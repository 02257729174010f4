"""Keeps faces apart over time: identity, smoothing, and following between detections."""
