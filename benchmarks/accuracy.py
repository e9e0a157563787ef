"""How often the verdict is right, and the interval on `within` holds the truth, in the worlds of worlds.py."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
from worlds import WORLDS, World, houses

import likeforlike

ROWS, TRUTH_ROWS, DAYS = 30_000, 2_000_000, 28
BLAME = ("relationship", "both")


def metric_of(world: World) -> str:
    return str(world.settings.get("metric", "mae" if world.draw is houses else "log_loss"))


def true_score(world: World, **changes: float) -> float:
    rows = world.draw(np.random.default_rng(0), TRUTH_ROWS, **changes)
    miss = (rows.y.astype(float) - rows.p).abs()
    loss = {"mae": np.abs, "brier": np.square, "log_loss": lambda miss: -np.log1p(-miss)}[metric_of(world)](miss)
    return float(np.average(loss, weights=rows.w if "weight" in world.settings else None))


def trials(name: str, seeds: range) -> pd.DataFrame:
    world, results = WORLDS[name], []
    today = world.population | world.relationship
    reference, within = true_score(world), true_score(world, **today) - true_score(world, **world.population)
    for seed in seeds:
        rng = np.random.default_rng([seed, crc32(name.encode())])
        before, now = (
            world.draw(rng, ROWS, **changes).assign(
                at=pd.Timestamp(start) + pd.to_timedelta(rng.integers(DAYS, size=ROWS), "D")
            )
            for start, changes in (("2026-01-01", {}), ("2026-03-01", today))
        )
        roles = {"outcome": "y", "prediction": "p", "time": "at", "metric": metric_of(world), **world.settings}
        task = "regression" if world.draw is houses else "binary"
        found = likeforlike.compare(
            before, world.damage(now) if world.damage else now, task=task, tolerance=0.1, **roles
        )
        result: dict[str, object] = {"world": name, "right": found.verdict == world.verdict}
        if world.verdict not in BLAME:
            result["false blame"] = found.verdict in BLAME
        if found.split and world.verdict != "no_overlap":
            result["covered"] = found.split.within.low <= within <= found.split.within.high
            result["error"] = abs(found.split.within.value - within) / reference
        results.append(result)
    return pd.DataFrame(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    with ProcessPoolExecutor() as pool:
        results = pd.concat(pool.map(partial(trials, seeds=seeds), WORLDS)).set_index("world").astype(float)
    table = results.groupby("world", sort=False).mean()
    table.loc["all"] = results.mean()
    print(table.to_string(float_format="{:.1%}".format, na_rep=""))


if __name__ == "__main__":
    main()
