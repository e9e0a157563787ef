"""Logs for the tests, and a short way to diagnose them through the public interface."""

import json
from datetime import date, datetime

import duckdb
import numpy as np
import pandas as pd

import likeforlike

STARTS = {"reference": "2026-01-01", "current": "2026-03-01"}
BY_LABEL = {period: {"where": f"period = '{period}'"} for period in STARTS}
BY_DATE = {
    "reference": {"start": date(2026, 1, 1), "end": date(2026, 2, 1)},
    "current": {"start": date(2026, 3, 1), "end": date(2026, 4, 1)},
}


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def deliveries(rows, seed, express=0.25, distance=0.0, traffic=0.0, delay=lambda x: 0.0):
    """Delivery times. Errors are larger for express parcels and over long distances; traffic does not matter."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "service": np.where(rng.random(rows) < express, "express", "standard"),
            "depot": rng.choice(["hull", "leeds", "york"], rows, p=[0.2, 0.5, 0.3]),
            "distance": np.exp(rng.normal(3 + 0.4 * distance, 0.4, rows)).round(2),
            "parcels": rng.integers(1, 60, rows),
            "traffic": rng.normal(50 + 10 * traffic, 10, rows).round(2),
        }
    )
    x["p"] = (60 + 12 * np.log(x.distance) + 0.3 * x.parcels - 15 * (x.service == "express")).round(3)
    spread = np.where(x.service == "express", 7, 2.5) * (x.distance / 20) ** 0.8
    return x.assign(y=(x.p + spread * rng.normal(size=rows) + delay(x)).round(3))


def churn(rows, seed, usage=0.0, change=lambda x: 0.0):
    """A calibrated classifier whose features cause the class."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "plan": rng.choice(["basic", "plus"], rows, p=[0.6, 0.4]),
            "usage": rng.normal(usage, 1, rows).round(3),
            "tenure": rng.gamma(2, 2, rows).round(3),
        }
    )
    logit = -0.9 + 1.3 * x.usage - 0.25 * x.tenure + 0.6 * (x.plan == "basic")
    return x.assign(p=sigmoid(logit).round(5), y=(rng.random(rows) < sigmoid(logit + change(x))).astype(int))


def defects(rows, seed, prevalence=0.12):
    """A classifier whose class causes the features."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < prevalence).astype(int)
    x = pd.DataFrame(
        {"vibration": rng.normal(1.6 * y, 1), "heat": rng.normal(0.8 * y, 1), "hum": rng.normal(size=rows)}
    )
    return x.assign(p=sigmoid(np.log(0.12 / 0.88) + 1.6 * x.vibration + 0.8 * x.heat - 1.6), y=y)


def species(rows, seed, shares=(0.5, 0.3, 0.2), noise=1.0):
    rng = np.random.default_rng(seed)
    names, centres = np.array(["cat", "dog", "fox"]), np.array([[0, 0], [2.5, 0], [2.5, 1.5]])
    y = rng.choice(3, rows, p=shares)
    x = centres[y] + noise * rng.normal(size=(rows, 2))
    odds = np.exp(-((x[:, None] - centres) ** 2).sum(axis=2) / 2) * [0.5, 0.3, 0.2]
    chances = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{name}" for name in names])
    return chances.assign(ears=x[:, 0], tail=x[:, 1], y=names[y], p=names[odds.argmax(axis=1)])


def both(reference, current):
    return pd.concat([reference.assign(period="reference"), current.assign(period="current")], ignore_index=True)


def dated(reference, current, days=28):
    def spread(rows, start):
        return rows.assign(
            at=pd.Timestamp(start) + pd.to_timedelta(np.arange(len(rows)) * days * 86400 // len(rows), "s")
        )

    return pd.concat(map(spread, (reference, current), STARTS.values()), ignore_index=True)


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    return value.isoformat() if isinstance(value, date | datetime) else json.dumps(value, ensure_ascii=False)


def write_monitor(folder, source="log.parquet", columns=None, is_dated=False, file="monitor.toml", **settings):
    columns = {"outcome": "y", "prediction": "p", **({"time": "at"} if is_dated else {}), **(columns or {})}
    source = source if isinstance(source, dict) else {"path": source}
    whole = {"name": "model", "task": "regression", "source": source, "columns": columns}
    whole |= (BY_DATE if is_dated else BY_LABEL) | settings
    (folder / file).write_text("".join(f"{key} = {toml(value)}\n" for key, value in whole.items()), encoding="utf-8")
    return folder / file


def write(folder, log, **settings):
    """Write the log as a DuckDB table, and return its monitor file."""
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.register("frame", log)
        connection.execute("create or replace table predictions as from frame")
    return write_monitor(folder, {"path": "warehouse.duckdb", "table": "predictions"}, is_dated="at" in log, **settings)


def diagnose(folder, log, as_of=None, version=None, **settings):
    return likeforlike.diagnose(write(folder, log, **settings), as_of=as_of, version=version)


def feature(found, name):
    return next(each for each in found.features if each.name == name)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high
