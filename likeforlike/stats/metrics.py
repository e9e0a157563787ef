"""Every metric, defined once: SQL for what each row contributes, and a function of the weighted sums.

The SQL sees `y` (the outcome, or its class number), `p` (the prediction or probability), `d` (the decided class)
and, for multiclass, `q` (the probability given to the true class).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from likeforlike.results import Direction, Estimate
from likeforlike.stats.arrays import Bools, Floats, Ints, codes, divide, totals
from likeforlike.stats.influence import Figure

CLIP = 1e-15  # probabilities are kept this far from 0, so that log loss is finite


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    ingredients: tuple[str, ...]
    formula: Callable[[Floats], float]  # of the sums: a row for each cell, a column for each ingredient
    best: Literal["lowest", "highest", "one"] = "lowest"
    cell: tuple[str, ...] = ()  # where each ingredient is summed, for a metric that needs more than totals
    gradient: Callable[[Floats], Floats] | None = None
    needs_probabilities: bool = False
    uses_threshold: bool = False
    outcome_range: str = "true"  # SQL for the values that it is defined on, with {} for the value
    prediction_range: str = "true"
    undefined: str = "there are no usable rows"
    is_mean: bool = False
    in_outcome_units: bool = False

    @property
    def needs_positive_predictions(self) -> bool:
        return self.prediction_range != "true"

    def value(self, sums: Floats) -> float | None:
        with np.errstate(all="ignore"):
            value = float(self.formula(sums)) if sums.size else np.nan
        return value if np.isfinite(value) else None

    def slopes(self, sums: Floats) -> Floats:
        if self.gradient:
            return self.gradient(sums)
        slopes = np.zeros_like(sums)
        for place in np.ndindex(sums.shape):
            step = np.zeros_like(sums)
            step[place] = 1e-6 * (abs(sums[place]) or np.abs(sums).max())
            # An empty sum cannot fall, so it is stepped upwards only.
            back = step if sums[place] else 0 * step
            slopes[place] = (self.formula(sums + step) - self.formula(sums - back)) / (step + back)[place]
        return slopes

    def bounded(self, estimate: Estimate) -> Estimate:
        """The interval, cut to the values that the metric can take."""
        return estimate if self.best == "one" else estimate.clipped(0, 1 if self.best == "highest" else np.inf)

    def margin(self, reference: float, tolerance: float) -> float:
        return tolerance * abs(1 - reference if self.best == "highest" else reference)

    def harm(self, start: float, change: float) -> float:
        """How much worse this change makes the score."""
        if self.best == "one":
            return abs(start + change - 1) - abs(start - 1)
        return change if self.best == "lowest" else -change

    def worse_sign(self, start: float) -> int:
        """The sign of a change that makes this score worse."""
        return 1 if self.harm(start, 1e-9) > 0 else -1

    def direction(self, start: float, change: float) -> Direction:
        return "worse" if self.harm(start, change) > 0 else "better"


@dataclass(frozen=True)
class Scores:
    """A metric's ingredients for each row of the sample."""

    metric: Metric
    values: Floats  # a row for each ingredient
    cells: Ints  # the same shape

    @classmethod
    def of(cls, metric: Metric, values: Floats, cell_keys: Floats) -> "Scores":
        return cls(
            metric, values, codes(cell_keys).reshape(values.shape) if metric.cell else np.zeros_like(values, int)
        )

    def take(self, rows: Bools | Ints) -> "Scores":
        cells = self.cells[:, rows] if self.metric.cell else self.values[:, :0]
        return Scores.of(self.metric, self.values[:, rows], cells.astype(float))

    def sums(self, weight: Floats) -> Floats:
        if not self.metric.cell:
            return (self.values @ weight)[None, :]
        size = int(self.cells.max(initial=0)) + 1
        return np.column_stack(
            [totals(cell, part * weight, size) for cell, part in zip(self.cells, self.values, strict=True)]
        )

    def value(self, weight: Floats) -> float | None:
        return self.metric.value(self.sums(weight))

    def linear(self, weight: Floats) -> Floats:
        """Each row's loss as the metric feels it: near these weights, the metric moves as its mean does."""
        slopes = self.metric.slopes(self.sums(weight / weight.sum()))
        return np.asarray(sum(slopes[self.cells[k], k] * part for k, part in enumerate(self.values)))

    def figure(self, weight: Floats) -> Figure | None:
        value = self.value(weight)
        return None if value is None else Figure.mean(self.linear(weight), weight).at(value)


