"""What each simple correction would win back on today's rows."""

from dataclasses import dataclass, replace

import numpy as np

from likeforlike.formats import short
from likeforlike.results import Action, Estimate, Export, Remedy
from likeforlike.stats import boosting, corrections, overlap
from likeforlike.stats.arrays import Floats
from likeforlike.stats.influence import Figure
from likeforlike.stats.sample import Sample
from likeforlike.stats.verdict import BLAMING
from likeforlike.tasks import totals
from likeforlike.tasks.reweighting import Comparison, Reweighting
from likeforlike.tasks.snapshot import Snapshot

MIN_ROWS = 60


@dataclass(frozen=True)
class Remedies:
    options: tuple[Remedy, ...] = ()  # simplest first
    weighting_gain: Estimate | None = None  # of a weighted refit over a plain one
    weights: Export | None = None


def remedies(snapshot: Snapshot, found: Reweighting, verdict: str) -> Remedies:
    comparison, task, metric = found.comparison, snapshot.monitor.task, snapshot.metric
    correctable = task == "regression" or (task == "binary" and snapshot.has_probabilities)
    if not (comparison and found.terms and correctable) or comparison.sample.current.sum() < MIN_ROWS:
        return Remedies()
    sample, is_binary, positive = comparison.sample, task == "binary", metric.needs_positive_predictions
    # No one correction suits the days before a break as well as those after it.
    rows = found.start.rows if found.start and verdict in BLAMING else sample.current
    today = replace(sample, features=()).take(rows)
    judge, folds = _Judge(snapshot, today), today.noise.groups(boosting.FOLDS, seed=3)
    options, uncorrected = [], judge.figure()

    def consider(action: Action, description: str, corrected: Figure | None) -> None:
        if gain := judge.gain(uncorrected, corrected):
            options.append(Remedy(action, description, gain))

    if is_binary and metric.uses_threshold:
        for_f1 = metric.name not in ("error_rate", "accuracy")
        best = corrections.best_threshold(today, today.weight, for_f1)
        decisions = corrections.rethresholded(today, today.weight, folds, for_f1)
        consider(
            "move_threshold",
            f"Move the threshold from {short(snapshot.monitor.threshold)} to {short(best)}",
            judge.figure(None, decisions),
        )
    recalibrated = corrections.recalibrated(today, folds, is_binary, positive or metric.best == "one")
    consider("recalibrate", "Recalibrate the predictions on today's outcomes", judge.figure(recalibrated))
    if verdict in BLAMING:
        features = [feature.take(rows) for feature in comparison.adjustment.inputs]
        consider(
            "retrain",
            "Learn from today's features and outcomes",
            judge.figure(corrections.retrained(today, recalibrated, features, folds, is_binary)),
        )
    if (
        verdict not in ("population", "stable", "inconclusive")
        or found.over == "classes"
        or not comparison.adjustment.log_ratio.any()
    ):
        return Remedies(tuple(options))

    weights, before = overlap.importance_weights(sample, comparison.adjustment), sample.weight * ~sample.current
    names = {feature.name for feature in sample.features}
    terms = sorted(
        (each for each in comparison.adjustment.inputs if each.name in names),
        key=lambda each: -abs(round(found.carriers.get(each.name, 0), 9)),
    )
    refit = corrections.linear_model(sample, is_binary, terms)
    plain, weighted = (judge.figure(refit(part)[rows]) for part in (before, before * weights))
    consider("refit", "Refit a line on the reference rows as they are", plain)
    consider("refit_with_weights", "Refit a line on the reference rows, weighted to today's population", weighted)
    return Remedies(tuple(options), judge.gain(plain, weighted), _weights_by_id(snapshot, comparison, weights))


@dataclass(frozen=True)
class _Judge:
    """Scores other predictions for today's rows, on the verdict's metric."""

    snapshot: Snapshot
    today: Sample

    def figure(self, score: Floats | None = None, decision: Floats | None = None) -> Figure | None:
        metric = self.snapshot.metric
        if score is not None:
            score = np.maximum(score, self.today.score / 10) if metric.needs_positive_predictions else score
            decision = (score >= self.snapshot.monitor.threshold).astype(float)
        return totals.row_scores(metric, self.today, score, decision).figure(self.today.weight)

    def gain(self, before: Figure | None, after: Figure | None) -> Estimate | None:
        if before is None or after is None:
            return None
        change = self.today.noise.of(after - before)
        return replace(change, value=-self.snapshot.metric.harm(before.value, change.value)).estimate()


def _weights_by_id(snapshot: Snapshot, comparison: Comparison, weights: Floats) -> Export | None:
    sample, name = comparison.sample, snapshot.monitor.columns.id
    if sample.ids is None or name is None:
        return None
    rows = ~sample.current & (sample.draw < 1)
    return Export(
        "weights.csv",
        {name: sample.ids[rows].tolist(), "weight" + "_" * (name == "weight"): weights[rows].tolist()},
        int(rows.sum()),
    )
