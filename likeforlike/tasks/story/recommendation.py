"""The one next step, with its evidence."""

from likeforlike.formats import clip, count, listing, number, percent, roughly, short
from likeforlike.results import Action, Estimate, Findings, Recommendation, Remedy
from likeforlike.tasks.outlook import Forecast
from likeforlike.tasks.reading.mapping import IMMATURE
from likeforlike.tasks.remedies import Remedies
from likeforlike.tasks.story.voice import Voice

TITLES: dict[Action, str] = {
    "do_nothing": "Do nothing",
    "fix_data": "Fix the data",
    "move_threshold": "Move the threshold",
    "recalibrate": "Recalibrate",
    "refit": "Refit",
    "refit_with_weights": "Refit with weights",
    "retrain": "Retrain on recent rows",
    "roll_back": "Go back to the earlier version",
    "collect_outcomes": "Collect outcomes",
}
GOOD_ENOUGH = 0.7  # a simpler correction is preferred when it wins this much of the best one's gain
OUT_OF_REACH = 5  # times the data


def _advice(action: Action, evidence: str, gain: Estimate | None = None) -> Recommendation:
    return Recommendation(action, TITLES[action], evidence, gain)


def weighting_pays(remedies: Remedies, margin: float) -> bool:
    gain = remedies.weighting_gain
    return bool(gain and gain.low > 0 and gain.value >= margin / 2)


def on_weighting(remedies: Remedies, margin: float) -> str | None:
    gain = remedies.weighting_gain
    if gain is None:
        return None
    figures = f"{number(gain.value, 2)} ({number(gain.low, 2)} to {number(gain.high, 2)})"
    if weighting_pays(remedies, margin):
        return f"Weighting a refit would pay: it beats a plain refit by {figures}."
    return f"Weighting a refit would only add variance: its gain over a plain refit is {figures}."


def recommend(voice: Voice, remedies: Remedies, forecast: Forecast) -> Recommendation:
    found = voice.found
    if found.alignment.blocking and all(mismatch.kind == "horizon" for mismatch in found.alignment.blocking):
        return _advice("fix_data", "Set horizon in the monitor file, and run again. Do not retrain on these rows.")
    if found.verdict == "definition":
        columns = listing([clip(mismatch.column) for mismatch in found.alignment.blocking])
        return _advice(
            "fix_data",
            (
                f"Find out what changed in {columns}, mend it and run again. If the change is intended, "
                "name it under accept in the monitor file. Do not retrain on these rows."
            ),
        )
    if found.verdict == "awaiting_outcomes":
        return _advice("collect_outcomes", _awaiting(found, forecast, bool(voice.monitor.columns.id)))
    if found.verdict == "no_overlap":
        score = found.overlap.unsupported_score if found.overlap else None
        so_far = f" So far they score {voice.figure(score)}, with nothing to compare that to." * (score is not None)
        return _advice(
            "collect_outcomes",
            f"Judge the model on the new cases by themselves.{so_far} Keep collecting their outcomes, and add them "
            "to the reference and to the next training set.",
        )
    if found.verdict == "inconclusive":
        caution = "change the model on this evidence"
        if found.could_be_prevalence:
            caution = "retrain on this evidence; recalibrating suits either reading"
        return Recommendation(
            "collect_outcomes",
            "Collect more outcomes",
            f"Do not {caution}. {_to_settle(found)}",
        )
    if found.verdict == "stable":
        watch = f" Keep an eye on {found.slices[0].description}, which did change." if found.slices else ""
        watch += (
            " Calibration moved, so recalibrate if the level of the predictions matters."
            if found.calibration and found.calibration.moved and found.split_over != "classes"
            else ""
        )
        return _advice("do_nothing", f"Any change is inside the tolerance of {percent(found.tolerance)}.{watch}")
    return (_for_a_changed_relationship if voice.is_blamed else _for_a_changed_population)(voice, remedies)


def _to_settle(found: Findings) -> str:
    more = found.more_data
    if more is None:
        return "Lengthen the periods."
    days = f", or {count(more.days, 'day')}" if more.days else ""
    otherwise = " If that is out of reach, these data cannot judge so fine a tolerance." * (more.factor > OUT_OF_REACH)
    return (
        f"If the estimates hold, about {short(more.factor)} times the data in both periods should settle it: "
        f"for today, {count(more.rows)} more rows{days}.{otherwise}"
    )


