"""The report's charts. Each returns None when it would have nothing to show."""

import calendar
import math
import re
from collections.abc import Sequence
from itertools import accumulate, groupby

from likeforlike.formats import beside, capital, clip, compact, number, percent, short
from likeforlike.results import Bin, Day, Distribution, Estimate, Findings, Pair, Segment
from likeforlike.stats.metrics import METRICS
from likeforlike.stats.verdict import BLAMING
from likeforlike.tasks.pages.drawing import ALERT, CURRENT, GRID, INK, MUTED, REFERENCE, Chart, fitted

MAX_LEVELS = 8
MAX_TREND_POINTS = 60
CALENDAR = {
    name.lower(): place
    for names in (calendar.day_name, calendar.day_abbr, calendar.month_name, calendar.month_abbr)
    for place, name in enumerate(names)
}
PERIOD_DOTS = ("reference", MUTED, "ring"), ("today", CURRENT, "dot")


def metric_title(found: Findings) -> str:
    unit = found.letterhead.unit if METRICS[found.task][found.metric].in_outcome_units else None
    return capital(found.metric_label) + (f", {unit}" if unit else "")


def waterfall(found: Findings) -> Chart | None:
    score, split = found.metrics[found.metric], found.split
    if split is None or score.reference is None or score.current is None:
        return None
    steps: list[tuple[str, Estimate, str]] = [
        ("Mix", split.mix, "#6fa3d4"),
        ("Within", split.within, ALERT if found.verdict in BLAMING else MUTED),
        ("Unsupported", split.unsupported, REFERENCE),
    ]
    starts = list(accumulate((term.value for _, term, _ in steps), initial=score.reference))
    reach = [start + end for start, (_, term, _) in zip(starts, steps, strict=False) for end in (term.low, term.high)]
    chart, margin = Chart("From the reference score to today's", 200), found.margin or 0.0
    y = chart.y_axis([*starts, *reach, score.reference - margin, score.reference + margin], metric_title(found))
    chart.note = "Whiskers are 95% intervals." + f" The axis starts at {y.label(y.low)}." * bool(y.low)
    centres = [84.0 + 52 * place for place in range(5)]
    for place, level in enumerate(starts):
        chart.line([(centres[place], y(level)), (centres[place + 1], y(level))], MUTED, 0.8, dashed=True)
    for x, start, (_, term, colour) in zip(centres[1:], starts, steps, strict=False):
        chart.box(x - 16, y(start), x + 16, y(start + term.value), colour)
        chart.line([(x, y(start + term.low)), (x, y(start + term.high))], INK, 1.2)
        for end in (term.low, term.high):
            chart.line([(x - 4, y(start + end)), (x + 4, y(start + end))], INK, 1.2)
    for x, level in ((centres[0], score.reference), (centres[-1], score.current)):
        chart.line([(x - 18, y(level)), (x + 18, y(level))], INK, 4)
    values = [score.reference, *(term.value for _, term, _ in steps), score.current]
    for place, (x, name, value) in enumerate(
        zip(centres, ["Reference", *(name for name, _, _ in steps), "Today"], values, strict=True)
    ):
        chart.text(x, chart.height - 20, name, fill=INK)
        text = beside(value, score.reference, 0 < place < 4)
        chart.text(x, chart.height - 6, text if len(text) < 8 else "+" * text.startswith("+") + compact(value, 2))
    return chart


def _paired_bars(title: str, bins: Sequence[Bin], note: str = "") -> Chart:
    chart = Chart(title, 58 + 14 * len(bins), note)
    chart.legend(("reference", REFERENCE, "box"), ("today", CURRENT, "box"))
    x = chart.x_axis(
        [0, *(share for part in bins for share in (part.share.reference, part.share.current))],
        "Share of rows",
        percent,
        134,
    )
    for tick in x.ticks:
        chart.line([(x(tick), 20), (x(tick), chart.height - 34)], GRID)
    for place, part in enumerate(bins):
        top = 22 + 14 * place
        chart.text(129, top + 9.5, fitted(part.label, 128), "end", INK)
        chart.box(x(0), top, x(part.share.reference), top + 12, REFERENCE)
        chart.box(x(0), top + 3.5, x(part.share.current), top + 8.5, CURRENT)
    return chart


