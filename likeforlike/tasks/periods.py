"""Which rows form each period, for one run."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import Any

from likeforlike import sql
from likeforlike.errors import EmptyPeriod, SettingsError
from likeforlike.formats import clip
from likeforlike.monitor import Monitor, Period
from likeforlike.tasks.database import Database
from likeforlike.tasks.sources import Table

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
        _conjuncts(db, window.where, name)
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
    live, launched, _ = _versions(job, db, table, replace(current, start=None))[-1]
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
    monitor = job.monitor
    shared = Window(where=current.where if current.where == reference.where else None)
    versions = _versions(job, db, table, shared)
    names = [name for name, _, _ in versions]
    if job.release not in names:
        latest = ", ".join(map(clip, names[-3:]))
        raise EmptyPeriod(
            f"Version {clip(job.release or '')} has no rows in the log yet. The latest there: {latest}.", "current"
        )
    place = names.index(job.release)
    if not place:
        if not (reference.source or reference.start or reference.where != current.where):
            raise SettingsError(
                f"Version {clip(names[0])} is the first in the log, so there is none to compare it with."
            )
        return reference, replace(shared, version=job.release)
    before, _, last_seen = versions[place - 1]
    stretch = max(monitor.current.last or FIRST_WEEKS, FIRST_WEEKS) + (monitor.horizon or timedelta())
    handover = min(last_seen, versions[place][1])
    start = datetime.combine((handover - stretch).date(), time(), handover.tzinfo) if monitor.columns.time else None
    return replace(shared, start=start, version=before), replace(shared, version=job.release)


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


def defining_columns(db: Database, reference: Window, current: Window) -> set[str]:
    """The columns that tell the periods apart. A filter that both periods share does not."""
    first, second = _conjuncts(db, reference.where, "reference"), _conjuncts(db, current.where, "current")
    own = [part for part in (*first, *second) if (part in first) != (part in second)]
    return {node["column_names"][-1] for part in own for node in _nodes(part) if "column_names" in node}


def _conjuncts(db: Database, where: str | None, period: str) -> list[Any]:
    if not where:
        return []
    text = db.value(f"select json_serialize_sql({sql.literal('select 1 where ' + where)})")
    parsed = json.loads(
        text, object_hook=lambda node: {key: part for key, part in node.items() if "location" not in key}
    )
    if parsed["error"] or len(parsed["statements"]) != 1 or "where_clause" not in parsed["statements"][0]["node"]:
        raise SettingsError(
            f"{period}.where is not one SQL condition: {parsed.get('error_message', where).splitlines()[0]}"
        )
    condition = parsed["statements"][0]["node"]["where_clause"]
    return list(condition["children"]) if condition["type"] == "CONJUNCTION_AND" else [condition]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)
