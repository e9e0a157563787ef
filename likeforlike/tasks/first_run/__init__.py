"""Help with a new monitor: propose it, check it, or simulate a log for it."""
