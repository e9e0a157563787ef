"""The classes of a classifier, and SQL that numbers them."""

from collections import Counter
from dataclasses import dataclass

from likeforlike import sql
from likeforlike.errors import DataError, SettingsError, suggestion
from likeforlike.formats import clip, listing
from likeforlike.limits import MAX_CLASSES, MIN_LEVEL_ROWS
from likeforlike.monitor import Monitor
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.text_columns import MISSING_WORDS

UNREADABLE = -1
YES, NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
NO_OUTCOME = {*MISSING_WORDS, "nan", "inf", "-inf"}


@dataclass(frozen=True)
class Labelled:
    """A column of labels, with the rows of each as DuckDB writes it."""

    cell: str
    kind: str
    rows: dict[str, int]

    @classmethod
    def read(cls, db: Database, relation: str, cell: str, name: str) -> "Labelled":
        kind = db.types(f"(select {cell} as cell from {relation})")["cell"]
        if db.value(f"select approx_count_distinct({cell}) from {relation}") < 4 * MAX_CLASSES:
            rows = db.rows(
                f"select cell::varchar, count(*) from (select {cell} as cell from {relation}) where cell is not "
                "null group by cell order by 1"
            )
            if len(rows) <= MAX_CLASSES:
                return cls(cell, kind, dict(rows))
        raise DataError(
            f'Column {name!r} has more than {MAX_CLASSES} classes, which is the limit. Is the task "regression"?'
        )

    def numbered(self, number_of: dict[str, int]) -> str:
        numbers = [number_of.get(tidy(label)) for label in self.rows]
        return (
            f"({sql.literal(numbers)}::int[])[list_position({sql.literal(list(self.rows))}::{self.kind}[], "
            f"{self.cell})]"
        )


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    number_of: dict[str, int]  # by tidied label; a label that is absent means no outcome


def tidy(label: object) -> str:
    """A label without the differences of storage: 1.0 is 1, and TRUE is true."""
    text = str(label).strip().casefold()
    whole, point, zeros = text.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not zeros.strip("0") else text


def _tally(columns: list[Labelled]) -> tuple[Counter[str], dict[str, str]]:
    rows: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for column in columns:
        for label, count in column.rows.items():
            rows[tidy(label)] += count
            spelling.setdefault(tidy(label), label.strip() if tidy(label) != label.split(".")[0] else tidy(label))
    return rows, spelling


def binary(monitor: Monitor, reference: Labelled, others: list[Labelled]) -> Classes:
    """The reference says what the two classes are. Any other label is unreadable."""
    positive, column = None if monitor.positive is None else tidy(monitor.positive), monitor.columns.outcome
    (before, _), (everywhere, spelling) = _tally([reference]), _tally([reference, *others])
    labels = [label for label, _ in everywhere.most_common() if label not in NO_OUTCOME or label == positive]
    if labels == [positive] and positive not in YES | NO:  # then a word such as "none" is the other class
        labels += [label for label in ("none", "nil", "-") if label in before][:1]
    known = [label for label, _ in before.most_common() if label in labels] or labels
    shown = listing([repr(clip(spelling[label], 30)) for label in known])
    if set(known) <= YES | NO and (positive is None or positive in YES | NO):
        yes, no = (NO, YES) if positive in NO else (YES, NO)
    elif len(known) > 2:
        raise DataError(
            f"Column {column!r} holds {shown}, and a binary task has two classes. Leave unknown outcomes empty."
        )
    elif positive is None:
        raise SettingsError(
            f"Column {column!r} holds {shown}. Say which is the positive class with the setting positive."
        )
    elif positive not in labels and len(labels) > 1:
        raise SettingsError(
            f"positive: column {column!r} has no {monitor.positive!r}. "
            f"{suggestion(positive, map(spelling.__getitem__, known))}"
        )
    else:
        yes, no = {positive}, set([label for label in (*known, *labels) if label != positive][:1])
    names = [
        next((spelling[label] for label in (*known, *labels) if label in side), default)
        for side, default in ((no, "negative"), (yes, "positive"))
    ]
    return Classes(tuple(names), {label: 1 if label in yes else 0 if label in no else UNREADABLE for label in labels})


def multiclass(monitor: Monitor, outcomes: list[Labelled], predictions: list[Labelled]) -> Classes:
    (predicted, _), (rows, spelling) = _tally(predictions), _tally([*outcomes, *predictions])
    declared = {tidy(label): label for label in monitor.columns.probabilities}
    # "NA" or "none" is a class only where the model knows it as one.
    labels = sorted(
        label
        for label in {*rows, *declared}
        if label not in NO_OUTCOME or label in declared or (label in predicted and label.isalpha() and label != "nan")
    )
    for column in outcomes[:1]:
        spellings = Counter(tidy(label) for label in {label.strip() for label in column.rows} if label.isalpha())
        if twice := [label for label in labels if spellings[label] > 1]:
            raise DataError(
                f"Column {monitor.columns.outcome!r} has classes that differ only in case, such as {twice[0]!r}. "
                "Make them the same, or rename one."
            )
    if len(labels) > MAX_CLASSES:
        raise DataError(f"The outcomes and predictions have {len(labels):,} classes; the limit is {MAX_CLASSES}.")
    if declared and (
        lacking := [label for label in _tally(outcomes[:1])[0] if label in labels and label not in declared]
    ):
        raise SettingsError(f"columns.probabilities has no column for the class {clip(spelling[lacking[0]])!r}.")
    common = {
        tidy(label)
        for column in (*outcomes, *predictions)
        for label, size in column.rows.items()
        if size >= MIN_LEVEL_ROWS
    }
    names = [
        declared.get(label) or (spelling[label] if label in common else f"rare class {place + 1}")
        for place, label in enumerate(labels)
    ]
    return Classes(tuple(names), {label: place for place, label in enumerate(labels)})
