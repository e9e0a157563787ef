"""Shifts that are spread too thinly for trees to see: over many features, or over many levels of one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from likeforlike.formats import clip
from likeforlike.stats.arrays import Bools, Floats, Ints, dependence, divide, totals
from likeforlike.stats.balance import Balance
from likeforlike.stats.sample import Feature, Sample
from likeforlike.stats.support import Region

MANY_LEVELS = 10
ROUNDS = 4
BEYOND_CHANCE = 3


def many_levelled(sample: Sample, loss: Floats) -> list[Feature]:
    """Categories whose levels, rare ones too, both moved and bear on the loss; and numbers that act like them."""
    # A level's loss is seen on few rows, and missing a real effect costs more than allowing for a false one.
    signals = (sample.current.astype(float), sample.weight, BEYOND_CHANCE), (loss, sample.weight * ~sample.current, 2)

    def tells(feature: Feature, levels: Ints, values: Floats, weight: Floats, least: float) -> bool:
        strength = dependence(levels, values, weight)
        # A code's values tell more than its ranges do, and a measurement's less.
        return strength > least and (
            feature.levels is not None or strength > dependence(feature.coarse_bins, values, weight)
        )

    return [
        replace(feature, unpooled=levels)
        for feature in sample.features
        if (levels := _levels(feature, sample.current)) is not None
        and all(tells(feature, levels, *signal) for signal in signals)
    ]


def _levels(feature: Feature, current: Bools) -> Ints | None:
    """Values that seldom recur from period to period, such as a customer's income, are no levels to compare on."""

    def recurring(levels: Ints) -> float:
        return float((totals(levels, ~current) > 0)[levels[current]].mean())

    if feature.levels is None:
        if feature.size <= 2 * MANY_LEVELS or (feature.edges % 1).any():
            return None
        codes = pd.factorize(feature.values)[0] + 1
        return codes if recurring(codes) > 0.9 else None
    levels = feature.unpooled
    if levels is None or levels.max() <= MANY_LEVELS:
        return None
    return levels if levels.max() < len(levels) / 4 or recurring(levels) > 0.6 else None


def unseen_levels(features: Sequence[Feature], current: Bools, supported: Bools) -> list[Region]:
    """Today's rows in a level that matters, and that the reference has no row of."""
    found = []
    for feature in features:
        if feature.unpooled is not None:
            rows = (totals(feature.unpooled, ~current & supported) == 0)[feature.unpooled] & supported
            found += [Region(f"{clip(feature.name)} is a rare level", rows, True)] if rows.any() else []
    return found


def rebalanced(
    balance: Balance, source: Floats, covariates: Floats, sample: Sample, levelled: Sequence[Feature]
) -> tuple[Balance, Floats]:
    """Add the imbalance that is left as one more covariate, a few times. That converges on balancing it all."""
    numbers = [feature for feature in sample.features if feature.levels is None]
    if not _gaps_exceed_chance(numbers, balance):
        numbers = []
    for _ in range(ROUNDS if numbers or levelled else 0):
        contrast, left = balance.target - balance.weight, np.zeros(len(sample))
        for scores in (feature.normal_scores for feature in numbers):
            left += scores * (contrast @ scores)
        for levels in (feature.unpooled for feature in levelled if feature.unpooled is not None):
            left += divide(totals(levels, contrast), totals(levels, balance.cell_weight))[levels]
        if left.std() < 1e-3:
            break
        covariates = np.vstack([covariates, left])
        balance = Balance.fit(source, balance.target, balance.cells, covariates)
    return balance, covariates


def _gaps_exceed_chance(numbers: Sequence[Feature], balance: Balance) -> bool:
    contrast = balance.target - balance.weight
    squares = sum(float(contrast @ feature.normal_scores) ** 2 for feature in numbers) / float(contrast @ contrast)
    return bool(squares > len(numbers) + BEYOND_CHANCE * np.sqrt(2 * len(numbers)))
