"""Which rows form each period, for one run."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from likeforlike import sql
from likeforlike.errors import EmptyPeriod, SettingsError
from likeforlike.formats import clip
from likeforlike.monitor import Monitor, Period
from likeforlike.tasks.reading import conditions
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.sources import NUMBER, Table

DAY = timedelta(days=1)
FIRST_WEEKS = 28 * DAY


@dataclass(frozen=True)
class Job:
    """One diagnosis of one monitor."""

    monitor: Monitor
    as_of: datetime | None = None  # only what was known before this moment is seen
    release: str | None = None

    def clock(self, length: timedelta) -> datetime:
        """When a stretch of this length ends. Whole days end at midnight, so that a rerun sees the same rows."""
        now = self.monitor.localise(self.as_of or datetime.now(UTC).replace(second=0, microsecond=0))
        return now if length % DAY else datetime.combine(now.date(), time(), now.tzinfo)


@dataclass(frozen=True)
class Window:
    start: datetime | None = None
    end: datetime | None = None
    where: str | None = None
    version: str | None = None
    source: str | None = None
    later_versions: tuple[str, ...] = ()  # than a released one, which are in neither period

    def __str__(self) -> str:
        start, end = self.start and moment_text(self.start), self.end and moment_text(self.end, is_end=True)
        dates = f"{start} to {end}" if start and end and start != end else start and (start if end else f"from {start}")
        parts = [self.source, self.version and f"version {self.version}", dates or (end and f"up to {end}"), self.where]
        return ", ".join(clip(part, 120) for part in parts if part) or "all rows"

    def condition(self, job: Job, table: Table) -> str:
        columns, parts = job.monitor.columns, [f"(\n{self.where}\n)" if self.where else "true"]
        if self.start or self.end:
            table.require(columns.time or "", "columns.time")
        if when := table.find(columns.time):
            bounds = [(">=", self.start), ("<", self.end)]
            parts += [
                f"{sql.name(when)} {sign} {moment_sql(job, bound, table.types[when])}"
                for sign, bound in bounds
                if bound
            ]
            if job.as_of:
                parts.append(
                    f"({sql.name(when)} < {moment_sql(job, job.as_of, table.types[when])} or {sql.name(when)} is null)"
                )
        if self.version is not None:
            parts.append(
                f"{table.label_of(table.require(columns.version or '', 'columns.version'))} = "
                f"{sql.literal(self.version)}"
            )
        return " and ".join(parts)


def moment_text(moment: datetime, is_end: bool = False) -> str:
    """An exclusive end at midnight is shown as the last day inside the period."""
    return f"{moment:%Y-%m-%d %H:%M}" if moment.time() != time() else f"{moment - DAY * is_end:%Y-%m-%d}"


def moment_sql(job: Job, moment: datetime, column_type: str) -> str:
    """The moment in the column's own kind of time, so that the comparison needs no conversion for each row."""
    local = job.monitor.localise(moment)
    if column_type.endswith("TIME ZONE"):
        return f"timestamptz {sql.literal(local)}"
    return f"timestamp {sql.literal(local.replace(tzinfo=None))}"


