"""A small warehouse with two monitors: real flights, and a simulated claims book in which only the mix moved."""

from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
import pandas as pd

from likeforlike import sql
from likeforlike.errors import SettingsError
from likeforlike.tasks.files import write
from likeforlike.tasks.reading.database import open_database

MONITORS = ("claims.toml", "flights.toml")
WAREHOUSE = "demo-warehouse.duckdb"
CLAIMS_A_MONTH = 50_000


def _claims(month: str, fleet_share: float, version: str, rng: np.random.Generator) -> pd.DataFrame:
    rows = CLAIMS_A_MONTH
    is_fleet, value = rng.random(rows) < fleet_share, np.exp(rng.normal(9.6, 0.45, rows)).round(-1)
    age, region = (
        rng.integers(19, 80, rows),
        rng.choice(["north", "south", "east", "west"], rows, p=[0.35, 0.3, 0.2, 0.15]),
    )
    cost = 1_400 + 900 * is_fleet + 0.06 * value - 4 * age
    spread = np.where(is_fleet, 520, 170) * (value / 15_000) ** 0.5
    # The later version has a fault, for `likeforlike release` to find.
    fault = -600 * ((region == "west") & (version == "2.0"))
    return pd.DataFrame(
        {
            "scored_at": pd.Timestamp(month) + pd.to_timedelta(np.sort(rng.integers(28 * 86_400, size=rows)), unit="s"),
            "model_version": version,
            "policy": np.where(is_fleet, "fleet", "private"),
            "region": region,
            "driver_age": age,
            "vehicle_value": value,
            "online_share": rng.beta(2 + 6 * fleet_share, 4, rows).round(2),
            "predicted": (cost + fault).round(2),
            "paid": (cost + spread * rng.normal(size=rows)).round(2),
        }
    )


def build(folder: Path) -> list[Path]:
    """Write the warehouse and its monitor files, and return the monitor files' paths."""
    contents = {name: (files(__name__) / name).read_bytes() for name in MONITORS}
    if not (folder / WAREHOUSE).exists() and any((folder / name).exists() for name in MONITORS):
        raise SettingsError(f"{folder} has monitor files that the demo would replace. Name another folder with --out.")
    rng = np.random.default_rng(7)
    months = [("2026-01-01", 0.2, "1.0"), ("2026-03-01", 0.55, "1.0"), ("2026-04-01", 0.55, "2.0")]
    claims = pd.concat([_claims(*month, rng) for month in months], ignore_index=True).reset_index(names="claim_id")
    with open_database() as db, as_file(files(__name__) / "flights.parquet") as flights:
        db.connection.register("simulated", claims)
        db.rows(f"attach {sql.literal(db.scratch / WAREHOUSE)} as demo")
        db.rows("create table demo.claims as from simulated")
        db.rows(f"create table demo.flights as from read_parquet({sql.literal(flights)})")
        db.rows("detach demo")
        return write(folder, contents | {WAREHOUSE: (db.scratch / WAREHOUSE).read_bytes()})[: len(MONITORS)]
