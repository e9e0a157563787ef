"""What can be said of rows that have no outcome yet, and which of them to label."""

import math
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
from scipy.special import ndtri

from likeforlike.limits import MIN_OUTCOMES, MISSING
from likeforlike.results import ClassBalance, Estimate, Export, Outlook, Overlap, Prevalence
from likeforlike.stats import boosting, corrections, label_shift, overlap
from likeforlike.stats.arrays import Floats, divide, shares
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import METRICS
from likeforlike.stats.sample import Sample
from likeforlike.stats.verdict import BLAME_LEVEL
from likeforlike.tasks import totals
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.reading.mapping import FIRST_PENDING, STATUS
from likeforlike.tasks.reweighting import Comparison
from likeforlike.tasks.snapshot import EPOCH, Snapshot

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
    result = _class_balance(snapshot, sample, comparable) if snapshot.classes else Forecast()
    waiting = {row.reason: row.rows.current for row in snapshot.excluded if STATUS[row.reason] >= FIRST_PENDING}
    awaiting, young = snapshot.totals.current.scored < MIN_OUTCOMES, waiting.get("younger than the horizon", 0)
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
            columns[names.time] = [str(EPOCH + timedelta(int(day))) for day in sample.day[rows]]
        for feature in (*sample.features, snapshot.prediction_of(sample)):
            labels = np.array([*(feature.levels or ()), MISSING], object)
            columns[feature.name] = (labels[feature.bins] if feature.levels else feature.values)[rows].tolist()
    return Export("to_label.csv", columns | {names.outcome: [""] * len(rows)}, len(rows))


def _class_balance(snapshot: Snapshot, sample: Sample, comparable: bool) -> Forecast:
    """Read today's class balance from its scores, as if label shift held."""
    is_binary, size = snapshot.monitor.task == "binary", len(snapshot.classes)
    # Today's rows are a simple random sample here, because the rest of the sample was drawn by outcome.
    rows = np.where(sample.current, (sample.scored | sample.pending) & (sample.draw < 1), sample.scored)
    blind = replace(sample, features=(), inclusion=np.where(sample.current, 1.0, sample.inclusion)).take(rows)
    usable = comparable and snapshot.same_model and blind.current.sum() >= MIN_OUTCOMES
    prior = label_shift.recover_prior(blind, size, is_binary) if usable else None
    reason = (
        "the score does not separate the classes well enough" if usable else "the periods' scores cannot be compared"
    )
    prevalence = _prevalence(snapshot, prior.positive if prior else None, reason) if is_binary else None
    if prior is None:
        return Forecast(prevalence=prevalence)

    known = blind.take(~blind.current)
    classes = known.outcome.astype(np.int64)
    weight = known.weight * divide(prior.shares, shares(classes, known.weight, size))[classes]
    threshold, gain = _better_threshold(known, weight) if is_binary and snapshot.has_probabilities else (None, None)
    balance = ClassBalance(
        estimated=dict(zip(snapshot.classes, prior.shares.tolist(), strict=True)),
        mixture_fits=prior.fits,
        mixture_distance=prior.distance,
        metric=totals.row_scores(snapshot.metric, known).value(weight),
        threshold=threshold,
        threshold_gain=gain,
    )
    return Forecast(prevalence=prevalence, class_balance=balance)


def _better_threshold(known: Sample, weight: Floats) -> tuple[float, Estimate]:
    moved = corrections.rethresholded(known, weight, known.noise.groups(boosting.FOLDS, seed=3), for_f1=False)
    gain = Figure.mean((moved == known.outcome) * 1.0 - (known.decision == known.outcome), weight)
    return corrections.best_threshold(known, weight, for_f1=False), known.noise.of(gain).estimate()


def _prevalence(snapshot: Snapshot, estimated: Estimate | None, reason: str) -> Prevalence:
    # Recall's sums are (true positives, positives), and specificity's (true negatives, negatives).
    before, now = (
        float(period.sums["recall"][0, 1] / period.weight) if period.scored else None
        for period in (snapshot.totals.reference, snapshot.totals.current)
    )
    share = now if snapshot.totals.current.scored >= MIN_OUTCOMES else estimated.value if estimated else None
    recall, specificity = (snapshot.metrics[name].reference for name in ("recall", "specificity"))
    moved: dict[str, float | None] = dict.fromkeys(("accuracy", "precision"))
    if share is not None and recall is not None and specificity is not None:
        cells = {"y": np.array([1.0, 1, 0, 0]), "d": np.array([1.0, 0, 1, 0]), "p": np.zeros(4)}
        weight = np.array(
            [share * recall, share * (1 - recall), (1 - share) * (1 - specificity), (1 - share) * specificity]
        )
        moved = {name: totals.scores_of(METRICS["binary"][name], cells).value(weight) for name in moved}
    reasons = ["today has no outcomes"] * (now is None) + [f"no estimate, because {reason}"] * (estimated is None)
    return Prevalence(before, now, estimated, "; ".join(reasons) or None, moved)
