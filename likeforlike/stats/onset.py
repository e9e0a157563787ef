"""When a change began, if that was part of the way through the current period."""

from dataclasses import dataclass

import numpy as np

from likeforlike.stats.arrays import Bools, divide, totals
from likeforlike.stats.balance import Balance
from likeforlike.stats.influence import Figure, Uncertain
from likeforlike.stats.metrics import Scores
from likeforlike.stats.sample import Sample

MIN_DAYS = 4
LASTING_DAYS = 3
MIN_ROWS = 60
FALSE_ALARMS = 0.01  # shared among the days tried


@dataclass(frozen=True)
class Start:
    day: int
    rows: Bools  # today's, from that day on
    within: Uncertain  # on those rows
    is_lasting: bool  # longer than a bad day or two


def find(sample: Sample, scores: Scores, balance: Balance, sign: float, margin: float) -> Start | None:
    """The day that best parts today's rows into a quiet stretch and one that changed with this sign."""
    today = balance.target
    if sample.day is None or len(days := np.unique(sample.day[today > 0])) < MIN_DAYS:
        return None
    loss = scores.linear(balance.cell_weight)
    surprise, place = loss - balance.expected(loss), np.searchsorted(days, sample.day).clip(0, len(days) - 1)
    share = np.cumsum(totals(place, today))[:-1]
    shortfall = -sign * np.cumsum(totals(place, today * (surprise - today @ surprise)))[:-1]
    day = int(days[1 + np.argmax(divide(shortfall, np.sqrt((share * (1 - share)).clip(0))).round(12))])
    since = sample.day >= day
    if min(np.count_nonzero(today * rows) for rows in (since, ~since)) < MIN_ROWS:
        return None
    early, late = (Figure.mean(surprise, today * rows) for rows in (~since, since))
    within, step = (sample.noise.of(late - other) for other in (Figure.mean(surprise, balance.cell_weight), early))
    is_clear = max(within.p_value, step.p_value) < FALSE_ALARMS / len(days)
    return (
        Start(day, since & sample.current, within, bool((days >= day).sum() >= LASTING_DAYS))
        if is_clear and sign * within.value >= max(margin, 4 * abs(early.value))
        else None
    )
