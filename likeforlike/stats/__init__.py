"""Formulas on arrays and small typed values. Nothing here reads or writes anything."""
