"""The three kinds of shift: what each assumes stable, the test of that, and the result."""

from likeforlike.formats import beside, capital, number
from likeforlike.results import ClassBalance, Findings, ShiftTest
from likeforlike.stats.label_shift import Evidence

MOVED_AUC = 0.52


def shifts(found: Findings, evidence: Evidence | None) -> tuple[ShiftTest, ...]:
    overlap, split, margin = found.overlap, found.split, found.margin or 0.0
    if overlap is None:
        return ()
    moved = overlap.largest_weight > 1 or overlap.unsupported_share > 0.01
    moved &= overlap.domain_auc >= MOVED_AUC or any(feature.moved for feature in found.features)
    population = f"A classifier tells the periods apart with AUC {number(overlap.domain_auc, 2)} (0.5 is chance)."
    held, like = "undecided", "There are no outcomes to test it on."
    if found.split_over == "classes":
        held, like = "rejected", "A new class balance changes the outcome to expect from the same features."
    elif split:
        reference = found.metrics[found.metric].reference
        like = f"Like for like, {found.metric_label} moved by {beside(split.within.value, reference, True)}."
        if found.verdict in ("relationship", "both"):
            held = "rejected"
        elif found.calibration and found.calibration.moved:
            held, like = (
                "rejected",
                f"{like} But actual less expected moved by {number(found.calibration.within.value, 2)}.",
            )
        elif split.within.reach <= margin or found.verdict == "population":
            held = "supported"
    concept = {"supported": "absent", "rejected": "supported"}.get(held, held) if split else "not tested"
    if found.split_over == "classes":
        concept, like_for_concept = "absent", "The class balance accounts for the change."
    else:
        like_for_concept = f"{like} " + ("The features moved too." if moved and concept == "supported" else "")
    if found.release or not set(found.versions.current) <= set(found.versions.reference or found.versions.current):
        concept, like_for_concept = (
            "not tested",
            "The model version changed, so a change for comparable cases need not be the world's.",
        )
        held = "undecided" if held == "rejected" else held
    tests = [
        ShiftTest(
            "Covariate shift",
            "The outcome, given the features",
            "Did the features move, while loss and calibration held like for like?",
            (held if split else "undecided") if moved else "absent",
            f"{population} {like}" if moved else population,
        ),
        ShiftTest(
            "Concept shift",
            "The features",
            "Did loss or calibration move for comparable cases?",
            concept,
            like_for_concept.strip(),
        ),
    ]
    if found.task != "regression":
        result, finding = _label_shift(evidence, found.class_balance)
        test = "Did the class balance move, while scores and features held within each class?"
        tests.insert(1, ShiftTest("Label shift", "The features, given the class", test, result, finding))
    return tuple(tests)


def _label_shift(evidence: Evidence | None, balance: ClassBalance | None) -> tuple[str, str]:
    if evidence is None:
        if balance is None:
            return "not tested", "The periods' scores cannot be compared."
        if balance.mixture_fits:
            return (
                "undecided",
                (
                    "Today's scores are a mixture of the reference's classes, as label shift needs; "
                    "only outcomes can confirm it."
                ),
            )
        return "rejected", "Today's scores are not a mixture of the reference's classes."
    if not evidence.balance_moved:
        return "absent", "The class balance did not move beyond chance."
    if evidence.moved_inside:
        return "rejected", capital(f"the class balance moved, but {evidence.moved_inside}.")
    if evidence.held:
        return "supported", "The class balance moved, and each class's scores and features are shown to have held."
    return "undecided", "The class balance moved, but these rows are too few to show that each class held."
