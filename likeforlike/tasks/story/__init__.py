"""The sentences that explain the findings."""
