"""`yawline evaluate`: scores the models on held-out data, and reproduces the two papers."""
