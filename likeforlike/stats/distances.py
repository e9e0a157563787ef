"""How far one column moved between the periods, from counts of its values."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc, chdtri, rel_entr

from likeforlike.formats import compact, short
from likeforlike.limits import MIN_LEVEL_ROWS, MISSING
from likeforlike.results import Bin, Distribution, Pair, Summary
from likeforlike.stats.arrays import Floats, divide, normalised

BINS = 10
NON_FINITE = "(NaN or infinite)"
RARE_VALUE = "(a rare value)"


@dataclass(frozen=True)
class Counts:
    """Rows by value. Each array has a row for each period."""

    by_value: Floats
    missing: Floats
    non_finite: Floats
    means: Floats | None = None  # of each period in each value's bin, where a value stands for many


def ks_distance(first: Floats, second: Floats) -> float:
    """The Kolmogorov-Smirnov distance between two samples without missing values."""
    first, second = np.sort(first), np.sort(second)
    # Between neighbouring probes the larger sample's curve rises by a thousandth at most.
    probes = np.concatenate([part[:: max(len(part) // 1000, 1)] for part in (first, second)])
    below = [np.searchsorted(part, probes, side="right") / max(len(part), 1) for part in (first, second)]
    return float(np.abs(below[0] - below[1]).max(initial=0))


def ks_noise(first: float, second: float, level: float = 0.05) -> float:
    return float(np.sqrt(-np.log(level / 2) / 2 * (1 / max(first, 1) + 1 / max(second, 1))))


def of_numbers(name: str, values: Floats, counts: Counts) -> Distribution:
    """`values` are in order. Bins are the reference's deciles, open at both ends."""
    sizes = counts.by_value.sum(axis=1)
    cumulative = divide(np.cumsum(counts.by_value, axis=1), sizes[:, None])
    ends = np.arange(len(values) - 1)
    if len(values) > BINS:
        ends = np.unique(np.searchsorted(cumulative[0 if sizes[0] else 1], np.arange(1, BINS) / BINS - 1e-12))
        ends = ends[ends < len(values) - 1]
    labels = range_labels(values[ends])
    if len(values) <= BINS:
        common = counts.by_value.max(axis=0) >= MIN_LEVEL_ROWS
        labels = [short(value, 6) if named else RARE_VALUE for value, named in zip(values, common, strict=True)]
    binned = np.add.reduceat(counts.by_value, np.append(0, ends + 1), axis=1) if len(values) else counts.by_value
    ks = float(np.abs(cumulative[0] - cumulative[1]).max()) if sizes.all() else None
    own = (values, values) if counts.means is None else counts.means
    summaries = [
        _summary(means, row) if row.sum() >= MIN_LEVEL_ROWS else None
        for means, row in zip(own, counts.by_value, strict=True)
    ]
    return _compare(name, labels, binned, counts, (ks, ks_noise(*sizes)), Pair(*summaries))


def range_labels(edges: Floats) -> list[str]:
    """Names for the ranges that these upper ends make, with as many digits as tell them apart."""
    texts: list[str] = []
    for digits in range(3, 17):
        texts = [compact(edge, digits) for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return (
        [f"≤ {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"> {texts[-1]}"]
        if texts
        else ["all"]
    )


def of_levels(name: str, levels: list[str], counts: Counts) -> Distribution:
    return _compare(name, levels, counts.by_value, counts, None, Pair(None, None))


def _summary(values: Floats, rows: Floats) -> Summary:
    share = normalised(rows)
    mean = float(share @ values)
    low, middle, high = values[np.searchsorted(np.cumsum(share), np.array([0.05, 0.5, 0.95]) - 1e-12)]
    return Summary(mean, float(np.sqrt(share @ (values - mean) ** 2)), float(low), float(middle), float(high))


def _compare(
    name: str,
    labels: list[str],
    binned: Floats,
    counts: Counts,
    ks: tuple[float | None, float] | None,
    summary: Pair[Summary | None],
) -> Distribution:
    table = np.column_stack([binned, counts.missing, counts.non_finite])
    used = table.sum(axis=0) > 0
    table, labels = (
        table[:, used],
        [label for label, kept in zip([*labels, MISSING, NON_FINITE], used, strict=True) if kept],
    )
    sizes = table.sum(axis=1)
    share = divide(table, sizes[:, None])
    empty = [period for period, row in zip(("reference", "current"), binned, strict=True) if not row.any()]
    assessable = bool(sizes.all()) and len(empty) < 2
    psi = psi_noise = jensen_shannon = p_value = None
    if assessable:
        # Half a row in an empty bin keeps PSI finite.
        before, now = np.maximum(table, 0.5) / sizes[:, None]
        psi = float((now - before) @ np.log(now / before))
        freedom = max(len(labels) - 1, 1)
        psi_noise = float((1 / sizes).sum() * chdtri(freedom, 0.05))
        jensen_shannon = float(np.sqrt(max(rel_entr(share, share.mean(axis=0)).sum() / 2 / np.log(2), 0)))
        expected = np.outer(sizes, table.sum(axis=0)) / sizes.sum()
        p_value = float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum()))
    reason = None if ks else "KS does not apply to categories"
    if empty:
        reason = "no values in either period" if len(empty) == 2 else f"no values in the {empty[0]} period"
    return Distribution(
        name=name,
        kind="number" if ks else "category",
        psi=psi,
        psi_noise=psi_noise,
        ks=ks[0] if ks else None,
        ks_noise=ks[1] if ks and ks[0] is not None else None,
        jensen_shannon=jensen_shannon,
        p_value=p_value,
        missing=Pair(*divide(counts.missing, sizes).tolist()),
        non_finite=Pair(*divide(counts.non_finite, sizes).tolist()),
        summary=summary,
        bins=tuple(Bin(label, Pair(*column.tolist())) for label, column in zip(labels, share.T, strict=True)),
        reason=reason,
    )
