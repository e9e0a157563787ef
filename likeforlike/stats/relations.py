"""Shifts in how two numbers go together, which neither shows by itself and small trees find only in part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike.formats import clip
from likeforlike.stats.arrays import Floats, dependence, divide, normalised, thinned
from likeforlike.stats.sample import Feature, Sample

CLOSE = 0.8  # a correlation
BEYOND_CHANCE = 4
MAX_TRIED, MAX_KEPT = 10, 4
MIN_BINS = 12
ROWS = 12_000  # of each period, for the correlations


@dataclass(frozen=True, eq=False)
class Relation(Feature):
    parents: tuple[str, ...] = ()

    def is_beyond(self, sign: str, edge: int) -> str:
        """Its values are on a scale that would mean nothing to a reader."""
        return f"{self.name} is {'high' if sign == '>' else 'low'}"


def moved(sample: Sample, inputs: Sequence[Feature], loss: Floats) -> list[Relation]:
    """The relations that both moved and bear on the loss."""
    period, source = sample.current.astype(float), sample.weight * ~sample.current
    return [
        relation
        for relation in _candidates(sample, [each for each in inputs if each.levels is None and each.size > MIN_BINS])
        if dependence(relation.coarse_bins, period, sample.weight) > BEYOND_CHANCE
        and dependence(relation.coarse_bins, loss, source) > BEYOND_CHANCE
    ][:MAX_KEPT]


def _candidates(sample: Sample, numbers: Sequence[Feature]) -> Iterator[Relation]:
    """The gap between two that keep close, such as a loan and its security; the product of two whose link changed."""
    if len(numbers) < 2:
        return
    periods = [thinned(period, ROWS) for period in (~sample.current, sample.current)]
    scores = [feature.normal_scores for feature in numbers]
    weights = [normalised(sample.weight[rows]) for rows in periods]
    before, now = map(_correlations, (np.array([part[rows] for part in scores]) for rows in periods), weights)
    change = np.abs(np.arctanh(now) - np.arctanh(before)) / np.sqrt(sum(weight @ weight for weight in weights))
    is_close = np.abs(before) > CLOSE
    for first, second in _top_pairs(np.abs(before) * is_close):
        a, b = numbers[first], numbers[second]
        gap = a.smooth_scores - np.sign(before[first, second]) * b.smooth_scores
        yield Relation(f"{clip(a.name, 25)} relative to {clip(b.name, 25)}", gap, parents=(a.name, b.name))
    for first, second in _top_pairs(change * (change > BEYOND_CHANCE) * ~is_close):
        a, b = numbers[first], numbers[second]
        product = a.smooth_scores * b.smooth_scores
        yield Relation(f"{clip(a.name, 25)} together with {clip(b.name, 25)}", product, parents=(a.name, b.name))


def _correlations(scores: Floats, share: Floats) -> Floats:
    centred = scores - (scores @ share)[:, None]
    covariance = (centred * share) @ centred.T
    return divide(covariance, np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))).clip(-0.9999, 0.9999)


def _top_pairs(merit: Floats) -> list[tuple[int, int]]:
    merit = np.triu(merit, 1).round(9)
    best = np.argsort(-merit, axis=None, kind="stable")[:MAX_TRIED]
    return [divmod(int(place), len(merit)) for place in best if merit.flat[place] > 0]
