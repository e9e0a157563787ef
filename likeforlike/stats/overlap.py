"""How well the reference covers today, and whether importance weights can be trusted."""

import numpy as np

from likeforlike.results import Bin, Gap, Imbalance, Overlap, Pair
from likeforlike.stats.adjustment import Adjustment
from likeforlike.stats.arrays import Floats, finite, mean, normalised, shares
from likeforlike.stats.sample import Sample

MAX_GAPS = 5
MAX_BALANCE_ROWS = 8
INFINITE_VARIANCE = 2.0  # Gaussian weights have no variance once today's is this many times the reference's
FLATTERY = 1.5


def importance_weights(sample: Sample, adjustment: Adjustment) -> Floats:
    """Today's density over the reference's, scaled to average one on the reference."""
    ratio: Floats = np.exp(adjustment.log_ratio.clip(-30, 30))
    return ratio / mean(ratio, sample.weight * ~sample.current) if adjustment.log_ratio.any() else ratio


def gaps(sample: Sample, adjustment: Adjustment) -> tuple[Gap, ...]:
    """The unsupported rows in words, largest group first. No row is counted twice."""
    today = normalised(sample.weight * sample.current)
    found: dict[str, float] = {}
    for region in sorted(adjustment.regions, key=lambda region: -round(float(today @ region.rows), 12)):
        found[region.description] = found.get(region.description, 0.0) + float(today @ region.rows)
        today = today * ~region.rows
    largest = sorted(found.items(), key=lambda item: -round(item[1], 12))[:MAX_GAPS]
    return tuple(Gap(description, share) for description, share in largest if share)


def assess(sample: Sample, adjustment: Adjustment) -> Overlap:
    before, today = sample.weight * ~sample.current, sample.weight * sample.current
    weights = importance_weights(sample, adjustment)
    kish = 1 / mean(weights**2, before)
    effective = min(1 / mean(weights, today), 1.0)
    unsupported = adjustment.unsupported_share(sample)
    spread, widest = _largest_variance_ratio(sample)
    reason = None
    if spread >= INFINITE_VARIANCE:
        reason = (
            f"{widest} now has {spread:.1f} times the variance it had. From twice, importance weights can have "
            "infinite variance, and their effective size is undefined"
        )
    elif kish > FLATTERY * effective or unsupported >= 0.05:
        reason = "it sees only rows that the reference has, and so flatters weights as uneven as these"
    chance = np.digitize(adjustment.log_ratio, np.log([1 / 30, 1 / 10, 1 / 3, 2 / 3, 3 / 2, 3, 10, 30]))
    labels = ["<1/30", "1/30–1/10", "1/10–1/3", "1/3–2/3", "about 1", "1.5–3", "3–10", "10–30", ">30"]
    by_bin = zip(labels, *(shares(chance, period, len(labels)).tolist() for period in (before, today)), strict=True)
    return Overlap(
        unsupported_share=unsupported,
        gaps=gaps(sample, adjustment),
        domain_auc=adjustment.domain_auc,
        kish_share=None if reason else kish,
        kish_reason=reason,
        effective_share=effective,
        smallest_weight=float(weights[~sample.current].min()),
        largest_weight=float(weights[~sample.current].max()),
        largest_weight_share=float(normalised(before * weights).max()),
        variance_ratio=spread or None,
        balance=_balance(sample, adjustment),
        bins=tuple(Bin(label, Pair(first, second)) for label, first, second in by_bin),
    )


def _largest_variance_ratio(sample: Sample) -> tuple[float, str]:
    """On normal scores, so that neither a skewed scale nor an outlier passes for a wider population."""
    largest = 0.0, ""
    for feature in sample.features:
        before, now = (np.sort(finite(feature.values[period])) for period in (~sample.current, sample.current))
        is_smooth = feature.levels is None and np.bincount(feature.bins)[: feature.size - 1].max() < 0.2 * (
            len(before) + len(now)
        )
        if is_smooth and min(len(before), len(now)) >= 100:
            spreads = [part[-len(part) // 20] - part[len(part) // 20] for part in (before, now)]
            centred = abs(now[len(now) // 2] - before[len(before) // 2]) < spreads[0] / 4
            ranked = [np.var(feature.normal_scores[period]) for period in (~sample.current, sample.current)]
            if spreads[0] and ranked[0]:
                ratio = float((spreads[1] / spreads[0]) ** 2 if centred else ranked[1] / ranked[0])
                # Rounding up by two standard errors keeps a ratio of exactly two from slipping under the bar.
                near = ratio * (1 + 4 * np.sqrt(1 / len(before) + 1 / len(now))) >= INFINITE_VARIANCE > ratio >= 1.75
                largest = max(largest, (INFINITE_VARIANCE if near else ratio, feature.name))
    return largest


def _balance(sample: Sample, adjustment: Adjustment) -> tuple[Imbalance, ...]:
    balance = adjustment.balance
    if balance is None:
        return ()
    plain = sample.weight * ~sample.current * adjustment.supported
    rows = []
    for feature in adjustment.inputs:
        bins = feature.coarse_bins
        today = shares(bins, balance.target, feature.size)
        before, after = (
            float(np.abs(shares(bins, part, feature.size) - today).sum() / 2) for part in (plain, balance.weight)
        )
        rows.append(Imbalance(feature.name, before, after))
    return tuple(sorted(rows, key=lambda row: -round(row.before, 12))[:MAX_BALANCE_ROWS])
