"""Guess which column plays which role, and the task, from names and values."""

import re
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
import pandas as pd

from likeforlike.errors import DataError
from likeforlike.tasks.reading.classes import NO, NO_OUTCOME, YES, tidy
from likeforlike.tasks.reading.sources import TIME, Table

WORDS = {
    "prediction": "prediction predicted pred yhat hat expected forecast proba probability prob p score estimate risk",
    "outcome": "outcome actual label target truth true observed y result",
    "time": "scored predicted timestamp time date created",
    "known_at": "known resolved settled labelled labeled closed",
    "id": "id uuid key",
    "version": "version",
    "weight": "weights",
    "exposure": "exposure",
    "period": "period split set dataset phase cohort batch year quarter month week",
}


@dataclass
class Roles:
    roles: dict[str, str] = field(default_factory=dict)
    task: str = "regression"
    metric: str = "mae"
    positive: str | None = None
    probabilities: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)

    @property
    def taken(self) -> set[str]:
        return {*self.roles.values(), *self.probabilities.values(), *self.ignore}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def named(role: str, names: list[str]) -> list[str]:
    """The names that hold one of the role's words, likeliest first."""
    return list(
        dict.fromkeys(name for word in WORDS[role].split() for name in sorted(names, key=len) if word in _words(name))
    )


def guess(table: Table, rows: pd.DataFrame) -> Roles:
    found = Roles()
    times = [name for name in rows if TIME.fullmatch(table.types[str(name)])]
    others = [name for name in map(str, rows) if name not in times]
    numbers = [name for name in others if name in rows.select_dtypes("number")]
    known = named("known_at", list(map(str, times)))[: len(times) - 1]
    scoring = [name for name in map(str, times) if name not in known]
    candidates = {
        "time": [*named("time", scoring), *scoring],
        "known_at": known,
        "id": [name for name in named("id", others) if rows[name].nunique() > 0.98 * len(rows)],
        "version": [name for name in named("version", others) if _words(name) <= {"model", "version"}],
        "exposure": named("exposure", numbers),
        "weight": [name for name in numbers if tidy(name) in ("sample_weight", "row_weight", "case_weight")],
    }
    found.roles = {role: names[0] for role, names in candidates.items() if names}
    others = [name for name in others if name not in found.taken and rows[name].notna().any()]
    predictions = named("prediction", others) or [name for name in others if name in numbers] or others
    if len(others) < 2:
        raise DataError(f"{table.label} needs columns for an outcome and a prediction.")
    # A log with exposure often has the rate beside the total; the total is the one to compare.
    for rate, total in permutations([name for name in predictions[:4] if name in numbers], 2):
        for exposure in (name for name in numbers if name not in (rate, total) and name not in predictions[:4]):
            if np.allclose(rows[rate] * rows[exposure], rows[total], rtol=1e-3, equal_nan=True):
                found.roles["exposure"], found.ignore = exposure, [rate]
    pairs = [
        (prediction, outcome)
        for prediction in predictions[:8]
        for outcome in others
        if prediction != outcome and not {prediction, outcome} & found.taken
    ]
    prediction, outcome = max(pairs, key=lambda pair: _fit(rows, *pair) - 0.1 * predictions.index(pair[0]))
    found.roles = {"outcome": outcome, "prediction": prediction} | found.roles
    _task(found, rows, [name for name in numbers if name not in found.taken])
    return found


def _labels(column: pd.Series) -> list[str]:
    """Rarest first."""
    counts = (
        column.dropna()
        .map(lambda value: f"{value:g}" if isinstance(value, float) else value)
        .value_counts(ascending=True)
    )
    return [str(label) for label in counts.index if tidy(label) not in NO_OUTCOME]


def _fit(rows: pd.DataFrame, prediction: str, outcome: str) -> float:
    """How much the first column looks like a prediction of the second."""
    predicted, actual = rows[prediction], rows[outcome]
    fit = (
        2.0 * bool(named("outcome", [outcome]))
        + bool(_words(prediction) & _words(outcome))
        - 2.0 * bool(named("prediction", [outcome]))
    )
    labels = _labels(actual) if actual.nunique() <= 100 else []
    if predicted.dtype.kind != "f":
        return fit + 3 * float((predicted == actual).mean())
    if len(labels) == 2 and predicted.dropna().between(0, 1).all():
        fit += 1 + bool((predicted.dropna() % 1).any())  # a probability says more than the decision made from it
        fit += any(_words(label) <= _words(prediction) for label in labels)
        actual = (actual == actual.dropna().iloc[0]).astype(float).where(actual.notna())
    elif actual.dtype.kind != "f":
        return fit - 3
    elif (
        predicted.abs().median()
        and 0.5 < actual.replace([np.inf, -np.inf], np.nan).abs().mean() / predicted.abs().mean() < 2
    ):
        fit += 1
    return fit + (
        2 * abs(float(np.nan_to_num(predicted.rank().corr(actual.rank()))))
        if min(predicted.nunique(), actual.nunique()) > 1
        else 0
    )


def _task(found: Roles, rows: pd.DataFrame, numbers: list[str]) -> None:
    actual, predicted = rows[found.roles["outcome"]], rows[found.roles["prediction"]].dropna()
    labels = _labels(actual) if actual.nunique() <= 500 else []
    is_score = predicted.dtype.kind == "f" and bool((predicted % 1).any())
    if len(labels) == 2 and (not is_score or predicted.between(0, 1).all()) and "exposure" not in found.roles:
        found.task, found.metric = "binary", "log_loss" if is_score else "error_rate"
        if not set(map(tidy, labels)) <= YES | NO:
            means = (
                {label: predicted[actual.astype(str).map(tidy) == tidy(label)].mean() for label in labels}
                if is_score
                else {}
            )
            found.positive = max(means, key=means.__getitem__, default=labels[0])
    elif actual.dtype.kind != "f" or (not is_score and 0 < len(labels) <= 20):
        columns = {
            label: name
            for label in labels
            for name in numbers
            if _words(label) and _words(label) < _words(name) and rows[name].between(0, 1).all()
        }
        found.probabilities = dict(sorted(columns.items())) if len(columns) == len(labels) else {}
        found.task, found.metric = "multiclass", "log_loss" if found.probabilities else "error_rate"
    elif "exposure" in found.roles and actual.min() >= 0 < predicted.min() and not (actual.dropna() % 1).any():
        found.metric = "poisson_deviance"
    if found.task != "regression":
        found.roles.pop("exposure", None)
