"""The settings of one monitor. The field descriptions become the monitor file's JSON Schema."""

import hashlib
import re
from datetime import date, datetime, time, timedelta
from email.headerregistry import Address
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast, get_args
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from likeforlike.errors import suggestion

Task = Literal["regression", "binary", "multiclass"]
VerdictName = Literal[
    "definition", "awaiting_outcomes", "prevalence", "both", "relationship",
    "no_overlap", "population", "stable", "inconclusive",
]  # fmt: skip
VERDICTS: tuple[str, ...] = get_args(VerdictName)
UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def _duration(text: object) -> timedelta:
    found = re.fullmatch(r"(\d{1,5})\s*(h|hours?|d|days?|w|weeks?)", str(text).strip().lower())
    if not found or not int(found[1]):
        raise ValueError(f'{text!r} is not a length of time; write it like "12h", "28d" or "4w"')
    return timedelta(**{UNITS[found[2][0]]: int(found[1])})


def as_moment(value: object) -> datetime:
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    try:
        return datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a date; write it like 2026-01-31") from None


def _share(value: object) -> object:
    return float(value.strip()[:-1]) / 100 if isinstance(value, str) and value.strip().endswith("%") else value


def _zone(name: str) -> str:
    zones = {zone.casefold(): zone for zone in available_timezones()}
    if name.casefold() not in zones:
        places = sorted(zone for zone in zones.values() if "/" in zone)
        raise ValueError(f'{name!r} is not a time zone such as "America/New_York". {suggestion(name, places)}')
    return zones[name.casefold()]


def _cron(text: str) -> str:
    try:
        CronSim(text, datetime.min)
    except CronSimError as error:
        raise ValueError(f'{text!r} is not a cron expression such as "30 2 * * *" ({error})') from None
    return text


def _addresses(text: str) -> list[str]:
    """Each address in a line that is typed as in a mail client."""
    parts = re.findall(r'(?:"[^"]*"|[^,;])+', text)
    return [part.strip() for part in parts if part.strip()]


def _each_address(value: object) -> object:
    lines = [value] if isinstance(value, str) else value
    is_text = isinstance(lines, list) and all(isinstance(line, str) for line in lines)
    return [part for line in cast(list[str], lines) for part in _addresses(line)] if is_text else value


def _address(text: str) -> str:
    name, address = parseaddr(text)
    if (
        not re.fullmatch(r"[^@\s]+@[^@\s]+", address)
        or len(_addresses(text)) > 1
        or not (address.isascii() and text.isprintable())
    ):
        raise ValueError(f"{text!r} is not one email address")
    return str(Address(name, addr_spec=address))


_lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Duration = Annotated[timedelta, BeforeValidator(_duration, json_schema_input_type=str)]
Moment = Annotated[datetime, BeforeValidator(as_moment, json_schema_input_type=Any)]
Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_share)]
Names = Annotated[tuple[str, ...], _listed]
Mailbox = Annotated[str, AfterValidator(_address)]
Mailboxes = Annotated[tuple[Mailbox, ...], BeforeValidator(_each_address)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, str_strip_whitespace=True)


class Source(Section):
    path: str
    """A DuckDB, Parquet, CSV or JSON Lines file, or a glob; relative to the monitor file."""
    table: str | None = None
    """A table or view of a DuckDB file."""
    query: str | None = None
    """One select statement. A file that is not a database is the table `log`."""
    encoding: str | None = None
    """The encoding of a text file, when it is not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers written as text, when no value settles it."""
    date_format: str | None = None
    """A strptime format for times written as text, such as "%d/%m/%Y"."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.table and self.query:
            raise ValueError("give table or query, not both")
        return self


class Outcomes(Source):
    id: str | None = None
    """The column that matches columns.id. Default: the same name."""


class Columns(Section):
    outcome: str
    """What happened."""
    prediction: str
    """Binary: the probability of the positive class, or the decision. Multiclass: the label."""
    time: str | None = None
    """When the row was scored. Needed for start, end, last and horizon."""
    known_at: str | None = None
    """When the outcome became known; in the log or in [outcomes]."""
    id: str | None = None
    """Identifies a row within one version and period."""
    cluster: str | None = None
    """Groups rows whose errors go together, such as a customer."""
    weight: str | None = None
    """How much each row counts."""
    exposure: str | None = None
    """Outcome and prediction are totals over this exposure, and are compared as rates."""
    version: str | None = None
    """The model version that scored the row."""
    segments: Names = ()
    """Columns to break the score down by. They count as features."""
    features: Names | None = None
    """Default: every column that has no other role and does not define the periods."""
    ignore: Names = ()
    """Columns to leave out of the default features, such as those known only after the outcome."""
    categorical: Names = ()
    """Numeric columns that hold codes."""
    probabilities: dict[str, str] = {}
    """Multiclass: the column that holds each class's probability."""

    @property
    def roles(self) -> dict[str, str]:
        """The roles that one column fills, and their columns."""
        return {role: name for role, name in self if isinstance(name, str)}


class Period(Section):
    start: Moment | None = None
    """The first day or moment."""
    end: Moment | None = None
    """Exclusive."""
    where: str | None = None
    """A SQL condition, with or instead of dates."""
    source: Source | None = None
    """A source of this period's own."""
    definitions: dict[str, str | float | dict[str, str]] = {}
    """What things mean in this period. A key that differs between the periods gives the verdict `definition`."""


