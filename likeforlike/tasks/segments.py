"""Step 4: share and score inside each declared segment, and inside ranges of the numbers that matter most."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likeforlike import sql
from likeforlike.formats import clip
from likeforlike.limits import HUGE, LABEL_LENGTH, MIN_OUTCOMES, MISSING, RARE
from likeforlike.results import Estimate, Pair, Segment, SegmentSplit
from likeforlike.stats.arrays import Bools, dependence, discoveries, finite
from likeforlike.stats.distances import range_labels
from likeforlike.stats.influence import Figure, Noise, Uncertain
from likeforlike.stats.metrics import Metric, Scores
from likeforlike.stats.sample import Feature, Sample
from likeforlike.tasks import totals
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.distributions import RARE_AND_NEW, level_counts
from likeforlike.tasks.reading.schema import Column
from likeforlike.tasks.reading.sources import as_label
from likeforlike.tasks.snapshot import Snapshot
from likeforlike.tasks.totals import Totals

MAX_SEGMENTS = 200
MIN_SCORED = 3
FEW_VALUES = 50  # a declared number with no more values than this gets a segment for each
RANGED_FEATURES = 5
RANGES = 5
FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Segments:
    rows: tuple[Segment, ...]
    splits: tuple[SegmentSplit, ...]


@dataclass(frozen=True)
class _Grouping:
    sql: str
    groups: dict[Any, tuple[str, Bools]]  # by the value of the SQL: the label, and the sample's rows


def segments(snapshot: Snapshot, aligned: Aligned) -> Segments:
    sample = snapshot.drawn.sample.take(snapshot.drawn.sample.scored)
    scores, metric = totals.row_scores(snapshot.metric, sample), snapshot.metric
    features = {feature.name: feature for feature in sample.features}
    declared = [column for column in snapshot.extract.schema.features if column.is_segment]
    rows: list[Segment] = []
    splits = []
    for column in (*declared, *_telling_numbers(aligned, features, sample, scores)):
        feature = features[column.name]
        in_ranges = column.is_number and not (column.is_segment and len(np.unique(feature.values)) <= FEW_VALUES)
        grouping = _ranges(column, feature) if in_ranges else _levels(snapshot, column, feature)
        found = totals.exact(snapshot.db, [metric], snapshot.score_rank, grouping.sql)
        supported = [group for group in found.values() if group.reference.scored and group.current.scored]
        splits.append(_split(snapshot, column, supported))
        for key, (label, members) in grouping.groups.items():
            if key in found:
                rows.append(
                    _segment(
                        snapshot, column.name, label, found[key], supported, _Evidence(sample.noise, scores, members)
                    )
                )

    reference = snapshot.metrics[metric.name].reference or 0.0
    margin = metric.margin(reference, snapshot.monitor.tolerance)
    clear = discoveries([row.p_value for row in rows], FALSE_DISCOVERIES)
    large = [abs((row.metric.current or 0) - (row.metric.reference or 0)) >= margin for row in rows]
    return Segments(
        tuple(replace(row, changed=all(tests)) for row, *tests in zip(rows, clear, large, strict=True)), tuple(splits)
    )


def _telling_numbers(aligned: Aligned, features: dict[str, Feature], sample: Sample, scores: Scores) -> list[Column]:
    """The numbers that moved most or bear most on the score."""
    numbers = [
        column
        for column in aligned.columns
        if column.is_number and not column.is_segment and features[column.name].size > 2
    ]
    if len(numbers) <= RANGED_FEATURES or scores.value(sample.weight) is None:
        return numbers[:RANGED_FEATURES]
    signals = scores.linear(sample.weight), sample.current.astype(float)

    def strength(column: Column) -> float:
        return round(
            sum(max(dependence(features[column.name].coarse_bins, values, sample.weight), 0) for values in signals), 6
        )

    return sorted(numbers, key=strength, reverse=True)[:RANGED_FEATURES]


def _ranges(column: Column, feature: Feature) -> _Grouping:
    known = finite(feature.values)
    cuts = np.quantile(known, np.arange(1, RANGES) / RANGES, method="lower") if len(known) else known
    edges = np.unique(cuts[cuts < known.max(initial=-np.inf)])
    # Round cuts make readable ranges, and their labels are then exact.
    for digits in range(2, 17):
        rounded = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        if np.abs(rounded - edges).max(initial=0) <= 0.1 * np.diff([*edges, known.max(initial=-np.inf)]).min(
            initial=np.inf
        ):
            edges = rounded
            break
    cases = " ".join(f"when {column.key} <= {sql.literal(edge)} then {place}" for place, edge in enumerate(edges))
    places = np.where(np.isnan(feature.values), -1, np.searchsorted(edges, feature.values))
    labels = {**dict(enumerate(range_labels(edges))), -1: MISSING}
    return _Grouping(
        f"case when not coalesce(abs({column.key}) < {HUGE}, false) then -1 {cases} else {len(edges)} end::tinyint",
        {place: (label, places == place) for place, label in labels.items()},
    )


def _levels(snapshot: Snapshot, column: Column, feature: Feature) -> _Grouping:
    key = as_label(column.key, "DOUBLE") if column.is_number else column.key
    found = level_counts(snapshot.db, key)[0]
    levels = [level for level in found if level not in (RARE, RARE_AND_NEW)][:MAX_SEGMENTS]
    numbers = {level: place for place, level in enumerate(feature.levels or ())}
    groups: dict[Any, tuple[str, Bools]] = {
        level: (
            clip(level, LABEL_LENGTH),
            feature.values == (float(level) if column.is_number else numbers.get(level, -1)),
        )
        for level in levels
    }
    missing = np.isnan(feature.values)
    groups[RARE] = RARE, ~np.any([missing, *(rows for _, rows in groups.values())], axis=0)
    groups[None] = MISSING, missing
    kept = ", ".join(map(sql.literal, [*levels, RARE]))
    pooled = f"case when {key} in ({kept}) then {key} when {key} is not null then {sql.literal(RARE)} end"
    return _Grouping(key if levels == found else pooled, groups)


def _split(snapshot: Snapshot, column: Column, supported: list[Pair[Totals]]) -> SegmentSplit:
    metric, whole = snapshot.metric, snapshot.metrics[snapshot.metric.name]
    weights = [group.current.weight for group in supported]
    reweighted = totals.blended(metric, [group.reference for group in supported], weights)
    comparable = totals.blended(metric, [group.current for group in supported], weights)
    if reweighted is None or comparable is None or whole.reference is None or whole.current is None:
        return SegmentSplit(column.name, column.is_segment, None, None, None, "no segment has a score in both periods")
    share = sum(weights) / snapshot.totals.current.weight
    mix, within = share * (reweighted - whole.reference), share * (comparable - reweighted)
    unsupported = whole.current - whole.reference - mix - within if share < 1 - 1e-12 else 0.0
    return SegmentSplit(column.name, column.is_segment, mix, within, unsupported)


@dataclass(frozen=True)
class _Evidence:
    """The sample's rows of one segment, which give its exact figures their intervals."""

    noise: Noise
    scores: Scores
    members: Bools

    def shares(self, exact: Pair[float]) -> Iterator[Estimate | None]:
        for period, value in ((~self.noise.current, exact.reference), (self.noise.current, exact.current)):
            figure = Figure.mean(self.members.astype(float), self.noise.weight * period).at(value)
            yield self.noise.of(figure, exact=True).estimate().clipped(0, 1) if (self.members & period).any() else None

    def metrics(self, exact: Pair[float | None]) -> tuple[list[Estimate | None], Uncertain | None]:
        """The interval in each period, and the change."""
        rows = np.flatnonzero(self.members)
        noise, scores = self.noise.take(rows), self.scores.take(rows)
        figures = []
        for period, value in ((~noise.current, exact.reference), (noise.current, exact.current)):
            figure = scores.figure(noise.weight * period) if period.sum() >= MIN_OUTCOMES else None
            # No errors in a few rows is no proof that there will be none.
            varies = figure is not None and (figure.influence.any() or not scores.metric.uses_threshold)
            figures.append(figure.at(value) if figure and varies and value is not None else None)
        before, now = figures
        intervals = [
            scores.metric.bounded(noise.of(figure, exact=True).estimate()) if figure else None for figure in figures
        ]
        return intervals, noise.of(now - before, exact=True) if before and now else None


