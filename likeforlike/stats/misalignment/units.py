"""Numbers that changed their unit or scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike.formats import percent, short
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import Floats, finite, means, quantile_bins
from likeforlike.stats.distances import ks_distance, ks_noise
from likeforlike.stats.sample import Feature, Sample

LARGE = 6.5  # no price or season moves a whole distribution by this factor; days to weeks does
ROUND_FACTORS = (60, 100, 1_000, 3_600, 1_000_000)
APART = 0.95  # a KS distance
FAR_WIDER = 20
MIN_VALUES = 30
CONVERSIONS = {
    "miles and kilometres": 1.609344, "pounds and kilograms": 2.204623, "inches and centimetres": 2.54,
    "feet and metres": 3.28084, "gallons and litres": 3.785412, "m/s and km/h": 3.6, "knots and km/h": 1.852,
    "calories and joules": 4.184,
}  # fmt: skip
Undo = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Rescaling:
    """Today's values are the reference's times `factor`, plus `offset`."""

    factor: float
    offset: float = 0.0

    @property
    def size(self) -> float:
        return max(abs(self.factor), 1 / abs(self.factor))

    def undo(self, values: Floats) -> Floats:
        return (values - self.offset) / self.factor

    def __str__(self) -> str:
        if self.offset:
            return f"its values are now the old ones times {short(self.factor)} plus {short(self.offset)}"
        small = 0 < self.factor < 1
        size = short(float(f"{self.size if small else self.factor:.2g}"))
        return f"its values are now about {f'1/{size} of' if small else f'{size} times'} what they were"


TEMPERATURES = [Rescaling(1.8, 32), Rescaling(1 / 1.8, -32 / 1.8), Rescaling(1, 273.15), Rescaling(1, -273.15)]


def periods(feature: Feature, sample: Sample) -> tuple[Floats, Floats]:
    return finite(feature.values[~sample.current]), finite(feature.values[sample.current])


def _matches(before: Floats, now: Floats, rescaling: Rescaling, slack: float) -> bool:
    # Compared at quantiles with some give, so that rounding in either unit does not count against a match.
    undone, levels = np.sort(rescaling.undo(now)), np.linspace(0.05, 0.95, 19)
    marks = np.quantile(before, levels)
    give = 0.05 * (marks[-1] - marks[0])
    low, high = (np.searchsorted(undone, marks + step) / len(undone) for step in (-give, give))
    return bool(np.maximum(low - levels, levels - high).max() < slack + ks_noise(len(before), len(now)))


def rescaling(before: Floats, now: Floats) -> Rescaling | None:
    """The factor that lays today's values over the reference's, if one does."""
    # Zero is zero in any unit, so only rounding can change how often it occurs.
    rarer, commoner = sorted(np.mean(part != 0) if len(part) else 0.0 for part in (before, now))
    before, now = before[before != 0], now[now != 0]
    if min(len(before), len(now)) < MIN_VALUES or np.ptp(before) == 0:
        return None
    sizes = [np.quantile(np.abs(part), np.linspace(0.3, 0.9, 13)) for part in (before, now)]
    factor = float(np.median(sizes[1] / sizes[0]))
    negated = abs(np.mean(before > 0) - np.mean(now > 0)) > 0.8
    found = Rescaling(-factor if negated else factor)
    if (found.size < 1.4 and not negated) or (found.size < LARGE and rarer < 0.75 * commoner):
        return None
    return found if _matches(before, now, found, 0.3 if found.size > 30 else 0.1) else None


def has_moved(feature: Feature, sample: Sample) -> bool:
    """As a whole or, since zeros hide a change of unit, apart from them."""

    def differ(before: Floats, now: Floats) -> bool:
        some = (part[:: len(part) // 8000 + 1] for part in (before, now))
        return min(len(before), len(now)) >= MIN_VALUES and ks_distance(*some) >= 0.04

    before, now = periods(feature, sample)
    return differ(before, now) or (not before.all() and differ(before[before != 0], now[now != 0]))


def partly_rescaled(feature: Feature, sample: Sample) -> Mismatch | None:
    """Some of today's rows lie far outside the reference, by a round factor: a switch part of the way through."""
    before, now = periods(feature, sample)
    sizes = np.abs(before[before != 0])
    if len(sizes) < MIN_VALUES:
        return None
    low, high = np.quantile(sizes, [0.02, 0.98])
    for far in (now[np.abs(now) > 2 * high], now[(now != 0) & (np.abs(now) < low / 2)]):
        found = rescaling(before, far) if 0.05 < len(far) / max(len(now), 1) < 0.95 else None
        if found and any(abs(found.size / factor - 1) < 0.15 for factor in ROUND_FACTORS):
            return Mismatch(feature.name, "units", f"on {percent(len(far) / len(now))} of today's rows {found}")
    return None


