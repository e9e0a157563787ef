"""What every sentence about a diagnosis shares: a few plain facts, and its figures rounded alike."""

from dataclasses import dataclass

from likeforlike.formats import beside, clip, count, percent
from likeforlike.monitor import Monitor
from likeforlike.results import Distribution, Estimate, Findings, Gap
from likeforlike.stats.verdict import BLAMING

READ_OFF = ("declared", "schema", "repeated ids", "unusable", "constant")  # the mismatches that take no inference


@dataclass(frozen=True)
class Voice:
    found: Findings
    monitor: Monitor

    @property
    def reference(self) -> float | None:
        return self.found.metrics[self.found.metric].reference

    @property
    def margin(self) -> float:
        return self.found.margin or 0.0

    @property
    def mix(self) -> float:
        """Without outcomes, the mix to expect."""
        if self.found.split:
            return self.found.split.mix.value
        return self.found.reweighted.value - (self.reference or 0.0) if self.found.reweighted else 0.0

    @property
    def is_blamed(self) -> bool:
        return self.found.verdict in BLAMING

    @property
    def is_cleared(self) -> bool:
        return self.found.split is not None and self.found.split.within.reach <= self.margin

    @property
    def is_inferred(self) -> bool:
        return any(mismatch.kind not in READ_OFF for mismatch in self.found.alignment.blocking)

    @property
    def outcomes_are_untypical(self) -> bool:
        """Whether today's rows without outcomes would move the score by the margin."""
        found = self.found
        if not (found.split and found.outlook and found.outlook.expected and found.reweighted):
            return False
        share = found.outlook.rows / found.rows.current
        return share * abs(found.outlook.expected.value - found.reweighted.value) >= self.margin

    @property
    def weighted_by(self) -> str:
        return " × ".join(
            clip(name, 30) for name in (self.monitor.columns.weight, self.monitor.columns.exposure) if name
        )

    @property
    def carriers(self) -> list[Distribution]:
        """The features whose movement matters, most first."""
        moved = [each for each in self.found.features if each.moved and not each.harmless and each.mix_carried]
        sizable = [each for each in moved if abs(each.mix_carried or 0) >= self.margin / 4]
        return sorted(sizable, key=lambda each: -abs(each.mix_carried or 0))

    def figure(self, value: float | None, sign: bool = False) -> str:
        return beside(value, self.reference or self.found.metrics[self.found.metric].current, sign)

    def interval(self, estimate: Estimate, sign: bool = True) -> str:
        return (
            f"{self.figure(estimate.value, sign)} ({self.figure(estimate.low, sign)} to "
            f"{self.figure(estimate.high, sign)})"
        )

    def outlook(self) -> str | None:
        """For rows that lack outcomes beside those that the verdict is about."""
        outlook = self.found.outlook
        if outlook is None or self.found.verdict == "awaiting_outcomes":
            return None
        rows = f"{count(outlook.rows)} more of today's rows have no outcome to count yet"
        if outlook.expected is None:
            return f"{rows}. No figure can be expected for them: {outlook.reason}."
        omitted = f", leaving out {gaps_in_words(outlook.leaves_out)}" if outlook.leaves_out else ""
        return (
            f"{rows}. If the reference's relationship holds, "
            f"they will score {self.interval(outlook.expected, False)}{omitted}."
        )


def gaps_in_words(gaps: tuple[Gap, ...]) -> str:
    return "; ".join(f"{gap.description}, {percent(gap.share)} of rows" for gap in gaps[:3])
