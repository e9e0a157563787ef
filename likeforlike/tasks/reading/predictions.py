"""SQL for each period's outcome and prediction, as numbers, for each task."""

from dataclasses import dataclass

from likeforlike import sql
from likeforlike.errors import SettingsError
from likeforlike.monitor import Monitor
from likeforlike.stats.metrics import METRICS
from likeforlike.tasks.reading import classes
from likeforlike.tasks.reading.classes import UNREADABLE, Classes, Labelled
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.sources import NUMBER, Table


@dataclass(frozen=True)
class Scoring:
    y: str
    p: str
    outcome_in_range: str
    prediction_in_range: str
    decision: str = "0"
    probabilities: str | None = None


def number(monitor: Monitor, table: Table, role: str, default: str = "1") -> str:
    column = table.find(getattr(monitor.columns, role))
    if column and not (NUMBER.fullmatch(table.types[column]) or table.types[column] in ("BOOLEAN", '"NULL"')):
        raise SettingsError(f"columns.{role}: {column!r} must hold numbers, and holds {table.types[column][:40]}.")
    return f"{sql.name(column) if column else default}::double"


def scoring(db: Database, monitor: Monitor, tables: list[Table]) -> tuple[Classes | None, list[Scoring]]:
    if monitor.task != "regression":
        return (_binary if monitor.task == "binary" else _multiclass)(db, monitor, tables)
    metric = METRICS["regression"][monitor.metric or "mae"]
    ranges = metric.outcome_range.format("raw_y"), metric.prediction_range.format("raw_p")
    return None, [
        Scoring(number(monitor, table, "outcome", "null"), number(monitor, table, "prediction"), *ranges)
        for table in tables
    ]


def _labels(db: Database, table: Table, name: str) -> Labelled:
    column = table.find(name)
    return Labelled.read(db, table.relation, sql.name(column) if column else "null::varchar", name)


def _binary(db: Database, monitor: Monitor, tables: list[Table]) -> tuple[Classes, list[Scoring]]:
    names = monitor.columns
    outcomes = [_labels(db, table, names.outcome) for table in tables]
    is_number = [NUMBER.fullmatch(table.types[table.find(names.prediction) or ""]) for table in tables]
    worded = [
        None if numeric else _labels(db, table, names.prediction)
        for table, numeric in zip(tables, is_number, strict=True)
    ]
    found = classes.binary(monitor, outcomes[0], [outcomes[1], *filter(None, worded)])
    known = {label: side for label, side in found.number_of.items() if side != UNREADABLE}
    sides = found.number_of | dict.fromkeys(classes.YES, 1) | dict.fromkeys(classes.NO, 0) | known
    scores = [
        f"{words.numbered(sides)}::double" if words else number(monitor, table, "prediction")
        for table, words in zip(tables, worded, strict=True)
    ]

    # Decisions may be written in the outcome's own numbers, such as 1 and 2, or with 0 as the positive class.
    if all(is_number) and found.names != ("0", "1") and all(name.lstrip("-").isdigit() for name in found.names):
        negative, positive = found.names
        in_classes = f"avg(({scores[0]} in ({negative}, {positive}))::int) > 0.99"
        if db.value(f"select {in_classes} from {tables[0].relation} where isfinite({scores[0]})"):
            other = "case when isfinite({0}) then -1 else {0} end"
            scores = [
                f"(case {score} when {positive} then 1 when {negative} then 0 else {other.format(score)} end)"
                for score in scores
            ]
    return found, [
        Scoring(
            outcome.numbered(found.number_of),
            score,
            f"raw_y <> {UNREADABLE}",
            "raw_p between 0 and 1",
            f"{score} >= {sql.literal(monitor.threshold)}",
        )
        for outcome, score in zip(outcomes, scores, strict=True)
    ]


def _multiclass(db: Database, monitor: Monitor, tables: list[Table]) -> tuple[Classes, list[Scoring]]:
    names = monitor.columns
    outcomes, predictions = (
        [_labels(db, table, name) for table in tables] for name in (names.outcome, names.prediction)
    )
    found = classes.multiclass(monitor, outcomes, predictions)
    by_class = {found.number_of[classes.tidy(label)]: name for label, name in names.probabilities.items()}
    scorings = []
    for table, outcome, prediction in zip(tables, outcomes, predictions, strict=True):
        cells = {
            place: f"{sql.name(table.require(name, 'columns.probabilities'))}::double"
            for place, name in by_class.items()
        }
        chances = f"[{', '.join(cells.get(place, '0.0') for place in range(len(found.names)))}]" if cells else None
        top, in_range = "1.0", "true"
        # Unusable probabilities take their row out only where the verdict's metric needs them.
        if cells and monitor.metric in (None, "log_loss"):
            top = f"greatest({', '.join(cells.values())}) + 0 * ({' + '.join(cells.values())})"
            in_range = "abs(list_sum(probabilities) - 1) < 0.02 and list_min(probabilities) >= 0"
        scorings.append(
            Scoring(
                outcome.numbered(found.number_of), top, "true", in_range, prediction.numbered(found.number_of), chances
            )
        )
    return found, scorings
