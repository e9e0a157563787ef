"""Step 1: pull both periods, reconcile their rows, total the metrics and draw the sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from scipy.special import logit

from likeforlike import sql
from likeforlike.errors import DataError, SettingsError, suggestion
from likeforlike.formats import count, day_text, percent
from likeforlike.limits import MIN_LEVEL_ROWS
from likeforlike.monitor import Monitor
from likeforlike.results import PERIODS, Day, Exclusion, Pair
from likeforlike.stats import metrics
from likeforlike.stats.metrics import METRICS, Metric
from likeforlike.stats.sample import Feature, Sample
from likeforlike.tasks import sampling, totals
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.extraction import Extract, extract
from likeforlike.tasks.reading.mapping import FIRST_PENDING, OUT_OF_RANGE, STATUS
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.reading.sources import Sources
from likeforlike.tasks.sampling import Drawn
from likeforlike.tasks.survey import survey
from likeforlike.tasks.totals import Totals

EXACT_RANKS = 400_000  # up to this many rows, AUC ranks every distinct score
RANKS = 8_192
VERSION_DRIFT = 0.1  # of the rows
NOT_PROBABILITIES = 0.05


@dataclass(frozen=True)
class Snapshot:
    db: Database
    job: Job
    extract: Extract
    metric: Metric
    totals: Pair[Totals]
    metrics: dict[str, Pair[float | None]]
    has_probabilities: bool
    score_rank: str
    excluded: tuple[Exclusion, ...]
    versions: Pair[dict[str, float]]
    repeated_ids: Pair[int]
    last_day: date | None
    fingerprint: str
    trend: tuple[Day, ...]
    drawn: Drawn

    @property
    def monitor(self) -> Monitor:
        return self.job.monitor

    @property
    def classes(self) -> tuple[str, ...]:
        return self.extract.classes.names if self.extract.classes else ()

    @property
    def same_model(self) -> bool:
        """One version throughout, or the reference's versions in about the same shares."""
        before, now = self.versions.reference, self.versions.current
        gained = sum(max(share - before.get(name, 0), 0) for name, share in now.items())
        return self.job.release is None and (not before or (set(now) <= set(before) and gained < VERSION_DRIFT))

    @property
    def one_version(self) -> bool:
        return self.same_model and len({*self.versions.reference, *self.versions.current}) < 2

    def outcome_of(self, sample: Sample) -> Feature:
        return Feature(self.monitor.columns.outcome, sample.outcome, self.classes or None)

    def prediction_of(self, sample: Sample) -> Feature:
        name = self.monitor.columns.prediction
        return (
            Feature(name, sample.decision, self.classes)
            if self.monitor.task == "multiclass"
            else Feature(name, sample.score)
        )


def check_metric(monitor: Monitor) -> None:
    known = METRICS[monitor.task]
    if monitor.metric and monitor.metric not in known:
        raise SettingsError(
            f"metric: {monitor.metric!r} is not a {monitor.task} metric. {suggestion(monitor.metric, known)}"
        )


