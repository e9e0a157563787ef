"""Which of today's rows have a counterpart in the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike.formats import clip, short
from likeforlike.limits import RARE
from likeforlike.stats.arrays import Bools, Floats, Ints
from likeforlike.stats.sample import Feature

FEW_ROWS = 3  # this many reference rows are no evidence about a region...
EXCESS = 10  # ...that today holds this many times the share they stand for


@dataclass(frozen=True)
class Region:
    """Rows of both periods that the reference has too little evidence for."""

    description: str
    rows: Bools
    is_rare: bool = False  # pooled rare levels, which do not by themselves end overlap


def _outgrown(reference: Ints | int, current: Ints | int, is_current: Bools) -> Bools:
    """Whether regions with these row counts are empty in the reference and, beyond chance, not empty today."""
    now, before = int(is_current.sum()), int((~is_current).sum())
    expected = np.maximum(reference, 0.5) * now / before
    return np.asarray((np.asarray(reference) <= FEW_ROWS) & (np.asarray(current) >= np.maximum(EXCESS * expected, 5)))


def outside(features: Sequence[Feature], current: Bools) -> Iterator[Region]:
    """Levels that the reference lacks, and values beyond its range."""
    for feature in features:
        counts = [np.bincount(feature.bins[period], minlength=feature.size) for period in (~current, current)]
        new = _outgrown(counts[0], counts[1], current)
        if feature.levels is not None:
            # Of many new levels that are each scarce, none is a finding; a fresh sample would bring as many.
            scarce = counts[1] < 0.005 * current.sum()
            for level in np.flatnonzero(new):
                pooled = scarce[level] or feature.levels[level : level + 1] == (RARE,)
                words = f"{clip(feature.name)} is a rare level" if pooled else feature.is_level(int(level))
                yield Region(words, feature.bins == level, bool(pooled))
            continue
        if new[-1]:
            yield Region(feature.is_level(-1), np.isnan(feature.values))
        seen = feature.values[~current & np.isfinite(feature.values)]
        if len(seen) > FEW_ROWS:
            for word, end, rows in (
                ("above", seen.max(), feature.values > seen.max()),
                ("below", seen.min(), feature.values < seen.min()),
            ):
                if _outgrown(1, int(rows.sum()), current):
                    yield Region(f"{clip(feature.name)} {word} {short(end)}", rows)


def beyond(score: Floats, current: Bools, among: Bools) -> Bools:
    """The rows at the top of a score where the reference has all but run out."""
    ordered = np.sort(score[among & ~current])
    rows = among & (score > ordered[-1 - FEW_ROWS]) if len(ordered) > FEW_ROWS else among
    return rows & bool(_outgrown(FEW_ROWS, int((rows & current).sum()) // 2, current))


def empty_cells(cells: Ints, current: Bools) -> Bools:
    """The rows of profiles that the reference lacks, or nearly."""
    reference, now = (np.bincount(cells[period], minlength=cells.max() + 1) for period in (~current, current))
    return np.asarray(((reference == 0) | _outgrown(reference, now, current))[cells])
