"""What can be said of rows that have no outcome yet, and which of them to label."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from likeforlike.formats import day_text
from likeforlike.limits import MIN_OUTCOMES, MISSING
from likeforlike.results import ClassBalance, Export, Outlook, Overlap, Prevalence
from likeforlike.stats import overlap
from likeforlike.stats.influence import Figure
from likeforlike.stats.sample import Sample
from likeforlike.stats.verdict import BLAME_LEVEL
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.class_balance import class_balance
from likeforlike.tasks.reading.mapping import FIRST_PENDING, IMMATURE, STATUS
from likeforlike.tasks.reweighting import Comparison
from likeforlike.tasks.snapshot import Snapshot

WORTH_A_FORECAST = 0.1  # the share of today's rows that must lack an outcome
POWER = 0.9
MIN_LABELS = 100


@dataclass(frozen=True)
class Forecast:
    outlook: Outlook | None = None
    overlap: Overlap | None = None
    carriers: dict[str, float] = field(default_factory=dict)
    prevalence: Prevalence | None = None
    class_balance: ClassBalance | None = None
    request: Export | None = None
    labels_needed: int | None = None


def outlook(snapshot: Snapshot, aligned: Aligned) -> Forecast:
    sample, comparable = (
        aligned.sample,
        not aligned.alignment.blocking and snapshot.totals.reference.scored >= MIN_OUTCOMES,
    )
    prevalence, balance_of_classes = class_balance(snapshot, sample, comparable) if snapshot.classes else (None, None)
    result = Forecast(prevalence=prevalence, class_balance=balance_of_classes)
    waiting = {row.reason: row.rows.current for row in snapshot.excluded if STATUS[row.reason] >= FIRST_PENDING}
    awaiting, young = snapshot.totals.current.scored < MIN_OUTCOMES, waiting.get(IMMATURE, 0)
    if awaiting:
        rows, target = sum(waiting.values()) + snapshot.totals.current.scored, sample.pending | sample.scored
    else:
        rows, target = (young, sample.immature) if young else (sum(waiting.values()), sample.pending)
    wanted = awaiting or young or rows >= WORTH_A_FORECAST * snapshot.totals.current.rows
    if not (comparable and wanted) or (target & sample.current).sum() < MIN_OUTCOMES:
        return result
    comparison = Comparison.of(snapshot, sample.take(np.where(sample.current, target, sample.scored)))
    if comparison is None:
        return result
    balance, objection = comparison.adjustment.balance, comparison.objection
    figure = (
        None if objection or balance is None else balance.reweighted(comparison.scores, comparison.sample.noise.day)
    )
    expected = comparison.sample.noise.of(figure).estimate() if figure else None
    reason = None if expected else objection or f"{snapshot.metric.label} is undefined on the reweighted rows"
    result = replace(
        result, outlook=Outlook(rows, expected, reason, overlap.gaps(comparison.sample, comparison.adjustment))
    )
    if not awaiting:
        return result
    reference = snapshot.metrics[snapshot.metric.name].reference or 0.0
    needed = _labels_needed(comparison, figure, snapshot.metric.margin(reference, snapshot.monitor.tolerance))
    return replace(
        result,
        overlap=overlap.assess(comparison.sample, comparison.adjustment),
        carriers=comparison.carriers(expected.value - reference) if expected else {},
        request=_request(snapshot, sample, needed),
        labels_needed=needed,
    )


def _labels_needed(comparison: Comparison, expected: Figure | None, margin: float) -> int:
    """The rows to label so that a change of one margin shows, nine times in ten, at the level that blame needs."""
    sample, balance = comparison.sample, comparison.adjustment.balance
    weight = balance.cell_weight if balance and expected else sample.weight * ~sample.current
    loss = comparison.scores.linear(weight)
    surprise = loss - (balance.expected(loss) if balance and expected else Figure.mean(loss, weight).value)
    per_row = Figure.mean(sample.row_weight * surprise**2, weight).value / float(np.mean(sample.uniform.row_weight))
    allowed = (margin / float(ndtri((1 + BLAME_LEVEL) / 2) + ndtri(POWER))) ** 2
    # The reference's own noise takes its share of what is allowed, but cannot be bought off with labels.
    floor = sample.noise.of(Figure.mean(surprise, weight)).error ** 2
    return max(math.ceil(per_row / max(allowed - floor, allowed / 4)), MIN_LABELS) if allowed else len(sample)


def _request(snapshot: Snapshot, sample: Sample, needed: int) -> Export | None:
    names = snapshot.monitor.columns
    candidates = np.flatnonzero(sample.current & sample.pending & ~sample.immature & (sample.draw < 1))
    rows = candidates[np.argsort(sample.draw[candidates], kind="stable")][:needed]
    if not len(rows):
        return None
    columns: dict[str, list[object]] = {}
    if names.id and sample.ids is not None:
        columns[names.id] = sample.ids[rows].tolist()
    else:  # without an id, a row can only be found again by what it holds
        if names.time and sample.day is not None:
            columns[names.time] = list(map(day_text, sample.day[rows]))
        for feature in (*sample.features, snapshot.prediction_of(sample)):
            labels = np.array([*(feature.levels or ()), MISSING], object)
            columns[feature.name] = (labels[feature.bins] if feature.levels else feature.values)[rows].tolist()
    return Export("to_label.csv", columns | {names.outcome: [""] * len(rows)}, len(rows))
