"""False alarms in a year of nightly runs on an unchanged model, and how soon a break is raised.

Each day has 2,000 rows and an error level that varies by 2%. Each night compares the last 7 days with the first 28.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import likeforlike

START, ROWS_A_DAY, REFERENCE_DAYS, TOLERANCE = date(2025, 1, 1), 2_000, 28, 0.05
FIRST_NIGHT = REFERENCE_DAYS + 7
BLAME = ("relationship", "both")
MONITOR = f"""
name = "nightly"
task = "regression"
tolerance = {TOLERANCE}
source = {{ path = "log.parquet" }}
columns = {{ outcome = "y", prediction = "p", time = "day", segments = ["kind"] }}
reference = {{ start = {START}, end = {START + timedelta(REFERENCE_DAYS)} }}
current = {{ last = "7d" }}
"""


def write_log(folder: Path, nights: int, seed: int, growth: float) -> Path:
    """Errors grow by `growth` from the day of the first night."""
    rng, days = np.random.default_rng(seed), FIRST_NIGHT + nights
    day = np.repeat(np.arange(days), ROWS_A_DAY)
    is_large, size = rng.random(len(day)) < 0.3, rng.normal(size=len(day))
    level = rng.normal(1, 0.02, days)[day] * np.where(day >= FIRST_NIGHT, 1 + growth, 1)
    prediction = 50 + 10 * size + 20 * is_large
    columns = {
        "day": pd.Timestamp(START) + pd.to_timedelta(day, "D"),
        "kind": np.where(is_large, "large", "small"),
        "size": size,
        "p": prediction,
        "y": prediction + level * np.where(is_large, 6, 3) * rng.normal(size=len(day)),
    }
    pd.DataFrame(columns).to_parquet(folder / "log.parquet")
    (folder / "monitor.toml").write_text(MONITOR)
    return folder / "monitor.toml"


def verdict(monitor: Path, night: int) -> str:
    return likeforlike.diagnose(monitor, as_of=START + timedelta(FIRST_NIGHT + night)).verdict


def nights_to_notice(seed: int) -> int | None:
    with TemporaryDirectory() as folder:
        monitor = write_log(Path(folder), 20, seed, 3 * TOLERANCE)
        return next((night for night in range(1, 21) if verdict(monitor, night) in BLAME), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    with TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        verdicts = list(pool.map(partial(verdict, write_log(Path(folder), 365, seed, 0.0)), range(365)))
        episodes = sum(blamed for blamed, _ in groupby(name in BLAME for name in verdicts))
        print(f"Unchanged for a year: {episodes} episodes of blame; {dict(Counter(verdicts))}")
        delays = list(pool.map(nights_to_notice, range(seed + 1, seed + 11)))
        print(f"Nights until a break of three tolerances is raised, in ten runs: {delays}")


if __name__ == "__main__":
    main()
