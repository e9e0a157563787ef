"""Make the reference comparable with today over all features at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from likeforlike.limits import MIN_OUTCOMES
from likeforlike.stats import boosting, diffuse, relations, scoring, support
from likeforlike.stats.arrays import (
    Bools,
    Floats,
    Ints,
    codes,
    dependence,
    divide,
    mean,
    means,
    normalised,
    shares,
    totals,
)
from likeforlike.stats.balance import Balance
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import area_under_curve
from likeforlike.stats.regression import logistic
from likeforlike.stats.rules import describe
from likeforlike.stats.sample import Feature, Sample

MAX_INPUTS = 80
MAX_PROFILES = 200
MAX_COVARIATES = 24
MIN_FAR_SHARE = 0.025  # a thinner tail of the density ratio is left in, where the regression can bridge it
THIN_ROWS = 20
MAX_THIN_SHARE = 0.07


@dataclass(frozen=True)
class Adjustment:
    regions: tuple[support.Region, ...]
    supported: Bools
    balance: Balance | None  # None when next to nothing is supported
    log_ratio: Floats  # of today's density to the reference's
    domain_auc: float
    expected_loss: Floats
    inputs: tuple[Feature, ...]
    covariates: Floats | None  # None over profiles, which need none
    distrusts_score: bool = False

    def unsupported_share(self, sample: Sample, incidental: bool = True) -> float:
        rows = [region.rows for region in self.regions if incidental or not region.is_incidental]
        return mean(np.any(rows, axis=0).astype(float), sample.weight * sample.current) if rows else 0.0


def adjust(sample: Sample, loss: Floats, score: Sequence[Feature]) -> Adjustment:
    """`loss` is read on scored rows only. `score` is the prediction, where it may stand for unlogged inputs."""
    inputs = _screened(sample, loss)
    folds = sample.noise.groups(boosting.FOLDS, seed=1)
    distrusts_score = bool(score) and scoring.may_have_changed(sample, inputs, score, folds)
    score = () if distrusts_score else score
    profiles = _profiles(inputs or score, len(sample))
    if profiles is not None and not (inputs and any(_moved_inside(profiles, part, sample) for part in score)):
        found = over_cells(sample, loss, profiles, tuple(inputs or score))
    else:
        found = _over_features(sample, loss, (*inputs, *score), folds)
    return replace(found, distrusts_score=distrusts_score)


def over_cells(sample: Sample, loss: Floats, cells: Ints, inputs: tuple[Feature, ...]) -> Adjustment:
    """The exact adjustment: each cell's weight is its current share over its reference share."""
    regions = list(support.outside(inputs, sample.noise))
    empty = support.empty_cells(cells, sample.current) & ~_covered(regions, len(sample))
    regions += [support.Region(describe(inputs, empty, sample.current), empty)] if empty.any() else []
    supported, size = ~_covered(regions, len(sample)), int(cells.max()) + 1
    source, target = sample.weight * ~sample.current, sample.weight * sample.current
    before, now = shares(cells, source, size), shares(cells, target, size)
    floor = 0.5 / len(sample)
    log_ratio = np.log(np.maximum(now, floor) / np.maximum(before, floor))[cells]
    balance = Balance.fit(source * supported, target * supported, cells) if _enough(sample, supported) else None
    expected = means(cells, loss, source, size)[cells]
    return Adjustment(tuple(regions), supported, balance, log_ratio, _auc(sample, log_ratio), expected, inputs, None)


