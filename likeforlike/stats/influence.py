"""Intervals from each row's influence on a figure, allowing for clusters, days, weights and sampling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from likeforlike.results import Estimate
from likeforlike.stats import rhythm
from likeforlike.stats.arrays import Bools, Floats, Ints, codes, normalised, shares, totals

ENOUGH_DAYS = 10  # a shorter period borrows its day-to-day noise from the other one
MAX_PERSISTENCE = 0.85


@dataclass(frozen=True)
class Figure:
    """A value, and how far each row of the sample pulls it. Arithmetic carries the influence along."""

    value: float
    influence: Floats

    @classmethod
    def mean(cls, values: Floats, weight: Floats) -> "Figure":
        share = normalised(weight)
        value = float(share @ values)
        return cls(value, share * (values - value))

    def __add__(self, other: "Figure") -> "Figure":
        return Figure(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.value - other.value, self.influence - other.influence)

    def __mul__(self, other: "Figure") -> "Figure":
        return Figure(self.value * other.value, self.influence * other.value + other.influence * self.value)

    def __truediv__(self, other: "Figure") -> "Figure":
        ratio = self.value / other.value
        return Figure(ratio, (self.influence - ratio * other.influence) / other.value)

    def scaled(self, factor: float) -> "Figure":
        return Figure(self.value * factor, self.influence * factor)

    def at(self, value: float) -> "Figure":
        return Figure(value, self.influence)


@dataclass(frozen=True)
class Uncertain:
    """A value with its standard error and degrees of freedom."""

    value: float
    error: float
    freedom: float

    def estimate(self, level: float = 0.95) -> Estimate:
        # The floor keeps rounding error from passing for a finding when the rows have no noise at all.
        half = float(stdtrit(self.freedom, (1 + level) / 2)) * self.error + 1e-12 * abs(self.value)
        return Estimate(self.value, self.value - half, self.value + half)

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        if not self.error:
            return float(abs(self.value) < 1e-12)
        return 2 * float(stdtr(self.freedom, -abs(self.value) / self.error))


@dataclass(frozen=True)
class _Spread:
    """One period's variance, apart from and between days."""

    base: float
    freedom: float
    concentration: float = 1.0  # the sum of the days' squared shares: 1 / the effective number of days
    day_variance: float = 0.0
    persistence: float = 0.0
    cycle: Floats | None = None  # the reference's level on each weekday
    cycle_level: float = 0.0  # and their mean over this period's days
    fitted: int = 0  # the days' worth of freedom that went on patterns


