"""LDA pose estimation and Gaussian-process frontalization of landmarks (Rudovic, Patras and Pantic)."""
