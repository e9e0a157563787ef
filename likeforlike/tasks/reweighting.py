"""Step 5: what the reference's behaviour would score on today's population, and so the split."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from likeforlike.formats import clip, count
from likeforlike.limits import MIN_OUTCOMES
from likeforlike.results import Calibration, Overlap, Paired, Slice
from likeforlike.stats import adjustment, boosting, calibration, label_shift, onset, overlap, slices, verdict
from likeforlike.stats.adjustment import Adjustment
from likeforlike.stats.label_shift import Evidence
from likeforlike.stats.metrics import BIAS, Scores
from likeforlike.stats.relations import Relation
from likeforlike.stats.sample import Feature, Sample
from likeforlike.stats.split import Terms, split
from likeforlike.tasks import totals
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.pairs import Pairs
from likeforlike.tasks.snapshot import Snapshot

MOSTLY_RARE = 0.5
MIN_EFFECTIVE_ROWS = 15


@dataclass(frozen=True)
class Comparison:
    """The reference's scored rows, adjusted to some rows of today."""

    sample: Sample
    scores: Scores
    adjustment: Adjustment

    @classmethod
    def of(cls, snapshot: Snapshot, sample: Sample) -> "Comparison | None":
        scores, before = totals.row_scores(snapshot.metric, sample), sample.weight * ~sample.current
        if scores.value(before) is None:
            return None
        # Across versions the prediction is the thing under test, so it cannot stand for the population.
        score = [snapshot.prediction_of(sample)] if snapshot.one_version else []
        if score and snapshot.monitor.task == "multiclass" and np.ptp(sample.score):
            score.append(Feature("top probability", sample.score))
        elif score and snapshot.has_probabilities and snapshot.metric.uses_threshold:  # which no bin may straddle
            score.append(Feature("the decision", sample.decision))
        return cls(sample, scores, adjustment.adjust(sample, scores.linear(before), score))

    @property
    def overlaps(self) -> bool:
        unsupported, without_rare = (self.adjustment.unsupported_share(self.sample, rare) for rare in (True, False))
        return bool(self.adjustment.balance) and without_rare < verdict.NO_OVERLAP - 1e-9 and unsupported < MOSTLY_RARE

    @property
    def objection(self) -> str | None:
        """Why the weights cannot support a figure."""
        if not self.overlaps or self.adjustment.balance is None:
            return "a tenth or more of today's rows have no counterpart in the reference"
        rows = self.adjustment.balance.effective_rows
        if rows < min(MIN_EFFECTIVE_ROWS, (~self.sample.current).sum() / 4):
            return f"the weights rest on the equivalent of {count(rows, 'reference row')}"
        return None

    def unsupported_score(self) -> float | None:
        rows = self.sample.current & ~self.adjustment.supported
        return self.scores.value(self.sample.weight * rows) if rows.sum() >= MIN_OUTCOMES else None

    def carriers(self, mix: float) -> dict[str, float]:
        """Each feature's part of the mix. A relation's is given too, and is shared between its two features."""
        found, sample = self.adjustment, self.sample
        names = {feature.name for feature in sample.features}
        features = [feature for feature in found.inputs if feature.name in names or isinstance(feature, Relation)]
        if not (features and found.balance and found.log_ratio.any() and np.ptp(found.expected_loss)):
            return {}
        weight = sample.weight * found.supported
        expected = found.balance.expected(self.scores.linear(found.balance.cell_weight))
        parts = boosting.mean_contributions(features, expected, weight, sample.current)
        # A near miss is the fit's own error. A wide one is mix that only the prediction shows, and is left over.
        scale = mix / parts.sum() if parts.sum() and 0.7 < mix / parts.sum() < 1.4 else 1.0
        carried: dict[str, float] = defaultdict(float)
        for feature, part in zip(features, parts * scale, strict=True):
            carried[feature.name] += float(part)
            for name in feature.parents if isinstance(feature, Relation) else ():
                carried[name] += float(part) / 2
        return dict(carried)


@dataclass(frozen=True)
class Reweighting:
    reason: str | None = None  # why there is no split
    comparison: Comparison | None = None
    terms: Terms | None = None
    over: str | None = None
    overlap: Overlap | None = None
    label_shift: Evidence | None = None
    could_be_prevalence: bool = False  # the split blames the model, and label shift would give the same rows
    carriers: dict[str, float] = field(default_factory=dict)
    slices: tuple[Slice, ...] = ()
    calibration: Calibration | None = None
    paired: Paired | None = None
    start: onset.Start | None = None

    @property
    def favours_prevalence(self) -> bool:
        """The rows favour label shift over the blame, without showing it."""
        return bool(self.could_be_prevalence and self.label_shift and self.label_shift.is_favoured)


