"""Categories whose labels changed while the things they stand for did not."""

import re
from difflib import SequenceMatcher

import numpy as np

from likeforlike.formats import clip, listing, percent, short
from likeforlike.limits import RARE
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import Floats, Ints, finite, means, normalised
from likeforlike.stats.sample import Feature, Sample


def recoded(feature: Feature, sample: Sample, witness: Feature) -> Mismatch | None:
    levels = np.array([*(feature.levels or ()), RARE])
    counts = np.array(
        [np.bincount(feature.bins[period], minlength=feature.size) for period in (~sample.current, sample.current)]
    )
    counts[:, levels == RARE] = 0
    if counts.sum(axis=1).min() < 20:
        return None
    before, now = (normalised(row.astype(float)) for row in counts)
    chance = 3 * np.sqrt(np.maximum(before, now) * (1 / counts.sum(axis=1)).sum())
    said = np.array([
        means(feature.bins, witness.normal_scores, period & np.isfinite(witness.values), feature.size)
        for period in (~sample.current, sample.current)
    ])  # fmt: skip
    gone = _commonest(before, (now < 0.02 * before) & (before * counts[1].sum() >= 8))
    new = _commonest(now, (before < 0.02 * now) & (now * counts[0].sum() >= 8))

    def mismatch(pairs: list[tuple[int, int]]) -> Mismatch:
        renamed = listing([f"{clip(levels[old], 30)} to {clip(levels[young], 30)}" for old, young in pairs], 3)
        held = percent(now[list({young for _, young in pairs})].sum())
        return Mismatch(feature.name, "recoding", f"its labels seem recoded ({renamed}), on {held} of today's rows")

    # A rename part of the way through a period leaves some of the old label behind.
    shrunk = _commonest(before, now < 0.9 * before - chance)
    alike = [
        (old, young)
        for young in new[:50]
        for old in shrunk[:50]
        if _same_name(levels[old], levels[young], loosely=old in gone)
    ]
    if alike and now[[young for _, young in alike]].sum() >= 0.01:
        return mismatch(alike)
    pairs = list(zip(gone.tolist(), new.tolist(), strict=False))
    if pairs and now[new].sum() >= 0.02:
        old, young = np.array(pairs).T
        same_shares = (np.abs(before[old] - now[young]) <= chance[old] + 0.1 * before[old]).all()
        distinctive = np.abs(said[0, old]).max() > 0.3 and np.abs(said[0, old] - said[1, young]).max() < 0.1
        wholesale = min(before[gone].sum(), now[new].sum()) > 0.9 and len(gone) > 1
        if wholesale or (same_shares and len(gone) == len(new) and (len(pairs) > 1 or distinctive)):
            return mismatch(pairs)
    permuted = _permuted(before, now, chance, said, counts)
    return mismatch(permuted) if permuted else None


def as_category(feature: Feature) -> Feature:
    """A flag that is stored as a number can be inverted like any other label."""
    if feature.levels is not None:
        return feature
    values = np.where(np.isnan(feature.values), np.nan, feature.bins)
    return Feature(feature.name, values, tuple(map(short, np.unique(finite(feature.values)))))


def _commonest(share: Floats, chosen: np.ndarray) -> Ints:
    order = np.argsort(-share, kind="stable")
    return np.asarray(order[chosen[order]])


def _same_name(old: str, new: str, loosely: bool) -> bool:
    first, second = (re.sub(r"[\W_]+|\.0$", "", name.casefold()).lstrip("0") for name in (old, new))
    if first == second or not loosely:
        return first == second
    # Numbered labels, such as a product's successive versions, look alike without being the same.
    if not (first and second) or re.sub(r"\D", "", first) != re.sub(r"\D", "", second):
        return False
    abbreviates = first.startswith(second) or second.startswith(first)
    return abbreviates or (
        min(len(first), len(second)) > 4
        and SequenceMatcher(None, first, second).ratio() > 0.85
        and first[-1] == second[-1]
    )


def _permuted(before: Floats, now: Floats, chance: Floats, said: Floats, counts: Ints) -> list[tuple[int, int]]:
    """Labels that traded places: each took over another's share and, unlike a change of mix, its scores too."""
    old, young = (_commonest(share, (before > 0.02) & (now > 0.02)) for share in (before, now))
    traded = old != young
    old, young = old[traded], young[traded]
    if not len(old) or (np.abs(before[old] - now[young]) > chance[old]).any():
        return []
    kept, followed = (np.abs(said[0, source] - said[1, young]).max() for source in (young, old))
    least = max(0.3, 4 * float(np.sqrt((1 / counts[:, young]).sum(axis=0).min())))
    return list(zip(old.tolist(), young.tolist(), strict=True)) if kept > least and followed < kept / 4 else []
