"""A worker: owns some cameras, reads their streams and publishes their outcomes."""
