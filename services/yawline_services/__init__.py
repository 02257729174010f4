"""What runs: ingest, streams, workers, the supervisor, metrics, the page, training and the command line."""
