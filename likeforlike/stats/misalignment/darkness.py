"""Columns that stopped saying anything, or that say "missing" in a new way."""

import re

import numpy as np

from likeforlike.formats import clip, percent, short
from likeforlike.limits import RARE
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import Bools, codes, finite, means
from likeforlike.stats.sample import Feature, Sample

ALL = 0.995
UNLIKELY = 0.001
PLACEHOLDER_NUMBER = re.compile(r"-1|-?9{2,}\d?(\.9+)?|-9|-?1e\+\d+")
PLACEHOLDER_WORDS = {"", "?", "-", "-1", "-999", "na", "n/a", "nan", "none", "null", "unknown", "missing", "unk"}


def gone_dark(feature: Feature, sample: Sample) -> Mismatch | None:
    """The column is now missing or constant, and no stretch of the reference would look like that."""
    today = feature.bins[sample.current]
    if not len(today):
        return None
    top = int(np.bincount(today).argmax())
    values = feature.values[sample.current]
    if top == feature.size - 1:
        same, words = np.isnan(feature.values), "missing"
    else:
        value = float(np.median(values[today == top]))
        same = feature.values == value
        words = clip(feature.levels[top], 40) if feature.levels else short(value, 6)
    never_varied = words != "missing" and np.ptp(feature.values[~sample.current]) == 0 and feature.levels is not None
    if words == RARE or never_varied or same[sample.current].mean() < ALL or _could_look_so(same, sample):
        return None
    if words != "missing" and _is_a_setting(feature, same, sample):
        return None
    was = percent(float(same[~sample.current].mean()))
    return Mismatch(feature.name, "dark", f"it is now {words} on every row, against {was} of the reference's")


def _is_a_setting(feature: Feature, same: Bools, sample: Sample) -> bool:
    """Whether it has one value a day, as a base rate does, and took today's before the reference ended."""
    if sample.day is None:
        return False
    days, bins = sample.day[~sample.current], feature.bins[~sample.current]
    is_daily = len(np.unique(days * feature.size + bins)) <= len(np.unique(days)) + 1
    return is_daily and bool(same[~sample.current][days >= days.max() - 2].all())


def _could_look_so(same: Bools, sample: Sample) -> bool:
    before = same[~sample.current]
    if before.mean() > 0.98 or before.mean() ** sample.current.sum() > UNLIKELY:
        return True
    if sample.day is None:
        return False
    quiet = means(codes(sample.day[~sample.current]), before.astype(float), np.ones(len(before)), 0) >= ALL
    days = len(np.unique(sample.day[sample.current]))
    longest = int(np.diff(np.flatnonzero(np.concatenate([[True], ~quiet, [True]]))).max()) - 1
    return bool(longest >= days or quiet.mean() ** days > UNLIKELY)


def sentinel(feature: Feature, sample: Sample, outcome: Feature | None = None) -> Mismatch | None:
    """One period marks missing values with a stand-in that the other does not use."""
    for name, own in (("today's", sample.current), ("the reference's", ~sample.current)):
        mine, theirs = feature.values[own], feature.values[~own]
        known, others = finite(mine), finite(theirs)
        if min(len(known), len(others)) < 20:
            continue
        values, counts = np.unique(known, return_counts=True)
        common = np.flatnonzero(counts >= max(10, 0.005 * len(mine)))
        fewer_nulls = float(np.isnan(theirs).mean() - np.isnan(mine).mean())
        for place in common[np.argsort(-counts[common], kind="stable")][:30]:
            value, share = float(values[place]), counts[place] / len(mine)
            before = float(np.mean(theirs == value))
            grew = share - before
            replaces_nulls = fewer_nulls > 0.005 and np.isnan(mine).mean() < fewer_nulls / 5
            replaces_nulls &= abs(grew - fewer_nulls) < fewer_nulls / 8 + 3 * np.sqrt(
                grew**2 / counts[place] + before / len(theirs)
            )
            if feature.levels is not None:
                label = feature.levels[int(value)]
                found = (
                    replaces_nulls
                    and grew > share / 2
                    and (not before or label.strip().casefold() in PLACEHOLDER_WORDS)
                )
            else:
                label = short(value, 8)
                placeholder = value == 0 or PLACEHOLDER_NUMBER.fullmatch(f"{value:.10g}")
                found = (
                    replaces_nulls
                    and (grew > 0.8 * share or (placeholder and grew > share / 5 and own is sample.current))
                ) or (
                    placeholder
                    and not before
                    and _stands_apart(value, others, known)
                    and not (value == 0 and outcome and _is_a_real_zero(feature, outcome, own))
                )
            if found and label != RARE and grew * len(theirs) >= 10:
                evidence = f"{percent(share)} of {name} rows hold exactly {clip(label, 40)}, against {percent(before)}"
                return Mismatch(
                    feature.name, "sentinel", f"{evidence} in the other period; it seems to stand for a missing value"
                )
    return None


def _stands_apart(value: float, others: np.ndarray, own: np.ndarray) -> bool:
    """Whether the value lies outside everything else that either period holds, by a clear step."""
    rest = np.unique(np.concatenate([others, own[own != value]]))
    distance = max(rest[0] - value, value - rest[-1])
    if len(rest) > 2 and (value < 0 <= rest[0] or distance > 10 * np.ptp(rest)):
        return True
    return len(rest) > 10 and bool(distance > 3 * np.median(np.diff(rest)))


def _is_a_real_zero(feature: Feature, outcome: Feature, period: Bools) -> bool:
    """Whether rows that hold zero turn out as those with small values do. Rows with unknown values would not."""
    known = period & np.isfinite(feature.values) & np.isfinite(outcome.values)
    zero, others = known & (feature.values == 0), known & (feature.values != 0)
    if min(zero.sum(), others.sum() / 5) < 30:
        return False
    small = others & (np.abs(feature.values) <= np.quantile(np.abs(feature.values[others]), 0.2))
    scores = outcome.normal_scores
    of_zero, of_small = (scores[rows].mean() - scores[others].mean() for rows in (zero, small))
    return bool(abs(of_small) > 4 / np.sqrt(min(zero.sum(), small.sum())) and of_zero / of_small > 0.8)
