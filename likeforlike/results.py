"""What a diagnosis found. These frozen values feed JSON, HTML, PDF, email and the terminal alike."""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T", covariant=True)
Direction = Literal["worse", "better"]
Action = Literal[
    "do_nothing",
    "fix_data",
    "move_threshold",
    "recalibrate",
    "refit",
    "refit_with_weights",
    "retrain",
    "roll_back",
    "collect_outcomes",
]
PERIODS = ("reference", "current")
PRIVATE = {"private": True}  # marks a field that stays out of diagnosis.json


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def reach(self) -> float:
        """The furthest from zero that the interval goes."""
        return max(abs(self.low), abs(self.high))

    def clipped(self, low: float, high: float) -> "Estimate":
        return Estimate(*(min(max(figure, low), high) for figure in (self.value, self.low, self.high)))


@dataclass(frozen=True)
class Pair(Generic[T]):
    reference: T
    current: T
    reason: str | None = field(default=None, kw_only=True)  # why a figure is missing


@dataclass(frozen=True)
class Split:
    mix: Estimate
    within: Estimate
    unsupported: Estimate


@dataclass(frozen=True)
class Exclusion:
    reason: str
    rows: Pair[int]


@dataclass(frozen=True)
class Mismatch:
    """A way in which the periods do not measure the same thing."""

    column: str
    kind: str
    evidence: str
    accepted: bool = False


@dataclass(frozen=True)
class SetAside:
    name: str
    reason: str


@dataclass(frozen=True)
class Alignment:
    mismatches: tuple[Mismatch, ...]
    agreed: tuple[str, ...]  # the definitions that both periods declare alike
    set_aside: tuple[SetAside, ...]
    cautions: tuple[str, ...]

    @property
    def blocking(self) -> tuple[Mismatch, ...]:
        return tuple(mismatch for mismatch in self.mismatches if not mismatch.accepted)


@dataclass(frozen=True)
class Bin:
    label: str
    share: Pair[float]


@dataclass(frozen=True)
class Summary:
    mean: float
    sd: float
    p5: float
    median: float
    p95: float


@dataclass(frozen=True)
class Distribution:
    name: str
    kind: Literal["number", "category"]
    psi: float | None
    psi_noise: float | None  # what chance alone stays under, 19 times in 20
    ks: float | None
    ks_noise: float | None
    jensen_shannon: float | None
    p_value: float | None
    missing: Pair[float]
    non_finite: Pair[float]
    summary: Pair[Summary | None]
    bins: tuple[Bin, ...]
    reason: str | None = None
    moved: bool = False
    mix_carried: float | None = None
    harmless: bool = False


@dataclass(frozen=True)
class Segment:
    column: str
    value: str
    rows: Pair[int]
    scored_rows: Pair[int]
    share: Pair[float]
    metric: Pair[float | None]
    share_interval: Pair[Estimate | None]
    metric_interval: Pair[Estimate | None]
    mix: float | None
    within: float | None
    unsupported: float | None
    p_value: float | None
    changed: bool = False


@dataclass(frozen=True)
class SegmentSplit:
    """The exact split over one column's segments."""

    column: str
    declared: bool
    mix: float | None
    within: float | None
    unsupported: float | None
    reason: str | None = None


@dataclass(frozen=True)
class Gap:
    """Rows of today that have no counterpart in the reference."""

    description: str
    share: float


