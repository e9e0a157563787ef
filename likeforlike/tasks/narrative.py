"""Put the findings into sentences, once, for the report, the email and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from likeforlike.formats import beside, capital, clip, count, listing, number, percent
from likeforlike.monitor import Monitor
from likeforlike.results import Estimate, Findings, Gap, Story
from likeforlike.stats.metrics import CLIP, METRICS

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


@dataclass(frozen=True)
class Narrator:
    found: Findings
    monitor: Monitor

    @property
    def reference(self) -> float | None:
        return self.found.metrics[self.found.metric].reference

    def figure(self, value: float | None, sign: bool = False) -> str:
        return beside(value, self.reference or self.found.metrics[self.found.metric].current, sign)

    def interval(self, estimate: Estimate, sign: bool = True) -> str:
        return (
            f"{self.figure(estimate.value, sign)} ({self.figure(estimate.low, sign)} to "
            f"{self.figure(estimate.high, sign)})"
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
            f", leaving out rows that the reference has no evidence for ({_gaps(gaps)})"
            if gaps and self.found.reweighted
            else ""
        )

    def story(self) -> Story:
        found = self.found
        constant = any(mismatch.kind == "constant" for mismatch in found.alignment.blocking)
        title = (
            "The model now predicts one value for every row"
            if constant
            else TITLES[found.verdict].format(direction=found.direction)
        )
        if found.release and found.verdict == "relationship":
            title = f"Version {clip(found.release, 30)} scores {found.direction} on comparable cases"
        return Story(
            title=title,
            size=self._size(),
            drivers=tuple(self._drivers())[:3],
            confidence=self._confidence(),
            comparable=self._comparable(),
            population=self._population(),
            within=self._within(),
            reweighted=self._reweighted(),
            segments=self._segments(),
            outlook=self._outlook(),
            corrections=self._corrections(),
            warnings=tuple(self._warnings()),
            assumptions=tuple(self._assumptions()),
        )

    def _size(self) -> str:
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

    def _drivers(self) -> Iterator[str]:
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

    def _confidence(self) -> str:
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
        return " ".join(filter(None, [strength, basis, found.coverage.statement, self._outlook()]))

    def _comparable(self) -> str:
        alignment = self.found.alignment
        if alignment.blocking:
            return (
                f"No. {count(len(alignment.blocking), 'thing')} changed in meaning: "
                f"{listing([clip(each.column) for each in alignment.blocking])}."
            )
        declared = (
            f"Both declare the same {listing([clip(key) for key in alignment.agreed])}."
            if alignment.agreed
            else "No definitions were declared for both, so only the data could be checked."
        )
        checked = "Apart from the accepted changes, no" if alignment.mismatches else "No"
        return f"As far as can be seen, yes. {checked} change of units, codes, labels or columns was found. {declared}"

    def _population(self) -> str:
        features = self.found.features
        moved = sorted((each for each in features if each.moved), key=lambda each: -(each.psi or 0))
        predictions = "The predictions moved." if self.found.prediction.moved else "The predictions did not move."
        if not features:
            return f"The log has no features to describe the cases with. {predictions}"
        if not moved:
            return (
                f"Much the same cases: no feature of {count(len(features))} moved noticeably on its own. {predictions}"
            )
        return (
            f"{count(len(moved))} of {count(len(features), 'feature')} moved: "
            f"{listing([clip(each.name, 30) for each in moved], 3)}. {predictions}"
        )

    def _within(self) -> str:
        found = self.found
        if found.split is None:
            return f"This could not be tested: {found.split_reason}."
        if found.overlap and found.overlap.unsupported_share > 0.999:
            return "This could not be tested: no case of today is comparable."
        answer = (
            "Yes."
            if found.verdict in ("relationship", "both")
            else "Not by the margin."
            if found.split.within.reach <= (found.margin or 0)
            else "Little, beside the population's part."
            if found.verdict in ("population", "prevalence")
            else "It cannot be told."
        )
        among = {"classes": "Within each class", "pairs": "On the same rows"}.get(
            found.split_over or "", "Over all features at once"
        )
        return f"{answer} {among}, {found.metric_label} moved by {self.interval(found.split.within)}."

    def _reweighted(self) -> str:
        found, score = self.found, self.found.metrics[self.found.metric]
        if found.reweighted is None:
            observed = (
                ""
                if score.current is None
                else f" The observed {self.figure(score.current)} stands as it is, for today's population."
            )
            return f"No figure is given: {found.reweighted_reason}.{observed}"
        text = (
            f"{self.interval(found.reweighted, False)}, against {self.figure(score.reference)} on the reference's "
            "own population."
        )
        if found.overlap and found.overlap.gaps and found.split_over not in ("classes", "pairs"):
            text += f" That leaves out the rows with no counterpart: {_gaps(found.overlap.gaps)}."
        if found.verdict in ("relationship", "both"):
            text += (
                " The relationship did not hold, so this does not correct today's score: "
                f"the observed {self.figure(score.current)} stands."
            )
        return text

    def _segments(self) -> str | None:
        """Say so where a declared segment table, read alone, would mislead."""
        found, margin = self.found, self.found.margin or 0.0
        declared = [each for each in found.segment_splits if each.declared and each.within is not None]
        if not (found.split and declared and found.verdict in ("population", "prevalence")):
            return None
        best = min(declared, key=lambda each: abs(each.within or 0))
        if abs(best.within or 0) < max(margin, 2 * abs(found.split.within.value)):
            return None
        carrier = max(found.features, key=lambda each: abs(each.mix_carried or 0) * (each.name != best.column))
        cause = (
            "the class balance"
            if found.split_over == "classes"
            else clip(carrier.name)
            if carrier.mix_carried and carrier.moved
            else "the mix of cases"
        )
        return (
            f"The segment table alone would have blamed the model: by {clip(best.column)}, "
            f"it puts {self.figure(best.within, True)} within segments. "
            f"But {cause} moved inside each segment, and a table books that as a change within it. "
            "Comparing on everything at once takes it out."
        )

    def _outlook(self) -> str | None:
        """For rows that lack outcomes beside those that the verdict is about."""
        outlook = self.found.outlook
        if outlook is None or self.found.verdict == "awaiting_outcomes":
            return None
        rows = f"{count(outlook.rows)} more of today's rows have no outcome to count yet"
        if outlook.expected is None:
            return f"{rows}. No figure can be expected for them: {outlook.reason}."
        omitted = f", leaving out {_gaps(outlook.leaves_out)}" if outlook.leaves_out else ""
        return (
            f"{rows}. If the reference's relationship holds, "
            f"they will score {self.interval(outlook.expected, False)}{omitted}."
        )

    def _corrections(self) -> str:
        found = self.found
        if not found.remedies:
            reason = found.split_reason or "that needs numeric predictions or a binary probability, and enough rows"
            return f"No correction was tried: {reason}."
        best = max(found.remedies, key=lambda remedy: remedy.gain.value)
        if best.gain.low <= 0 or best.gain.value < (found.margin or 0) / 2:
            return "No simple correction is shown to win back even half of the margin."
        return f"The best simple correction wins back {self.interval(best.gain, False)}."

    def _warnings(self) -> Iterator[str]:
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

    def _assumptions(self) -> Iterator[str]:
        found, trained_on = self.found, self.monitor.reference.trained_on
        yield (
            "Cases that look alike in the log are alike. A change in something that is not logged reads as a "
            "changed relationship."
        )
        yield {
            None: (
                "The model was not trained on the reference rows. If it was, they flatter it, "
                "and that reads as a changed relationship. Say which with reference.trained_on."
            ),
            True: (
                "The model was trained on the reference rows, as the monitor file says. They flatter it, "
                "so a worse like-for-like score may be overfitting and not change."
            ),
            False: "The model was not trained on the reference rows, as the monitor file says.",
        }[trained_on]
        if min(found.coverage.share.reference, found.coverage.share.current) < 1 and found.split:
            yield "Rows without an outcome are like the comparable rows that have one."
        if "log_loss" in found.metrics:
            yield f"For log loss, probabilities are clipped to at least {CLIP:g} from 0 and 1."
        yield "The report shows a pattern. It does not establish the cause."


def _gaps(gaps: tuple[Gap, ...]) -> str:
    return "; ".join(f"{gap.description}, {percent(gap.share)} of rows" for gap in gaps[:3])
