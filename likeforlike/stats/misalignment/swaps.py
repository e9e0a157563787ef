"""Numbers that traded columns."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from likeforlike.formats import clip
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import correlation, finite, thinned
from likeforlike.stats.distances import ks_distance, ks_noise
from likeforlike.stats.misalignment.units import MIN_VALUES
from likeforlike.stats.sample import Feature, Sample

ROWS = 5_000  # of each period


def swapped(features: Sequence[Feature], sample: Sample, prediction: Feature | None) -> Iterator[Mismatch]:
    rows = np.concatenate([thinned(period, ROWS) for period in (~sample.current, sample.current)])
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
