"""Look at a log and propose a monitor file for it."""

import json
import os
import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from likeforlike import sql
from likeforlike.errors import DataError
from likeforlike.monitor import Source
from likeforlike.tasks.pages import render
from likeforlike.tasks.reading.classes import NO, NO_OUTCOME, YES, tidy
from likeforlike.tasks.reading.database import Database, open_database
from likeforlike.tasks.reading.sources import CATEGORY, NUMBER, TIME, Sources, Table, format_of

ROWS = 20_000
WORDS = {
    "prediction": "prediction predicted pred yhat hat expected forecast proba probability prob p score estimate risk",
    "outcome": "outcome actual label target truth true observed y result",
    "time": "scored predicted timestamp time date created",
    "known_at": "known resolved settled labelled labeled closed",
    "id": "id uuid key",
    "version": "version",
    "weight": "weights",
    "exposure": "exposure",
    "period": "period split set dataset phase cohort batch year quarter month week site",
}


@dataclass
class Proposal:
    roles: dict[str, str] = field(default_factory=dict)
    task: str = "regression"
    metric: str = "mae"
    positive: str | None = None
    probabilities: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)

    @property
    def taken(self) -> set[str]:
        return {*self.roles.values(), *self.probabilities.values(), *self.ignore}


def propose(source: Source, destination: Path) -> str:
    with open_database() as db:
        sources = Sources(db, Path.cwd(), None)
        path = sources.files(source)[0]
        if format_of(path, source) == "duckdb" and not source.table:
            source = source.model_copy(update={"table": _likeliest_table(sources.tables(path))})
        table = sources.open(source)
        usable = [
            name
            for name, kind in table.types.items()
            if any(pattern.fullmatch(kind) for pattern in (NUMBER, CATEGORY, TIME))
        ]
        cells = ", ".join(f"{_cell(table, name)} as {sql.name(name)}" for name in usable)
        rows = db.connection.execute(
            f"select {cells or 'null'} from {table.relation} using sample reservoir({ROWS} rows) repeatable (1)"
        ).df()
        if rows.empty or len(usable) < 2:
            raise DataError(f"{source.path} needs rows, and columns for an outcome and a prediction.")
        found = _roles(table, rows)
        periods, defining = _periods(db, table, rows, found)
    features = [name for name in usable if name not in found.taken | {defining}]
    segments = [
        name
        for name in features
        if name not in rows.select_dtypes("number")
        and 1 < rows[name].nunique() <= 20
        and rows[name].notna().mean() > 0.9
    ]
    written = Path(source.path).expanduser()
    return render.template(
        "monitor.toml.txt",
        quoted=lambda value: json.dumps(value, ensure_ascii=False),
        name=source.table or re.sub(r"[*?]", "", written.name.split(".")[0]) or written.absolute().parent.name,
        path=(written if written.is_absolute() else Path(os.path.relpath(written, destination.parent))).as_posix(),
        table=source.table,
        found=found,
        periods=periods,
        segments=sorted(segments, key=lambda name: rows[name].nunique())[:3],
        features=features,
    )


def _cell(table: Table, name: str) -> str:
    return f"{sql.name(name)}::double" if NUMBER.fullmatch(table.types[name]) else table.label_of(name)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _named(role: str, names: list[str]) -> list[str]:
    """The names that hold one of the role's words, likeliest first."""
    return list(
        dict.fromkeys(name for word in WORDS[role].split() for name in sorted(names, key=len) if word in _words(name))
    )


def _likeliest_table(tables: dict[str, tuple[str, list[str]]]) -> str:
    def likeness(name: str) -> tuple[int, int]:
        columns = tables[name][1]
        return sum(bool(_named(role, columns)) for role in ("prediction", "outcome", "time")), len(columns)

    if not tables:
        raise DataError("The database has no tables.")
    return max(tables, key=likeness)


