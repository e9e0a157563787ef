"""Outcomes that live in a table of their own, joined to the log by id."""

from likeforlike import sql
from likeforlike.errors import DataError
from likeforlike.formats import count
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.periods import Job, moment_sql
from likeforlike.tasks.reading.sources import NUMBER, Table


def not_yet_known(job: Job, table: Table) -> str:
    known_at = table.find(job.monitor.columns.known_at)
    if not (known_at and job.as_of):
        return "false"
    return f"coalesce({sql.name(known_at)} >= {moment_sql(job, job.as_of, table.types[known_at])}, false)"


def joined(db: Database, job: Job, periods: list[Table], outcomes: Table) -> tuple[list[Table], list[str]]:
    """Each period's rows, with a late outcome in place of the log's own wherever there is one; and any caution."""
    monitor = job.monitor
    key = outcomes.require((monitor.outcomes and monitor.outcomes.id) or monitor.columns.id or "", "outcomes.id")
    known_at, keys = outcomes.find(monitor.columns.known_at), [table.find(monitor.columns.id) for table in periods]
    query = sql.render(
        "late_outcomes",
        relation=outcomes.relation,
        id=outcomes.label_of(key),
        is_number=any(own and NUMBER.fullmatch(table.types[own]) for table, own in zip(periods, keys, strict=True)),
        outcome=outcomes.find(monitor.columns.outcome),
        known_at=sql.name(known_at) if known_at else "null::timestamp",
        not_yet_known=not_yet_known(job, outcomes),
    )
    late = db.keep(query, copy=True)
    if contested := db.value(f"select count(*) from {late} where contested"):
        raise DataError(
            f"{outcomes.label} gives different outcomes for each of {count(contested, 'id')}. "
            "Keep one for each, or set columns.known_at so that the latest counts."
        )
    ids = [
        f"select {table.label_of(own) if own else 'null'} from {table.relation}"
        for table, own in zip(periods, keys, strict=True)
    ]
    ((matched, shared, listed),) = db.rows(
        f"select count(*) filter (before or now), count(*) filter (before and now), count(*) "
        f"from (select id in ({ids[0]}) as before, id in ({ids[1]}) as now from {late})"
    )
    unmatched = bool(listed and not matched)
    cautions = [f"No id in {outcomes.label} is in either period. Are the ids written the same way in both?"] * unmatched
    if not known_at:
        late = f"(select * exclude (known_at) from {late})"
    lates = [late, late]
    # An id in both periods may be one customer seen twice, and then one outcome cannot serve both rows.
    if shared and _has_outcomes(db, job, periods[0]):
        lates[0] = f"(select * from {late} where (id in ({ids[1]})) is not true)"
    elif shared and not monitor.columns.version:
        raise DataError(
            f"{outcomes.label} has one outcome for each of {count(shared, 'id')} that both periods hold. Give each "
            "row an id of its own or, if two models scored the same rows, set columns.version."
        )
    return [
        _join(db, job, table, own, late) if own else table
        for table, own, late in zip(periods, keys, lates, strict=True)
    ], cautions


def _has_outcomes(db: Database, job: Job, table: Table) -> bool:
    column = table.find(job.monitor.columns.outcome)
    return bool(column and db.value(f"select count({table.label_of(column)}) from {table.relation}"))


def _join(db: Database, job: Job, table: Table, key: str, late: str) -> Table:
    columns, late_types = job.monitor.columns, db.types(late)
    cells = {name: f"log.{sql.name(name)}" for name in table.types}
    for name, part in ((columns.outcome, "outcome"), (columns.known_at, "known_at")):
        if part not in late_types:
            continue
        if own := table.find(name):
            # Classes are compared as text, so that 1 in one table can be "yes" in the other.
            as_text = part == "outcome" and job.monitor.task != "regression" and table.types[own] != late_types[part]
            cast = "::varchar" * as_text
            cells[own] = f"case when late.id is null then {cells[own]}{cast} else late.{part}{cast} end"
        elif name:
            cells[name] = f"late.{part}"
    selected = ", ".join(f"{cell} as {sql.name(name)}" for name, cell in cells.items())
    join = f"{table.relation} as log left join {late} as late on late.id = {table.label_of(key, 'log.')}"
    relation = db.keep(f"select {selected} from {join}", copy=True)
    return Table(table.label, relation, db.types(relation), True)
