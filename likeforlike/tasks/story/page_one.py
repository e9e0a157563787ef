"""The sentences of page one, which are also the email and the terminal's last words."""

from collections.abc import Iterator

from likeforlike.formats import capital, clip, count, listing, number, percent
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
    "stable": "Nothing that matters has changed",
    "inconclusive": "Cannot tell from these rows",
}


class PageOne(Voice):
    def title(self) -> str:
        found = self.found
        constant = any(mismatch.kind == "constant" for mismatch in found.alignment.blocking)
        title = (
            "The model now predicts one value for every row"
            if constant
            else TITLES[found.verdict].format(direction=found.direction)
        )
        if found.release and found.verdict == "relationship":
            title = f"Version {clip(found.release, 30)} scores {found.direction} on comparable cases"
        return title

    def headline(self) -> str:
        found, split, moved = self.found, self.found.split, self.movement()
        if blocking := found.alignment.blocking:
            others = f" {count(len(blocking) - 1, 'other column')} changed too." if len(blocking) > 1 else ""
            return (
                f"The trouble is in {clip(blocking[0].column)}: {blocking[0].evidence}.{others} Until that is "
                f"settled, a change in {found.metric_label} says nothing about the model."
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
        population = self.figure(split.mix.value + split.unsupported.value, True)
        within, whose = (
            self.interval(split.within),
            "the new version" if found.split_over == "pairs" else "comparable cases",
        )
        scores = "scores" if found.split_over == "pairs" else "score"
        is_cleared = split.within.reach <= (found.margin or 0)
        doubt = (
            "that clears the model, and leaves open whether the whole change matters"
            if is_cleared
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
                f"{moved}. {capital(whose)} {scores} {found.direction}, by {within}, "
                f"and the change of population accounts for {population}.{flattered}"
            ),
            "relationship": (
                f"{moved}. {capital(whose)} {scores} {found.direction}, by {within}; "
                f"the population accounts for {population}.{flattered}"
            ),
            "no_overlap": (
                f"{moved}, but {percent(found.overlap.unsupported_share if found.overlap else None)} of today's "
                "rows have no counterpart in the reference, so the score cannot be corrected for the population."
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
        agree = abs(balance.metric - expected.value) < max(expected.high - expected.value, self.found.margin or 0)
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

    def drivers(self) -> Iterator[str]:
        """The few things that carry the change, the verdict's own first."""
        found, split = self.found, self.found.split
        for mismatch in found.alignment.blocking[1:]:
            yield f"{clip(mismatch.column)}: {mismatch.evidence}."
        for gap in found.overlap.gaps[:2] if found.overlap else ():
            if gap.share >= 0.03:
                yield f"No counterpart in the reference: {gap.description}, {percent(gap.share)} of rows."
        if found.split_over == "classes":
            grown = max(found.outcome.bins, key=lambda part: part.share.current - part.share.reference)
            yield (
                f"{clip(found.outcome.name)} = {clip(grown.label, 30)} went from {percent(grown.share.reference)} "
                f"of rows to {percent(grown.share.current)}."
            )
        for part in found.slices[: 1 if found.verdict == "both" else 2]:
            yield (
                f"Where {part.description} ({percent(part.share)} of rows), {found.metric_label} went from "
                f"{self.figure(part.metric.reference)} to {self.figure(part.metric.current)} like for like: "
                f"{self.figure(part.within.value, True)} of the change."
            )
        if found.verdict in ("relationship", "both") and not found.slices:
            yield "No one slice was found to carry the like-for-like change."
        carriers = sorted(
            (each for each in found.features if each.mix_carried and each.moved),
            key=lambda each: -abs(each.mix_carried or 0),
        )
        for feature in carriers[:2]:
            if not feature.harmless and abs(feature.mix_carried or 0) >= (found.margin or 0) / 4:
                before, now = feature.summary.reference, feature.summary.current
                top = max(feature.bins, key=lambda part: part.share.current - part.share.reference)
                how = (
                    f"{clip(top.label, 30)} went from {percent(top.share.reference)} of rows to "
                    f"{percent(top.share.current)}"
                )
                if before and now and number(before.median) != number(now.median):
                    how = f"its median went from {number(before.median)} to {number(now.median)}"
                yield f"{clip(feature.name)} carries {self.figure(feature.mix_carried, True)} of the mix: {how}."
        if split and found.calibration and found.calibration.moved and found.split_over != "classes":
            side = "above" if found.calibration.within.value > 0 else "below"
            yield (
                f"Like for like, outcomes now run {number(abs(found.calibration.within.value), 2)} further {side} "
                "the predictions, on average."
            )
        if harmless := [clip(feature.name) for feature in found.features if feature.harmless]:
            yield f"{listing(harmless, 3)} moved, at no cost to the score."

    def confidence(self) -> str:
        found = self.found
        if found.verdict == "definition":
            declared = all(
                mismatch.kind in ("declared", "schema", "repeated ids", "unusable")
                for mismatch in found.alignment.blocking
            )
            return (
                "This is read straight from the settings and the rows."
                if declared
                else (
                    "This is inferred from the pattern of values, which real change rarely leaves. "
                    "Whoever owns the column can confirm it."
                )
            )
        if found.split is None:
            return (
                "Not at all about the model. Quiet features are no evidence that it is sound."
                if found.verdict == "awaiting_outcomes"
                else "No interval can be given."
            )
        basis = (
            f"The ranges are 95% intervals, from {count(found.scored_rows.reference)} reference rows and "
            f"{count(found.scored_rows.current)} of today's."
        )
        strength = {
            "relationship": "The like-for-like change excludes zero even at 99%.",
            "both": "The like-for-like change excludes zero even at 99%.",
            "stable": "The whole interval lies inside the margin, so this is a finding and not a lack of one.",
            "inconclusive": (
                "Blaming the model takes a change of the margin that excludes zero at 99%; "
                "clearing it takes an interval inside the margin. These rows give neither."
            ),
            "no_overlap": "The reference says nothing about the new rows.",
        }.get(found.verdict, "The like-for-like interval is small beside the margin or beside the population's part.")
        return " ".join(filter(None, [strength, basis, found.coverage.statement, self.outlook()]))

    def warnings(self) -> Iterator[str]:
        found = self.found
        if found.stale:
            yield found.stale
        before, now = found.versions.reference, found.versions.current
        if before and not set(now) <= set(before) and found.split_over != "pairs":
            old, new = (listing([clip(version, 30) for version in period]) for period in (before, now))
            yield (
                f"The model version changed, from {old} to {new}. What the population does not account for is the "
                "new model and any change in the relationship together."
            )