def _awaiting(found: Findings, forecast: Forecast, has_ids: bool) -> str:
    young = any(row.reason == IMMATURE and row.rows.current for row in found.excluded)
    advice = "Run again once outcomes have arrived."
    if request := forecast.request:
        enough, needed = request.rows >= (forecast.labels_needed or 0), roughly(forecast.labels_needed or 0)
        reach = (
            "That is enough to detect a change the size of the tolerance."
            if enough
            else f"Detecting a change the size of the tolerance would take about {count(needed)} labelled rows."
        )
        which = "all {} rows" if request.rows == found.rows.current else "the {} randomly chosen rows"
        back = "name that file under [outcomes] in the monitor file" if has_ids else "write their outcomes into the log"
        advice = f"Label {which.format(count(request.rows))} in {request.file_name}, and {back}. {reach}"
    elif young:
        advice = (
            "Today's rows are younger than the horizon. Wait for them, "
            "or make the current period longer than the horizon."
        )
    balance = found.class_balance
    if (
        balance
        and balance.mixture_fits
        and balance.threshold
        and balance.threshold_gain
        and balance.threshold_gain.low > 0.005
    ):
        advice += (
            f" Meanwhile, if only the class balance moved, a threshold of {short(balance.threshold)} would gain "
            f"{short(100 * balance.threshold_gain.value, 2)} points of accuracy."
        )
    return advice


def _wins(voice: Voice, remedy: Remedy, more: str = "") -> Recommendation:
    since = f" from {voice.found.onset.day} on" if voice.is_blamed and voice.found.onset else ""
    gain = f"{voice.found.metric_label} by {voice.interval(remedy.gain, False)}"
    return _advice(
        remedy.action, f"{remedy.description}. On held-out rows{since}, that improves {gain}.{more}", remedy.gain
    )


def _simplest(options: list[Remedy]) -> Remedy:
    best = max(option.gain.value for option in options)
    return next(option for option in options if option.gain.value >= GOOD_ENOUGH * best)


def _for_a_changed_relationship(voice: Voice, remedies: Remedies) -> Recommendation:
    found = voice.found
    if found.direction == "better":
        return _advice(
            "do_nothing",
            (
                "Comparable cases score better. If nothing explains that, "
                "check that the outcome has not leaked into the features."
            ),
        )
    lost = abs(found.split.within.value) if found.split else 0.0
    concentrated = [part for part in found.slices[:1] if abs(part.within.value) >= 1.5 * part.share * lost]
    where = "".join(f" Look first at {part.description}." for part in concentrated)
    if found.split_over == "pairs" and found.paired:
        old, new = map(voice.figure, (found.paired.metric.reference, found.paired.metric.current))
        return _advice("roll_back", f"On the same rows it scores {old}, and the new version {new}.{where}")
    if found.scoring_changed:
        return _advice(
            "fix_data",
            "Comparable cases now get other predictions. Find out what changed in the model, or in how it is fed, "
            "before retraining. If a new version went live, set columns.version.",
        )
    where += " Going back to the earlier version may be quicker." if found.version_changed else ""
    lost = abs(found.onset.within.value) if found.onset else lost
    if paying := [option for option in remedies.options if option.gain.low > 0 and option.gain.value >= lost / 2]:
        simplest, best = _simplest(paying), max(paying, key=lambda option: option.gain.value)
        further = best.action == "retrain" and best.gain.value > simplest.gain.high
        return _wins(voice, simplest, f" Retraining would win {voice.figure(best.gain.value)}." * further + where)
    if found.could_be_prevalence:
        return _advice(
            "recalibrate",
            "That suits either reading. Collect more outcomes before you retrain.",
        )
    tried = "No simple correction could be tested on these predictions."
    if remedies.options:
        has_retrained = any(option.action == "retrain" for option in remedies.options)
        lacking = ", so the model may need inputs that the log lacks" * has_retrained
        tried = f"No simple correction wins back half of the loss{lacking}."
    return _advice("retrain", f"Comparable cases score worse. {tried}{where}")


def _for_a_changed_population(voice: Voice, remedies: Remedies) -> Recommendation:
    found, margin = voice.found, voice.margin
    paying = [option for option in remedies.options if option.gain.low > 0 and option.gain.value >= margin]
    weighted = [option for option in paying if option.action == "refit_with_weights"]
    # The reference's own rows mend a misspecified model without waiting for new outcomes, so they come first.
    if weighted and weighting_pays(remedies, margin):
        simplest = _simplest(weighted + paying)
        how = " The weights are in weights.csv." if remedies.weights else " Set columns.id to get the weights."
        return _wins(voice, simplest, how * (simplest in weighted))
    stale = found.split_over == "classes" and found.calibration and found.calibration.moved
    recalibrate = " Recalibrate before anyone reads the probabilities as they stand." if stale else ""
    if paying := [option for option in paying if option not in weighted]:
        simplest = _simplest(paying)
        return _wins(voice, simplest, recalibrate * (simplest.action != "recalibrate"))
    tried = (
        "No simple correction wins back as much as the tolerance"
        if remedies.options
        else "No correction could be tested, and the model treats comparable cases as it did"
    )
    cases = "harder" if found.direction == "worse" else "easier"
    expect = (
        f", and tell its users to expect about {voice.figure(found.metrics[found.metric].current)} rather than "
        f"{voice.figure(voice.reference)} while this mix lasts"
    ) * (not voice.outcomes_are_untypical)
    return _advice("do_nothing", f"{tried}: today's cases are {cases} for it. Keep the model{expect}.{recalibrate}")
