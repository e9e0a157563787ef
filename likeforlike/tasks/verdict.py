"""Step 6: weigh the steps' results, and gather them into one set of findings."""

import math
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from itertools import pairwise

from likeforlike.formats import count, day_text, roughly
from likeforlike.limits import MIN_OUTCOMES
from likeforlike.results import (
    Direction,
    Distribution,
    Estimate,
    Findings,
    MoreData,
    Onset,
    Pair,
    Provenance,
    Recommendation,
    Story,
)
from likeforlike.stats import verdict as rules
from likeforlike.stats.split import Terms
from likeforlike.tasks.alignment import Aligned
from likeforlike.tasks.coverage import coverage
from likeforlike.tasks.distributions import Distributions
from likeforlike.tasks.outlook import Forecast
from likeforlike.tasks.pages.letterhead import letterhead
from likeforlike.tasks.remedies import remedies
from likeforlike.tasks.reweighting import Reweighting
from likeforlike.tasks.segments import Segments
from likeforlike.tasks.snapshot import Snapshot
from likeforlike.tasks.story import recommendation
from likeforlike.tasks.story.headline import Headline
from likeforlike.tasks.story.narrative import story
from likeforlike.tasks.story.shifts import shifts
from likeforlike.tasks.story.voice import Voice

CLEAR_GAP = 0.03  # a share of the rows


def verdict(
    snapshot: Snapshot,
    aligned: Aligned,
    shapes: Distributions,
    segments: Segments,
    found: Reweighting,
    forecast: Forecast,
) -> Findings:
    monitor, metric, terms = snapshot.monitor, snapshot.metric, found.terms
    reference = snapshot.metrics[metric.name].reference
    margin = metric.margin(reference or 0.0, monitor.tolerance)
    name = _name(snapshot, aligned, found, margin)
    options = remedies(snapshot, found, name)
    reweighted, reweighted_reason = _reweighted(name, found, forecast)
    reweighted = metric.bounded(reweighted) if reweighted else None
    sample, whole = snapshot.drawn.sample, snapshot.totals
    knows_mix = reweighted and found.over not in ("classes", "pairs") and name != "inconclusive"
    mix = reweighted.value - (reference or 0.0) if reweighted and knows_mix else None
    carriers, columns = found.carriers or forecast.carriers, {feature.name for feature in aligned.sample.features}
    draft = Findings(
        name=monitor.name,
        task=monitor.task,
        metric=metric.name,
        metric_label=metric.label,
        verdict=name,
        direction=_direction(snapshot, name, terms),
        headline="",
        recommendation=Recommendation("do_nothing", "", ""),
        tolerance=monitor.tolerance,
        margin=None if reference is None else margin,
        periods=Pair(str(snapshot.extract.windows[0]), str(snapshot.extract.windows[1])),
        versions=snapshot.versions,
        version_changed=not snapshot.same_model,
        release=snapshot.job.release,
        later_versions=snapshot.extract.windows[1].later_versions,
        stale=_stale(snapshot),
        rows=Pair(whole.reference.rows, whole.current.rows),
        scored_rows=Pair(whole.reference.scored, whole.current.scored),
        excluded=snapshot.excluded,
        metrics=snapshot.metrics,
        change=terms.change.estimate() if terms else None,
        split=terms.split if terms else None,
        split_reason=found.reason,
        split_over=found.over,
        reweighted=reweighted,
        reweighted_reason=reweighted_reason,
        more_data=_more_data(snapshot, found, margin) if name == "inconclusive" else None,
        could_be_prevalence=found.could_be_prevalence,
        scoring_changed=_scoring_changed(found, shapes.prediction),
        paired=found.paired,
        alignment=aligned.alignment,
        prevalence=forecast.prevalence,
        class_balance=forecast.class_balance,
        features=_with_harm(shapes.features, carriers, mix, margin),
        relations={name: part for name, part in carriers.items() if name not in columns},
        prediction=shapes.prediction,
        outcome=shapes.outcome,
        segments=segments.rows,
        segment_splits=segments.splits,
        overlap=found.overlap or forecast.overlap,
        shifts=(),
        calibration=found.calibration,
        slices=found.slices,
        onset=Onset(day_text(found.start.day), found.start.within.estimate()) if found.start else None,
        coverage=coverage(snapshot, segments.rows, terms, margin, name in rules.BLAMING),
        outlook=forecast.outlook,
        remedies=options.options,
        weighting=recommendation.on_weighting(options, margin),
        exports=tuple(
            filter(
                None, [forecast.request, options.weights if recommendation.weighting_pays(options, margin) else None]
            )
        ),
        trend=snapshot.trend,
        story=Story(),
        provenance=Provenance(
            code_version=version("likeforlike"),
            fingerprint=snapshot.fingerprint,
            as_of=monitor.localise(snapshot.job.as_of).isoformat() if snapshot.job.as_of else None,
            sampled_rows=None
            if snapshot.drawn.is_complete
            else Pair(int((~sample.current).sum()), int(sample.current.sum())),
            # Reports are forwarded, so they do not list who gets them.
            settings={key: value for key, value in monitor.written.items() if key not in ("email", "schedule")},
        ),
        letterhead=letterhead(monitor),
    )
    return replace(
        draft,
        headline=Headline(draft, monitor).sentence(),
        story=story(draft, monitor),
        shifts=shifts(Voice(draft, monitor), found.label_shift),
        recommendation=recommendation.recommend(Voice(draft, monitor), options, forecast),
    )