def _in_natural_order(bins: list[Bin]) -> list[Bin]:
    """Weekdays, months and levels that start with a number have an order of their own. Others stay in order of size."""

    def place(part: Bin) -> float | None:
        leading = re.match(r"[0-9]+(\.[0-9]+)?", part.label)
        return float(leading[0]) if leading else CALENDAR.get(part.label.lower())

    named = [part for part in bins if not part.label.startswith("(")]
    if None in map(place, named):
        return bins
    return sorted(named, key=lambda part: place(part) or 0) + [part for part in bins if part not in named]


def distribution(column: Distribution, role: str = "") -> Chart | None:
    bins = list(column.bins)
    if column.kind == "category" and len(bins) <= MAX_LEVELS:
        bins = _in_natural_order(bins)
    elif column.kind == "category":
        bins.sort(key=lambda part: -max(part.share.reference, part.share.current))
        rest = bins[MAX_LEVELS - 1 :]
        pooled = Pair(sum(part.share.reference for part in rest), sum(part.share.current for part in rest))
        bins = [*bins[: MAX_LEVELS - 1], Bin(f"({len(rest):,} others)", pooled)]
    return _paired_bars(f"{role}{clip(column.name, 44)}", bins) if bins and column.psi is not None else None


def overlap(found: Findings) -> Chart | None:
    if found.overlap is None or found.overlap.largest_weight == found.overlap.smallest_weight:
        return None
    bins = [part for part in found.overlap.bins if max(part.share.reference, part.share.current) > 0.0005]
    return _paired_bars(
        "Overlap of the periods",
        bins,
        "Rows by importance weight. At 3, such cases are three times as common today as they were.",
    )


def movement_and_harm(found: Findings) -> Chart | None:
    points = [
        (each.name, each.psi, each.mix_carried)
        for each in found.features
        if each.psi is not None and each.mix_carried is not None
    ]
    if (
        len(points) < 2
        or found.reweighted is None
        or not any(each.moved and each.mix_carried for each in found.features)
    ):
        return None
    chart = Chart(
        "Movement against harm",
        note="A dot for each feature. Dashes mark the margin: inside them, a shift does not matter.",
    )
    margin = found.margin or 0.0
    y = chart.y_axis([margin, -margin, *(carried for *_, carried in points)], f"{capital(found.metric_label)} carried")
    x = chart.x_axis([0, *(psi for _, psi, _ in points)], "Movement (PSI)")
    for level in (margin, -margin):
        chart.line([(56, y(level)), (chart.width - 14, y(level))], MUTED, dashed=True)
    for _, psi, carried in points:
        chart.dot(x(psi), y(carried), ALERT if abs(carried) >= margin else CURRENT, hollow=abs(carried) < margin)
    for name, psi, carried in sorted(points, key=lambda point: -x(point[1]) - abs(y(point[2]) - y(0)))[:4]:
        if psi > x.high / 10 or abs(carried) >= margin:
            chart.name_point(x(psi), y(carried), name)
    return chart


def share_and_error(found: Findings, rows: Sequence[Segment]) -> Chart | None:
    moves = [
        (row.value, (row.share.reference, row.metric.reference), (row.share.current, row.metric.current))
        for row in sorted(rows, key=lambda row: -max(row.share.reference, row.share.current))[:6]
        if row.metric.reference is not None and row.metric.current is not None
    ]
    shares = [share for _, *ends in moves for share, _ in ends]
    if len(moves) < 2 or max(shares) < 1.4 * min(shares):  # equal shares would stack every segment on one line
        return None
    chart = Chart(
        f"Share against score, by {clip(rows[0].column, 30)}",
        note="A move sideways is mix; a move up or down is a change within the segment.",
    )
    chart.legend(*PERIOD_DOTS)
    points = [point for _, *ends in moves for point in ends]
    y = chart.y_axis([value for _, value in points], metric_title(found))
    x = chart.x_axis([0, *(share for share, _ in points)], f"Share of {found.story.weighted_by or 'rows'}", percent)
    for _, *ends in moves:
        before, now = ((x(share), y(value)) for share, value in ends)
        chart.line([before, now], REFERENCE, 1.5)
        chart.dot(*before, MUTED, hollow=True)
        chart.dot(*now, CURRENT)
    for name, _, (share, value) in moves:
        chart.name_point(x(share), y(value), name)
    return chart


