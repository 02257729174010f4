"""Work on files in one process, with no Redis and no Ray."""
