"""Actual against expected, like for like. A relationship can change without moving the loss."""

import numpy as np

from likeforlike.results import Band, Calibration, Pair
from likeforlike.stats.arrays import mean, means, quantile_bins, totals
from likeforlike.stats.balance import Balance
from likeforlike.stats.influence import Figure
from likeforlike.stats.metrics import Scores
from likeforlike.stats.sample import Sample
from likeforlike.stats.verdict import BLAME_LEVEL, is_material

BANDS = 8
BAND_ROWS = 30


def assess(sample: Sample, bias: Scores, balance: Balance, tolerance: float) -> Calibration | None:
    before, today = sample.weight * ~sample.current, sample.weight * sample.current
    now, reweighted = bias.figure(balance.target), balance.reweighted(bias, sample.noise.day)
    if now is None or reweighted is None:
        return None
    change = sample.noise.of(now - reweighted)
    # Against the outcome's size or, for one that is centred on zero, its spread.
    level = Figure.mean(sample.outcome, before).value
    scale = abs(level) if sample.outcome.min() >= 0 else mean(np.abs(sample.outcome - level), before)

    count = int(np.clip(min(sample.current.sum(), (~sample.current).sum()) // BAND_ROWS, 2, BANDS))
    bands = quantile_bins(sample.score, sample.score[sample.current], count)
    filled = np.all(
        [totals(bands, weight > 0, count) >= 10 for weight in (balance.cell_weight, balance.target)], axis=0
    )
    expected, actual = (
        [means(bands, values, weight, count).tolist() for weight in (balance.cell_weight, balance.target)]
        for values in (sample.score, sample.outcome)
    )
    return Calibration(
        expected=Pair(mean(sample.score, before), mean(sample.score, today)),
        actual=Pair(mean(sample.outcome, before), mean(sample.outcome, today)),
        within=change.estimate(),
        bands=tuple(
            Band(Pair(expected[0][k], expected[1][k]), Pair(actual[0][k], actual[1][k])) for k in np.flatnonzero(filled)
        ),
        moved=is_material(change, tolerance * scale, BLAME_LEVEL),
    )
