"""Search for a few readable conditions that pick out the rows where some value is high."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likeforlike.limits import MIN_LEVEL_ROWS
from likeforlike.stats.arrays import Bools, Floats, Ints, divide, mean, totals
from likeforlike.stats.sample import Feature

MAX_CONDITIONS = 3
BEAM = 3
MAX_FEATURES = 20
WORTH_A_CONDITION = 1.1


@dataclass(frozen=True)
class Condition:
    feature: Feature
    relation: str
    bin: int

    @property
    def rows(self) -> Bools:
        bins = self.feature.bins
        if self.relation == "=":
            return np.asarray(bins == self.bin)
        return bins <= self.bin if self.relation == "≤" else (bins > self.bin) & (bins < self.feature.size - 1)

    def __str__(self) -> str:
        if self.relation == "=":
            return self.feature.is_level(self.bin)
        return self.feature.is_beyond(self.relation, self.bin)


Rule = tuple[Condition, ...]


def rows_of(rule: Rule, size: int) -> Bools:
    return np.asarray(np.all([np.ones(size, bool), *(condition.rows for condition in rule)], axis=0))


def best_rule(features: Sequence[Feature], values: Floats, weight: Floats) -> Rule:
    """The rule that explains the most variance, among those whose rows lie above the mean."""
    size, used = len(values), weight > 0
    share = weight / weight.sum()
    pull = share * (values - mean(values, weight))

    def extensions(rule: Rule, among: Sequence[Feature]) -> list[tuple[float, Rule]]:
        rows = np.flatnonzero(rows_of(rule, size) & used)
        parts = pull[rows], share[rows]
        found = [_best_condition(feature, rows, *parts) for feature in among]
        return sorted(((gain, (*rule, condition)) for gain, condition in found if gain > 0), key=lambda item: -item[0])

    first = extensions((), features)
    if not first:
        return ()
    shortlist = [rule[0].feature for _, rule in first[:MAX_FEATURES]]
    beam = first[:BEAM]
    best = beam[0]
    for _ in range(MAX_CONDITIONS - 1):
        beam = sorted(
            (item for _, rule in beam for item in extensions(rule, shortlist)[:BEAM]), key=lambda item: -item[0]
        )
        beam = beam[:BEAM]
        if beam and beam[0][0] > WORTH_A_CONDITION * best[0]:
            best = beam[0]
    gain, rule = best
    # Each cut was chosen before the later conditions narrowed the rows, so choose it again, or drop it.
    for condition in rule:
        rest = tuple(other for other in rule if other is not condition)
        rows = rows_of(rest, size)
        without = float(_gain(pull[rows].sum(keepdims=True), share[rows].sum(keepdims=True))[0])
        if rest and without * WORTH_A_CONDITION > gain:
            gain, rule = without, rest
        else:
            gain, rule = next(iter(extensions(rest, [condition.feature])), (gain, rule))
    return tuple(sorted(rule, key=lambda condition: condition.relation != "="))


def _gain(pull: Floats, share: Floats) -> Floats:
    return np.where((pull > 0) & (share < 0.999), divide(pull**2, share * (1 - share)), 0.0)


def _best_condition(feature: Feature, rows: Ints, pull: Floats, share: Floats) -> tuple[float, Condition]:
    bins = feature.bins[rows].astype(np.intp)
    sums = np.array([totals(bins, part, feature.size) for part in (pull, share, np.ones(len(rows)))])
    if feature.levels is not None:
        options = {"=": (sums, 0)}
    else:
        below = np.cumsum(sums[:, :-2], axis=1)
        above = sums[:, :-1].sum(axis=1, keepdims=True) - below
        options = {"≤": (below, 0), ">": (above, 0), "=": (sums[:, -1:], feature.size - 1)}
    best = 0.0, Condition(feature, "=", 0)
    for relation, ((pulls, held, counts), offset) in options.items():
        gains = _gain(pulls, held) * (counts >= MIN_LEVEL_ROWS)
        if gains.size and gains.max() > best[0] * (1 + 1e-9):
            best = float(gains.max()), Condition(feature, relation, int(gains.argmax()) + offset)
    return best


def describe(features: Sequence[Feature], rows: Bools, current: Bools) -> str:
    """Words for a set of today's rows that was found by other means."""
    rule = best_rule(features, (rows & current).astype(float), np.ones(len(rows)))
    found = rows_of(rule, len(rows)) & current
    agreement = (found & rows).sum() / max((found | (rows & current)).sum(), 1)
    if not rule or agreement < 0.25:
        return "combinations of values that the reference lacks"
    return ("" if agreement > 0.9 else "roughly ") + " and ".join(map(str, rule))