def windows(job: Job, db: Database, table: Table) -> tuple[Window, Window]:
    """The reference and current windows. `table` is the current period's source."""
    monitor, settings = job.monitor, job.monitor.reference
    reference, current = (_declared(monitor, period) for period in (monitor.reference, monitor.current))
    for name, window in (("reference", reference), ("current", current)):
        conditions.parts_of(db, window.where, name)
    if job.release is not None:
        return _around_release(job, db, table, reference, current)
    if last := monitor.current.last:
        current = replace(current, start=job.clock(last) - last, end=job.clock(last))
    if not (settings.relative and current.start and current.end):
        return reference, current
    if settings.relative == "previous":
        return replace(
            reference, start=current.start - (settings.length or current.end - current.start), end=current.start
        ), current
    if settings.relative == "year_ago":
        year = 364 * DAY  # 52 weeks, so that the weekdays match
        return replace(reference, start=current.start - year, end=current.end - year), current
    # The newest version that scored on the log's last day, which after a rollback is not the newest of all.
    live, launched, _ = max(
        reversed(_versions(job, db, table, replace(current, start=None))), key=lambda row: row[2].date()
    )
    start = datetime.combine(launched.date(), time(), launched.tzinfo)
    # Until the version is old enough for both periods, they share its days between them.
    end = min(
        start + (settings.length or FIRST_WEEKS), max(current.start, start + (current.end - start).days // 2 * DAY)
    )
    if end <= start:
        raise EmptyPeriod(
            f"Version {clip(live)} went live on {start:%Y-%m-%d}: too recently to have first weeks.", "reference"
        )
    return replace(reference, start=start, end=end, version=live), replace(
        current, start=max(current.start, end), version=live
    )


def _declared(monitor: Monitor, period: Period) -> Window:
    start, end = (moment and monitor.localise(moment) for moment in (period.start, period.end))
    return Window(start, end, period.where, source=period.source.path if period.source else None)


def _around_release(job: Job, db: Database, table: Table, reference: Window, current: Window) -> tuple[Window, Window]:
    monitor, release = job.monitor, job.release or ""
    shared = Window(
        where=conditions.scope(
            db, reference.where, current.where, {monitor.columns.time or "", monitor.columns.version or ""}
        )
    )
    versions = _versions(job, db, table, shared)
    names = [name for name, _, _ in versions]
    if NUMBER.fullmatch(table.types[table.find(monitor.columns.version) or ""]):
        release = re.sub(r"^(\d+)\.0+$", r"\1", release)  # a numeric column has 2 for 2.0
    if release not in names:
        latest = ", ".join(map(clip, names[-3:]))
        raise EmptyPeriod(f"Version {clip(release)} has no rows in the log yet. The latest there: {latest}.", "current")
    place = names.index(release)
    released, first_seen = replace(shared, version=release), versions[place][1]
    stretch = max(monitor.current.last or FIRST_WEEKS, FIRST_WEEKS) + (monitor.horizon or timedelta())
    if place:
        before, _, last_seen = versions[place - 1]
        start = datetime.combine((min(last_seen, first_seen) - stretch).date(), time(), first_seen.tzinfo)
        reference = replace(shared, start=start if monitor.columns.time else None, version=before)
        return reference, replace(released, later_versions=tuple(names[place + 1 :]))
    if versions[0][2].date() > versions[-1][2].date():  # the first version outlived the newest: a rollback
        return replace(shared, version=names[-1]), released
    comes_first = reference.end and reference.end <= first_seen
    if not (reference.source or comes_first or reference.where != current.where):
        raise SettingsError(f"Version {clip(release)} is the first in the log, so there is none to compare it with.")
    return reference, released


def _versions(job: Job, db: Database, table: Table, window: Window) -> list[tuple[str, datetime, datetime]]:
    """Each version with the times it was first and last seen, oldest first."""
    columns = job.monitor.columns
    if not columns.version:
        raise SettingsError("A release needs columns.version in the monitor file.")
    when = table.find(columns.time)
    query = sql.render(
        "versions",
        version=table.label_of(table.require(columns.version, "columns.version")),
        time=sql.name(when) if when else "timestamp '2000-01-01'",
        relation=table.relation,
        condition=window.condition(job, table),
    )
    found = [
        (name, *(datetime.fromtimestamp(seen, job.monitor.zone) for seen in times)) for name, *times in db.rows(query)
    ]
    if not found:
        raise EmptyPeriod(f"{table.label} has no rows with a version yet.", "current")
    # Versions that scored the same rows tie on time, and then 1.10 comes after 1.9.
    return sorted(found, key=lambda row: (row[1], re.sub(r"\d+", lambda digits: digits[0].zfill(20), row[0])))  # type: ignore[arg-type]
