"""Which of today's rows have a counterpart in the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike.formats import clip, short
from likeforlike.limits import RARE
from likeforlike.stats.arrays import Bools, Floats, Ints
from likeforlike.stats.influence import Noise
from likeforlike.stats.sample import Feature

FEW_ROWS = 3  # this many reference rows are no evidence about a region...
EXCESS = 10  # ...that today holds this many times the share they stand for
PLAIN_SHARE = 0.25  # a region this large is no accident, however the rows are clustered


@dataclass(frozen=True)
class Region:
    """Rows of both periods that the reference has too little evidence for."""

    description: str
    rows: Bools
    is_incidental: bool = False  # rare levels, or a day or two of new extremes: any fresh period brings some


def _outgrown(reference: Ints | int, current: Ints | int, growth: float, few: int = FEW_ROWS) -> Bools:
    """Whether regions with these counts are empty in the reference and, beyond chance, not empty today."""
    expected = np.maximum(reference, 0.5) * growth
    return np.asarray((np.asarray(reference) <= few) & (np.asarray(current) >= np.maximum(EXCESS * expected, 5)))


def _growth(current: Bools) -> float:
    return float(current.sum() / (~current).sum())


def _is_tail(rows: Bools, noise: Noise, stands_for: int) -> bool:
    """Whether today has far more rows here, and clusters, than this many of the reference's would account for."""
    today = rows & noise.current
    if not _outgrown(stands_for, int(today.sum()), _growth(noise.current), stands_for):
        return False
    if noise.cluster is None or today.sum() >= PLAIN_SHARE * noise.current.sum():
        return True
    here, now, before = (len(np.unique(noise.cluster[part])) for part in (today, noise.current, ~noise.current))
    return bool(_outgrown(stands_for, here, now / before, stands_for))


def _in_a_few_days(rows: Bools, noise: Noise) -> bool:
    if noise.day is None or rows[noise.current].mean() >= PLAIN_SHARE:
        return False
    by_day = np.sort(np.bincount(noise.day[rows & noise.current]))
    return len(np.unique(noise.day[noise.current])) > 12 and bool(by_day[-3:].sum() > 0.8 * by_day.sum())


def tail(description: str, rows: Bools, noise: Noise) -> Region:
    return Region(description, rows, _in_a_few_days(rows, noise))


def outside(features: Sequence[Feature], noise: Noise) -> Iterator[Region]:
    """Levels that the reference lacks, and values beyond its range."""
    current = noise.current
    for feature in features:
        counts = [np.bincount(feature.bins[period], minlength=feature.size) for period in (~current, current)]
        new = _outgrown(counts[0], counts[1], _growth(current))
        if feature.levels is not None:
            scarce = counts[1] < 0.005 * current.sum()
            scarce[: len(feature.levels)] |= np.array(feature.levels, object) == RARE
            for level in np.flatnonzero(new & ~scarce):
                yield Region(feature.is_level(int(level)), feature.bins == level)
            if (new & scarce).any():
                yield Region(f"{clip(feature.name)} is a rare level", (new & scarce)[feature.bins], True)
            continue
        if new[-1]:
            yield Region(feature.is_level(-1), np.isnan(feature.values))
        seen = feature.values[~current & np.isfinite(feature.values)]
        if len(seen) > FEW_ROWS:
            for word, end, rows in (
                ("above", seen.max(), feature.values > seen.max()),
                ("below", seen.min(), feature.values < seen.min()),
            ):
                if _is_tail(rows, noise, 1):
                    yield tail(f"{clip(feature.name)} {word} {short(end)}", rows, noise)


def beyond(score: Floats, noise: Noise, among: Bools, few: int) -> Bools:
    """The rows at the top of a score, from where the reference has `few` left, if today has many more."""
    ordered = np.sort(score[among & ~noise.current])
    rows = among & (score > ordered[-1 - few]) if len(ordered) > few else among
    return rows & _is_tail(rows, noise, max(few, 2 * FEW_ROWS))


def empty_cells(cells: Ints, current: Bools) -> Bools:
    """The rows of profiles that the reference lacks, or nearly."""
    reference, now = (np.bincount(cells[period], minlength=cells.max() + 1) for period in (~current, current))
    return np.asarray(((reference == 0) | _outgrown(reference, now, _growth(current)))[cells])
