"""The verdict in words: the title, the sentence with its figures, and the size for a subject line."""

from functools import partial

from likeforlike.formats import capital, clip, compact, count, percent
from likeforlike.results import Split
from likeforlike.stats.metrics import METRICS
from likeforlike.tasks.story.voice import Voice, gaps_in_words

TITLES = {
    "definition": "The periods do not measure the same thing",
    "awaiting_outcomes": "Cannot tell yet: outcomes have not arrived",
    "prevalence": "The class balance changed, not the model",
    "both": "The population and the relationship both changed",
    "relationship": "Comparable cases now score {direction}",
    "no_overlap": "Many of today's cases are new to the reference",
    "population": "The population changed, not the model",
    "stable": "Any change is within the tolerance",
    "inconclusive": "Cannot tell from these rows",
}


class Headline(Voice):
    def title(self) -> str:
        found = self.found
        if any(mismatch.kind == "constant" for mismatch in found.alignment.blocking):
            return "The model now predicts one value for every row"
        if self.is_inferred:
            return "The periods seem not to measure the same thing"
        if found.release and found.verdict == "relationship":
            return f"Version {clip(found.release, 30)} scores {found.direction} on comparable cases"
        if found.verdict in ("population", "prevalence") and not self.is_cleared:
            return (
                f"The change comes mostly from the {'population' if found.verdict == 'population' else 'class balance'}"
            )
        return TITLES[found.verdict].format(direction=found.direction)

    def sentence(self) -> str:
        found, split, moved = self.found, self.found.split, self.movement()
        if blocking := found.alignment.blocking:
            others = f" {count(len(blocking) - 1, 'other column')} changed too." if len(blocking) > 1 else ""
            return (
                f"The trouble is in {clip(blocking[0].column)}: {blocking[0].evidence}.{others} {moved}, "
                "but until that is settled, a change says nothing about the model."
            )
        if found.verdict == "awaiting_outcomes":
            expected = (
                f"If the relationship held, expect {self.interval(found.reweighted, False)} now"
                if found.reweighted
                else "No figure can be expected for today"
            )
            return (
                f"{moved}, and {count(found.scored_rows.current)} of today's {count(found.rows.current, 'row')} "
                f"have a usable outcome. {expected}{self._leaving_out()}.{self._other_reading()} "
                "Only outcomes can tell."
            )
        if split is None:
            return f"{moved}, but the change cannot be split: {found.split_reason}."
        population, within = self._populations_part(split), self.interval(split.within)
        if found.could_be_prevalence and found.verdict == "inconclusive":
            return (
                f"{moved}, and the class balance moved. If nothing else did, the model is sound; if the outcome to "
                f"expect from the same features changed, that accounts for {within}. "
                "These rows favour the first, but do not show it."
            )
        whose = "The new version scores" if found.split_over == "pairs" else "Comparable cases score"
        rest = f"; the population accounts for {population}" * bool(split.mix.reach or split.unsupported.reach)
        doubt = (
            "that clears the model, and leaves open whether the whole change matters"
            if self.is_cleared
            else "that neither blames the model nor clears it"
        )
        flattered = (
            " The model was trained on the reference, so some or all of that gap is overfitting."
            if self.monitor.reference.trained_on and found.direction == "worse"
            else ""
        )
        return {
            "prevalence": (
                f"{moved}: {found.direction}, because the class balance moved. That accounts for {population}; "
                f"within each class the change is {within}."
            ),
            "both": (
                f"{moved}. {whose} {found.direction}, by {within}, "
                f"and the change of population accounts for {population}.{flattered}"
            ),
            "relationship": f"{moved}. {whose} {found.direction}, by {within}{rest}.{flattered}",
            "no_overlap": (
                f"{moved}, but {percent(found.overlap.unsupported_share if found.overlap else None)} of today's "
                "rows have no counterpart in the reference, so the score cannot be corrected for the population."
                + f" The other rows add {within} like for like."
                * bool(split.within.reach)
            ),
            "population": (
                f"{moved}: {found.direction}, because the mix of cases changed. That accounts for {population}; "
                f"like for like the change is {within}."
            ),
            "stable": (
                f"{moved}. Like for like the change is {within}, inside the margin of ±{self.figure(found.margin)}."
            ),
            "inconclusive": (
                f"{moved}. Like for like the change is {within}, and the population accounts for {population}. "
                f"Against a margin of ±{self.figure(found.margin)}, {doubt}."
            ),
        }[found.verdict]

    def _populations_part(self, split: Split) -> str:
        mix, unsupported = split.mix.value, split.unsupported.value
        whole = self.figure(mix + unsupported, True)
        if self.figure(mix, True) == whole or abs(unsupported) < max(abs(mix) / 20, self.margin / 4):
            return whole
        return f"{whole}, of which {self.figure(unsupported, True)} is on cases with no counterpart"

    def level(self) -> str | None:
        calibration, shown = (
            self.found.calibration,
            percent if self.found.task == "binary" else partial(compact, digits=4),
        )
        if calibration is None:
            return None
        expected, actual, exposure = calibration.expected, calibration.actual, self.monitor.columns.exposure
        rate = f", per unit of {clip(exposure, 30)}," if exposure else ""
        return (
            f"On average today{rate} the model predicted {shown(expected.current)} and the outcome was "
            f"{shown(actual.current)}; in the reference, {shown(expected.reference)} and {shown(actual.reference)}."
        )

    def movement(self) -> str:
        found, score = self.found, self.found.metrics[self.found.metric]
        in_units = METRICS[found.task][found.metric].in_outcome_units and self.monitor.report.unit
        unit = f" {clip(self.monitor.report.unit or '', 20)}" if in_units else ""
        if score.current is None or found.verdict == "awaiting_outcomes":
            return f"{capital(found.metric_label)} was {self.figure(score.reference)}{unit} in the reference"
        return (
            f"{capital(found.metric_label)} went from {self.figure(score.reference)} to "
            f"{self.figure(score.current)}{unit}"
        )

    def _other_reading(self) -> str:
        """Scores fit label shift as well as a change of cases, and the two can disagree widely."""
        balance, expected = self.found.class_balance, self.found.reweighted
        if not (balance and balance.mixture_fits and expected) or balance.metric is None:
            return ""
        agree = abs(balance.metric - expected.value) < max(expected.high - expected.value, self.margin)
        return "" if agree else f" If instead only the class balance moved, expect {self.figure(balance.metric)}."

    def _leaving_out(self) -> str:
        gaps = self.found.outlook.leaves_out if self.found.outlook else ()
        return (
            f", leaving out rows that the reference has no evidence for ({gaps_in_words(gaps)})"
            if gaps and self.found.reweighted
            else ""
        )

    def size(self) -> str:
        found, score = self.found, self.found.metrics[self.found.metric]
        if found.alignment.blocking:
            return f"check {clip(found.alignment.blocking[0].column, 30)}"
        if found.verdict == "awaiting_outcomes" or score.reference is None or score.current is None:
            return f"{count(found.scored_rows.current)} of {count(found.rows.current)} outcomes"
        relative = (
            f" ({'+' * (score.current > score.reference)}{percent(score.current / score.reference - 1)})"
            if score.reference > 0
            else ""
        )
        return f"{found.metric_label} {self.figure(score.reference)} to {self.figure(score.current)}{relative}"
