"""Pose classes from probabilistic spatial templates of codewords (Demirkus et al.)."""
