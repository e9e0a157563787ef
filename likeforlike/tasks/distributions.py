"""Step 3: how far each feature, the prediction and the outcome moved. Every row counts once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likeforlike import sql
from likeforlike.formats import clip
from likeforlike.limits import HUGE, LABEL_LENGTH, MAX_LEVELS, MIN_LEVEL_ROWS, RARE
from likeforlike.results import Distribution
from likeforlike.stats import distances
from likeforlike.stats.arrays import Floats, discoveries, divide, finite, totals
from likeforlike.stats.distances import Counts
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.schema import Column
from likeforlike.tasks.snapshot import Snapshot

BATCH = 32
FEW_ROWS, FEW_VALUES = 40_000, 2_000
HALF_BINS = 4_000
NOTICEABLE_PSI = 0.02
RARE_AND_NEW = "(rare new levels)"


@dataclass(frozen=True)
class Distributions:
    features: tuple[Distribution, ...]
    prediction: Distribution
    outcome: Distribution


def distributions(snapshot: Snapshot, aligned: Aligned) -> Distributions:
    sample, names, db = snapshot.drawn.sample.uniform, snapshot.monitor.columns, snapshot.db
    sampled = {feature.name: feature.values for feature in sample.features}

    def number(name: str, key: str, values: Floats, relation: str = "log_rows") -> Distribution:
        return distances.of_numbers(name, *_value_counts(snapshot, key, values, relation))

    def category(name: str, key: str, relation: str = "log_rows") -> Distribution:
        levels, counts = level_counts(db, key, relation)
        return distances.of_levels(name, [clip(level, LABEL_LENGTH) for level in levels], counts)

    def of_class(key: str) -> str:
        return f"{sql.literal(snapshot.classes)}[nullif({key}::int + 1, 0)]"

    found = [
        number(column.name, column.key, sampled[column.name], relation)
        if column.is_number
        else category(column.name, column.key, relation)
        for column, relation in _with_relations(db, aligned.columns)
    ]
    found += [
        category(names.prediction, of_class("d"))
        if snapshot.monitor.task == "multiclass"
        else number(names.prediction, "p", sample.score),
        category(names.outcome, of_class("outcome"))
        if snapshot.classes
        else number(names.outcome, "outcome", sample.outcome),
    ]
    beyond_chance = discoveries([each.p_value for each in found], 0.01)
    marked = [
        replace(each, moved=clear and (each.psi or 0) >= NOTICEABLE_PSI)
        for each, clear in zip(found, beyond_chance, strict=True)
    ]
    return Distributions(tuple(marked[:-2]), *marked[-2:])


def _with_relations(db: Database, columns: Sequence[Column]) -> Iterator[tuple[Column, str]]:
    """Planning a query on a wide log costs more than running it, so its columns are copied out a batch at a time."""
    if len(columns) <= 2 * BATCH:
        yield from ((column, "log_rows") for column in columns)
        return
    for start in range(0, len(columns), BATCH):
        batch = columns[start : start + BATCH]
        relation = db.keep(f"select current, {', '.join(column.key for column in batch)} from log_rows", copy=True)
        yield from ((column, relation) for column in batch)
        db.rows(f"drop table {relation}")


def level_counts(db: Database, key: str, relation: str = "log_rows") -> tuple[list[str], Counts]:
    """The common levels, largest first, and then the pooled ones."""
    rows = db.rows(
        sql.render("level_counts", relation=relation, key=key, min_rows=MIN_LEVEL_ROWS, max_levels=MAX_LEVELS)
    )
    present = [row for row in rows if row[1] != "missing"]
    labels = [{"rare": RARE, "new": RARE_AND_NEW}.get(kind, level) for level, kind, *_ in present]
    missing = next((row[2:] for row in rows if row[1] == "missing"), (0, 0))
    return labels, Counts(
        np.array([row[2:] for row in present], float).reshape(-1, 2).T, np.array(missing, float), np.zeros(2)
    )


def _value_counts(snapshot: Snapshot, key: str, sampled: Floats, relation: str) -> tuple[Floats, Counts]:
    distinct = np.unique(finite(sampled))
    exact = (
        snapshot.totals.reference.rows + snapshot.totals.current.rows <= FEW_ROWS
        or len(distinct) < min(FEW_VALUES, len(finite(sampled)) / 4)
        or len(distinct) < 2
    )
    bin_sql, non_finite = key, "'inf'::double"
    if not exact:
        # x / (1 + |x|) gives narrow bins in the middle and wide ones in a long tail, for one division a row.
        low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
        centred = f"({key} - {sql.literal(middle)})"
        bin_sql, non_finite = (
            f"({HALF_BINS} * {centred} / ({sql.literal((high - low) / 2)} + abs({centred})))::smallint",
            "9999::smallint",
        )
    found = snapshot.db.arrays(
        sql.render("value_counts", relation=relation, key=key, bin=bin_sql, non_finite=non_finite, huge=HUGE)
    )
    bins, current, rows = (
        np.ma.filled(found["bin"].astype(float), np.nan),
        found["current"].astype(int),
        found["rows"].astype(float),
    )
    missing, unusable = np.isnan(bins), bins == (np.inf if exact else 9999)
    usable = ~missing & ~unusable
    values, places = np.unique(bins[usable], return_inverse=True)
    cells = current[usable] * len(values) + places
    by_value, means = totals(cells, rows[usable], 2 * len(values)).reshape(2, -1), None
    if not exact:
        sums = totals(cells, np.ma.filled(found["total"], 0)[usable], 2 * len(values)).reshape(2, -1)
        values, means = sums.sum(axis=0) / by_value.sum(axis=0), divide(sums, by_value)
    return values, Counts(by_value, totals(current, rows * missing, 2), totals(current, rows * unusable, 2), means)
