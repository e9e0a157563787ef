"""Label shift: the class balance moves, and the rows of each class stay as they were."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtri

from likeforlike.formats import clip
from likeforlike.results import Estimate
from likeforlike.stats import boosting
from likeforlike.stats.arrays import (
    Bools,
    Floats,
    Ints,
    dependence,
    divide,
    mean,
    means,
    normalised,
    quantile_bins,
    shares,
    totals,
)
from likeforlike.stats.influence import Figure
from likeforlike.stats.sample import Feature, Sample

NEGLIGIBLE = 0.04  # a total variation distance that is no finding, however many rows show it
FALSE_ALARMS = 0.002
MIN_SEPARATION = 0.3  # of the classes' scores, in standard deviations


@dataclass(frozen=True)
class Evidence:
    balance_moved: bool
    held: bool  # shown, and not merely unrefuted
    moved_inside: str | None  # what differs within a class
    unproven_move: float = 0.0  # in the share of a class, where chance could account for it
    fits: bool = False  # nothing speaks against it
    is_favoured: bool = False  # and the rows speak against a change in the outcomes alone
    growth_to_show: float = 1.0  # how many times the data that would take


def weigh(sample: Sample, score: Feature, is_binary: bool) -> Evidence:
    """Test on rows with outcomes whether the class balance moved, and nothing else."""
    classes, noise = sample.outcome.astype(np.int64), sample.noise
    size = int(classes.max()) + 1
    before, today = sample.weight * ~sample.current, sample.weight * sample.current
    priors = shares(classes, before, size), shares(classes, today, size)
    shift = priors[1] - priors[0]
    largest = (classes == np.abs(shift).round(12).argmax()).astype(float)
    if noise.of(Figure.mean(largest, today) - Figure.mean(largest, before)).p_value > 0.05 / (size - 1 or 1):
        return Evidence(False, False, None, float(np.abs(shift).max()))
    if priors[1][priors[0] == 0].sum() > 0.005:
        return Evidence(True, False, "a class is new")

    # With the reference given today's class balance, label shift leaves nothing to tell the periods apart.
    matched = normalised(before) * divide(priors[1], priors[0])[classes]
    signals = [score.normal_scores, *(1.0 * (classes == k) for k in np.argsort(-np.bincount(classes))[:3])]
    features = tuple(_bearing(sample.features, signals, [before, today]))
    if moved := _moved_inside(sample, (score, *features), classes, matched):
        return Evidence(True, False, moved)

    # Had the outcomes changed and not the rows, the scores would have stayed put, and so miss by the whole of
    # what label shift predicts. The interval must rule out most of that miss.
    signal = sample.score if is_binary else shift[sample.decision.astype(np.int64).clip(0, size - 1)]
    by_class = means(classes, signal, before, size)
    predicted = float(shift @ by_class)
    inside = signal - by_class[classes]
    miss = noise.of(Figure.mean(inside, today) - Figure.mean(inside, matched))
    if miss.p_value < FALSE_ALARMS and abs(miss.value) > 0.2 * abs(predicted):
        return Evidence(True, False, f"{clip(score.name)} moved within the classes")
    interval = miss.estimate(0.9)
    is_shown = interval.reach < 0.65 * abs(predicted)
    is_doubted = interval.excludes_zero and miss.value * predicted < 0
    # Where the score hardly tells the classes apart, the two shifts are one and the same.
    separates = abs(predicted) > MIN_SEPARATION * np.abs(shift).sum() / 2 * mean(inside**2, before) ** 0.5
    if not is_shown and (is_doubted or not separates):
        return Evidence(True, False, None)
    if _told_apart(sample, features, classes, matched):
        return Evidence(True, False, "the features moved together within the classes")
    is_favoured = is_shown or not interval.low <= -predicted <= interval.high
    growth = (miss.error / (0.18 * predicted)) ** 2  # from there, nine true label shifts in ten are shown
    return Evidence(True, is_shown, None, fits=True, is_favoured=is_favoured, growth_to_show=growth)


def _bearing(features: Sequence[Feature], signals: list[Floats], weights: list[Floats]) -> Iterator[Feature]:
    """The features that say something of the class or the score. The others can move at no cost."""
    for feature in features:
        if any(dependence(feature.coarse_bins, signal, weight) > 3 for signal in signals for weight in weights):
            yield feature


def _moved_inside(sample: Sample, features: tuple[Feature, ...], classes: Ints, matched: Floats) -> str | None:
    today = normalised(sample.weight * sample.current)
    contrast, size = today - matched, int(classes.max()) + 1
    worst, name = NEGLIGIBLE, None
    for feature in features:
        cells = classes * feature.size + feature.coarse_bins
        gaps, noise = (totals(cells, part, size * feature.size).reshape(size, -1) for part in (contrast, contrast**2))
        for gap, variance, held in zip(gaps, noise, totals(classes, today, size), strict=True):
            freedom = max(int(np.count_nonzero(variance)) - 1, 1)
            chance = chdtrc(freedom, divide(gap**2, variance).sum()) * size * len(features)
            distance = float(np.abs(gap).sum() / 2 / (held or 1.0))
            if distance > worst and chance < FALSE_ALARMS and _beyond_clusters(sample, cells, gaps, matched):
                worst, name = distance, feature.name
    return None if name is None else f"{clip(name)} moved within the classes"


def _beyond_clusters(sample: Sample, cells: Ints, gaps: Floats, matched: Floats) -> bool:
    """Whether a difference that is clear row by row is still clear once days and clusters count as one."""
    grew = (gaps.ravel() > 0)[cells].astype(float)
    difference = Figure.mean(grew, sample.weight * sample.current) - Figure.mean(grew, matched)
    return sample.noise.of(difference).p_value < 0.01


def _told_apart(sample: Sample, features: tuple[Feature, ...], classes: Ints, matched: Floats) -> bool:
    if len(features) < 2:
        return False
    today = normalised(sample.weight * sample.current)
    inputs = (*features[:80], Feature("class", classes.astype(float)))
    folds = sample.noise.groups(boosting.FOLDS, seed=1)
    logits = boosting.cross_fit(inputs, sample.current.astype(float), today + matched, folds, np.zeros(len(sample)))
    flagged = (logits > 0).astype(float)
    gap = sample.noise.of(Figure.mean(flagged, today) - Figure.mean(flagged, matched))
    return gap.value > NEGLIGIBLE and gap.p_value < FALSE_ALARMS


@dataclass(frozen=True)
class Prior:
    """Today's class balance, read from scores without their outcomes."""

    shares: Floats
    positive: Estimate | None
    distance: float  # between today's scores and the nearest mixture of the reference's classes
    fits: bool