def _share(part: Totals, whole: Totals) -> float:
    return part.weight / whole.weight if whole.scored else part.rows / whole.rows


def _segment(
    snapshot: Snapshot, column: str, label: str, own: Pair[Totals], supported: list[Pair[Totals]], evidence: _Evidence
) -> Segment:
    whole, value = snapshot.totals, totals.values(snapshot.metric, own)
    share = Pair(_share(own.reference, whole.reference), _share(own.current, whole.current))
    intervals, change = evidence.metrics(value)
    mix, within, unsupported = _parts(snapshot.metric, whole, share, value, supported)
    return Segment(
        column=column,
        value=label,
        rows=Pair(own.reference.rows, own.current.rows),
        scored_rows=Pair(own.reference.scored, own.current.scored),
        share=share,
        metric=_unless_too_few(value, own),
        share_interval=Pair(*evidence.shares(share)),
        metric_interval=Pair(
            *intervals,
            reason=None if all(intervals) else f"an interval needs {MIN_OUTCOMES} scored rows, not all alike",
        ),
        mix=mix,
        within=within,
        unsupported=unsupported,
        p_value=change.p_value if change else None,
    )


def _unless_too_few(value: Pair[float | None], own: Pair[Totals]) -> Pair[float | None]:
    """The score of a row or two would give those rows away."""
    before, now = (0 < period.scored < MIN_SCORED for period in (own.reference, own.current))
    reason = f"a score needs {MIN_SCORED} rows" if before or now else value.reason
    return Pair(None if before else value.reference, None if now else value.current, reason=reason)


def _parts(
    metric: Metric, whole: Pair[Totals], share: Pair[float], value: Pair[float | None], supported: list[Pair[Totals]]
) -> tuple[float | None, float | None, float | None]:
    """One segment's part of each term. Only a mean can be shared out among segments."""
    if not (metric.is_mean and whole.current.scored):
        return None, None, None
    if value.reference is None:
        return 0.0, 0.0, share.current * ((value.current or 0.0) - (whole.reference.value(metric) or 0.0))
    covered = sum(group.current.weight for group in supported) / whole.current.weight
    within = 0.0 if value.current is None else share.current * (value.current - value.reference)
    return (share.current - covered * share.reference) * value.reference, within, 0.0