def snapshot(sources: Sources, job: Job) -> Snapshot:
    db, monitor = sources.db, job.monitor
    check_metric(monitor)
    found = extract(sources, job)
    surveyed = survey(db, monitor.columns, found.schema.features)
    census = db.records(sql.render("census"))
    excluded = _exclusions(census)
    usable = [row for row in census if row["status"] == 0 or row["status"] >= FIRST_PENDING]
    _check_usable(monitor, found, census, excluded)
    has_probabilities = (
        any(row["has_probabilities"] for row in usable)
        if monitor.task == "binary"
        else bool(monitor.columns.probabilities)
    )
    allowed = metrics.allowed(monitor.task, has_probabilities)
    if monitor.metric and monitor.metric not in allowed:
        fix = "Give columns.probabilities" if monitor.task == "multiclass" else "Log probabilities"
        raise SettingsError(
            f"metric: {monitor.metric} needs probabilities, and the log has only decisions. {fix}, or use error_rate."
        )
    metric = allowed[monitor.metric or next(iter(allowed))]
    score_rank = _score_rank(usable) if "auc" in allowed else "0"
    sums = totals.exact(db, list(allowed.values()), score_rank)[0]
    repeats = dict(db.rows(sql.render("repeated_ids"))) if monitor.columns.id else {}
    last_day = max((row["last_day"] for row in census if row["current"] and row["last_day"] is not None), default=None)
    classes = len(found.classes.names) if found.classes else 0
    return Snapshot(
        db=db,
        job=job,
        extract=found,
        metric=metric,
        totals=sums,
        metrics={name: totals.values(each, sums) for name, each in allowed.items()},
        has_probabilities=has_probabilities,
        score_rank=score_rank,
        excluded=excluded,
        versions=_versions(db) if monitor.columns.version else Pair({}, {}),
        repeated_ids=Pair(repeats.get(False, 0), repeats.get(True, 0)),
        last_day=None if last_day is None else date.fromisoformat(day_text(last_day)),
        fingerprint=surveyed.fingerprint,
        trend=_trend(db, monitor) if monitor.columns.time else (),
        drawn=sampling.draw(db, monitor.columns, found.schema.features, metric, sums, surveyed.rows_repeat, classes),
    )


def _check_usable(
    monitor: Monitor, found: Extract, census: list[dict[str, Any]], excluded: Sequence[Exclusion]
) -> None:
    def share(period: bool, status: int) -> float:
        rows = {row["status"]: row["rows"] for row in census if row["current"] == period}
        return float(rows.get(status, 0) / sum(rows.values()))

    # In one period alone, that is a change of definition. In both, the rows that are left would be a biased few.
    stray = min(share(period, STATUS[OUT_OF_RANGE]) for period in (False, True))
    if monitor.task != "regression" and stray > NOT_PROBABILITIES:
        wanted = (
            f"Column {monitor.columns.prediction!r} must hold probabilities from 0 to 1, or decisions"
            if monitor.task == "binary"
            else "columns.probabilities must sum to 1"
        )
        raise DataError(
            f"{wanted}, and at least {percent(stray)} of each period's rows do not. Convert them in source.query."
        )
    if not share(False, 0):
        reasons = "; ".join(f"{row.reason}: {count(row.rows.reference)}" for row in excluded if row.rows.reference)
        raise DataError(
            f"The reference period ({found.windows[0]}) has no row with a usable outcome and prediction ({reasons})."
        )


def _exclusions(census: list[dict[str, Any]]) -> tuple[Exclusion, ...]:
    rows = {(row["current"], row["status"]): row["rows"] for row in census}
    found = [
        Exclusion(reason, Pair(rows.get((False, status), 0), rows.get((True, status), 0)))
        for reason, status in STATUS.items()
    ]
    return tuple(exclusion for exclusion in found if exclusion.rows.reference or exclusion.rows.current)


def _score_rank(census: list[dict[str, Any]]) -> str:
    """SQL that orders the scores, in narrow bands of log-odds when there are too many to keep apart."""
    if sum(row["rows"] for row in census) <= EXACT_RANKS:
        return "p"
    ends = np.array([min(row["lowest_score"] for row in census), max(row["highest_score"] for row in census)])
    width = float(np.ptp(logit(ends.clip(1e-9, 1 - 1e-9)))) or 1.0
    return (
        "case when p between 0 and 1 then floor(ln((p + 1e-9) / (1 - p + 1e-9)) * "
        f"{sql.literal(round(RANKS / width, 3))}) end"
    )


def _versions(db: Database) -> Pair[dict[str, float]]:
    found = db.rows(sql.render("version_shares"))
    return Pair(*({name: share for current, name, share in found if current == period} for period in (False, True)))


def _trend(db: Database, monitor: Monitor) -> tuple[Day, ...]:
    actual, expected = ("y", "p") if monitor.task != "multiclass" else ("(y = d)::int", "null::double")
    found = db.rows(
        sql.render("trend", actual=actual, expected=expected, first_pending=FIRST_PENDING, min_rows=MIN_LEVEL_ROWS)
    )
    return tuple(Day(day, PERIODS[current], rows, outcome, score) for day, current, rows, outcome, score in found)
