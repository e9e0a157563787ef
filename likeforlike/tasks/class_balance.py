"""Today's class balance, read from its scores as if label shift held, and what that balance would do."""

from dataclasses import replace

import numpy as np

from likeforlike.limits import MIN_OUTCOMES
from likeforlike.results import ClassBalance, Estimate, Prevalence
from likeforlike.stats import boosting, corrections, label_shift
from likeforlike.stats.arrays import Floats, divide, shares
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import METRICS
from likeforlike.stats.sample import Sample
from likeforlike.tasks import totals
from likeforlike.tasks.snapshot import Snapshot


def class_balance(
    snapshot: Snapshot, sample: Sample, comparable: bool
) -> tuple[Prevalence | None, ClassBalance | None]:
    is_binary, size = snapshot.monitor.task == "binary", len(snapshot.classes)
    # Today's rows are a simple random sample here, because the rest of the sample was drawn by outcome.
    rows = np.where(sample.current, (sample.scored | sample.pending) & (sample.draw < 1), sample.scored)
    # With outcomes, the test within each class says more of the features than a mixture of them could.
    features = sample.features if snapshot.totals.current.scored < MIN_OUTCOMES else ()
    blind = replace(sample, features=features, inclusion=np.where(sample.current, 1.0, sample.inclusion)).take(rows)
    usable = comparable and snapshot.same_model and blind.current.sum() >= MIN_OUTCOMES
    prior = label_shift.recover_prior(blind, size, is_binary) if usable else None
    reason = (
        "the score does not separate the classes well enough" if usable else "the periods' scores cannot be compared"
    )
    prevalence = _prevalence(snapshot, prior.positive if prior else None, reason) if is_binary else None
    if prior is None:
        return prevalence, None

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
    return prevalence, balance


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
