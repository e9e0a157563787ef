"""Weights that make the reference look like the current period.

Cells get the ratio of their shares. A regression then removes what imbalance is left on some covariates, which
costs far less variance than weighting for them would.
"""

from dataclasses import dataclass

import numpy as np

from likeforlike.stats.arrays import Floats, Ints, divide, means, normalised, shares, totals
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import Scores


@dataclass(frozen=True)
class Balance:
    cells: Ints
    covariates: Floats  # less their reference mean in each cell
    target: Floats  # the current rows' shares
    cell_weight: Floats  # the reference rows' shares after the first step
    weight: Floats  # and after the second; a few may be negative
    inverse: Floats
    leverage: Floats

    @classmethod
    def fit(cls, source: Floats, target: Floats, cells: Ints, covariates: Floats | None = None) -> "Balance":
        """Weight the `source` rows to match the `target` rows. Each is zero outside its period."""
        size, target = int(cells.max()) + 1, normalised(target)
        wanted = shares(cells, target, size)
        cell_weight = normalised(source) * divide(wanted, shares(cells, source, size))[cells]
        columns = np.empty((0, len(cells))) if covariates is None else covariates
        centred = np.zeros_like(columns)
        for place, column in enumerate(columns):
            centred[place] = (column - means(cells, column, cell_weight, size)[cells]) / (column.std() or 1.0)
        gram = (centred * cell_weight) @ centred.T
        # The ridge leaves alone a direction in which the reference hardly varies, rather than extrapolate along it.
        inverse = np.linalg.inv(gram + 1e-4 * np.eye(len(gram))).astype(float)
        weight = cell_weight * (1 + (inverse @ (centred @ target)) @ centred)
        leverage = cell_weight * (divide(np.ones(size), wanted)[cells] + ((inverse @ centred) * centred).sum(axis=0))
        return cls(cells, centred, target, cell_weight, weight, inverse, leverage)

    @property
    def effective_rows(self) -> float:
        return 1 / float(self.weight @ self.weight)

    def expected(self, values: Floats) -> Floats:
        """What the reference says that each row's value should be."""
        by_cell = means(self.cells, values, self.cell_weight, int(self.cells.max()) + 1)[self.cells]
        slopes = self.inverse @ (self.covariates @ (self.cell_weight * values))
        return np.asarray(by_cell + slopes @ self.covariates)

    def _day_leverage(self, day: Ints) -> Floats:
        """How much of a day's own error the fit takes up, as it does through features such as the weather."""
        share, cells = totals(day, self.cell_weight), int(self.cells.max()) + 1
        centres = np.array([means(day, column, self.cell_weight, 0) for column in self.covariates]).reshape(
            -1, len(share)
        )
        by_cell = totals(day * cells + self.cells, self.cell_weight, len(share) * cells).reshape(-1, cells)
        through_cells = divide(divide(by_cell**2, by_cell.sum(axis=0)).sum(axis=1), share) - share
        return np.asarray((share * ((self.inverse @ centres) * centres).sum(axis=0) + through_cells).clip(0, 0.7))

    def reweighted(self, scores: Scores, day: Ints | None) -> Figure | None:
        """What the reference's behaviour would score on the current rows."""
        value = scores.value(self.weight)
        if value is None or scores.value(self.cell_weight) is None:
            return None
        loss = scores.linear(self.cell_weight)
        expected = self.expected(loss)
        # A heavily weighted row pulls the fit towards itself, which hides some of its noise.
        surprise = (loss - expected) / np.sqrt(1 - self.leverage.clip(0, 0.9))
        if day is not None:
            daily = means(day, surprise, self.cell_weight, 0)
            surprise = surprise + (daily / (1 - self._day_leverage(day)) - daily)[day]
        return Figure(value, self.weight * surprise + Figure.mean(expected, self.target).influence)
