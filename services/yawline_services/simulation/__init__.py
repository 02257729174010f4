"""Rendered heads with known poses, for training, the demo, tests and benchmarks."""
