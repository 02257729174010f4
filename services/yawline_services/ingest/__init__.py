"""Sources, and the messages that carry their pictures and landmarks."""
