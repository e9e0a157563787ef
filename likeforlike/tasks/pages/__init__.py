"""The findings as documents."""
