"""Array types, and the few weighted operations that every formula uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def totals(groups: Ints, values: Floats | Bools, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(float)


def divide(top: Floats, bottom: Floats) -> Floats:
    """The ratio, and zero where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0))


def shares(groups: Ints, weight: Floats, size: int) -> Floats:
    return normalised(totals(groups, weight, size))


def normalised(weight: Floats) -> Floats:
    return weight / (float(weight.sum()) or 1.0)


def means(groups: Ints, values: Floats, weight: Floats | Bools, size: int) -> Floats:
    return divide(totals(groups, values * weight, size), totals(groups, weight, size))


def mean(values: Floats | Bools, weight: Floats) -> float:
    return float(values @ normalised(weight))


def codes(values: NDArray[np.generic]) -> Ints:
    """Number the distinct values from zero, in order."""
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def thinned(rows: Bools, most: int) -> Ints:
    """The places of at most so many of these rows, evenly spread."""
    places = np.flatnonzero(rows)
    return places if len(places) <= most else places[np.linspace(0, len(places) - 1, most).astype(int)]


def finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def quantile_bins(values: Floats, fitted_on: Floats, count: int) -> Ints:
    """Bins that share `fitted_on` about equally. A few distinct values each get their own."""
    distinct = np.unique(fitted_on)
    few = len(distinct) <= count
    edges = distinct[:-1] if few else np.unique(np.quantile(fitted_on, np.arange(1, count) / count, method="lower"))
    return np.searchsorted(edges, values).astype(np.int64)


def correlation(first: Floats, second: Floats) -> float:
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 3:
        return 0.0
    a, b = first[known] - first[known].mean(), second[known] - second[known].mean()
    return float(a @ b / (np.sqrt(a @ a) * np.sqrt(b @ b) or 1.0))


def discoveries(p_values: list[float | None], rate: float) -> list[bool]:
    """Benjamini and Hochberg's choice, which holds the false discovery rate."""
    ordered = np.sort([p for p in p_values if p is not None])
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return [p is not None and len(passing) > 0 and bool(p <= passing[-1]) for p in p_values]


def dependence(groups: Ints, values: Floats, weight: Floats) -> float:
    """How strongly the values depend on the groups, in standard deviations above chance."""
    share = normalised(weight)
    pull = share * (values - mean(values, weight))
    squares = pull**2
    # Products of different rows of a group average zero by chance, however small the group or skewed the values.
    own, scale = totals(groups, squares), totals(groups, share**2) * (totals(groups, pull != 0) > 1)
    products = divide(totals(groups, pull) ** 2 - own, scale).sum()
    noise = 2 * divide(own**2 - totals(groups, squares**2), scale**2).sum()
    return float(products / np.sqrt(noise)) if noise > 0 else 0.0
