"""Draw the one bounded, deterministic sample.

Half of it is a simple random sample. The other half is drawn in proportion to each row's part in the metric, so that
rare classes, heavy weights and small slices with large errors are well seen in a log of any size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from likeforlike import sql
from likeforlike.limits import HUGE, LABEL_LENGTH, MAX_LEVELS, MIN_LEVEL_ROWS, RARE
from likeforlike.monitor import Columns
from likeforlike.results import Pair
from likeforlike.stats.arrays import Bools, codes
from likeforlike.stats.metrics import Metric
from likeforlike.stats.sample import Feature, Sample
from likeforlike.tasks import totals
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.mapping import FIRST_PENDING, IMMATURE, STATUS
from likeforlike.tasks.reading.schema import Column
from likeforlike.tasks.survey import CORE, row_key

ROWS = 32_000  # of each half, in each period
CELLS = 5_000_000  # a wide log gets fewer rows
MAX_CHANCES = 50  # with more classes, their probabilities are left in the database


@dataclass(frozen=True)
class Drawn:
    sample: Sample
    is_complete: bool
    unique_texts: set[str]  # text columns with a different value in nearly every row


def draw(
    db: Database,
    columns: Columns,
    features: Sequence[Column],
    metric: Metric,
    counts: Pair[totals.Totals],
    rows_repeat: bool,
    classes: int,
) -> Drawn:
    classes = classes if columns.probabilities and classes <= MAX_CHANCES else 0
    budget = min(ROWS, CELLS // max(len(features), 1))

    def rate(rows: int) -> float:
        return 1.0 if rows <= 2 * budget else budget / rows

    periods = counts.reference, counts.current
    base = np.array([rate(period.rows) for period in periods])
    sizes = _sizes(db, metric) if base.min() < 1 else ["0", "0"]
    # Scored rows have a rate of their own, so that a few labelled rows in a huge log are all kept.
    before, now = (
        (
            f"case when status = 0 then {sql.literal(rate(period.scored))} * (1 + {size}) else "
            f"{sql.literal(rate(period.rows))} end"
        )
        for period, size in zip(periods, sizes, strict=True)
    )
    query = sql.render(
        "sample",
        key=row_key(columns, features),
        inputs=["day", "cluster", "id", *(column.key for column in features)],
        classes=classes,
        chance=f"case when current then {now} else {before} end",
        numbers=[*CORE, *(column.key for column in features if column.is_number)],
        texts=[column.key for column in features if not column.is_number],
        rows_repeat=rows_repeat and base.min() < 1,
        huge=HUGE,
        length=LABEL_LENGTH,
    )
    found = db.connection.sql(query).to_arrow_table()

    def column_of(name: str) -> np.ndarray:
        return np.asarray(found[name].to_numpy())

    # Identical rows share a key. Each copy gets its own luck, evenly spaced, so that they do not enter all or none.
    copies, chance, luck = column_of("copies"), column_of("chance").clip(max=1), column_of("luck")
    kept = np.minimum(np.ceil(copies * chance - luck), copies).astype(int)
    # By their inputs first, so that the same cases meet the same folds whatever their outcomes.
    order = np.lexsort((column_of("key"), column_of("input_key"), column_of("current")))
    rows = np.repeat(order, kept[order])
    copy = np.arange(len(rows)) - np.repeat(np.cumsum(kept[order]) - kept[order], kept[order])
    current, status = column_of("current")[rows], column_of("status")[rows]

    sampled, unique_texts = [], set()
    for column in features:
        if column.is_number:
            sampled.append(Feature(column.name, column_of(column.key)[rows]))
            continue
        numbers, labels = pd.factorize(found[column.key].to_pandas(), sort=True)
        sampled.append(_category(column.name, numbers[rows], list(labels), current))
        unique_texts |= {column.name} if len(labels) > max(0.9 * (numbers[rows] >= 0).sum(), 20) else set()
    sample = Sample(
        current=current,
        scored=status == 0,
        pending=status >= FIRST_PENDING,
        immature=status == STATUS[IMMATURE],
        outcome=column_of("y")[rows],
        score=column_of("p")[rows],
        decision=column_of("d")[rows],
        true_class_score=column_of("q")[rows],
        chances=np.column_stack([column_of(f"chance{place}")[rows] for place in range(classes)]) if classes else None,
        row_weight=np.where((status == 0) | (status >= FIRST_PENDING), column_of("w")[rows], 0.0),
        exposure=column_of("exposure")[rows],
        inclusion=np.where(copies * chance >= 1, kept / copies, chance)[rows],
        draw=(copy + luck[rows]) / copies[rows] / base[current.astype(int)],
        day=column_of("day")[rows].astype(np.int64) if columns.time else None,
        cluster=codes(column_of("cluster")[rows]) if columns.cluster else None,
        delay=column_of("delay")[rows],
        hour=column_of("hour")[rows],
        ids=column_of("id")[rows] if columns.id else None,
        features=tuple(sampled),
    )
    return Drawn(sample, bool(base.min() == 1), unique_texts)


def _sizes(db: Database, metric: Metric) -> list[str]:
    """SQL for a row's part in the metric, in each period; it averages 1."""
    parts = tuple(f"abs(({ingredient})::double)" for ingredient in metric.ingredients)
    found = totals.exact(db, [replace(metric, ingredients=parts, cell=())], "0")[0]
    sizes = []
    for period in (found.reference, found.current):
        # Rounded, so that the last digits of a sum cannot change who is drawn.
        means = [float(f"{total / max(period.scored, 1):.3g}") for total in period.sums[metric.name].sum(axis=0)]
        terms = [
            f"w * {part} / {sql.literal(mean * len(parts))}" for part, mean in zip(parts, means, strict=True) if mean
        ]
        sizes.append(" + ".join(terms) or "0")
    return sizes


def _category(name: str, numbers: np.ndarray, labels: list[str], current: Bools) -> Feature:
    """Levels in order of size, with the rare ones pooled."""
    counts = np.array(
        [np.bincount(numbers[period & (numbers >= 0)], minlength=len(labels)) for period in (~current, current)]
    )
    common = np.flatnonzero(counts.max(axis=0, initial=0) >= MIN_LEVEL_ROWS)
    common = common[np.argsort(-counts.sum(axis=0)[common], kind="stable")][:MAX_LEVELS]
    places = np.full(len(labels) + 1, float(len(common)))
    places[common], places[-1] = np.arange(len(common)), np.nan
    return Feature(
        name,
        places[numbers],
        (*(labels[level] for level in common), *[RARE] * (len(common) < len(labels))),
        numbers + 1,
    )
