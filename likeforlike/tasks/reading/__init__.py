"""Everything between the user's files and the view `log_rows`."""