def calibration(found: Findings, as_ratio: bool) -> Chart | None:
    bands = found.calibration.bands if found.calibration else ()
    if len(bands) < 3:
        return None
    series = [
        [(getattr(band.expected, period), getattr(band.actual, period)) for band in bands]
        for period in ("reference", "current")
    ]
    expected = [value for points in series for value, _ in points]
    label = percent if found.task == "binary" else None
    if not as_ratio:
        chart = Chart(
            "Calibration by prediction band",
            note="The reference is weighted to today's population. On the dashed line, outcomes match predictions.",
        )
        y = chart.y_axis([*expected, *(actual for points in series for _, actual in points)], "Mean outcome", label)
        ideal = [(min(expected), min(expected)), (max(expected), max(expected))]
    else:
        divides = min(expected) > 0 and min(actual for points in series for _, actual in points) >= 0
        series = [
            [(value, actual / value if divides else actual - value) for value, actual in points] for points in series
        ]
        chart = Chart(
            f"Actual {'over' if divides else 'less'} expected, by prediction band",
            note="Above the dashed line, the model predicts too little.",
        )
        spread = [0.95, 1.05] if divides else [0.0]
        y = chart.y_axis(
            [*spread, *(gap for points in series for _, gap in points)], "Ratio" if divides else "Difference"
        )
        ideal = [(min(expected), float(divides)), (max(expected), float(divides))]
    chart.legend(*PERIOD_DOTS)
    x = chart.x_axis(expected, "Mean prediction", label)
    chart.line([(x(value), y(level)) for value, level in ideal], MUTED, dashed=True)
    for points, (_, colour, shape) in zip(series, PERIOD_DOTS, strict=True):
        chart.line([(x(value), y(level)) for value, level in points], REFERENCE if shape == "ring" else colour, 1.5)
        for value, level in points:
            chart.dot(x(value), y(level), colour, shape == "ring")
    return chart


def trend(found: Findings) -> Chart | None:
    periods = [
        list(days)
        for _, days in groupby(sorted(found.trend, key=lambda day: day.period == "current"), lambda day: day.period)
    ]
    size = math.ceil(max(map(len, periods), default=1) / MAX_TREND_POINTS)
    lines = {
        name: [[_mean(days[start : start + size], name) for start in range(0, len(days), size)] for days in periods]
        for name in ("expected", "actual")
    }
    values = [value for line in lines.values() for points in line for value in points if value is not None]
    if len(found.trend) < 4 or not values:
        return None
    is_accuracy = found.task == "multiclass"
    chart = Chart(
        "Accuracy by day" if is_accuracy else "Actual against expected, by day",
        note=f"Each point is {number(size, 1)} days." if size > 1 else "",
    )
    if not is_accuracy:
        chart.legend(("expected", MUTED, "dashes"), ("actual", CURRENT, "line"))
    y = chart.y_axis(values, "Accuracy" if is_accuracy else "Mean", None if found.task == "regression" else percent)
    for place, days in enumerate(periods):
        left, right = ((60.0, 178.0), (194.0, 312.0))[days[0].period == "current"]
        for name, line in lines.items():
            step = (right - left) / max(len(line[place]) - 1, 1)
            points = [(left + step * at, y(value)) for at, value in enumerate(line[place]) if value is not None]
            chart.line(points, CURRENT if name == "actual" else MUTED, 1.5, dashed=name == "expected")
            if len(points) == 1:
                chart.dot(*points[0], CURRENT if name == "actual" else MUTED, hollow=name == "expected")
        chart.text(
            (left + right) / 2,
            chart.height - 20,
            f"{'Today' if days[0].period == 'current' else 'Reference'}, {short(len(days), 5)} d",
            fill=INK,
        )
        chart.text((left + right) / 2, chart.height - 6, f"from {days[0].day}")
    chart.line([(186, 26), (186, chart.height - 36)], REFERENCE)
    return chart


def _mean(days: Sequence[Day], name: str) -> float | None:
    known = [day for day in days if getattr(day, name) is not None]
    return sum(getattr(day, name) * day.rows for day in known) / sum(day.rows for day in known) if known else None
