"""The full tables, as frames and as CSV."""

import pandas as pd

from likeforlike.results import Findings

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def frames(found: Findings) -> dict[str, pd.DataFrame]:
    whole = found.to_dict()
    records = {
        "metrics": [{"metric": name, **pair} for name, pair in whole["metrics"].items()],
        "split": [{"term": name, **estimate} for name, estimate in (whole["split"] or {}).items()],
        "features": [{key: value for key, value in feature.items() if key != "bins"} for feature in whole["features"]],
        "segments": whole["segments"],
        "slices": [{key: value for key, value in part.items() if key != "conditions"} for part in whole["slices"]],
        "trend": whole["trend"],
    }
    tables = {name: pd.json_normalize(rows, sep="_") for name, rows in records.items()}
    return tables | {export.file_name.removesuffix(".csv"): pd.DataFrame(export.columns) for export in found.exports}


def as_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark, so that a spreadsheet reads it as UTF-8."""
    return frame.map(_inert).rename(columns=_inert).to_csv(index=False).encode("utf-8-sig")


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) and not cell[1:].isdigit()
    return f"'{cell}" if is_formula else cell
