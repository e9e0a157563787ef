"""What goes into the report, most important first. The rest is in the JSON and the CSV files."""

import json
import math
from dataclasses import dataclass
from typing import Generic, TypeVar

from likeforlike.formats import clip
from likeforlike.results import Distribution, Findings, Segment, SegmentSplit
from likeforlike.stats.metrics import CLIP, METRICS
from likeforlike.stats.verdict import BLAMING
from likeforlike.tasks.pages import charts
from likeforlike.tasks.pages.drawing import Chart

T = TypeVar("T")
FEATURE_ROWS, FEATURE_CHARTS = 10, 4
SEGMENT_TABLES, SEGMENT_ROWS = 2, 8
LIST_ROWS = 8
READINGS = {"lowest": "Lower is better.", "highest": "Higher is better.", "one": "Nearer 1 is better."}


@dataclass(frozen=True)
class Top(Generic[T]):
    shown: list[T]
    left_out: int

    @classmethod
    def of(cls, items: list[T], most: int) -> "Top[T]":
        return cls(items[:most], max(len(items) - most, 0))


@dataclass(frozen=True)
class SegmentTable:
    column: str
    rows: Top[Segment]
    has_parts: bool
    hides_mix: bool


def layout(found: Findings) -> dict[str, object]:
    suspects = {mismatch.column for mismatch in found.alignment.mismatches}
    margin = found.margin or 1.0

    def importance(feature: Distribution) -> tuple[bool, float, bool, float]:
        harm = abs(feature.mix_carried or 0) / margin
        return (
            feature.name in suspects,
            harm * (harm > 0.25) * feature.moved,
            feature.moved,
            (feature.psi or 0) - (feature.psi_noise or 0),
        )

    features = sorted(found.features, key=importance, reverse=True)
    drawn = [feature for feature in features if feature.moved or feature.name in suspects][:FEATURE_CHARTS]
    splits = sorted(
        (split for split in found.segment_splits if split.mix is not None or split.declared),
        key=lambda split: _interest(found, split),
    )
    declared_first = sorted(splits[1:], key=lambda split: not split.declared)
    tables = [_segment_table(found, split) for split in [*splits[:1], *declared_first][:SEGMENT_TABLES]]
    everything = [*features, found.outcome, found.prediction]
    on_cover = [column for column in everything if column.name in suspects] or [*drawn[:1], found.prediction]
    compared = found.split is not None
    return {
        "found": found,
        "score": found.metrics[found.metric],
        "metric_title": charts.metric_title(found),
        "metric_labels": {name: metric.label for name, metric in METRICS[found.task].items()},
        "is_blamed": found.verdict in BLAMING,
        "probability_floor": CLIP,
        "waterfall": charts.waterfall(found),
        "reading": READINGS[METRICS[found.task][found.metric].best],
        "cover_charts": _present(
            *(charts.distribution(column, "Prediction: " * (column is found.prediction)) for column in on_cover[:2])
        ),
        "features": Top.of(features, FEATURE_ROWS),
        "population_charts": _present(
            *map(charts.distribution, drawn),
            charts.distribution(found.prediction, "Prediction: "),
            charts.distribution(found.outcome, "Outcome: ") if found.scored_rows.current else None,
            charts.movement_and_harm(found),
        ),
        "segment_splits": Top.of([split for split in splits if split.mix is not None], LIST_ROWS) if compared else None,
        "segment_tables": tables if found.verdict != "definition" else [],
        "within_charts": _present(
            *(charts.share_and_error(found, table.rows.shown) for table in tables[:1] if compared),
            charts.calibration(found, as_ratio=False),
            charts.calibration(found, as_ratio=True),
            charts.trend(found),
        ),
        "overlap_chart": charts.overlap(found),
        "mismatches": Top.of(list(found.alignment.mismatches), LIST_ROWS),
        "set_aside": Top.of(list(found.alignment.set_aside), LIST_ROWS),
        "cautions": Top.of(list(found.alignment.cautions), LIST_ROWS),
        "class_shares": Top.of(
            sorted(found.class_balance.estimated.items(), key=lambda item: -item[1]) if found.class_balance else [], 5
        ),
        "settings": [
            (key, clip(json.dumps(value, ensure_ascii=False), 700))
            for key, value in found.provenance.settings.items()
            if value
        ],
    }


def _present(*drawn: Chart | None) -> list[list[Chart]]:
    """In rows of two."""
    present = [chart for chart in drawn if chart]
    return [present[start : start + 2] for start in range(0, len(present), 2)]


def _interest(found: Findings, split: SegmentSplit) -> tuple[bool, bool, float]:
    size = abs(split.mix or 0) + abs(split.unsupported or 0)
    in_slice = any(
        condition.startswith(f"{clip(split.column)} ") for part in found.slices[:1] for condition in part.conditions
    )
    return not (in_slice or size >= (found.margin or 0)), not split.declared, -size


def _segment_table(found: Findings, split: SegmentSplit) -> SegmentTable:
    column, within = split.column, abs(found.split.within.value) if found.split else math.inf
    hides_mix = abs(split.within or 0) > max(2 * within, found.margin or 0) and found.verdict != "inconclusive"
    rows = [row for row in found.segments if row.column == column]
    if len(rows) > SEGMENT_ROWS:
        rows.sort(
            key=lambda row: (-abs(row.within or 0) - abs(row.mix or 0) - abs(row.unsupported or 0), -row.share.current)
        )
    return SegmentTable(column, Top.of(rows, SEGMENT_ROWS), any(row.mix is not None for row in rows), hides_mix)
