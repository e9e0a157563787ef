"""Where the model broke: slices found on one half of the rows and confirmed on the other."""

from collections.abc import Sequence

import numpy as np

from likeforlike.results import Pair, Slice
from likeforlike.stats.arrays import Bools, Floats, Ints, mean, shares
from likeforlike.stats.balance import Balance
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import Scores
from likeforlike.stats.rules import best_rule, rows_of
from likeforlike.stats.sample import Feature, Sample

MAX_SLICES = 3
FALSE_ALARMS = 0.02  # shared among the slices tried
MIN_ROWS = 10
MIN_GROUPS = 4
MAX_SHARE = 2 / 3  # a change in more of the rows than this is a general one


def find(
    sample: Sample, scores: Scores, balance: Balance, features: Sequence[Feature], sign: float, margin: float
) -> tuple[Slice, ...]:
    """Slices whose like-for-like change has this sign, and stands out from the other rows' by the margin."""
    loss = scores.linear(balance.cell_weight)
    surprise = sign * (loss - balance.expected(loss))
    searching = sample.noise.groups(2, seed=2) == 0
    now, before = balance.target, balance.cell_weight
    left = np.ones(len(sample), bool)
    found: list[Slice] = []

    def change(rows: Bools) -> Figure:
        # The reference's own surprise takes out whatever the loss model misses in this slice.
        return Figure.mean(surprise, now * rows) - Figure.mean(surprise, before * rows)

    def populated(rows: Bools) -> bool:
        return all(np.count_nonzero(period * rows) >= MIN_ROWS for period in (now, before))

    def widespread(rows: Bools) -> bool:
        """A slice that is one stormy day or one customer cannot show how such days or customers vary."""
        return all(
            _effective_count(keys, period * rows) >= min(MIN_GROUPS, _effective_count(keys, period * ~searching) / 2)
            for keys in (sample.noise.day, sample.noise.cluster)
            for period in (now, before)
            if keys is not None
        )

    while len(found) < MAX_SLICES and populated(searching & left):
        rule = best_rule(features, _tamed(surprise, now), now * searching * left)
        inside = rows_of(rule, len(sample)) & left
        confirming, others = inside & ~searching, left & ~inside & ~searching
        if not (rule and populated(confirming) and populated(others) and widespread(confirming)):
            break
        if now @ inside > MAX_SHARE:
            break
        own = change(confirming)
        tests = [sample.noise.of(own), sample.noise.of(own - change(others))]
        if not all(test.value >= margin and test.p_value / 2 < FALSE_ALARMS / MAX_SLICES for test in tests):
            break
        # Where the plain scores moved the other way, the finding would rest on the loss model alone.
        if sign * (mean(loss, now * inside) - mean(loss, before * inside)) <= 0:
            break
        supported = mean((now > 0).astype(float), sample.weight * sample.current)
        share = Figure.mean(inside.astype(float), now).scaled(supported)
        conditions = tuple(map(str, rule))
        found.append(
            Slice(
                description=" and ".join(conditions),
                conditions=conditions,
                share=share.value,
                metric=Pair(scores.value(before * inside), scores.value(now * inside)),
                within=sample.noise.of((share * own).scaled(sign)).estimate(),
            )
        )
        left &= ~inside
    return tuple(found)


def _effective_count(keys: Ints, weight: Floats) -> float:
    return 1 / float((shares(keys, weight, 0) ** 2).sum())


def _tamed(surprise: Floats, now: Floats) -> Floats:
    """Without this, the search would draw a slice round each outlier."""
    ordered = np.sort(surprise[now > 0])
    return np.asarray(surprise.clip(ordered[MIN_ROWS - 1], ordered[-MIN_ROWS]))
