"""Columns that are worked out from the outcome. As features they would explain away any break."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likeforlike.limits import MIN_OUTCOMES
from likeforlike.stats.arrays import Floats, Ints, divide, totals
from likeforlike.stats.sample import Feature, Sample

ROWS = 3_000
FEW_LEVELS = 12
NEARLY_ALL = 0.998


@dataclass(frozen=True)
class Leaks:
    sample: Sample
    is_regression: bool

    @cached_property
    def _rows(self) -> Ints:
        scored = np.flatnonzero(self.sample.scored)
        return scored[:: len(scored) // ROWS + 1]

    def gives_away(self, feature: Feature) -> bool:
        values = feature.values[self._rows]
        has_many_values = feature.size > FEW_LEVELS
        if has_many_values and feature.levels is not None:
            return False
        if has_many_values and self._copies(values):
            return True
        if self.is_regression:
            return False
        # Of a number, only whether there is one: an amount that is paid only on a claim gives the claim away.
        groups = np.nan_to_num(values) != 0 if has_many_values else feature.bins[self._rows]
        return any(_settles(groups.astype(np.int64), fact) for fact in self._facts)

    def _copies(self, values: Floats) -> bool:
        """Whether the values are one of the usual formulas, but for rounding."""
        known = np.isfinite(values) & (values != 0)
        if known.sum() < MIN_OUTCOMES:
            return False
        size = np.abs(values[known])
        rounding = 0.02 * np.ptp(np.quantile(size, [0.1, 0.9]))
        return bool((np.mean(np.abs(self._formulas[:, known] - size) < rounding, axis=1) > 0.9).any())

    @cached_property
    def _formulas(self) -> Floats:
        return np.array([np.abs(formula) for formula in self._each_formula()])

    def _each_formula(self) -> Iterator[Floats]:
        sample, rows = self.sample, self._rows
        actual, predicted = (column[rows] * sample.exposure[rows] for column in (sample.outcome, sample.score))
        error = actual - predicted
        yield from (error, error**2)
        if self.is_regression:
            for ratio in (divide(error, actual), divide(error, predicted), divide(actual, predicted)):
                yield from (ratio, 100 * ratio)
            # A close prediction has inputs that are close to the outcome, and those are no leak.
            if np.quantile(np.abs(error), 0.5) > 0.02 * np.ptp(np.quantile(actual, [0.1, 0.9])):
                yield from (actual, sample.outcome[rows])
        else:
            yield np.log((1 - np.abs(error)).clip(1e-15))

    @cached_property
    def _facts(self) -> list[Ints]:
        """Whether each row was decided rightly and, unless the decision itself settles it, its class."""
        actual, decided = (
            column[self._rows].astype(np.int64) for column in (self.sample.outcome, self.sample.decision)
        )
        return [(actual == decided).astype(np.int64), *[actual] * (not _settles(decided.clip(0), actual))]


def _settles(groups: Ints, fact: Ints) -> bool:
    """Whether knowing a row's group leaves no doubt about a fact that does vary."""
    size = int(fact.max(initial=0)) + 1
    table = totals(groups * size + fact, np.ones(len(fact)), (int(groups.max(initial=0)) + 1) * size).reshape(-1, size)
    in_doubt, at_first = len(fact) - table.max(axis=1).sum(), len(fact) - table.sum(axis=0).max()
    return bool(at_first >= MIN_OUTCOMES and in_doubt <= min((1 - NEARLY_ALL) * len(fact), at_first / 50))