@dataclass(frozen=True)
class Imbalance:
    """The distance between the periods on one feature, as total variation."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Overlap:
    unsupported_share: float
    gaps: tuple[Gap, ...]
    domain_auc: float
    kish_share: float | None
    kish_reason: str | None
    effective_share: float  # 1 / mean weight over current rows, which sees what the reference lacks
    smallest_weight: float
    largest_weight: float
    largest_weight_share: float
    variance_ratio: float | None
    balance: tuple[Imbalance, ...]
    bins: tuple[Bin, ...]
    unsupported_score: float | None = None  # the metric on today's rows that have no counterpart


@dataclass(frozen=True)
class ShiftTest:
    shift: str
    assumes: str
    test: str
    result: str  # supported, rejected, absent, undecided or not tested
    evidence: str


@dataclass(frozen=True)
class Band:
    expected: Pair[float]
    actual: Pair[float]


@dataclass(frozen=True)
class Calibration:
    expected: Pair[float]
    actual: Pair[float]
    within: Estimate  # the change in actual less expected, like for like
    bands: tuple[Band, ...]
    moved: bool


@dataclass(frozen=True)
class Slice:
    description: str
    conditions: tuple[str, ...]
    share: float
    metric: Pair[float | None]
    within: Estimate  # this slice's part of the within term


@dataclass(frozen=True)
class Onset:
    """A like-for-like change that began part of the way through the current period."""

    day: str
    within: Estimate  # on the rows from that day on


@dataclass(frozen=True)
class Prevalence:
    """The share of the positive class."""

    reference: float | None
    current: float | None
    estimated: Estimate | None
    reason: str | None
    if_only_prevalence_moved: dict[str, float | None]


@dataclass(frozen=True)
class ClassBalance:
    """The class balance read from scores alone, which holds only under label shift."""

    estimated: dict[str, float]
    mixture_fits: bool
    mixture_distance: float
    metric: float | None
    threshold: float | None
    threshold_gain: Estimate | None  # in accuracy


@dataclass(frozen=True)
class Outlook:
    """The score to expect, if the relationship held, on rows that have no outcome yet."""

    rows: int
    expected: Estimate | None
    reason: str | None
    leaves_out: tuple[Gap, ...]


@dataclass(frozen=True)
class Coverage:
    share: Pair[float]
    uneven: bool
    tipping_point: float | None  # the score on the rows without outcomes that would reverse the verdict
    statement: str | None


@dataclass(frozen=True)
class Paired:
    """Two versions on the same rows."""

    rows: int
    metric: Pair[float]
    difference: Estimate


@dataclass(frozen=True)
class Remedy:
    action: Action
    description: str
    gain: Estimate  # in the metric's units; above zero is better


@dataclass(frozen=True)
class Recommendation:
    action: Action
    title: str
    evidence: str
    gain: Estimate | None = None


@dataclass(frozen=True)
class MoreData:
    """What both periods would need to settle an inconclusive verdict."""

    factor: float
    rows: int
    days: int | None


@dataclass(frozen=True)
class Day:
    day: str
    period: str
    rows: int
    actual: float | None
    expected: float | None


@dataclass(frozen=True)
class Story:
    """The sentences of the report."""

    title: str = ""
    size: str = ""
    level: str | None = None  # the mean prediction beside the mean outcome
    weighted_by: str = ""
    drivers: tuple[str, ...] = ()
    confidence: str = ""
    comparable: str = ""
    population: str = ""
    within: str = ""
    reweighted: str = ""
    weights: str = ""
    segments: str | None = None
    outlook: str | None = None
    corrections: str = ""
    warnings: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    code_version: str
    fingerprint: str
    as_of: str | None
    sampled_rows: Pair[int] | None  # None when every row was used
    settings: dict[str, Any]


@dataclass(frozen=True)
class Export:
    """Rows for a CSV file. They hold ids, so they are never in a report."""

    file_name: str
    columns: dict[str, list[Any]] = field(metadata=PRIVATE, repr=False)
    rows: int


@dataclass(frozen=True)
class Letterhead:
    team: str | None
    logo: str | None  # a data address, so that rendering reads no file
    paper: str
    unit: str | None


@dataclass(frozen=True)
class Findings:
    name: str
    task: str
    metric: str
    metric_label: str
    verdict: str
    direction: Direction | None
    headline: str
    recommendation: Recommendation
    tolerance: float
    margin: float | None
    periods: Pair[str]
    versions: Pair[dict[str, float]]  # the share of the rows that each scored
    version_changed: bool
    release: str | None
    later_versions: tuple[str, ...]
    stale: str | None
    rows: Pair[int]
    scored_rows: Pair[int]
    excluded: tuple[Exclusion, ...]
    metrics: dict[str, Pair[float | None]]
    change: Estimate | None
    split: Split | None
    split_reason: str | None
    split_over: str | None
    reweighted: Estimate | None
    reweighted_reason: str | None
    more_data: MoreData | None
    could_be_prevalence: bool  # within is material, and a new class balance would give the same rows
    scoring_changed: bool  # the same features now get other predictions
    paired: Paired | None
    alignment: Alignment
    prevalence: Prevalence | None
    class_balance: ClassBalance | None
    features: tuple[Distribution, ...]
    relations: dict[str, float]  # the mix carried by how two features go together
    prediction: Distribution
    outcome: Distribution
    segments: tuple[Segment, ...]
    segment_splits: tuple[SegmentSplit, ...]
    overlap: Overlap | None
    shifts: tuple[ShiftTest, ...]
    calibration: Calibration | None
    slices: tuple[Slice, ...]
    onset: Onset | None
    coverage: Coverage
    outlook: Outlook | None
    remedies: tuple[Remedy, ...]
    weighting: str | None  # whether weighting a refit would pay
    exports: tuple[Export, ...]
    trend: tuple[Day, ...]
    story: Story
    provenance: Provenance
    letterhead: Letterhead = field(metadata=PRIVATE, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The contents of diagnosis.json."""
        return dict(plain(self))


def plain(value: Any) -> Any:
    """The value in JSON's types."""
    if is_dataclass(value):
        items = {part.name: getattr(value, part.name) for part in fields(value) if not part.metadata.get("private")}
        return {name: plain(item) for name, item in items.items() if item is not None or name != "reason"}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value.item() if hasattr(value, "item") else value