def _over_features(sample: Sample, loss: Floats, inputs: tuple[Feature, ...], folds: Ints) -> Adjustment:
    current, today = sample.current, sample.weight * sample.current
    regions = list(support.outside(inputs, sample.noise))
    supported = ~_covered(regions, len(sample))
    if not _enough(sample, supported):
        return Adjustment(tuple(regions), supported, None, np.where(current, 10.0, -10.0), 1.0, 0 * loss, inputs, None)

    inputs = (*inputs, *relations.moved(sample, [each for each in inputs if each in sample.features], loss))
    moved = _moved_columns(sample, inputs, supported)
    log_ratio, auc = _log_ratio(sample, inputs, moved, folds)
    far = support.beyond(log_ratio, sample.noise, supported, support.FEW_ROWS)
    if mean(far, today) >= MIN_FAR_SHARE:
        regions.append(support.tail(describe(inputs, far, current), far, sample.noise))
        supported &= ~far
    expected = _expected_loss(sample, loss, inputs, log_ratio, supported, folds)

    # Where the loss climbs as the reference runs out, a handful of rows would decide the split.
    most = min(THIN_ROWS, int((~current).sum()) // 500)
    for few in (most, most // 2, most // 4):
        thin = support.beyond(expected, sample.noise, supported, few)
        if few > 1 and thin.any() and mean(thin | ~supported, today) < MAX_THIN_SHARE:
            regions.append(support.tail(describe(inputs, thin, current), thin, sample.noise))
            supported &= ~thin
            break

    levelled = diffuse.many_levelled(sample, loss)
    regions += diffuse.unseen_levels(levelled, current, supported)
    supported = ~_covered(regions, len(sample))
    source, target = sample.weight * ~current * supported, today * supported
    covariates, balance = np.array([expected, log_ratio, *moved]), None
    if _enough(sample, supported):
        balance = Balance.fit(source, target, _strata(expected, source > 0, target > 0), covariates)
        balance, covariates = diffuse.rebalanced(balance, source, covariates, sample, levelled)
    return Adjustment(tuple(regions), supported, balance, log_ratio, auc, expected, inputs, covariates)


def _expected_loss(
    sample: Sample, loss: Floats, inputs: tuple[Feature, ...], log_ratio: Floats, supported: Bools, folds: Ints
) -> Floats:
    """Each row's loss under the reference's relationship."""
    source = sample.weight * ~sample.current * supported
    if not source.any():
        return 0 * loss
    if log_ratio.any():
        # Seeing the direction of the shift, the model cannot miss the one dependence that would bias the split.
        # Today's rows teach it the shape of the tail that the reference hardly has.
        taught = sample.weight * sample.scored * supported
        guides = (*inputs, Feature("shift", log_ratio))
        expected = boosting.cross_fit(guides, _tamed(loss, taught), taught, folds, current=sample.current)
    else:
        expected = boosting.cross_fit(inputs, _tamed(loss, source), source, folds)
    return expected if _predicts(expected, loss, source) else np.full(len(sample), mean(loss, source))


def _covered(regions: Sequence[support.Region], rows: int) -> Bools:
    return np.asarray(np.any([np.zeros(rows, bool), *(region.rows for region in regions)], axis=0))


def _enough(sample: Sample, supported: Bools) -> bool:
    return all((supported & period).sum() >= MIN_OUTCOMES / 2 for period in (sample.current, ~sample.current))


def _tamed(loss: Floats, source: Floats) -> Floats:
    """The loss without the handful of extremes that would take over a least-squares fit."""
    return np.asarray(loss.clip(*np.quantile(loss[source > 0], [0.0002, 0.9998])))


def _predicts(expected: Floats, loss: Floats, source: Floats) -> bool:
    covariance = Figure.mean((expected - mean(expected, source)) * (loss - mean(loss, source)), source)
    return bool(covariance.value > np.linalg.norm(covariance.influence))


def _screened(sample: Sample, loss: Floats) -> list[Feature]:
    """The features that vary; of very many, those that moved most or bear most on the loss."""
    features = [feature for feature in sample.features if feature.bins.min() < feature.bins.max()]
    if len(features) <= MAX_INPUTS:
        return features
    source = sample.weight * ~sample.current
    moved = [dependence(feature.coarse_bins, sample.current.astype(float), sample.weight) for feature in features]
    tamed = _tamed(loss, source)
    bearing = [dependence(feature.coarse_bins, tamed, source) for feature in features]
    rank = np.minimum(*(np.argsort(np.argsort(np.negative(values), kind="stable")) for values in (moved, bearing)))
    return [features[place] for place in np.sort(np.argsort(rank, kind="stable")[:MAX_INPUTS])]


def _profiles(features: Sequence[Feature], rows: int) -> Ints | None:
    """Each row's combination of values, where the features are few and discrete."""
    cells = np.zeros(rows, np.int64)
    for feature in features:
        if feature.levels is None and feature.size > 24:
            return None
        cells = codes(cells * feature.size + feature.bins)
        if cells.max() >= min(MAX_PROFILES, max(rows / 60, 6)):
            return None
    return cells


def _moved_inside(cells: Ints, score: Feature, sample: Sample) -> bool:
    """Whether the prediction's level or spread moved inside profiles, which would be mix that they hide."""
    size, statistic, freedom = int(cells.max()) + 1, 0.0, 0
    ranks = score.normal_scores if score.levels is None else score.bins.astype(float)
    centred = ranks - means(cells, ranks, sample.weight, size)[cells]
    period = sample.current - means(cells, sample.current.astype(float), sample.weight, size)[cells]
    for values in (centred, np.abs(centred) - means(cells, np.abs(centred), sample.weight, size)[cells]):
        pull = sample.weight * period * values.round(9)
        ratios = divide(totals(cells, pull) ** 2, totals(cells, pull**2))
        statistic, freedom = statistic + ratios.sum(), freedom + int(np.count_nonzero(ratios))
    return bool(freedom and chdtrc(freedom, statistic) < 0.001)


def _moved_columns(sample: Sample, inputs: Sequence[Feature], supported: Bools) -> list[Floats]:
    """The numbers and level indicators whose mean moved most, beyond chance."""
    weight = sample.weight * supported
    contrast = normalised(weight * sample.current) - normalised(weight * ~sample.current)
    squared = contrast**2
    found: list[tuple[float, int, int]] = []
    for place, feature in enumerate(inputs):
        if feature.levels is None:
            scores = feature.normal_scores
            scores = scores - mean(scores, weight)
            found.append((float(abs(contrast @ scores) / (np.sqrt(squared @ scores**2) or 1.0)), place, -1))
        gaps = divide(
            totals(feature.bins, contrast, feature.size), np.sqrt(totals(feature.bins, squared, feature.size))
        )
        first = feature.size - 1 if feature.levels is None else 0
        found += [(abs(gaps[level]), place, level) for level in range(first, feature.size)]
    most = min(MAX_COVARIATES, int((supported & ~sample.current).sum()) // 30)
    chosen = [(inputs[place], level) for gap, place, level in sorted(found, reverse=True)[:most] if round(gap, 6) > 3]
    return [feature.normal_scores if level < 0 else (feature.bins == level).astype(float) for feature, level in chosen]


def _log_ratio(sample: Sample, inputs: Sequence[Feature], moved: list[Floats], folds: Ints) -> tuple[Floats, float]:
    """The log density ratio and the domain classifier's AUC. The ratio is zero unless the periods can be told apart."""
    current = sample.current.astype(float)
    weight = np.zeros(len(sample))
    for group in np.unique(folds * 2 + sample.current):
        rows = folds * 2 + sample.current == group
        weight[rows] = normalised(sample.weight[rows])
    start = np.zeros(len(sample))
    if moved:  # trees flatten out in the tails, where a straight line carries on
        design = np.column_stack([np.ones(len(sample)), *moved])
        for fold in range(boosting.FOLDS):
            start[folds == fold] = (design[folds == fold] @ logistic(design, current, weight * (folds != fold))).round(
                5
            )
    logits = boosting.cross_fit(inputs, current, weight, folds, logits=start)
    gain = Figure.mean(np.tanh(logits), weight * current) - Figure.mean(np.tanh(logits), weight * (1 - current))
    told_apart = gain.value > 3 * np.linalg.norm(gain.influence) and sample.noise.of(gain).p_value < 0.2
    if not told_apart:
        return np.zeros(len(sample)), _auc(sample, logits)
    slope = logistic(np.column_stack([np.ones(len(sample)), logits]), current, weight)
    return (slope[0] + slope[1] * logits).round(5), _auc(sample, logits)


def _auc(sample: Sample, score: Floats) -> float:
    ranks = codes(score)
    sums = [totals(ranks, sample.weight * period) for period in (sample.current, ~sample.current)]
    return area_under_curve(np.column_stack(sums))


def _strata(expected: Floats, source: Bools, target: Bools) -> Ints:
    """Bands of expected loss over today's rows, finer at the ends, each with enough reference rows."""
    cuts = [0.01, 0.04, *np.arange(1, 10) / 10, 0.95, 0.98, 0.993]
    before = np.sort(expected[source])
    edges, used = [], 0
    for edge in np.unique(np.quantile(expected[target], cuts, method="lower")):
        below = int(np.searchsorted(before, edge, side="right"))
        if min(below - used, len(before) - below) >= 25:
            edges.append(edge)
            used = below
    return np.searchsorted(edges, expected).astype(np.int64)
