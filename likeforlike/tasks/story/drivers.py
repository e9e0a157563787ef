"""The few things that carry the change, the verdict's own first."""

from collections.abc import Iterator
from itertools import chain, islice

from likeforlike.formats import clip, count, listing, number, percent
from likeforlike.results import Bin, Distribution
from likeforlike.tasks.story.voice import Voice

MOST = 3
LARGE_GAP = 0.03
MORE_MISSING = 0.15


class Drivers(Voice):
    def top(self) -> tuple[str, ...]:
        found = chain(
            self._mismatches(),
            self._gaps(),
            self._classes(),
            self._scoring(),
            self._onset(),
            self._slices(),
            self._mix(),
            self._others(),
        )
        return tuple(islice(found, MOST))

    def _mismatches(self) -> Iterator[str]:
        found, blocking = self.found, self.found.alignment.blocking
        for mismatch in blocking[1:]:
            yield f"{clip(mismatch.column)}: {mismatch.evidence}."
        others = [each for each in found.features if each.name not in {mismatch.column for mismatch in blocking}]
        emptier = [clip(each.name) for each in others if each.missing.current - each.missing.reference > MORE_MISSING]
        if blocking and emptier:
            yield f"Missing far more often than before: {listing(emptier)}."
        if blocking and (moved := sum(each.moved for each in others)):
            yield f"{count(moved)} of {count(len(others), 'other feature')} moved."

    def _gaps(self) -> Iterator[str]:
        for gap in self.found.overlap.gaps[:2] if self.found.overlap else ():
            if gap.share >= LARGE_GAP:
                yield f"No counterpart in the reference: {gap.description}, {percent(gap.share)} of rows."

    def _classes(self) -> Iterator[str]:
        if self.found.split_over == "classes" or self.found.could_be_prevalence:
            yield f"{clip(self.found.outcome.name)} = {_growth(self.found.outcome)}."

    def _scoring(self) -> Iterator[str]:
        if self.is_blamed and self.found.scoring_changed:
            yield "Comparable cases now get other predictions, though no new version is logged."

    def _onset(self) -> Iterator[str]:
        if self.is_blamed and (onset := self.found.onset):
            yield f"It began about {onset.day}. Since then the like-for-like change is {self.interval(onset.within)}."

    def _slices(self) -> Iterator[str]:
        found = self.found
        for place, part in enumerate(found.slices[: 1 if found.verdict == "both" or found.onset else 2]):
            yield (
                f"{'Among the other rows, where' if place else 'Where'} {part.description} ({percent(part.share)} of "
                f"rows), {found.metric_label} went from {self.figure(part.metric.reference)} to "
                f"{self.figure(part.metric.current)} like for like: "
                f"{self.figure(part.within.value, True)} of the change."
            )
        if self.is_blamed and not found.slices:
            yield "No one slice was found to carry the like-for-like change."

    def _mix(self) -> Iterator[str]:
        found, mix = self.found, self.mix
        if not mix or abs(mix) < self.margin / 4 or found.split_over in ("classes", "pairs"):
            return
        for relation, carried in found.relations.items():
            if carried / mix > 0.5:
                yield f"Most of the mix is a shift in {relation}, which neither feature shows in full by itself."
                return
        carriers = [each for each in self.carriers if (each.mix_carried or 0) * mix > 0]
        for feature in carriers[:2]:
            before, now, how = feature.summary.reference, feature.summary.current, _growth(feature)
            if before and now and number(before.median) != number(now.median):
                how = f"its median went from {number(before.median)} to {number(now.median)}"
            carried = feature.mix_carried or 0
            part = "the whole" if abs(carried) >= abs(mix) else f"{self.figure(carried, True)} of the"
            yield f"{clip(feature.name)} carries {part} mix: {how}."
        # Distances count each row once, so they miss a mix that moved only by weight.
        telling = max(found.segment_splits, key=lambda split: (split.mix or 0) / mix, default=None)
        if self.weighted_by and not carriers and telling and (telling.mix or 0) / mix > 0.5:
            rows = [row for row in found.segments if row.column == telling.column]
            top = max(rows, key=lambda row: abs(row.share.current - row.share.reference))
            yield (
                f"Most of the mix shows in {clip(top.column)}: {clip(top.value, 30)} went from "
                f"{percent(top.share.reference)} of {self.weighted_by} to {percent(top.share.current)}."
            )

    def _others(self) -> Iterator[str]:
        found = self.found
        if found.split and found.calibration and found.calibration.moved and found.split_over != "classes":
            drift = found.calibration.within.value
            size = f"{number(100 * abs(drift), 2)} points" if found.task == "binary" else number(abs(drift), 2)
            yield f"Like for like, outcomes {'rose' if drift > 0 else 'fell'} by {size} against the predictions."
        if harmless := [clip(feature.name, 40) for feature in found.features if feature.harmless]:
            yield f"{listing(harmless, 3)} moved, at no cost to the score."


def _growth(column: Distribution) -> str:
    top: Bin = max(column.bins, key=lambda part: part.share.current - part.share.reference)
    return f"{clip(top.label, 30)} went from {percent(top.share.reference)} of rows to {percent(top.share.current)}"
