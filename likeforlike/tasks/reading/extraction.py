"""Take each period's rows from its source, in one consistent view."""

from dataclasses import dataclass

from likeforlike import sql
from likeforlike.errors import EmptyPeriod, SettingsError
from likeforlike.formats import count
from likeforlike.monitor import Source
from likeforlike.results import PERIODS
from likeforlike.tasks.reading import conditions, late_outcomes, periods, schema
from likeforlike.tasks.reading.classes import Classes
from likeforlike.tasks.reading.database import Database, explained
from likeforlike.tasks.reading.mapping import create_log_rows
from likeforlike.tasks.reading.periods import Job, Window
from likeforlike.tasks.reading.schema import Schema
from likeforlike.tasks.reading.sources import Sources, Table

# A copy lets go of a database early. One that outgrows memory takes longer to make than the whole run in place.
MAX_COPIED_CELLS = 40_000_000


@dataclass(frozen=True)
class Extract:
    windows: tuple[Window, Window]
    schema: Schema
    classes: Classes | None
    cautions: list[str]


def extract(sources: Sources, job: Job) -> Extract:
    """Create log_rows, and let go of the user's databases unless it reads them in place."""
    db, monitor = sources.db, job.monitor

    def opened(own: Source | None) -> Table:
        return sources.open(own or monitor.source or Source(path=""))

    whole = opened(monitor.reference.source), opened(monitor.current.source)
    outcomes = sources.open(monitor.outcomes, monitor.outcomes.id) if monitor.outcomes else None
    schema.check_names(monitor, whole, outcomes)
    windows = periods.windows(job, db, whole[1])
    if job.release is not None and windows[0].version is not None:
        whole = whole[1], whole[1]
    filters = [window.condition(job, table) for window, table in zip(windows, whole, strict=True)]
    reference, current = (_rows_of(db, job, *period) for period in zip(PERIODS, windows, whole, filters, strict=True))
    if whole[0] is whole[1]:
        _refuse_shared_rows(db, whole[0], filters)

    cautions = [caution for table in (*whole, outcomes) if table for caution in table.cautions]
    when = whole[1].find(monitor.columns.time)
    if when and (windows[1].start or windows[1].end):
        untimed = db.value(f"select count(*) from {whole[1].relation} where {sql.name(when)} is null")
        cautions += [f"The log has {count(untimed, 'row')} with no time, and so in neither period."] if untimed else []
    shared = schema.shared_schema(
        db, monitor, (reference, current), conditions.defining_columns(db, windows[0].where, windows[1].where)
    )
    tables, unmatched = (
        late_outcomes.joined(db, job, [reference, current], outcomes) if outcomes else ([reference, current], [])
    )
    classes = create_log_rows(db, job, tables, shared)
    if whole[0] is not whole[1]:
        _refuse_copied_rows(db, job)
    if not any(table.is_stored for table in tables):
        sources.release()
    return Extract(windows, shared, classes, list(dict.fromkeys(cautions + unmatched)))


def _rows_of(db: Database, job: Job, period: str, window: Window, table: Table, condition: str) -> Table:
    columns = job.monitor.columns
    named = [
        *columns.roles.values(),
        *columns.probabilities.values(),
        *columns.segments,
        *(columns.features or table.types),
    ]
    needed = set(map(table.find, named))
    cells = [sql.name(column) for column in table.types if column in needed]
    context = f"Cannot read the {period} period" + (f" (where {window.where})" if window.where else "")
    context += " (in SQL, text takes single quotes)" * ('= "' in (window.where or ""))
    with explained(context):
        rows = f"from {table.relation} where {condition}"
        stays = table.is_stored and db.value(f"select count(*) {rows}") * len(cells) > MAX_COPIED_CELLS
        relation = db.keep(f"select {', '.join(cells)} {rows}", copy=not (table.is_settled or stays))
        if not db.rows(f"select 1 from {relation} limit 1"):
            seen = f", as of {periods.moment_text(job.as_of)}" if job.as_of else ""
            raise EmptyPeriod(f"The {period} period ({window}{seen}) has no rows. {_extent(db, job, table)}", period)
    return Table(table.label, relation, db.types(relation), not stays, is_stored=stays)


def _extent(db: Database, job: Job, table: Table) -> str:
    when = table.find(job.monitor.columns.time)
    ends = f"min({sql.name(when)})::date::varchar, max({sql.name(when)})::date::varchar" if when else "null, null"
    ((rows, first, last),) = db.rows(f"select count(*), {ends} from {table.relation}")
    return f"The log has {count(rows, 'row')}" + (f", from {first} to {last}." if first else ".")


def _refuse_shared_rows(db: Database, table: Table, filters: list[str]) -> None:
    _refuse_overlap(db.value(f"select count(*) from {table.relation} where {' and '.join(filters)}"))


def _refuse_copied_rows(db: Database, job: Job) -> None:
    """Across sources, a row is the same row if its id, day, version and prediction are."""
    if job.monitor.columns.id and job.monitor.columns.time:
        rows = "select id, day, version, p from log_rows where id is not null and day is not null and"
        _refuse_overlap(db.value(f"select count(*) from ({rows} current intersect {rows} not current)"))


def _refuse_overlap(shared: int) -> None:
    if shared:
        raise SettingsError(
            f"The periods overlap: they share {count(shared, 'row')}, which would hide any change. "
            "Make [reference] and [current] select different rows."
        )