def _name(snapshot: Snapshot, aligned: Aligned, found: Reweighting, margin: float) -> str:
    if aligned.alignment.blocking:
        return "definition"
    if snapshot.totals.current.scored < MIN_OUTCOMES:
        return "awaiting_outcomes"
    overlaps = found.comparison is None or found.over in ("pairs", "classes") or found.comparison.overlaps
    if found.terms is None or found.favours_prevalence:
        return "inconclusive" if overlaps else "no_overlap"
    return rules.decide(found.terms, margin, overlaps, found.over == "classes")


def _direction(snapshot: Snapshot, name: str, terms: Terms | None) -> Direction | None:
    reference = snapshot.metrics[snapshot.metric.name].reference
    if terms is None or reference is None:
        return None
    if name in rules.BLAMING:
        return snapshot.metric.direction(reference + terms.population.value, terms.within.value)
    return (
        snapshot.metric.direction(reference, terms.population.value) if name in ("population", "prevalence") else None
    )


def _reweighted(name: str, found: Reweighting, forecast: Forecast) -> tuple[Estimate | None, str | None]:
    if name == "awaiting_outcomes":
        outlook = forecast.outlook
        return (outlook.expected, outlook.reason) if outlook else (None, "there are too few rows to reweight")
    objection = found.comparison.objection if found.comparison and found.over not in ("pairs", "classes") else None
    if objection or not (found.terms and found.terms.reweighted):
        return None, objection or found.reason or "the periods have too few rows in common"
    return found.terms.reweighted.estimate(), None


def _with_harm(
    features: tuple[Distribution, ...], carriers: dict[str, float], mix: float | None, margin: float
) -> tuple[Distribution, ...]:
    """`mix` is None where it is not known well enough to clear any feature."""
    if mix is None:
        return tuple(replace(feature, mix_carried=carriers.get(feature.name)) for feature in features)
    # Many small parts can add up to a large mix, and then none of them is harmless.
    trifle = margin if abs(mix) < margin else min(margin, max(margin / 4, 0.15 * abs(mix)))
    carried = [carriers.get(feature.name, 0.0) for feature in features]
    explained = abs(mix - sum(carried)) < max(margin, abs(mix) / 2)
    return tuple(
        replace(feature, mix_carried=part, harmless=explained and feature.moved and abs(part) < trifle)
        for feature, part in zip(features, carried, strict=True)
    )


def _scoring_changed(found: Reweighting, prediction: Distribution) -> bool:
    """Suspicion is enough to leave the prediction out. To say so, it must have moved more than its features could."""
    if not (found.comparison and found.comparison.adjustment.distrusts_score and prediction.moved):
        return False
    moved = sum(abs(part.share.current - part.share.reference) for part in prediction.bins) / 2
    return moved > 2 * found.comparison.adjustment.domain_auc - 1 + CLEAR_GAP


def _more_data(snapshot: Snapshot, found: Reweighting, margin: float) -> MoreData | None:
    if found.terms is None:
        return None
    evidence = found.label_shift if found.favours_prevalence else None
    growth = max(evidence.growth_to_show if evidence else rules.growth_to_settle(found.terms, margin), 1.5)
    factor = round(growth, 1 - math.floor(math.log10(growth)))
    days = sum(day.period == "current" and (day.actual is not None or day.expected is None) for day in snapshot.trend)
    rows = math.ceil((factor - 1) * snapshot.totals.current.scored)
    return MoreData(factor, roughly(rows), math.ceil((factor - 1) * days) or None)


def _stale(snapshot: Snapshot) -> str | None:
    """Whether a rolling window's log has been quiet for longer than it usually is."""
    end, last = snapshot.extract.windows[1].end, snapshot.last_day
    if not (snapshot.monitor.current.last and end and last):
        return None
    days = [(day.period, date.fromisoformat(day.day)) for day in snapshot.trend]
    gaps = sorted((later - earlier).days for (period, earlier), (same, later) in pairwise(days) if period == same)
    usual = gaps[(len(gaps) - 1) * 9 // 10] if gaps else 1  # weekends count, and one old outage does not
    quiet = (end.date() - last).days - 1
    return (
        f"The log has gone stale: its last row is from {last}, and the {count(quiet, 'day')} since have none."
        if quiet > usual
        else None
    )
