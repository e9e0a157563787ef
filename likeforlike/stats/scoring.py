"""Whether the predictions moved by the model's own doing, and so must not pass for a change of population."""

from collections.abc import Sequence

import numpy as np

from likeforlike.limits import MIN_OUTCOMES
from likeforlike.stats import boosting
from likeforlike.stats.arrays import Floats, Ints, mean, normalised, totals
from likeforlike.stats.influence import Figure, Uncertain
from likeforlike.stats.regression import least_squares
from likeforlike.stats.sample import Feature, Sample

CLEAR = 0.01  # a p-value
KNOTS = (0.25, 0.6, 0.85, 0.96)


def may_have_changed(sample: Sample, inputs: Sequence[Feature], score: Sequence[Feature], folds: Ints) -> bool:
    finest = max(score, key=lambda part: part.size)
    return _left_its_features(sample, inputs, finest, folds) or _left_the_outcome(sample, inputs, score[0], folds)


def _left_its_features(sample: Sample, inputs: Sequence[Feature], score: Feature, folds: Ints) -> bool:
    """The features fixed the prediction in the reference, and the same features now get another."""
    rows = np.sort(np.random.default_rng(0).permutation(len(sample))[:20_000])
    reference, ranks = ~sample.current[rows], score.normal_scores[rows]
    if not inputs or reference.all() or not reference.any():
        return False
    taken = [feature.take(rows) for feature in inputs]
    miss = np.abs(ranks - boosting.cross_fit(taken, ranks, reference.astype(float), folds[rows], rounds=40))
    if np.mean(miss[reference] ** 2) > 0.2 * np.var(ranks[reference]):
        return False
    return bool(np.mean(miss[~reference] > np.quantile(miss[reference], 0.995) + 1e-3) > 0.015)


def _left_the_outcome(sample: Sample, inputs: Sequence[Feature], score: Feature, folds: Ints) -> bool:
    """The same features get other predictions, and the outcomes stayed put. An unlogged input would move both."""
    before, today = (sample.weight * sample.scored * period for period in (~sample.current, sample.current))
    if min(np.count_nonzero(before), np.count_nonzero(today)) < MIN_OUTCOMES:
        return False
    promised, outcome = _calibrated(sample, score, before, today)
    error = outcome - promised

    def change(values: Floats) -> Uncertain:
        return sample.noise.of(Figure.mean(values, today) - Figure.mean(values, before))

    def centred(values: Floats) -> Floats:
        return values - np.where(sample.current, mean(values, today), mean(values, before))

    def cancels(moved: Uncertain, missed: Uncertain, least: float) -> bool:
        return max(moved.p_value, missed.p_value) < CLEAR and least < -missed.value / moved.value < 2

    if min(change(error).p_value, change(error * centred(promised)).p_value) > CLEAR:
        return False
    own = promised - boosting.cross_fit(inputs, promised, before, folds, rounds=40)
    # If only the predictions changed, errors take back all of a move in their level, and much of one in their spread.
    return cancels(change(own), change(error), 0.5) or cancels(
        change(centred(own) ** 2), change(error * centred(own)), 0.25
    )


def _calibrated(sample: Sample, score: Feature, before: Floats, today: Floats) -> tuple[Floats, Floats]:
    """The outcome that each prediction stood for in the reference, and the outcome; without their extremes."""
    said, outcome = score.values, np.nan_to_num(sample.outcome)
    if score.levels is not None:  # the class whose predictions changed most stands for all
        moved = np.abs(totals(score.bins, normalised(today) - normalised(before))).round(12).argmax()
        said, outcome = (score.bins == moved).astype(float), (outcome == moved).astype(float)
    said, outcome = (part.clip(*np.quantile(part, [0.0005, 0.9995])) for part in (said, outcome))
    bends = [np.maximum(said - knot, 0) for knot in np.unique(np.quantile(said[before > 0], KNOTS))]
    design = np.column_stack([np.ones(len(said)), said - mean(said, before), *bends])
    return (design @ least_squares(design, outcome, before)), outcome
