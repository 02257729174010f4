"""Face finders. Each maps a frame to boxes and scores."""