@dataclass(frozen=True)
class Noise:
    """How the sample's rows hang together."""

    current: Bools
    weight: Floats
    inclusion: Floats  # each row's chance of being in the sample
    day: Ints | None
    cluster: Ints | None
    onset: int | None = None  # the day of a step in today's period

    def take(self, rows: Bools | Ints) -> "Noise":
        day, cluster = (None if keys is None else keys[rows] for keys in (self.day, self.cluster))
        return Noise(self.current[rows], self.weight[rows], self.inclusion[rows], day, cluster, self.onset)

    @cached_property
    def _cluster_days(self) -> Ints | None:
        if self.day is None or self.cluster is None:
            return None
        return codes(self.cluster * (self.day.max() + 1) + self.day)

    def of(self, figure: Figure, exact: bool = False) -> Uncertain:
        """The figure's uncertainty. An `exact` value came from every row, so the sampling adds none."""
        active = figure.influence != 0
        before = self._spread(figure.influence, active, False, exact)
        now = self._spread(figure.influence, active, True, exact, before.cycle if before else None)
        spreads, wobble = [before, now], 0.0
        # Whole weeks cancel a weekly cycle. What other periods leave of it counts as noise.
        variance = (now.cycle_level - before.cycle_level) ** 2 if before and now else 0.0
        persistence = max((spread.persistence for spread in spreads if spread), default=0.0)
        for own, other in (spreads, spreads[::-1]):
            if own is None:
                continue
            days = own
            if other and other.concentration < own.concentration and 1 / own.concentration < ENOUGH_DAYS:
                days = max(own, other, key=lambda spread: spread.day_variance)
            part = own.base + days.day_variance * own.concentration
            # A break also looks like a run of bad days, so only the reference says how large such runs are.
            calm = spreads[0] or own
            part += calm.day_variance * own.concentration * _persistence_factor(persistence, own.concentration)
            # Days that run together are fewer days to measure their noise on.
            free_days = 1 / days.concentration - days.fitted
            independent_days = free_days / (1 + _persistence_factor(calm.persistence, days.concentration))
            freedom = min(own.freedom, max(independent_days - 1, 1)) if days.day_variance else own.freedom
            variance, wobble = variance + part, wobble + part**2 / freedom
        return Uncertain(figure.value, variance**0.5, variance**2 / wobble if wobble else np.inf)

    def _spread(
        self, influence: Floats, active: Bools, is_current: bool, exact: bool, cycle: Floats | None = None
    ) -> _Spread | None:
        period = self.current if is_current else ~self.current
        if not (active & period).any():
            return None
        pull, weight = influence[period], self.weight[period] * active[period]
        squares = pull**2
        by_row = float(squares.sum())
        if not by_row:
            return None
        # A few rows that carry the variance leave it uncertain, as a small sample would.
        freedom = max(min(len(pull) - 1, 3 / float(((squares / by_row) ** 2).sum())), 1)
        base = same_day = by_row
        if self.cluster is not None:
            by_cluster, concentration = _clustered(*_grouped(self.cluster[period], pull, weight))
            if by_cluster > by_row:
                base, freedom = by_cluster, min(freedom, max(1 / concentration - 1, 1))
        if self._cluster_days is not None:
            same_day = _clustered(*_grouped(self._cluster_days[period], pull, weight))[0]
        if exact:
            base -= float(squares @ (1 - self.inclusion[period]))
        if self.day is None:
            return _Spread(base, freedom)
        daily, share = _grouped(self.day[period], pull, weight)
        cycle = cycle if is_current else rhythm.weekly_cycle(daily, share)
        patterns: list[Floats] = [] if cycle is None else [np.resize(cycle, len(daily))]
        patterns += (
            [(np.arange(len(daily)) >= self.onset).astype(float)] if is_current and self.onset is not None else []
        )
        fitted = len(patterns) if is_current else 6 * len(patterns)
        daily = rhythm.without(daily, share, patterns) if patterns else daily
        by_day, concentration = _clustered(daily, share)
        by_day /= max(1 - fitted * concentration / max(1 - concentration, 1e-3), 0.25)
        excess = max(by_day - same_day, 0.0) if concentration < 0.45 else 0.0
        lasting = excess > same_day and 1 / concentration >= ENOUGH_DAYS
        # The mean of few days absorbs some of their correlation; the second term gives it back.
        persistence = float(daily[1:] @ daily[:-1]) / excess + 2 * concentration if lasting else 0.0
        return _Spread(
            base,
            freedom,
            concentration,
            excess / concentration,
            min(max(persistence, 0), MAX_PERSISTENCE),
            cycle,
            0.0 if cycle is None else float(rhythm.by_weekday(share) @ cycle),
            fitted,
        )

    def groups(self, count: int, seed: int) -> Ints:
        """Deal rows into groups, keeping a day or a cluster together so that a model cannot memorise it."""
        rng = np.random.default_rng(seed)
        dealt = np.zeros(len(self.current), np.int64)
        for period in (~self.current, self.current):
            units = np.arange(period.sum())
            for keys in (self.day, self.cluster):
                if keys is not None and len(units):
                    found = codes(keys[period])
                    sizes = np.bincount(found)
                    units = found if sizes.max() < len(found) / (2 * count) else units
            dealt[period] = (rng.permutation(units.max(initial=0) + 1) % count)[units]
        return dealt


def _grouped(keys: Ints, pull: Floats, weight: Floats) -> tuple[Floats, Floats]:
    return totals(keys, pull), shares(keys, weight, 0)


def _clustered(sums: Floats, share: Floats) -> tuple[float, float]:
    """The variance when each group counts as one, and the groups' concentration."""
    concentration = float(share @ share)
    return (float(sums @ sums) / (1 - concentration) if concentration < 0.999 else 0.0), concentration


def _persistence_factor(persistence: float, concentration: float) -> float:
    """What correlated days add to the variance of their mean, under a first-order autoregression."""
    lags = np.arange(1, round(1 / concentration))
    return 2 * float(((1 - lags * concentration) * persistence**lags).sum())
