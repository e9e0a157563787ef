"""How many rows have outcomes, and whether the ones that lack them could reverse the verdict."""

from likeforlike.formats import beside, clip, listing, percent
from likeforlike.results import Coverage, Pair, Segment
from likeforlike.stats.split import Terms
from likeforlike.tasks.reading.mapping import FIRST_PENDING, STATUS
from likeforlike.tasks.snapshot import Snapshot

BETWEEN_PERIODS = 0.03
BETWEEN_SEGMENTS = 0.1


def coverage(
    snapshot: Snapshot, segments: tuple[Segment, ...], terms: Terms | None, margin: float, blamed: bool
) -> Coverage:
    """Rows younger than the horizon are not missing an outcome: it is not due."""
    whole, lacking = snapshot.totals, [row.rows for row in snapshot.excluded if STATUS[row.reason] > FIRST_PENDING]
    before = whole.reference.scored / (whole.reference.scored + sum(rows.reference for rows in lacking))
    now = whole.current.scored / (whole.current.scored + sum(rows.current for rows in lacking) or 1)
    usual = whole.current.scored / whole.current.rows
    thin = [
        f"{clip(row.column, 30)} = {clip(row.value, 30)} ({percent(row.scored_rows.current / row.rows.current)})"
        for row in segments
        if row.rows.current
        and usual - row.scored_rows.current / row.rows.current > BETWEEN_SEGMENTS * usual + 2 / row.rows.current**0.5
    ]
    uneven = abs(before - now) >= BETWEEN_PERIODS or bool(thin)
    score = snapshot.metrics[snapshot.metric.name]
    if not (uneven and terms) or score.reference is None or score.current is None or min(before, now) == 1:
        return Coverage(Pair(before, now), uneven, None, None)

    metric, within = snapshot.metric, terms.within.value
    worse = metric.worse_sign(score.reference)
    to_reverse = margin * ((1 if within > 0 else -1) if blamed else worse) - within
    todays = now <= before or (bool(thin) and now < 1)
    seen = score.current if todays else score.reference
    point = seen + to_reverse / (1 - now) if todays else seen - to_reverse / (1 - before)
    statement = f"Outcomes are known for {percent(now)} of today's rows and {percent(before)} of the reference's"
    statement += f", and are scarcest for {listing(thin, 2)}. " if thin else ". "
    whose, change = (
        "today's" if todays else "the reference's",
        "clear the model" if blamed else "put the change down to the model",
    )
    if point < 0 or (point > 1 and snapshot.classes and metric.name != "log_loss"):
        return Coverage(Pair(before, now), True, None, f"{statement}No outcomes on {whose} other rows could {change}.")
    statement += (
        f"To {change}, {whose} rows without outcomes would have to score about {beside(point, seen)}, "
        f"against {beside(seen, seen)} on the rows that have them."
    )
    return Coverage(Pair(before, now), True, point, statement)