def rescaled_feature(feature: Feature, sample: Sample, witnesses: Sequence[Feature]) -> Mismatch | None:
    before, now = periods(feature, sample)
    is_far = ks_distance(before, now) > 0.5
    candidates = [option for option in TEMPERATURES if is_far and _matches(before, now, option, 0.02)]
    for found in filter(None, [*candidates, rescaling(before, now)]):
        votes = _votes(feature, witnesses, sample, found.undo)
        known = conversion(before, now, found)
        blatant = found.size >= LARGE or found.offset or known or found.factor < 0
        # A model that is fed the new unit follows it, so one witness for the old meaning is enough.
        if True in votes or (blatant and (False not in votes or (found.size > 30 and votes[-1] is not False))):
            hint = f", as between {known}" if known else ""
            return Mismatch(feature.name, "units", f"{found}{hint}, and their shape is unchanged")
    return None


def conversion(before: Floats, now: Floats, found: Rescaling) -> str | None:
    """A rough factor would hit one of these by chance, so it takes many amounts and a close fit."""
    are_amounts = all(np.mean(part < 0) < 0.01 and np.count_nonzero(part) >= 1_000 for part in (before, now))
    if not (are_amounts and _matches(before, now, found, 0.0)):
        return None
    return next((name for name, factor in CONVERSIONS.items() if abs(found.size / factor - 1) < 0.006), None)


def spread_ratio_if_apart(before: Floats, now: Floats) -> float:
    """How many times wider one period is than the other, if they have next to no values in common; otherwise 0."""
    spreads = [float(np.ptp(np.quantile(part, [0.1, 0.9]))) for part in (before, now)]
    return max(spreads) / min(spreads) if min(spreads) and ks_distance(before, now) > APART else 0.0


def ranges_in_words(before: Floats, now: Floats) -> str:
    old, new = (" to ".join(map(short, np.quantile(part, [0.1, 0.9]))) for part in (before, now))
    return f"most of its values ran from {old}, and now run from {new}"


def transformed_feature(feature: Feature, sample: Sample, witnesses: Sequence[Feature]) -> Mismatch | None:
    """A new scale that no one factor gives, such as a logarithm, a z-score, or an age in place of a year."""
    before, now = periods(feature, sample)
    if not (ratio := spread_ratio_if_apart(before, now)):
        return None
    levels = np.linspace(0, 1, 201)
    old, new = np.quantile(before, levels), np.quantile(now, levels)

    def votes(marks: Floats) -> list[bool | None]:
        return _votes(feature, witnesses, sample, lambda values: np.interp(values, new, marks))

    # A feature can really move and keep its ranks, and winter can mirror summer, so ranks alone are not enough.
    same, is_remote = votes(old), abs(new[100] - old[100]) > 5 * max(np.ptp(old[20:-20]), np.ptp(new[20:-20]))
    if True in same and ratio > 3:
        evidence = ", though its ranks mean what they did"
    elif is_remote and True not in same and True in votes(old[::-1]):
        evidence = ", and its high values mean what its low ones did"
    elif ratio > FAR_WIDER and False not in same:
        evidence = ""
    else:
        return None
    return Mismatch(feature.name, "units", ranges_in_words(before, now) + evidence)


def _votes(feature: Feature, witnesses: Sequence[Feature], sample: Sample, undo: Undo) -> list[bool | None]:
    return [_explains_better(feature, witness, sample, undo) for witness in witnesses if witness.levels is None]


def _explains_better(feature: Feature, witness: Feature, sample: Sample, undo: Undo) -> bool | None:
    """Whether today's witness follows the feature as before once the rescaling is undone. None if it cannot say."""
    usable = np.isfinite(feature.values) & np.isfinite(witness.values)
    before, now = usable & ~sample.current, usable & sample.current
    if min(before.sum(), now.sum()) < 100:
        return None
    values, said = feature.values, witness.normal_scores
    fitted = quantile_bins(values[before], values[before], 10)
    curve = means(fitted, said[before], np.ones(before.sum()), 11)
    raw, undone = (curve[quantile_bins(part, values[before], 10)] for part in (values[now], undo(values[now])))
    if np.var(curve[fitted]) < (0.002 + 30 / before.sum()) * np.var(said[before]):
        return None
    # Where the witness sits between the two readings: 0 under the raw one, 1 under the rescaled one.
    gap = undone - raw
    place = float((said[now] - raw) @ gap / (gap @ gap or 1.0))
    error = float(np.std(said[now] - undone) / np.sqrt(gap @ gap or 1e-300))
    if error > 0.2:
        return None
    return True if abs(place - 1) < 0.15 + 2 * error else False if place < 0.5 else None
