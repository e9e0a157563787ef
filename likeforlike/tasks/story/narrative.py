"""The finding that opens each section of the report, and the whole story."""

from collections.abc import Iterator

from likeforlike.formats import clip, count, listing
from likeforlike.monitor import Monitor
from likeforlike.results import Findings, Story
from likeforlike.tasks.story.confidence import Confidence
from likeforlike.tasks.story.drivers import Drivers
from likeforlike.tasks.story.headline import Headline
from likeforlike.tasks.story.voice import Voice, gaps_in_words


def story(found: Findings, monitor: Monitor) -> Story:
    headline, confidence, sections = Headline(found, monitor), Confidence(found, monitor), Sections(found, monitor)
    return Story(
        title=headline.title(),
        size=headline.size(),
        level=headline.level(),
        weighted_by=headline.weighted_by,
        drivers=Drivers(found, monitor).top(),
        confidence=confidence.statement(),
        warnings=tuple(confidence.warnings()),
        weights=confidence.in_the_weights(),
        comparable=sections.comparable(),
        population=sections.population(),
        within=sections.within(),
        reweighted=sections.reweighted(),
        segments=sections.segments(),
        outlook=sections.outlook(),
        corrections=sections.corrections(),
        assumptions=tuple(sections.assumptions()),
    )


class Sections(Voice):
    def comparable(self) -> str:
        alignment = self.found.alignment
        if alignment.blocking:
            columns = listing([clip(each.column) for each in alignment.blocking])
            return f"No: the meaning of {columns} {'seems to have ' * self.is_inferred}changed."
        declared = (
            f"Both declare the same {listing([clip(key) for key in alignment.agreed])}."
            if alignment.agreed
            else "No definitions were declared for both, so only the data could be checked."
        )
        checked = "Apart from the accepted changes, no" if alignment.mismatches else "No"
        return f"As far as can be seen, yes. {checked} change of units, codes, labels or columns was found. {declared}"

    def population(self) -> str:
        features = self.found.features
        moved = sorted((each for each in features if each.moved), key=lambda each: -(each.psi or 0))
        predictions = "The predictions moved." if self.found.prediction.moved else "The predictions did not move."
        if not features:
            return f"The log has no features to describe the cases with. {predictions}"
        if not moved:
            counted = ", counting each row once" * bool(self.weighted_by)
            return f"Much the same cases{counted}: no feature of {count(len(features))} moved noticeably. {predictions}"
        return (
            f"{count(len(moved))} of {count(len(features), 'feature')} moved: "
            f"{listing([clip(each.name, 30) for each in moved], 3)}. {predictions}"
        )

    def within(self) -> str:
        found = self.found
        if found.split is None:
            return f"This could not be tested: {found.split_reason}."
        if found.overlap and found.overlap.unsupported_share > 0.999:
            return "This could not be tested: no case of today is comparable."
        answer = (
            "Yes."
            if self.is_blamed
            else "Not by the margin."
            if self.is_cleared
            else "Little, beside the population's part."
            if found.verdict in ("population", "prevalence")
            else "It cannot be told."
        )
        among = {"classes": "Within each class", "pairs": "On the same rows"}.get(
            found.split_over or "", "Over all features at once"
        )
        return f"{answer} {among}, {found.metric_label} moved by {self.interval(found.split.within)}."

    def reweighted(self) -> str:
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
            text += f" That leaves out the rows with no counterpart: {gaps_in_words(found.overlap.gaps)}."
        if self.is_blamed:
            cause = "The version changed" if found.version_changed else "The relationship did not hold"
            text += (
                f" {cause}, so this does not correct today's score: the observed {self.figure(score.current)} stands."
            )
        return text

    def segments(self) -> str | None:
        """Say so where a declared segment table, read alone, would mislead."""
        found, margin = self.found, self.margin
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

    def corrections(self) -> str:
        found = self.found
        if not found.remedies:
            reason = found.split_reason or "there are too few rows, or no probabilities to correct"
            return f"No correction was tried: {reason}."
        best = max(found.remedies, key=lambda remedy: remedy.gain.value)
        if best.gain.value < self.margin / 2:
            return "No simple correction wins back even half of the margin."
        if best.gain.low <= 0:
            return (
                f"The best simple correction may win back {self.interval(best.gain, False)}, but that could be chance."
            )
        return f"The best simple correction wins back {self.interval(best.gain, False)}."

    def assumptions(self) -> Iterator[str]:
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
        yield "The report shows a pattern. It does not establish why the cases or their outcomes changed."
