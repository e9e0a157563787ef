"""The three kinds of shift: what each assumes stable, the test of that, and the result."""

from likeforlike.formats import capital, number
from likeforlike.results import ClassBalance, ShiftTest
from likeforlike.stats.label_shift import Evidence
from likeforlike.tasks.story.voice import Voice

MOVED_AUC = 0.52
NOTICEABLE_MOVE = 0.03


def shifts(voice: Voice, evidence: Evidence | None) -> tuple[ShiftTest, ...]:
    found, overlap, split = voice.found, voice.found.overlap, voice.found.split
    if overlap is None:
        return ()
    moved = overlap.largest_weight > 1 or overlap.unsupported_share > 0.01
    ability = "tells" if moved and overlap.domain_auc >= MOVED_AUC else "cannot reliably tell"
    moved &= overlap.domain_auc >= MOVED_AUC or any(feature.moved for feature in found.features)
    population = (
        f"A classifier {ability} the periods apart: its AUC is {number(overlap.domain_auc, 2)}, and 0.5 is chance."
    )
    concept, like = _concept_shift(voice)
    covariate = {"supported": "rejected", "absent": "supported"}.get(concept, "undecided")
    detail = like
    if found.split_over == "classes":
        covariate, detail = "rejected", "A new class balance changes the outcome to expect from the same features."
    elif covariate == "rejected":
        detail = f"But that is not the whole story. {like}"
    elif split and (found.verdict == "population" or (voice.is_cleared and concept == "not tested")):
        covariate = "supported"
    tests = [
        ShiftTest(
            "Covariate shift",
            "The outcome, given the features",
            "Did the features move, while loss and calibration held like for like?",
            covariate if moved else "absent",
            f"{population} {detail}" if moved else population,
        ),
        ShiftTest(
            "Concept shift",
            "The features",
            "Did loss or calibration move for comparable cases?",
            concept,
            like + " The features moved too." * (moved and concept == "supported"),
        ),
    ]
    if found.task != "regression":
        result, finding = _label_shift(evidence, found.class_balance)
        test = "Did the class balance move, while scores and features held within each class?"
        tests.insert(1, ShiftTest("Label shift", "The features, given the class", test, result, finding))
    return tuple(tests)


def _concept_shift(voice: Voice) -> tuple[str, str]:
    found = voice.found
    if found.split is None:
        return "not tested", "There are no outcomes to test it on."
    if found.version_changed:
        return "not tested", "The model version changed, so a change for comparable cases need not be the world's."
    among = "Within each class" if found.split_over == "classes" else "Like for like"
    like = f"{among}, {found.metric_label} moved by {voice.interval(found.split.within)}."
    if voice.is_blamed:
        return "supported", like
    if found.could_be_prevalence:
        return "undecided", f"{like} Label shift would do the same."
    if found.split_over != "classes" and found.calibration and found.calibration.moved:
        return "supported", f"{like} But actual less expected moved by {number(found.calibration.within.value, 2)}."
    return "absent" if voice.is_cleared else "undecided", like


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
        return "rejected", "Today's scores or features are not a mixture of the reference's classes."
    if evidence.unproven_move >= NOTICEABLE_MOVE:
        points = number(100 * evidence.unproven_move, 2)
        return "undecided", f"The class balance moved by {points} points, which chance or day-to-day noise could give."
    if not evidence.balance_moved:
        return "absent", "The class balance did not move beyond chance."
    if evidence.moved_inside:
        return "rejected", capital(f"the class balance moved, but {evidence.moved_inside}.")
    if evidence.held:
        return "supported", "The class balance moved, and each class's scores and features are shown to have held."
    return "undecided", "The class balance moved, but these rows are too few to show that each class held."
