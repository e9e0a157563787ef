"""Simple repairs to a model's predictions. Each row is corrected by a fit that did not see it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from likeforlike.stats import boosting
from likeforlike.stats.arrays import Floats, Ints, mean, totals
from likeforlike.stats.regression import least_squares, logistic
from likeforlike.stats.sample import Feature, Sample

MAX_TERMS = 30
THRESHOLDS = np.arange(1, 200) / 200


def _logits(score: Floats) -> Floats:
    return np.asarray(logit(score.clip(1e-6, 1 - 1e-6)))


def _out_of_fold(folds: Ints, weight: Floats, fit: Callable[[Floats], Floats]) -> Floats:
    by_fold = np.array([fit(weight * (folds != fold)) for fold in range(boosting.FOLDS)])
    return np.asarray(by_fold[folds, np.arange(len(folds))])


def linear_model(sample: Sample, is_binary: bool, features: Sequence[Feature] = ()) -> Callable[[Floats], Floats]:
    """A line in the model's own score and the features: given the rows' weights, it predicts every row."""
    terms = list(islice(_terms(sample, is_binary, features), MAX_TERMS))
    design = np.array([np.ones(len(sample)), *((term - term.mean()) / (term.std() or 1.0) for term in terms)]).T
    if is_binary:
        return lambda weight: expit(design @ logistic(design, sample.outcome, weight))
    return lambda weight: design @ least_squares(design, sample.outcome, weight)


def _terms(sample: Sample, is_binary: bool, features: Sequence[Feature]) -> Iterator[Floats]:
    yield _logits(sample.score) if is_binary else sample.score
    for feature in features:
        if feature.levels is not None:
            yield from ((feature.bins == level).astype(float) for level in range(1, min(len(feature.levels), 4)))
        elif len(edges := feature.edges):
            # Missing values get the middle one, and the outermost bins' edges rein in outliers.
            values = np.where(np.isnan(feature.values), edges[len(edges) // 2], feature.values)
            yield values.clip(edges[1], edges[-2]) if len(edges) > 40 else values


def recalibrated(sample: Sample, folds: Ints, is_binary: bool, positive: bool) -> Floats:
    """`positive` keeps predictions above zero, by scaling them and no more."""

    def scaled(weight: Floats) -> Floats:
        return sample.score * mean(sample.outcome, weight) / (mean(sample.score, weight) or 1.0)

    return _out_of_fold(folds, sample.weight, scaled if positive else linear_model(sample, is_binary))


def rescaled_classes(sample: Sample, chances: Floats, folds: Ints) -> Floats:
    """Each class's probabilities times the factor that makes them add up to its share of the outcomes."""
    classes = sample.outcome.astype(np.int64)
    usable = (np.abs(chances.sum(axis=1) - 1) < 0.02) & (chances >= 0).all(axis=1)
    chances = np.where(usable[:, None], chances, np.arange(chances.shape[1]) == sample.decision[:, None]) + 1e-9

    def fit(weight: Floats) -> Floats:
        # Half a row more, so that a class which one fold lacks is not ruled out.
        actual = totals(classes, weight, chances.shape[1]) + sample.weight.mean() / 2
        factors = np.ones(len(actual))
        for _ in range(50):
            factors = actual / ((weight / (chances @ factors)) @ chances)
        return np.asarray(chances * factors / (chances @ factors)[:, None])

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