def reweighting(snapshot: Snapshot, aligned: Aligned, matched: Pairs | None) -> Reweighting:
    metric, monitor, score = snapshot.metric, snapshot.monitor, snapshot.metrics[snapshot.metric.name]
    if blocking := aligned.alignment.blocking:
        return Reweighting(f"the periods do not measure the same thing ({clip(blocking[0].column)})")
    for period, rows in (("current", snapshot.totals.current.scored), ("reference", snapshot.totals.reference.scored)):
        if rows < MIN_OUTCOMES:
            return Reweighting(
                f"the {period} period has {count(rows, 'usable outcome')}, and a comparison needs {MIN_OUTCOMES}"
            )
    sample = aligned.sample.take(aligned.sample.scored)
    comparison = None if score.reason else Comparison.of(snapshot, sample)
    if comparison is None or score.reference is None or score.current is None:
        return Reweighting(f"{metric.label} is undefined: {score.reason or metric.undefined}")
    exact, scores, found = (score.reference, score.current), comparison.scores, comparison.adjustment
    margin, terms, start = metric.margin(exact[0], monitor.tolerance), split(sample, scores, found, exact), None
    if terms and found.balance:
        start = onset.find(sample, scores, found.balance, _sign_of_interest(snapshot, terms, exact[0]), margin)
    if start and start.is_lasting:
        sample = replace(sample, onset=start.day)
        comparison, terms = replace(comparison, sample=sample), split(sample, scores, found, exact)
    result = Reweighting(
        comparison=comparison,
        terms=terms,
        over="profiles" if found.covariates is None else "features",
        overlap=replace(overlap.assess(sample, found), unsupported_score=comparison.unsupported_score()),
    )
    if result.terms is None:
        return replace(
            result,
            over=None,
            reason=f"{metric.label} is undefined on the rows that can be compared: {metric.undefined}",
        )
    if matched:
        result = replace(result, paired=matched.result)
        result = (
            replace(result, terms=matched.settle(result.terms), over="pairs")
            if matched.covers_today and result.terms
            else result
        )
    if snapshot.classes and snapshot.same_model:
        evidence = label_shift.weigh(sample, snapshot.prediction_of(sample), monitor.task == "binary")
        result = _with_label_shift(result, comparison, evidence, exact, margin)
    return _explained(snapshot, comparison, result, score.reference, start)


def _sign_of_interest(snapshot: Snapshot, terms: Terms, reference: float) -> float:
    """That of a material change, or else of one for the worse."""
    is_material = verdict.is_material(terms.within, snapshot.metric.margin(reference, snapshot.monitor.tolerance))
    return float(np.sign(terms.within.value)) if is_material else snapshot.metric.worse_sign(reference)


def _with_label_shift(
    result: Reweighting, comparison: Comparison, evidence: Evidence, exact: tuple[float, float], margin: float
) -> Reweighting:
    result, sample = replace(result, label_shift=evidence), comparison.sample
    if not evidence.fits:
        return result
    by_class = adjustment.over_cells(sample, np.zeros(len(sample)), sample.outcome.astype(np.int64), ())
    terms = split(sample, comparison.scores, by_class, exact)
    if terms is None or verdict.blames_the_model(terms, margin):
        return replace(result, label_shift=Evidence(True, False, "the loss moved within the classes"))
    if evidence.held and not verdict.is_material(terms.within, margin):
        return replace(result, terms=terms, over="classes")
    is_blamed = bool(result.terms and verdict.blames_the_model(result.terms, margin))
    return replace(result, label_shift=replace(evidence, held=False), could_be_prevalence=is_blamed)


def _explained(
    snapshot: Snapshot, comparison: Comparison, result: Reweighting, reference: float, start: onset.Start | None
) -> Reweighting:
    """Add what carries the mix, where and when the model broke, and its calibration."""
    metric, monitor, sample = snapshot.metric, snapshot.monitor, comparison.sample
    balance, terms = comparison.adjustment.balance, result.terms
    if balance is None or terms is None:
        return result
    if monitor.task == "regression" or (monitor.task == "binary" and snapshot.has_probabilities):
        result = replace(
            result, calibration=calibration.assess(sample, totals.row_scores(BIAS, sample), balance, monitor.tolerance)
        )
    if result.over == "classes" or result.favours_prevalence:
        return result
    margin, sign = metric.margin(reference, monitor.tolerance), _sign_of_interest(snapshot, terms, reference)
    varying = [feature for feature in sample.features if feature.size > 2 or np.isnan(feature.values).any()]
    return replace(
        result,
        carriers=comparison.carriers(terms.mix.value),
        slices=slices.find(sample, comparison.scores, balance, varying, sign, margin),
        start=start,
    )
