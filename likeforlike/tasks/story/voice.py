"""What every sentence about a diagnosis shares: its figures, rounded alike."""

from dataclasses import dataclass

from likeforlike.formats import beside, count, percent
from likeforlike.monitor import Monitor
from likeforlike.results import Estimate, Findings, Gap


@dataclass(frozen=True)
class Voice:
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
