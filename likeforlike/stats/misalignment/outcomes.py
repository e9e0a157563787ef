"""Outcomes and predictions that no longer mean what they did."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from likeforlike.formats import clip, listing, number, percent, short
from likeforlike.limits import MIN_OUTCOMES
from likeforlike.results import Mismatch
from likeforlike.stats.arrays import Bools, Ints, codes, correlation, divide, finite, means, quantile_bins, totals
from likeforlike.stats.metrics import area_under_curve
from likeforlike.stats.misalignment import darkness, units
from likeforlike.stats.sample import Feature, Sample


def check(sample: Sample, task: str, outcome: Feature, prediction: Feature) -> Iterator[Mismatch | None]:
    predicted = np.isfinite(prediction.values)
    if (predicted & sample.current).sum() >= MIN_OUTCOMES:
        if darkness.gone_dark(prediction.take(predicted), replace(sample, features=()).take(predicted)):
            yield Mismatch(prediction.name, "constant", "the model now predicts one value for every row")
        if task == "binary":
            yield _hardened(prediction, sample)
        if task == "regression":
            yield _rescaled(prediction, outcome, sample)
            yield units.partly_rescaled(prediction, sample)
    if min((sample.scored & period).sum() for period in (sample.current, ~sample.current)) < MIN_OUTCOMES:
        return
    scored = replace(sample, features=()).take(sample.scored)
    yield _still_arriving(outcome, sample, task)
    if task == "regression":
        yield darkness.sentinel(outcome, sample)
        yield _rescaled(outcome, prediction, sample)
        yield units.partly_rescaled(outcome, sample)
        if np.ptp(scored.score[scored.current]) or len(np.unique(scored.outcome[~scored.current])) > 10:
            yield darkness.gone_dark(outcome.take(sample.scored), scored)
    else:
        yield _one_class(outcome, sample)
        yield (_flipped if task == "binary" else _permuted)(scored, outcome, prediction)


def _hardened(prediction: Feature, sample: Sample) -> Mismatch | None:
    hard = [np.isin(part, (0, 1)).mean() for part in units.periods(prediction, sample)]
    if max(hard) == 1 and min(hard) < 0.5:
        kinds = ["decisions" if share == 1 else "probabilities" for share in hard]
        return Mismatch(prediction.name, "probability", f"it held {kinds[0]}, and now holds {kinds[1]}")
    return None


def _rescaled(column: Feature, partner: Feature, sample: Sample) -> Mismatch | None:
    """Inflation is a change in the world, so only a factor that no price would move by counts."""
    before, now = units.periods(column, sample)
    if min(len(before), len(now)) < units.MIN_VALUES or len(np.unique(before)) < 10:
        return None
    found = units.rescaling(before, now)
    other = found and units.rescaling(*units.periods(partner, sample))
    together = bool(found and other and abs(other.factor / found.factor - 1) < 0.2)
    if found and _is_a_unit(found, column, sample, together) and not _follows_the_mix(column, sample):
        also = f"; so did {clip(partner.name)}" * together
        return Mismatch(column.name, "units", f"{found}, and their shape is unchanged{also}")
    if units.spread_ratio_if_apart(before, now) > units.FAR_WIDER:
        return Mismatch(column.name, "units", units.ranges_in_words(before, now))
    return None


def _is_a_unit(found: units.Rescaling, column: Feature, sample: Sample, together: bool) -> bool:
    if found.size >= units.LARGE or found.factor < 0:
        return True
    # Outcome and prediction can take a small factor together only from a change in the cases, or of unit.
    is_known = together and units.conversion(*units.periods(column, sample), found)
    return bool(is_known) and not any(units.has_moved(feature, sample) for feature in sample.features)


def _follows_the_mix(column: Feature, sample: Sample) -> bool:
    """Whether some category's levels each keep their size, so that only their shares moved the whole."""
    known = np.isfinite(column.values) & (column.values != 0)
    size = np.log(np.abs(np.where(known, column.values, 1)))
    whole = abs(size[known & sample.current].mean() - size[known & ~sample.current].mean())
    for feature in sample.features:
        before, now = (
            means(feature.coarse_bins, size, known & period, feature.size)
            for period in (~sample.current, sample.current)
        )
        today = totals(feature.coarse_bins, known & sample.current, feature.size) * (before != 0)
        if today.sum() and abs(np.average(now - before, weights=today)) < whole / 3:
            return True
    return False


def _one_class(outcome: Feature, sample: Sample) -> Mismatch | None:
    scored = replace(sample, features=()).take(sample.scored)
    if len(np.unique(scored.outcome[scored.current])) == 1 and darkness.gone_dark(outcome.take(sample.scored), scored):
        label = clip((outcome.levels or ())[int(scored.outcome[scored.current][0])], 40)
        return Mismatch(outcome.name, "one class", f"today's outcomes are recorded for one class only ({label})")
    return None


def _auc(sample: Sample, rows: Bools) -> float:
    ranks, positive = codes(sample.score[rows]), sample.outcome[rows]
    if min(positive.sum(), (1 - positive).sum()) < 10:
        return 0.5
    return area_under_curve(np.column_stack([totals(ranks, positive), totals(ranks, 1 - positive)]))


