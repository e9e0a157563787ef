"""One pass over every column: a fingerprint of the rows, whether they repeat, and the limits on text."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike import sql
from likeforlike.errors import DataError
from likeforlike.limits import MAX_SEGMENT_VALUES
from likeforlike.monitor import Columns
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.schema import Column
from likeforlike.tasks.reading.text_columns import check_field_size

BUCKETS = 4_096
CORE = ["y", "p", "d", "q", "w", "exposure", "delay", "hour"]


@dataclass(frozen=True)
class Survey:
    fingerprint: str
    rows_repeat: bool


def row_key(columns: Columns, features: Sequence[Column]) -> str:
    parts = ["current", "status", *CORE, "day", "cluster", "id", *(column.key for column in features)]
    return f"hash(hash({', '.join(parts + ['probabilities'] * bool(columns.probabilities))}))"


def survey(db: Database, columns: Columns, features: Sequence[Column]) -> Survey:
    texts = [column for column in features if not column.is_number]
    query = sql.render("survey", key=row_key(columns, features), texts=[column.key for column in texts])
    rows, totals, *lengths = zip(*db.rows(query), strict=True)
    for column, by_bucket in zip(texts, lengths, strict=True):
        check_field_size(column.name, max(by_bucket))
        if column.is_segment and sum(rows) > MAX_SEGMENT_VALUES and _has_too_many_values(db, column):
            raise DataError(
                f"The segment {column.name!r} has more than {MAX_SEGMENT_VALUES:,} distinct values, "
                "which is the limit. Is it an id?"
            )
    # Distinct rows fill the buckets as Poisson counts would; identical ones pile up, and widen their variance.
    counts = np.pad(rows, (0, BUCKETS - len(rows)))
    return Survey(hashlib.sha256(str(sum(totals)).encode()).hexdigest()[:16], bool(counts.var() > 1.12 * counts.mean()))


def _has_too_many_values(db: Database, column: Column) -> bool:
    """The cheap count is rough, so one near the limit is made again exactly."""
    return bool(
        db.value(f"select approx_count_distinct({column.key}) from log_rows") > MAX_SEGMENT_VALUES / 2
        and db.value(f"select count(distinct {column.key}) from log_rows") > MAX_SEGMENT_VALUES
    )
