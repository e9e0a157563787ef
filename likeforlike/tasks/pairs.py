"""Two model versions that scored the same ids, compared row by row."""

from dataclasses import dataclass, replace

import numpy as np

from likeforlike import sql
from likeforlike.limits import MIN_OUTCOMES
from likeforlike.results import Pair, Paired
from likeforlike.stats.arrays import codes
from likeforlike.stats.influence import Noise, Uncertain
from likeforlike.stats.split import Terms
from likeforlike.tasks import totals
from likeforlike.tasks.snapshot import Snapshot

MAX_PAIRS = 200_000
NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Pairs:
    result: Paired
    difference: Uncertain
    covers_today: bool

    def settle(self, terms: Terms) -> Terms:
        """The old version's own score on today's rows needs no reweighting, so it replaces the estimate of it."""
        rest = replace(terms.population, value=terms.change.value - self.difference.value)
        same_rows = abs(rest.value) < 1e-9 * abs(self.result.metric.reference)
        rest = replace(rest, value=0.0, error=0.0) if same_rows else rest
        return Terms(
            change=self.difference if same_rows else terms.change,
            mix=rest,
            within=self.difference,
            unsupported=Uncertain(0.0, 0.0, np.inf),
            population=rest,
            reweighted=terms.reweighted and replace(terms.reweighted, value=self.result.metric.reference),
        )


def pairs(snapshot: Snapshot) -> Pairs | None:
    repeats = snapshot.repeated_ids
    if snapshot.same_model or not snapshot.monitor.columns.id or repeats.reference or repeats.current:
        return None
    rows = snapshot.db.arrays(sql.render("pairs", limit=MAX_PAIRS))
    if len(rows["w"]) < MIN_OUTCOMES:
        return None
    found = {name: np.ma.filled(column.astype(float), np.nan) for name, column in rows.items()}
    before, now = (
        totals.scores_of(snapshot.metric, {"y": found["y"], **{name: found[name + side] for name in "pdq"}}).figure(
            found["w"]
        )
        for side in "01"
    )
    if before is None or now is None:
        return None
    everyone, count = np.ones(len(found["w"])), int(found["pairs"][0])
    day = None if np.isnan(found["day"]).any() else (found["day"] - found["day"].min()).astype(np.int64)
    difference = Noise(everyone > 0, found["w"], everyone, day, codes(rows["cluster"])).of(now - before)
    result = Paired(count, Pair(before.value, now.value), difference.estimate())
    return Pairs(result, difference, count >= NEARLY_ALL * snapshot.totals.current.scored)
