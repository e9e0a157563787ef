"""Simple repairs to a model's predictions. Each row is corrected by a fit that did not see it."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit

from likeforlike.stats import boosting
from likeforlike.stats.arrays import Floats, Ints, finite, mean
from likeforlike.stats.regression import least_squares, logistic
from likeforlike.stats.sample import Feature, Sample

MAX_TERMS = 30
THRESHOLDS = np.arange(1, 200) / 200


def _logits(score: Floats) -> Floats:
    return np.asarray(logit(score.clip(1e-6, 1 - 1e-6)))


def _out_of_fold(folds: Ints, weight: Floats, fit: Callable[[Floats], Floats]) -> Floats:
    predictions = np.zeros(len(folds))
    for fold in range(boosting.FOLDS):
        predictions[folds == fold] = fit(weight * (folds != fold))[folds == fold]
    return predictions


def linear_fit(sample: Sample, weight: Floats, is_binary: bool, features: Sequence[Feature] = ()) -> Floats:
    """Predictions from a line in the model's own score and the features, fitted to the rows with weight."""
    columns = [_logits(sample.score) if is_binary else sample.score]
    for feature in features:
        if feature.levels is not None:
            columns += [(feature.bins == level).astype(float) for level in range(1, min(len(feature.levels), 4))]
        elif len(known := finite(feature.values)):
            low, middle, high = np.quantile(known, [0.0005, 0.5, 0.9995])
            columns.append(np.where(np.isnan(feature.values), middle, feature.values).clip(low, high))
    terms = [(column - column.mean()) / (column.std() or 1.0) for column in columns[:MAX_TERMS]]
    design, outcome = np.column_stack([np.ones(len(sample)), *terms]), np.nan_to_num(sample.outcome)
    if is_binary:
        return np.asarray(expit(design @ logistic(design, outcome, weight)))
    return design @ least_squares(design, outcome, weight)


def recalibrated(sample: Sample, folds: Ints, is_binary: bool, positive: bool) -> Floats:
    """`positive` keeps predictions above zero, by scaling them and no more."""

    def fit(weight: Floats) -> Floats:
        if positive:
            return sample.score * mean(sample.outcome, weight) / mean(sample.score, weight)
        return linear_fit(sample, weight, is_binary)

    return _out_of_fold(folds, sample.weight, fit)


def retrained(sample: Sample, start: Floats, features: Sequence[Feature], folds: Ints, is_binary: bool) -> Floats:
    """Trees that learn from today's outcomes what the recalibrated predictions still miss."""
    if is_binary:
        return np.asarray(expit(boosting.cross_fit(features, sample.outcome, sample.weight, folds, _logits(start), 40)))
    return start + boosting.cross_fit(features, sample.outcome - start, sample.weight, folds, rounds=40)


def best_threshold(sample: Sample, weight: Floats, for_f1: bool) -> float:
    """The threshold with the best F1, or else the fewest errors. Of near ties, the middle one."""
    places = np.searchsorted(THRESHOLDS, sample.score, side="right")
    hits, alarms = (
        np.cumsum(np.bincount(places, weight * (sample.outcome == label), len(THRESHOLDS) + 1)[::-1])[::-1]
        for label in (1, 0)
    )
    merit = (2 * hits / np.maximum(hits + alarms + hits[0], 1e-300) if for_f1 else (hits - alarms) / weight.sum())[1:]
    best = THRESHOLDS[merit >= merit.max() - 2e-4]
    return float(best[len(best) // 2])


def rethresholded(sample: Sample, weight: Floats, folds: Ints, for_f1: bool) -> Floats:
    def fit(part: Floats) -> Floats:
        return (sample.score >= best_threshold(sample, part, for_f1)).astype(float)

    return _out_of_fold(folds, weight, fit)
