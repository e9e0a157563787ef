"""The rules that turn a split into a verdict."""

from likeforlike.stats.influence import Uncertain
from likeforlike.stats.split import Terms

BLAMING = ("relationship", "both")
NO_OVERLAP = 0.1
BLAME_LEVEL = 0.99  # blaming a sound model is the costliest mistake


def is_material(term: Uncertain, margin: float, level: float = 0.95) -> bool:
    return abs(term.value) >= margin and term.estimate(level).excludes_zero


def blames_the_model(terms: Terms, margin: float) -> bool:
    second = terms.second_opinion
    seconded = second is None or (second.value * terms.within.value > 0 and second.estimate().excludes_zero)
    return is_material(terms.within, margin, BLAME_LEVEL) and seconded


def decide(terms: Terms, margin: float, overlaps: bool, over_classes: bool) -> str:
    population, within = is_material(terms.population, margin), terms.within.estimate()
    if over_classes and population:
        return "prevalence"
    if blames_the_model(terms, margin):
        return "both" if population else "relationship"
    if not overlaps:
        return "no_overlap"
    if is_material(terms.within, margin, BLAME_LEVEL):  # and the second estimate disagrees
        return "inconclusive"
    if population and within.reach <= max(margin, abs(terms.population.value) / 2):
        return "population"
    if max(terms.change.estimate().reach, within.reach) <= margin:
        return "stable"
    return "inconclusive"


def growth_to_settle(terms: Terms, margin: float) -> float:
    """How many times the data both periods need for a verdict, if the estimates stay about where they are."""

    def to_fit(term: Uncertain, room: float, level: float = 0.95) -> float:
        # An estimate on the very edge of the margin would need data without end.
        room = max(room, margin / 4, 1e-300)
        return min((term.estimate(level).high - term.value) / room, 1e3) ** 2

    within, population = abs(terms.within.value), abs(terms.population.value)
    routes = [max(to_fit(terms.within, margin - within), to_fit(terms.change, margin - abs(terms.change.value)))]
    if within >= margin:
        routes = [to_fit(terms.within, within, BLAME_LEVEL)]
    if population >= margin and within < (room := max(margin, population / 2)):
        routes.append(max(to_fit(terms.population, population), to_fit(terms.within, room - within)))
    # Half as much again, because an interval that only just fits does so only half the time.
    return 1.5 * min(routes)