def recover_prior(sample: Sample, classes: int, is_binary: bool) -> Prior | None:
    """Maximum likelihood by EM, on score bands that the reference calibrates. None if the score says too little."""
    known: Bools = ~sample.current
    labels = np.where(known, sample.outcome, 0).astype(np.int64)
    before, today = sample.weight * known, sample.weight * sample.current
    scarcest = int(np.bincount(labels[known], minlength=2).min())
    bands = sample.decision.astype(np.int64)
    if is_binary:
        # Bands hold both classes' rows evenly, so that a rare class is not left with one band.
        both = np.concatenate([np.quantile(sample.score[known & (labels == k)], np.linspace(0, 1, 201), method="lower")
                               for k in np.unique(labels[known])])  # fmt: skip
        bands = quantile_bins(sample.score, both, int(np.clip(scarcest // 25, 2, 20)))
    size = int(bands.max()) + 1
    joint = totals(labels * size + bands, before, classes * size).reshape(classes, size)
    likelihood, seen = divide(joint, joint.sum(axis=1, keepdims=True)), shares(bands, today, size)
    prior = was = normalised(joint.sum(axis=1))
    for _ in range(5_000):
        prior, last = normalised(prior * (likelihood @ divide(seen, prior @ likelihood))), prior
        if np.abs(prior - last).max() < 1e-11:
            break
    mixture = prior @ likelihood
    matched = normalised(before * divide(prior, joint.sum(axis=1))[labels])
    variance = totals(bands, (normalised(today) - matched) ** 2, size)
    distance = float(np.abs(seen - mixture).sum() / 2)
    chance = chdtrc(max(size - classes, 1), divide((seen - mixture) ** 2, variance).sum())
    fits = bool(distance < NEGLIGIBLE / 2 or chance > FALSE_ALARMS)
    telling = tuple(_bearing(sample.features, [1.0 * (labels == np.abs(prior - was).argmax())], [before]))
    fits = fits and not _moved_inside(sample, telling, np.zeros(len(sample), np.int64), matched)
    if not is_binary:
        return Prior(prior, None, distance, fits)
    if not scarcest:
        return None

    # At EM's fixed point the prior is an adjusted count of this statistic, which gives it a standard error.
    statistic = divide(likelihood[1] - likelihood[0], mixture)[bands]
    negative, positive = (Figure.mean(statistic, before * (labels == k)) for k in (0, 1))
    gap = sample.noise.of(positive - negative)
    if gap.value <= ndtri(0.999) * gap.error or gap.value < 1e-9:
        return None
    share = ((Figure.mean(statistic, today) - negative) / (positive - negative)).at(float(prior[1]))
    return Prior(prior, sample.noise.of(share).estimate().clipped(0, 1), distance, fits)
