"""Features that tell the periods apart without describing the cases: clocks and row numbers."""

import calendar
import re

import numpy as np

from likeforlike.stats.arrays import Floats, Ints, codes, correlation, finite, means
from likeforlike.stats.sample import Feature, Sample

MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
PERIOD_WORDS = re.compile(
    r"period|window|split|set\b|sample|source|phase|stage|batch|run\b|env|year|quarter|season|month|week|da(y|te)"
    rf"|\d|\b(ref|base|train|test|valid|before|old|live|prod(uction)?\b|current)|\b({MONTHS})\b",
    re.IGNORECASE,
)


def is_row_number(values: Floats) -> bool:
    """Whole numbers that never repeat, though so many measurements in so narrow a range would."""
    values = np.sort(finite(values))
    if len(values) < 20 or (values % 1).any():
        return False
    steps = np.diff(values)
    return bool(steps.min() > 0 and len(values) / (2 * np.median(steps)) > 10)


def is_clock(feature: Feature, sample: Sample) -> bool:
    """Whether the feature follows the calendar into values that the reference never had."""
    known = ~np.isnan(feature.values)
    before, now = (feature.values[known & period] for period in (~sample.current, sample.current))
    if not (len(before) and len(now)):
        return False
    fresh = ~np.isin(now, before) if feature.levels is not None else (now < before.min()) | (now > before.max())
    if fresh.mean() < 0.05:
        return False
    if np.ptp(before) == 0 and np.ptp(now) == 0:
        # Other words, such as motor and then marine, are a whole new population.
        return feature.levels is None or bool(PERIOD_WORDS.search(" ".join([feature.name, *feature.levels])))
    is_switch = len(np.unique(feature.bins[known])) < 3 and not PERIOD_WORDS.search(feature.name)
    if sample.day is None or is_switch or len(np.unique(sample.day)) < 3:
        return False
    values, days = feature.values[known], codes(sample.day[known])
    if feature.levels is not None:
        return _in_unbroken_runs(values, days)
    if abs(correlation(codes(values).astype(float), days.astype(float))) > 0.98:
        return True
    # A day of the month or a week of the year counts upwards, apart from starting again.
    daily = means(days, values, np.ones(len(days)), 0)
    steps = np.diff(daily)
    by_day = np.mean(np.abs(values - daily[days]) < 1e-9 * np.abs(values).max()) > 0.7
    return bool(by_day and not (values % 1).any() and (steps < 0).sum() <= min(2, (steps > 0).sum() - 1))


def is_part_of_the_day(sample: Sample) -> bool:
    """Whether a short current period holds only some of the hours that the reference does."""
    if sample.day is None or len(np.unique(sample.day[sample.current])) > 3:
        return False
    before, now = sample.hour[~sample.current], sample.hour[sample.current]
    return bool(np.isin(now, before).mean() > 0.95 and np.isin(before, now).mean() < 0.8)


def _in_unbroken_runs(levels: Floats, days: Ints) -> bool:
    """Whether each level has its own stretch of days, as a date or a month's name does."""
    cells = np.unique(np.column_stack([days, levels]), axis=0)
    return bool(len(cells) == days.max() + 1 and np.count_nonzero(np.diff(cells[:, 1])) == len(np.unique(levels)) - 1)