def _roles(table: Table, rows: pd.DataFrame) -> Proposal:
    found = Proposal()
    times = [name for name in rows if TIME.fullmatch(table.types[str(name)])]
    others = [name for name in map(str, rows) if name not in times]
    numbers = [name for name in others if name in rows.select_dtypes("number")]
    known = _named("known_at", list(map(str, times)))[: len(times) - 1]
    scoring = [name for name in map(str, times) if name not in known]
    candidates = {
        "time": [*_named("time", scoring), *scoring],
        "known_at": known,
        "id": [name for name in _named("id", others) if rows[name].nunique() > 0.98 * len(rows)],
        "version": [name for name in _named("version", others) if _words(name) <= {"model", "version"}],
        "exposure": _named("exposure", numbers),
        "weight": [name for name in numbers if tidy(name) in ("sample_weight", "row_weight", "case_weight")],
    }
    found.roles = {role: names[0] for role, names in candidates.items() if names}
    others = [name for name in others if name not in found.taken and rows[name].notna().any()]
    predictions = _named("prediction", others) or [name for name in others if name in numbers] or others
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
        .head(ROWS)
        .map(lambda value: f"{value:g}" if isinstance(value, float) else value)
        .value_counts(ascending=True)
    )
    return [str(label) for label in counts.index if tidy(label) not in NO_OUTCOME]


def _fit(rows: pd.DataFrame, prediction: str, outcome: str) -> float:
    """How much the first column looks like a prediction of the second."""
    predicted, actual = rows[prediction], rows[outcome]
    fit = (
        2.0 * bool(_named("outcome", [outcome]))
        + bool(_words(prediction) & _words(outcome))
        - 2.0 * bool(_named("prediction", [outcome]))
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


def _task(found: Proposal, rows: pd.DataFrame, numbers: list[str]) -> None:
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


def _periods(db: Database, table: Table, rows: pd.DataFrame, found: Proposal) -> tuple[list[str], str | None]:
    """The settings of each period, and the column that defines them if time does not."""
    if when := found.roles.get("time"):
        ((first, last),) = db.rows(
            f"select min({sql.name(when)})::date, max({sql.name(when)})::date from {table.relation}"
        )
        days = sorted(date.fromisoformat(text[:10]) for text in rows[when].dropna())
        if first and first < last:
            length, end = timedelta(min(28, ((last - first).days + 1) // 2)), last + timedelta(1)
            has_a_gap = not any(end - 2 * length <= day < end - length for day in days)
            if abs((date.today() - last).days) <= 3 and not has_a_gap:
                return ['relative = "previous"', f'last = "{length.days}d"'], None
            middle = max((day for day in days if day < end - length), default=first) + timedelta(1)
            return [
                f"start = {max(middle - length, first)}, end = {middle}",
                f"start = {end - length}, end = {end}",
            ], None

    few = [
        name
        for name in map(str, rows)
        if name not in found.taken - {found.roles.get("version")} and 1 < rows[name].nunique() <= 30
    ]
    # Periods are usually logged one after the other, so their column hardly changes from one id to the next.
    in_order = rows.sort_values(found.roles["id"]) if "id" in found.roles else rows
    blocked = [name for name in few if (in_order[name] != in_order[name].shift()).sum() == rows[name].nunique()]
    column = next(iter([*_named("period", blocked), *_named("period", few), *blocked, *few]), None)
    if column is None:
        raise DataError(
            f"{table.label} has no time column, and none that could tell two periods apart. Add one, "
            "or write the monitor file with a source for each period."
        )
    values = sorted(
        rows[column].dropna().unique(),
        key=lambda value: (tidy(value)[:3] not in ("ref", "tra", "val", "bas", "old", "bef"), value),
    )
    shown = column if re.fullmatch("[a-z]+_[a-z_]+|year|period", column) else sql.name(column)
    conditions = [
        f"{shown} = {f'{value:.15g}' if isinstance(value, float) else sql.literal(value)}"
        for value in (values[0], values[-1])
    ]
    return [f"where = {json.dumps(condition, ensure_ascii=False)}" for condition in conditions], column