def _flipped(sample: Sample, outcome: Feature, prediction: Feature) -> Mismatch | None:
    periods = ~sample.current, sample.current
    before, now = (_auc(sample, rows) for rows in periods)
    noise = np.sqrt(0.1 / max(np.bincount(sample.outcome[sample.current].astype(int), minlength=2).min(), 1))
    if before < 0.58 or now > 0.5 - 2.5 * noise or abs(before + now - 1) > 0.07 + 2 * noise:
        return None
    ranking = f"AUC went from {number(before, 2)} to its mirror image, {number(now, 2)}"
    for column, values in ((outcome, sample.outcome), (prediction, sample.score)):
        old, new = (float(values[rows].mean()) for rows in periods)
        if abs(old + new - 1) < max(abs(old - new) / 2, 0.03 + noise):
            return Mismatch(
                column.name, "flip", f"it seems flipped: {ranking}, and its mean from {percent(old)} to {percent(new)}"
            )
    return None


def _permuted(sample: Sample, outcome: Feature, prediction: Feature) -> Mismatch | None:
    labels = outcome.levels or ()
    size, cells = len(labels), sample.outcome.astype(np.int64) * len(labels) + sample.decision.astype(np.int64)
    counts = [totals(cells, period, size**2).reshape(size, size) for period in (~sample.current, sample.current)]
    before, now = (divide(table, table.sum(axis=1, keepdims=True)) for table in counts)
    traded = [
        k
        for k, taken in enumerate(now.argmax(axis=1))
        if taken != k and before[k].argmax() == k and counts[1][k].sum() >= 20 and now[k, k] < before[k, k] / 2
        and np.abs(now[k, taken] - before.diagonal()[[k, taken]]).min() < 0.15
    ]  # fmt: skip
    if len(traded) < 2 or set(traded) != set(now.argmax(axis=1)[traded]):
        return None
    moved = [np.abs(np.subtract(*(table.sum(axis=axis) / table.sum() for table in counts))).sum() for axis in (1, 0)]
    names = listing([clip(labels[k], 30) for k in traded])
    return Mismatch(
        (prediction if moved[1] > 2 * moved[0] + 0.05 else outcome).name,
        "flip",
        f"the classes {names} seem to have traded labels",
    )


def _thin_days_differ(sample: Sample, day: Ints) -> str | None:
    """How outcomes thin out towards the last day, if the errors follow that."""
    due = sample.current & (sample.scored | sample.pending) & ~sample.immature
    parts = ((day - day[due].min()) * 7 // (np.ptp(day[due]) + 1)).clip(0, 6)
    covered = means(parts, sample.scored.astype(float), due, 7)
    if covered[0] - covered[-1] < 0.15 or correlation(np.arange(7.0), covered) > -0.6:
        return None
    scored = sample.scored & sample.current
    parts, error = parts[scored], (sample.outcome - sample.score)[scored]
    # Among like predictions, so that cases which are merely slower to settle do not count.
    bands = quantile_bins(sample.score[scored], sample.score[scored], 10)
    error = error - means(bands, error, np.ones(len(error)), 0)[bands]
    by_part = np.where(totals(parts, np.ones(len(parts)), 7) >= 10, means(parts, error, np.ones(len(parts)), 7), np.nan)
    by_row = correlation(covered[parts], error)
    if abs(correlation(covered, by_part)) < 0.85 or abs(by_row) < 0.02 + 4 / np.sqrt(len(error)):
        return None
    return f"outcomes are known for {percent(covered[0])} of today's first rows and {percent(covered[-1])} of its last"


def _still_arriving(outcome: Feature, sample: Sample, task: str) -> Mismatch | None:
    """Today's outcomes have had less time to happen than the reference's."""
    if sample.day is None or task == "multiclass":
        return None
    advice = "so the periods are observed for different lengths of time; set horizon to the time an outcome takes"
    before, now = sample.scored & ~sample.current, sample.scored & sample.current
    delays = [finite(sample.delay[period]) for period in (before, now)]
    link = correlation(sample.delay[before], outcome.normal_scores[before])
    if abs(link) > 0.1 + 4 / np.sqrt(before.sum()) and len(delays[1]) and sample.pending[sample.current].mean() > 0.05:
        error = np.std(delays[0]) * np.sqrt(1 / len(delays[0]) + 1 / len(delays[1]))
        if np.mean(delays[1]) < 0.98 * np.mean(delays[0]) - 3 * error:
            slowest = short(float(np.quantile(delays[0], 0.95)), 2)
            evidence = f"outcomes take up to {slowest} days, some kinds arrive sooner, and today's are not all in"
            return Mismatch(outcome.name, "horizon", f"{evidence}, {advice}")
    days = codes(sample.day[now])
    if days.max() >= 6 and (fall := _thin_days_differ(sample, sample.day)):
        return Mismatch(outcome.name, "horizon", f"{fall}, and those that came early are not typical, {advice}")
    if days.max() < 6 or sample.outcome[before].min() < 0 or sample.score[before].sum() <= 0:
        return None
    usual = sample.outcome[before].sum() / sample.score[before].sum()
    parts = (days * 7 // (days.max() + 1)).astype(np.int64)
    ratios = divide(totals(parts, sample.outcome[now]), usual * totals(parts, sample.score[now]))
    events = np.count_nonzero(sample.outcome[now] > 0)
    # Events that have yet to happen leave zeros, ever more of them towards the last day.
    zeros = means(parts, (sample.outcome[now] == 0).astype(float), np.ones(len(parts)), 7)
    steady = correlation(np.arange(4.0), ratios[3:]) < -0.85 and ratios[-1] < 0.75 * ratios[-2]
    if events > 70 and steady and ratios[-1] < 0.4 * min(ratios[0], 1) and zeros[-1] > zeros[0]:
        fall = (
            f"from {percent(ratios[0])} of the usual level in today's first days to {percent(ratios[-1])} in the last"
        )
        return Mismatch(
            outcome.name, "horizon", f"outcomes fall steadily {fall}, as when they are still arriving, {advice}"
        )
    return None
