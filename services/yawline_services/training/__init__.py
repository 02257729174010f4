"""Rebuilds each model from a data folder. Only the two networks need PyTorch."""
