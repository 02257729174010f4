"""Head pose from pixels and landmarks."""
