"""Where things run: Ray, its actors, and which worker gets which camera."""
