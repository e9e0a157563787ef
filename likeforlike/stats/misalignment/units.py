"""Numbers that changed their unit, or their column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from likeforlike.formats import clip, percent, short
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import Floats, correlation, finite, means, quantile_bins
from likeforlike.stats.distances import ks_distance, ks_noise
from likeforlike.stats.sample import Feature, Sample

LARGE = 6.5  # no price or season moves a whole distribution by this factor; days to weeks does
ROUND_FACTORS = (60, 100, 1_000, 3_600, 1_000_000)
MIN_VALUES = 30
SWAP_ROWS = 5_000
CONVERSIONS = {
    "miles and kilometres": 1.609344, "pounds and kilograms": 2.204623, "inches and centimetres": 2.54,
    "feet and metres": 3.28084, "gallons and litres": 3.785412, "m/s and km/h": 3.6, "knots and km/h": 1.852,
    "calories and joules": 4.184,
}  # fmt: skip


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
    before, now = before[before != 0], now[now != 0]  # zero is zero in any unit
    if min(len(before), len(now)) < MIN_VALUES or np.ptp(before) == 0:
        return None
    sizes = [np.quantile(np.abs(part), np.linspace(0.3, 0.9, 13)) for part in (before, now)]
    factor = float(np.median(sizes[1] / sizes[0]))
    negated = abs(np.mean(before > 0) - np.mean(now > 0)) > 0.8
    found = Rescaling(-factor if negated else factor)
    if found.size < 1.4 and not negated:
        return None
    return found if _matches(before, now, found, 0.3 if found.size > 30 else 0.1) else None


def has_moved(feature: Feature, sample: Sample) -> bool:
    before, now = periods(feature, sample)
    return min(len(before), len(now)) >= MIN_VALUES and ks_distance(before[:8000], now[:8000]) >= 0.04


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
        votes = [_explains_better(feature, witness, sample, found) for witness in witnesses if witness.levels is None]
        known = next((name for name, factor in CONVERSIONS.items() if abs(found.size / factor - 1) < 0.006), None)
        blatant = found.size >= LARGE or found.offset or known or found.factor < 0
        # A model that is fed the new unit follows it, so one witness for the old meaning is enough.
        if True in votes or (blatant and (False not in votes or (found.size > 30 and votes[-1] is not False))):
            hint = f", as between {known}" if known else ""
            return Mismatch(feature.name, "units", f"{found}{hint}, and their shape is unchanged")
    return None


def _explains_better(feature: Feature, witness: Feature, sample: Sample, found: Rescaling) -> bool | None:
    """Whether today's witness follows the feature as before once the rescaling is undone. None if it cannot say."""
    usable = np.isfinite(feature.values) & np.isfinite(witness.values)
    before, now = usable & ~sample.current, usable & sample.current
    if min(before.sum(), now.sum()) < 100:
        return None
    values, said = feature.values, witness.normal_scores
    fitted = quantile_bins(values[before], values[before], 10)
    curve = means(fitted, said[before], np.ones(before.sum()), 11)
    raw, undone = (curve[quantile_bins(part, values[before], 10)] for part in (values[now], found.undo(values[now])))
    if np.var(curve[fitted]) < (0.002 + 30 / before.sum()) * np.var(said[before]):
        return None
    # Where the witness sits between the two readings: 0 under the raw one, 1 under the rescaled one.
    gap = undone - raw
    place = float((said[now] - raw) @ gap / (gap @ gap or 1.0))
    error = float(np.std(said[now] - undone) / np.sqrt(gap @ gap or 1e-300))
    if error > 0.2:
        return None
    return True if abs(place - 1) < 0.15 + 2 * error else False if place < 0.5 else None


def swapped(features: Sequence[Feature], sample: Sample, prediction: Feature | None) -> Iterator[Mismatch]:
    rows = np.concatenate([np.flatnonzero(period)[:SWAP_ROWS] for period in (~sample.current, sample.current)])
    current, features = sample.current[rows], [feature.take(rows) for feature in features]
    prediction = prediction.take(rows) if prediction else None
    parts = {feature: (finite(feature.values[~current]), finite(feature.values[current])) for feature in features}
    parts = {
        feature: (before, now) for feature, (before, now) in parts.items() if min(len(before), len(now)) >= MIN_VALUES
    }
    links = dict.fromkeys(parts, (0.0, 0.0))
    if prediction:
        score = np.where(np.isnan(prediction.values), np.nan, prediction.normal_scores)
        for feature in parts:
            ranks = feature.normal_scores
            links[feature] = (
                correlation(ranks[~current], score[~current]),
                correlation(ranks[current], score[current]),
            )
    noise = {feature: ks_noise(len(before), len(now), 0.001) for feature, (before, now) in parts.items()}
    moved = {feature: ks_distance(*parts[feature]) for feature in parts}
    relinked = {feature: abs(now - before) > 0.25 + 2 * noise[feature] for feature, (before, now) in links.items()}
    suspects = [feature for feature in parts if moved[feature] > 0.1 + noise[feature] or relinked[feature]]
    for first, second in combinations(suspects[:40], 2):
        crossed = [(first, second), (second, first)]
        alike = all(ks_distance(parts[a][1], parts[b][0]) < max(noise[a] + 0.02, moved[a] / 6) for a, b in crossed)
        follows = all(abs(links[a][1] - links[b][0]) < 0.05 + noise[a] for a, b in crossed)
        # Two alike features can trade places by really moving; then each keeps its own link to the prediction.
        kept = abs(links[first][0] - links[second][0]) > 0.2 and not relinked[first] and moved[first] < 0.9
        if alike and not kept and (follows or min(moved[first], moved[second]) > 0.15):
            for a, b in crossed:
                yield Mismatch(a.name, "swap", f"it now holds what {clip(b.name)} held, and the other way round")
