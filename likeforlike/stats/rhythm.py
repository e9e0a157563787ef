"""What in a run of daily totals is not noise: a weekly cycle, and a step on a known day."""

import numpy as np
from scipy.special import fdtrc

from likeforlike.stats.arrays import Floats, divide, totals

MIN_DAYS = 14
FALSE_ALARMS = 0.002


def by_weekday(daily: Floats) -> Floats:
    return totals(np.arange(len(daily)) % 7, daily, 7)


def weekly_cycle(sums: Floats, shares: Floats) -> Floats | None:
    """Each weekday's level, if weekdays differ beyond what other days do. Both arrays are indexed by day."""
    days, weekdays = np.count_nonzero(shares), np.count_nonzero(by_weekday(shares))
    if days < MIN_DAYS or weekdays < 2:
        return None
    levels = divide(by_weekday(sums), by_weekday(shares))
    between = float(by_weekday(shares) @ levels**2)
    left = float(divide((sums - shares * np.resize(levels, len(sums))) ** 2, shares).sum())
    ratio = between / (weekdays - 1) / (left / (days - weekdays) or 1e-300)
    return levels if fdtrc(weekdays - 1, days - weekdays, ratio) < FALSE_ALARMS else None


def without(sums: Floats, shares: Floats, patterns: list[Floats]) -> Floats:
    """The daily totals, less what a level and any multiple of each pattern explain."""
    design = np.column_stack([np.ones(len(sums)), *(pattern / (np.abs(pattern).max() or 1.0) for pattern in patterns)])
    slopes = np.linalg.lstsq((design.T * shares) @ design, design.T @ sums, rcond=1e-9)[0]
    return np.asarray(sums - shares * (design @ slopes))
