"""The one next step, with its evidence."""

from likeforlike.formats import clip, count, listing, number, percent, roughly, short
from likeforlike.results import Action, Estimate, Findings, Recommendation, Remedy
from likeforlike.tasks.outlook import Forecast
from likeforlike.tasks.remedies import Remedies

TITLES: dict[Action, str] = {
    "do_nothing": "Do nothing",
    "fix_data": "Fix the data",
    "move_threshold": "Move the threshold",
    "recalibrate": "Recalibrate",
    "refit_with_weights": "Refit with weights",
    "retrain": "Retrain on recent rows",
    "collect_outcomes": "Collect outcomes",
}
GOOD_ENOUGH = 0.7  # a simpler correction is preferred when it wins this much of the best one's gain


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


def recommend(found: Findings, remedies: Remedies, forecast: Forecast) -> Recommendation:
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
        return _advice("collect_outcomes", _awaiting(found, forecast))
    if found.verdict == "no_overlap":
        return _advice(
            "collect_outcomes",
            (
                "Collect outcomes for the new population, judge the model on those rows by themselves, and add "
                "them to the reference and to the next training set. Until then, "
                "treat its predictions there as untested."
            ),
        )
    if found.verdict == "inconclusive":
        more = found.more_data
        days = f", or {count(more.days, 'day')}" if more and more.days else ""
        needed = (
            (
                f"About {short(more.factor)} times the data in both periods would settle it: for today, "
                f"{count(more.rows)} more rows{days}."
            )
            if more
            else "Lengthen the periods."
        )
        return _advice("collect_outcomes", f"Do not change the model on this evidence. {needed}")
    if found.verdict == "stable":
        watch = f" Keep an eye on {found.slices[0].description}, which did change." if found.slices else ""
        watch += (
            " Calibration moved, so recalibrate if the level of the predictions matters."
            if found.calibration and found.calibration.moved and found.split_over != "classes"
            else ""
        )
        return _advice("do_nothing", f"Any change is inside the tolerance of {percent(found.tolerance)}.{watch}")
    if found.verdict in ("relationship", "both"):
        return _for_a_changed_relationship(found, remedies)
    return _for_a_changed_population(found, remedies)


def _awaiting(found: Findings, forecast: Forecast) -> str:
    young = any(row.reason == "younger than the horizon" and row.rows.current for row in found.excluded)
    advice = "Run again once outcomes have arrived."
    if request := forecast.request:
        enough, needed = request.rows >= (forecast.labels_needed or 0), roughly(forecast.labels_needed or 0)
        reach = (
            "That is enough to detect a change the size of the tolerance."
            if enough
            else f"Detecting a change the size of the tolerance would take about {count(needed)}."
        )
        advice = (
            f"Label the {count(request.rows)} randomly chosen rows in {request.file_name}, "
            f"and give the file as [outcomes]. {reach}"
        )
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


def _wins(found: Findings, remedy: Remedy) -> Recommendation:
    gain = remedy.gain
    figures = f"{number(gain.value)} of {found.metric_label} ({number(gain.low)} to {number(gain.high)})"
    action: Action = next((action for action in TITLES if action == remedy.action), "retrain")
    return _advice(action, f"{remedy.description}: on rows that it was not fitted to, that wins back {figures}.", gain)


def _simplest(options: list[Remedy]) -> Remedy:
    best = max(option.gain.value for option in options)
    return next(option for option in options if option.gain.value >= GOOD_ENOUGH * best)


def _for_a_changed_relationship(found: Findings, remedies: Remedies) -> Recommendation:
    if found.direction == "better":
        return _advice(
            "do_nothing",
            (
                "Comparable cases score better. If nothing explains that, "
                "check that the outcome has not leaked into the features."
            ),
        )
    lost = abs(found.split.within.value) if found.split else 0.0
    where = f" Look first at {found.slices[0].description}." if found.slices else ""
    where += " Going back to the earlier version may be quicker." if found.release else ""
    if paying := [option for option in remedies.options if option.gain.low > 0 and option.gain.value >= lost / 2]:
        advice = _wins(found, _simplest(paying))
        return _advice(advice.action, advice.evidence + where, advice.gain)
    tried = (
        "No simple correction wins back half of the loss, so the model may need inputs that the log lacks."
        if remedies.options
        else "No simple correction could be tested on these predictions."
    )
    return _advice("retrain", f"Comparable cases score worse. {tried}{where}")


def _for_a_changed_population(found: Findings, remedies: Remedies) -> Recommendation:
    margin = found.margin or 0.0
    paying = [option for option in remedies.options if option.gain.low > 0 and option.gain.value >= margin]
    weighted = [option for option in paying if option.action == "refit_with_weights"]
    # The reference's own rows mend a misspecified model without waiting for new outcomes, so they come first.
    if weighted and weighting_pays(remedies, margin):
        advice = _wins(found, _simplest(weighted + paying))
        how = " The weights are in weights.csv." if remedies.weights else " Set columns.id to get the weights."
        return _advice(advice.action, advice.evidence + how * (advice.action == "refit_with_weights"), advice.gain)
    if paying := [option for option in paying if option not in weighted]:
        return _wins(found, _simplest(paying))
    tried = (
        "No simple correction wins back as much as the tolerance"
        if remedies.options
        else "The model treats comparable cases as it did"
    )
    cases = "harder" if found.direction == "worse" else "easier"
    return _advice(
        "do_nothing",
        f"{tried}: today's cases are {cases} for it. Leave the model, and expect this score while the mix lasts.",
    )