def ratio(sums: Floats) -> float:
    return float(sums[0, 0] / sums[0, 1])


def area_under_curve(sums: Floats) -> float:
    positives, negatives = sums.T
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / (positives.sum() * negatives.sum()))


def _area_gradient(sums: Floats) -> Floats:
    positives, negatives = (sums / sums.sum(axis=0)).T
    placements = np.column_stack([np.cumsum(negatives) - negatives / 2, 1 - np.cumsum(positives) + positives / 2])
    return np.asarray((placements - area_under_curve(sums)) / sums.sum(axis=0))


def _macro_f1(sums: Floats) -> float:
    hits, actual, decided = sums.T
    return float(divide(2 * hits, actual + decided).sum() / np.count_nonzero(actual + decided))


def _macro_f1_gradient(sums: Floats) -> Floats:
    size = sums[:, 1] + sums[:, 2]
    by_size = -divide(2 * sums[:, 0], size**2)
    return np.column_stack([divide(np.full_like(size, 2), size), by_size, by_size]) / int(np.count_nonzero(size))


def _mean(name: str, label: str, loss: str, **options: object) -> Metric:
    return Metric(name, label, (loss, "1"), ratio, is_mean=True, **options)  # type: ignore[arg-type]


def _rate(name: str, top: str, bottom: str, undefined: str, label: str = "") -> Metric:
    return Metric(name, label or name, (top, bottom), ratio, "highest", uses_threshold=True, undefined=undefined)


def _log_loss(probability: str) -> Metric:
    loss = f"-ln(case when {probability} < {CLIP} then {CLIP} else {probability} end)"
    return _mean("log_loss", "log loss", loss, needs_probabilities=True)


_DECISIONS = [
    _mean("error_rate", "error rate", "y <> d", uses_threshold=True),
    _mean("accuracy", "accuracy", "y = d", best="highest", uses_threshold=True),
]
_BY_TASK = {
    "regression": [
        _mean("mae", "MAE", "abs(y - p)", in_outcome_units=True),
        _mean("mse", "MSE", "(y - p) * (y - p)"),
        Metric("rmse", "RMSE", ("(y - p) * (y - p)", "1"), lambda sums: np.sqrt(ratio(sums)), in_outcome_units=True),
        _mean(
            "poisson_deviance", "Poisson deviance", "2 * (case when y > 0 then y * ln(y / p) else 0 end - y + p)",
            outcome_range="{} >= 0", prediction_range="{} > 0",
            undefined="it needs outcomes of zero or more and predictions above zero",
        ),
        _mean(
            "gamma_deviance", "gamma deviance", "2 * (ln(p / y) + y / p - 1)",
            outcome_range="{} > 0", prediction_range="{} > 0",
            undefined="it needs outcomes and predictions above zero",
        ),
        Metric(
            "actual_over_expected", "actual over expected", ("y", "p"), ratio, "one",
            undefined="the predictions sum to zero",
        ),
    ],
    "binary": [
        _log_loss("(y * p + (1 - y) * (1 - p))"),
        _mean("brier", "Brier score", "(y - p) * (y - p)", needs_probabilities=True),
        *_DECISIONS,
        _rate("precision", "y * d", "d", "no row was predicted positive"),
        _rate("recall", "y * d", "y", "no outcome is positive"),
        _rate("specificity", "(1 - y) * (1 - d)", "1 - y", "no outcome is negative"),
        _rate("f1", "2 * y * d", "y + d", "no row is positive or predicted positive", "F1"),
        Metric(
            "auc", "AUC", ("y", "1 - y"), area_under_curve, "highest", ("score_rank", "score_rank"), _area_gradient,
            needs_probabilities=True, undefined="only one class occurs",
        ),
    ],
    "multiclass": [
        _log_loss("q"),
        *_DECISIONS,
        Metric("macro_f1", "macro F1", ("y = d", "1", "1"), _macro_f1, "highest", ("y", "y", "d"), _macro_f1_gradient),
    ],
}  # fmt: skip
METRICS = {task: {metric.name: metric for metric in metrics} for task, metrics in _BY_TASK.items()}
BIAS = _mean("bias", "actual less expected", "y - p")


def allowed(task: str, probabilities: bool) -> dict[str, Metric]:
    """The metrics that the task and data allow. The first is the default."""
    return {name: metric for name, metric in METRICS[task].items() if probabilities or not metric.needs_probabilities}
