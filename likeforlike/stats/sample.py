"""The one bounded sample of rows that Python sees."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from likeforlike.formats import clip, short
from likeforlike.limits import MISSING, RARE
from likeforlike.stats.arrays import Bools, Floats, Ints, finite
from likeforlike.stats.influence import Noise

# Cuts at equal steps of a normal score give the tails, where a shifted population lives, bins of their own.
_CUTS = ndtr(np.linspace(-3.875, 3.875, 63))


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    values: Floats  # NaN where missing; for a category, the level's number
    levels: tuple[str, ...] | None = None
    unpooled: Ints | None = None  # a category's levels before the rare ones were pooled; they have no names

    def take(self, rows: Bools | Ints) -> "Feature":
        return Feature(
            self.name, self.values[rows], self.levels, None if self.unpooled is None else self.unpooled[rows]
        )

    @cached_property
    def edges(self) -> Floats:
        """The upper ends of a number's bins."""
        ordered = np.sort(finite(self.values))
        distinct = ordered[np.flatnonzero(np.diff(ordered))]
        return distinct if len(distinct) <= len(_CUTS) else np.unique(ordered[(_CUTS * len(ordered)).astype(int)])

    @property
    def size(self) -> int:
        """The number of bins. The last holds missing values."""
        return (len(self.edges) + 1 if self.levels is None else len(self.levels)) + 1

    @cached_property
    def bins(self) -> Ints:
        places = np.searchsorted(self.edges, self.values) if self.levels is None else self.values
        return np.where(np.isnan(self.values), self.size - 1, places).astype(np.int16)

    @cached_property
    def _middles(self) -> Floats:
        """The share of known values below the middle of each bin."""
        counts = np.bincount(self.bins, minlength=self.size)[:-1]
        return np.asarray((np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1))

    @property
    def normal_scores(self) -> Floats:
        """A number's rank on the scale of a standard normal, which no outlier can stretch; 0 where missing."""
        return np.append(ndtri(self._middles), 0.0).take(self.bins)

    @property
    def smooth_scores(self) -> Floats:
        """As `normal_scores`, but without steps from bin to bin, and NaN where missing."""
        counts = np.bincount(self.bins, minlength=self.size)[:-1]
        at_edges = ndtri((np.cumsum(counts)[:-1] + 0.5) / (counts.sum() + 1))
        return np.asarray(np.interp(self.values, self.edges, at_edges))

    @property
    def coarse_bins(self) -> Ints:
        """Levels, or about ten ranges; numbered below `size`."""
        if self.levels is not None or self.size <= 12:
            return self.bins
        return np.append((10 * self._middles).astype(np.int64), 10).take(self.bins)

    def is_level(self, level: int) -> str:
        """The condition that a row falls in this bin of a category, in words."""
        label = (*(self.levels or ()), MISSING)[level] if self.levels else MISSING
        words = {MISSING: "is missing", RARE: "is a rare level"}.get(label, f"= {clip(label, 40)}")
        return f"{clip(self.name)} {words}"

    def is_beyond(self, sign: str, edge: int) -> str:
        return f"{clip(self.name)} {sign} {short(self.edges[edge])}"


@dataclass(frozen=True, eq=False)
class Sample:
    current: Bools
    scored: Bools  # has a usable outcome and prediction
    pending: Bools  # has a usable prediction, and no outcome yet
    immature: Bools
    outcome: Floats
    score: Floats
    decision: Floats
    true_class_score: Floats
    chances: Floats | None  # multiclass: a column of probabilities for each class
    row_weight: Floats  # the user's weight times exposure
    exposure: Floats
    inclusion: Floats
    draw: Floats  # the row's place in a random order; under 1 for the rows of a simple random sample
    day: Ints | None
    cluster: Ints | None
    delay: Floats  # days from scoring until the outcome was known
    ids: NDArray[np.object_] | None
    hour: Floats  # of the day
    features: tuple[Feature, ...]
    onset: int | None = None  # the day of a lasting step in today's errors, which is then no longer noise

    def __len__(self) -> int:
        return len(self.current)

    def take(self, rows: Bools | Ints) -> "Sample":
        if rows.dtype == bool and rows.all():
            return self
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows  # found once, rather than for each column
        columns = {part.name: getattr(self, part.name) for part in fields(self)}
        arrays: dict[str, Any] = {
            name: column[rows] for name, column in columns.items() if isinstance(column, np.ndarray)
        }
        return replace(self, **arrays, features=tuple(feature.take(rows) for feature in self.features))

    def without(self, names: set[str]) -> "Sample":
        return replace(self, features=tuple(feature for feature in self.features if feature.name not in names))

    @cached_property
    def weight(self) -> Floats:
        """How much of the log's weight each row stands for."""
        return self.row_weight / self.inclusion

    @cached_property
    def noise(self) -> Noise:
        if self.day is None:
            return Noise(self.current, self.weight, self.inclusion, None, self.cluster)
        first = int(self.day.min(initial=2**31))
        onset = None if self.onset is None else self.onset - first
        return Noise(self.current, self.weight, self.inclusion, self.day - first, self.cluster, onset)

    @cached_property
    def uniform(self) -> "Sample":
        """The rows that form a simple random sample of each period."""
        return self.take(self.draw < 1)