class Reference(Period):
    relative: Literal["previous", "year_ago", "launch"] | None = None
    """The stretch just before the current one, the same stretch a year ago, or the live version's first weeks."""
    length: Duration | None = None
    """How long a `previous` or `launch` reference is. Default: the current period's length, and 28 days."""
    trained_on: bool | None = None
    """Was the model trained on these rows? If so they flatter it, and the gap reads as `relationship`."""


class Current(Period):
    last: Duration | None = None
    """The stretch that ends at the run's date, such as "28d"."""


class Schedule(Section):
    cron: Annotated[str, AfterValidator(_cron)]
    """When to run, in the monitor's time zone."""


class Email(Section):
    sender: Mailbox = Field(alias="from")
    """The sender."""
    to: Mailboxes = Field(min_length=1)
    """Who gets the reports, and word of failures."""
    by_verdict: dict[VerdictName | Literal["failed"], Mailboxes] = {}
    """Recipients who replace `to` for a verdict, or for `failed`."""
    when: Annotated[Literal["always", "change"], _lower] = "always"
    """With "change", only a verdict that differs from the last one sent is sent."""


class Report(Section):
    team: str | None = None
    """The name at the head of the report."""
    logo: str | None = None
    """A PNG or JPEG file of at most 200 KB; relative to the monitor file."""
    paper: Annotated[Literal["a4", "letter"], _lower] = "a4"
    """The PDF's page size."""
    unit: str | None = None
    """The unit of a regression outcome, such as "EUR"."""


class Monitor(Section):
    """A likeforlike monitor file."""

    name: str = Field(min_length=1, max_length=200)
    """The model's name, in reports, subjects and history."""
    task: Annotated[Task, _lower]
    """What kind of model it is."""
    metric: Annotated[str, _lower] | None = None
    """The metric that the verdict is about. Default: mae; log_loss, or error_rate without probabilities."""
    tolerance: Share = 0.05
    """A smaller relative change does not matter."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """For day boundaries, and for times that have no zone."""
    positive: str | bool | int | float | None = None
    """Binary: the positive class, unless outcomes are 0/1, true/false or yes/no."""
    threshold: Share = 0.5
    """Binary: a probability of at least this is a positive decision."""
    horizon: Duration | None = None
    """An outcome counts only once its row is this old."""
    accept: Names = ()
    """Columns or definitions whose change is known. An accepted feature is left out of the comparison."""
    source: Source | None = None
    """The prediction log."""
    outcomes: Outcomes | None = None
    """Outcomes that live in a table of their own, joined by id."""
    columns: Columns
    reference: Reference = Reference()
    current: Current = Current()
    schedule: Schedule | None = None
    email: Email | None = None
    report: Report = Report()

    _folder: Path = PrivateAttr(default_factory=Path)
    _written: dict[str, Any] = PrivateAttr(default_factory=dict)

    @classmethod
    def of(cls, written: dict[str, Any], folder: Path) -> Self:
        monitor = cls.model_validate(written)
        monitor._folder, monitor._written = folder, written
        return monitor

    @property
    def folder(self) -> Path:
        """What relative paths start from."""
        return self._folder

    @property
    def written(self) -> dict[str, Any]:
        """The settings as the user gave them."""
        return self._written

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def slug(self) -> str:
        """The name as it is safe in paths and addresses. Different names never share one."""
        plain = re.sub(r"[^a-z0-9_]+", "-", self.name.lower()).strip("-")[:60]
        return (
            plain if plain == self.name else f"{plain}-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}".strip("-")
        )

    def localise(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone) if moment.tzinfo else moment.replace(tzinfo=self.zone)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        columns, reference, current = self.columns, self.reference, self.current
        dated = [reference.start, reference.end, reference.relative, current.start, current.end, current.last]
        selects = any([*dated, reference.where, current.where, reference.source, current.source])
        rules = {
            "add a [source] with the path of the log": not self.source and not (reference.source and current.source),
            "say which rows form [reference] and [current], with start and end, last, where or source": not selects,
            "start, end, last, relative and horizon need columns.time": any([*dated, self.horizon])
            and not columns.time,
            "give current.last or current.start and end, not both": current.last and (current.start or current.end),
            "give reference.relative or reference.start and end, not both": (
                reference.relative and (reference.start or reference.end)
            ),
            "reference.relative needs current.last, or current.start and end": (
                reference.relative and not (current.last or (current.start and current.end))
            ),
            'reference.length needs relative = "previous" or "launch"': (
                reference.length and reference.relative not in ("previous", "launch")
            ),
            'reference.relative = "launch" needs columns.version': reference.relative == "launch"
            and not columns.version,
            "[outcomes] needs columns.id, to join on": self.outcomes and not columns.id,
            "columns.exposure is for regression; use columns.weight": columns.exposure and self.task != "regression",
            "columns.probabilities is for multiclass": columns.probabilities and self.task != "multiclass",
            "positive is for binary tasks": self.positive is not None and self.task != "binary",
            "columns.outcome and columns.prediction name the same column": columns.outcome.casefold()
            == columns.prediction.casefold(),
            "the outcome cannot be a feature or a segment: it would explain away any change": (
                columns.outcome.casefold() in map(str.casefold, (*columns.segments, *(columns.features or ())))
            ),
        }
        for name, period in (("reference", reference), ("current", current)):
            rules[f"{name}.start must come before {name}.end, which is exclusive"] = bool(
                period.start and period.end and self.localise(period.start) >= self.localise(period.end)
            )
        for message, broken in rules.items():
            if broken:
                raise ValueError(message)
        return self
