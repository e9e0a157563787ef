"""A run's way into the archive and to its readers."""
