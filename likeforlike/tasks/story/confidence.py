"""How sure we are, and what a reader must know before trusting the verdict."""

from collections.abc import Iterator

from likeforlike.formats import clip, count, listing, number, percent
from likeforlike.results import PERIODS, Estimate
from likeforlike.tasks.reading.mapping import FIRST_PENDING, STATUS
from likeforlike.tasks.story.voice import Voice

POORLY_MATCHED = 0.15  # the share of rows still out of place after weighting
MANY_LEFT_OUT = 0.05
BACKWARDS = 0.4  # an AUC


class Confidence(Voice):
    def statement(self) -> str:
        found = self.found
        if found.verdict == "definition":
            if self.is_inferred:
                return (
                    "This is inferred from the pattern of values, which real change rarely leaves. "
                    "Whoever owns the column can confirm it."
                )
            return "This is read straight from the settings and the rows."
        if found.verdict == "awaiting_outcomes":
            return (
                "Without outcomes the model cannot be judged. Unchanged features would be no evidence that it is sound."
            )
        if found.split is None:
            return "No interval can be given."
        parts = [self._strength(found.split.within), self._matching(), self._basis(), found.coverage.statement]
        return " ".join(filter(None, [*parts, self.outlook()]))

    def _strength(self, within: Estimate) -> str:
        found, margin = self.found, self.figure(self.margin)
        if self.is_blamed:
            unasked = self.monitor.reference.trained_on is None and found.direction == "worse" and not found.paired
            assumed = " That assumes that the model was not trained on the reference rows." * unasked
            return f"The like-for-like change excludes zero even at 99%.{assumed}"
        if found.verdict == "no_overlap":
            return "The reference says nothing about the new rows."
        if found.could_be_prevalence:
            return "The two readings differ in whether each class's scores held, which these rows are too few to show."
        if self.is_cleared:
            return f"The whole like-for-like interval lies inside the margin of ±{margin}."
        if found.verdict == "inconclusive":
            return (
                f"The like-for-like change could be anywhere from {self.figure(within.low, True)} to "
                f"{self.figure(within.high, True)}. That is too wide to clear the model, and too weak to blame it."
            )
        return (
            f"The population's part is clear. A like-for-like change as large as {self.figure(within.reach)}, "
            f"against a margin of {margin}, is not ruled out."
        )

    def _basis(self) -> str:
        found = self.found
        rows = f"{count(found.scored_rows.reference)} reference rows and {count(found.scored_rows.current)} of today's"
        before, now = (sum(day.period == period for day in found.trend) for period in PERIODS)
        spans = f"{count(now)} days of each" if before == now else f"{count(before)} and {count(now)} days"
        days = f", and allow for day-to-day noise over {spans}" * (max(before, now) > 2)
        return f"The ranges are 95% intervals from {rows}{days}."

    def _matching(self) -> str | None:
        overlap, carriers = self.found.overlap, {feature.name for feature in self.carriers}
        if overlap is None or self.found.split_over != "features":
            return None
        poor = [clip(row.name) for row in overlap.balance if row.after >= POORLY_MATCHED and row.name in carriers]
        if not poor:
            return None
        return f"The periods could be matched only roughly on {listing(poor)}, so the split leans on a regression."

    def in_the_weights(self) -> str:
        if self.found.reweighted is None:
            return "No, so they give no figure."
        if matching := self._matching():
            return f"In part. {matching}"
        return "Yes: they match the reference to today on the features that bear on the score."

    def warnings(self) -> Iterator[str]:
        found = self.found
        if found.stale:
            yield found.stale
        if self.outcomes_are_untypical:
            yield (
                f"Only {percent(found.scored_rows.current / found.rows.current)} of today's rows have an outcome, and "
                "they are not typical. The score and the mix describe those rows, and not today's whole population."
            )
        if found.later_versions:
            yield (
                "This report is about the version's first release. If you have gone back to it, the report on "
                f"version {clip(found.later_versions[-1], 30)} shows what that undoes."
            )
        if found.could_be_prevalence and self.is_blamed:
            yield "A change in the class balance alone would look the same, and these rows are too few to rule it out."
        if found.onset and not (self.is_blamed or found.could_be_prevalence):
            yield (
                f"From {found.onset.day} on, the like-for-like change is {self.interval(found.onset.within)}. Those "
                "days are too few to decide the whole period, so run again with the current period starting there."
            )
        if found.verdict == "awaiting_outcomes" and self.monitor.outcomes:
            yield from found.alignment.cautions[:2]  # which say why outcomes that were given do not count
        auc = found.metrics["auc"].reference if "auc" in found.metrics else None
        if auc is not None and auc < BACKWARDS:
            yield (
                f"The predictions run backwards in the reference: AUC is {number(auc, 2)}. "
                "Check that positive names the class that they are the probability of."
            )
        for row in found.excluded:
            shares = row.rows.reference / found.rows.reference, row.rows.current / found.rows.current
            if STATUS[row.reason] < FIRST_PENDING and max(shares) >= MANY_LEFT_OUT and found.split:
                yield (
                    f"{percent(shares[1])} of today's rows and {percent(shares[0])} of the reference's are left out: "
                    f"{row.reason}."
                )
        if found.version_changed and found.versions.reference and found.split_over != "pairs":
            old, new = map(_versions_in_words, (found.versions.reference, found.versions.current))
            yield (
                f"The model version changed, from {old} to {new}. What the population does not account for is the "
                "new model and any change in the relationship together."
            )


def _versions_in_words(shares: dict[str, float]) -> str:
    return listing([clip(name, 30) + f" ({percent(share)})" * (len(shares) > 1) for name, share in shares.items()])
