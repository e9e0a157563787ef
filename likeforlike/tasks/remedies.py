"""What each simple correction would win back on today's rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likeforlike.formats import short
from likeforlike.results import Action, Estimate, Export, Remedy
from likeforlike.stats import boosting, corrections, overlap
from likeforlike.stats.arrays import Floats, Ints
from likeforlike.stats.influence import Figure
from likeforlike.stats.sample import Feature, Sample
from likeforlike.stats.verdict import BLAMING
from likeforlike.tasks import totals
from likeforlike.tasks.reweighting import Comparison, Reweighting
from likeforlike.tasks.snapshot import Snapshot

MIN_ROWS = 60
Trial = tuple[Action, str, Figure | None]  # a correction, in words, and its score


@dataclass(frozen=True)
class Remedies:
    options: tuple[Remedy, ...] = ()  # simplest first
    weighting_gain: Estimate | None = None  # of a weighted refit over a plain one
    weights: Export | None = None


def remedies(snapshot: Snapshot, found: Reweighting, verdict: str) -> Remedies:
    comparison = found.comparison
    if not (comparison and found.terms) or comparison.sample.current.sum() < MIN_ROWS:
        return Remedies()
    # No one correction suits the days before a break as well as those after it.
    rows = found.start.rows if found.start and verdict in BLAMING else comparison.sample.current
    judge = _Judge(snapshot, replace(comparison.sample, features=()).take(rows))
    if snapshot.monitor.task == "multiclass":
        return Remedies(judge.options(_for_classes(judge)))
    inputs = [feature.take(rows) for feature in comparison.adjustment.inputs] if verdict in BLAMING else None
    tried = list(_on_todays_outcomes(judge, inputs))
    if (
        verdict not in ("population", "stable", "inconclusive")
        or found.over == "classes"
        or not comparison.adjustment.log_ratio.any()
    ):
        return Remedies(judge.options(tried))

    sample = comparison.sample
    weights, before = overlap.importance_weights(sample, comparison.adjustment), sample.weight * ~sample.current
    names = {feature.name for feature in sample.features}
    terms = sorted(
        (each for each in comparison.adjustment.inputs if each.name in names),
        key=lambda each: -abs(round(found.carriers.get(each.name, 0), 9)),
    )
    refit = corrections.linear_model(sample, snapshot.monitor.task == "binary", terms)
    plain, weighted = (judge.figure(refit(part)[rows]) for part in (before, before * weights))
    tried.append(("refit", "Refit a line on the reference rows as they are", plain))
    tried.append(("refit_with_weights", "Refit a line on the reference rows, weighted to today's population", weighted))
    return Remedies(judge.options(tried), judge.gain(plain, weighted), _weights_by_id(snapshot, comparison, weights))


def _on_todays_outcomes(judge: "_Judge", inputs: list[Feature] | None) -> Iterator[Trial]:
    """Simplest first. Retraining is tried where there are `inputs` to retrain on."""
    snapshot, today, folds = judge.snapshot, judge.today, judge.folds
    metric, is_binary = snapshot.metric, snapshot.monitor.task == "binary"
    if snapshot.has_probabilities and metric.uses_threshold:
        for_f1 = metric.name not in ("error_rate", "accuracy")
        best = corrections.best_threshold(today, today.weight, for_f1)
        yield (
            "move_threshold",
            f"Move the threshold from {short(snapshot.monitor.threshold)} to {short(best)}",
            judge.figure(None, corrections.rethresholded(today, today.weight, folds, for_f1)),
        )
    positive = metric.needs_positive_predictions or metric.best == "one"
    recalibrated = corrections.recalibrated(today, folds, is_binary, positive)
    if snapshot.has_probabilities or not is_binary:
        yield "recalibrate", "Recalibrate the predictions on today's outcomes", judge.figure(recalibrated)
    if inputs is not None:
        retrained = corrections.retrained(today, recalibrated, inputs, folds, is_binary)
        yield "retrain", "Learn from today's features and outcomes", judge.figure(retrained)


def _for_classes(judge: "_Judge") -> Iterator[Trial]:
    today = judge.today
    if today.chances is not None:
        chances = corrections.rescaled_classes(today, today.chances, judge.folds)
        of_true_class = chances[np.arange(len(today)), today.outcome.astype(np.int64)]
        corrected = replace(today, decision=chances.argmax(axis=1).astype(float), true_class_score=of_true_class)
        yield (
            "recalibrate",
            "Rescale each class's probability to today's outcomes, and predict the likeliest",
            _Judge(judge.snapshot, corrected).figure(),
        )


@dataclass(frozen=True)
class _Judge:
    """Scores other predictions for today's rows, on the verdict's metric."""

    snapshot: Snapshot
    today: Sample

    @cached_property
    def folds(self) -> Ints:
        return self.today.noise.groups(boosting.FOLDS, seed=3)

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

    def options(self, tried: Iterable[Trial]) -> tuple[Remedy, ...]:
        uncorrected = self.figure()
        gains = ((action, description, self.gain(uncorrected, figure)) for action, description, figure in tried)
        return tuple(Remedy(action, description, gain) for action, description, gain in gains if gain)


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
