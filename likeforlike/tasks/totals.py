"""A metric's ingredients: summed exactly over every row, or row by row for the sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from likeforlike import sql
from likeforlike.results import PERIODS, Pair
from likeforlike.stats.arrays import Floats, codes, totals
from likeforlike.stats.metrics import Metric, Scores
from likeforlike.stats.sample import Sample
from likeforlike.tasks.reading.database import Database


@dataclass(frozen=True)
class Totals:
    """One group of rows in one period."""

    rows: int
    scored: int
    weight: float
    sums: dict[str, Floats]  # by metric
    cells: dict[str, Floats]  # what each row of those sums stands for

    def value(self, metric: Metric) -> float | None:
        return metric.value(self.sums[metric.name]) if self.scored else None


NO_ROWS = Totals(0, 0, 0.0, {}, {})
WEIGHT = "0", "(1)::double"  # the cell and the ingredient whose sum is the weight


def _guarded(metric: Metric, ingredient: str) -> str:
    value = f"({ingredient})::double"
    if ingredient == "1":
        return value
    value = f"coalesce({value}, 'nan'::double)" if metric.needs_probabilities else value
    valid = f"{metric.outcome_range.format('y')} and {metric.prediction_range.format('p')}"
    return value if valid == "true and true" else f"case when {valid} then {value} else 'nan'::double end"


def _parts(metric: Metric) -> list[tuple[str, str]]:
    cells = metric.cell or ("0",) * len(metric.ingredients)
    return [(cell, _guarded(metric, ingredient)) for cell, ingredient in zip(cells, metric.ingredients, strict=True)]


def exact(db: Database, metrics: Sequence[Metric], score_rank: str, group: str = "0") -> dict[Any, Pair[Totals]]:
    """The totals of each value of `group`."""
    parts = list(dict.fromkeys([WEIGHT, *(part for metric in metrics for part in _parts(metric))]))
    by_cell = {cell: [ingredient if own == cell else None for own, ingredient in parts] for cell, _ in parts}
    found = db.connection.execute(sql.render("sums", parts_by_cell=by_cell, group=group, score_rank=score_rank)).df()
    columns = {name: found[name].to_numpy() for name in found if name != "grouped"}
    result: dict[Any, list[Totals]] = {}
    groups: dict[Any, Any] = found.groupby(["current", "grouped"], dropna=False).indices
    for (current, value), rows in groups.items():
        plain = rows[columns["branch"][rows] == 0]
        scored, sums, keys = rows[columns["is_scored"][rows]], {}, {}
        for metric in metrics:
            own = scored[np.isin(columns["branch"][scored], [list(by_cell).index(cell) for cell, _ in _parts(metric)])]
            keys[metric.name], places = np.unique(columns["cell"][own], return_inverse=True)
            sums[metric.name] = np.column_stack(
                [totals(places, columns[f"sum{parts.index(part)}"][own]) for part in _parts(metric)]
            )
        counts = columns["rows"][plain]
        counted = Totals(
            int(counts.sum()),
            int(counts @ columns["is_scored"][plain]),
            float(columns["sum0"][plain].sum()),
            sums,
            keys,
        )
        result.setdefault(None if pd.isna(value) else value, [NO_ROWS, NO_ROWS])[int(current)] = counted
    return {value: Pair(*both) for value, both in result.items()}


def blended(metric: Metric, groups: Sequence[Totals], weights: Sequence[float]) -> float | None:
    """The metric over several groups, as if each had this much weight."""
    if not groups:
        return None
    places = codes(np.concatenate([group.cells[metric.name] for group in groups]))
    sums = np.concatenate(
        [group.sums[metric.name] * weight / group.weight for group, weight in zip(groups, weights, strict=True)]
    )
    return metric.value(np.column_stack([totals(places, column) for column in sums.T]))


def values(metric: Metric, both: Pair[Totals]) -> Pair[float | None]:
    """The metric in each period, with the reason where it has no value."""
    periods = both.reference, both.current
    reasons = [
        f"in the {name} period, {metric.undefined if period.scored else 'no row has a usable outcome'}"
        for name, period in zip(PERIODS, periods, strict=True)
        if period.value(metric) is None
    ]
    return Pair(*(period.value(metric) for period in periods), reason="; ".join(reasons) or None)


def row_scores(metric: Metric, sample: Sample, score: Floats | None = None, decision: Floats | None = None) -> Scores:
    """The ingredients of the sample's rows, or of other predictions for them; zero where a row is not scored."""
    score, decision = sample.score if score is None else score, sample.decision if decision is None else decision
    return scores_of(
        metric,
        {"y": np.where(sample.scored, sample.outcome, np.nan), "p": score, "d": decision, "q": sample.true_class_score},
    )


@cache
def _calculator() -> duckdb.DuckDBPyConnection:
    """An empty database that evaluates SQL on arrays. Starting one costs more than using it."""
    return duckdb.connect(config={"threads": 1})


def scores_of(metric: Metric, columns: dict[str, Floats]) -> Scores:
    parts = _parts(metric)
    selected = [f"case when y is null then 0 else {ingredient} end" for _, ingredient in parts] + [
        f"coalesce({cell}, 0)" for cell, _ in parts
    ]
    with _calculator().cursor() as connection:
        connection.register("scored", {name: np.ascontiguousarray(column) for name, column in columns.items()})
        cells = ", ".join(f"({cell})::double as c{place}" for place, cell in enumerate(selected))
        found = connection.execute(f"select {cells} from (select *, p as score_rank from scored)").fetchnumpy()
    table = np.array([np.ma.filled(column, np.nan) for column in found.values()])
    return Scores.of(metric, table[: len(parts)], table[len(parts) :])
