"""Map the user's columns to internal names, and say why each row is or is not scored."""

from datetime import datetime, timedelta

from likeforlike import sql
from likeforlike.limits import HUGE
from likeforlike.tasks.reading import predictions
from likeforlike.tasks.reading.classes import Classes
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.late_outcomes import not_yet_known
from likeforlike.tasks.reading.periods import Job, moment_sql
from likeforlike.tasks.reading.schema import Schema
from likeforlike.tasks.reading.sources import Table

IMMATURE, OUT_OF_RANGE = "younger than the horizon", "prediction out of range"
# A row's status is its first fault, counted from 1. The last four leave a prediction that awaits its outcome.
FAULTS = {
    "weight missing": "weight is null",
    "weight NaN or infinite": f"not abs(weight) < {HUGE}",
    "weight zero or negative": f"weight < {1 / HUGE}",
    "exposure missing": "exposure is null",
    "exposure NaN or infinite": f"not abs(exposure) < {HUGE}",
    "exposure zero or negative": f"exposure < {1 / HUGE}",
    "prediction missing": "raw_p is null or raw_d is null",
    "prediction NaN or infinite": f"not abs(raw_p) < {HUGE}",
    OUT_OF_RANGE: "not ({prediction_in_range})",
    "outcome out of range": f"abs(raw_y) < {HUGE} and not ({{outcome_in_range}})",
    IMMATURE: "immature",
    "outcome not yet known": "not_yet_known",
    "outcome missing": "raw_y is null",
    "outcome NaN or infinite": f"not abs(raw_y) < {HUGE}",
}
STATUS = {reason: place for place, reason in enumerate(FAULTS, 1)}
FIRST_PENDING = STATUS[IMMATURE]


def create_log_rows(db: Database, job: Job, tables: list[Table], schema: Schema) -> Classes | None:
    """Create the view that every later query reads, from each period's rows."""
    classes, scorings = predictions.scoring(db, job.monitor, tables)
    reference, current = (
        sql.render(
            "mapped_rows",
            relation=table.relation,
            is_current=is_current,
            features=[feature.read_from(table) for feature in schema.features],
            faults=[condition.format_map(vars(scoring)) for condition in FAULTS.values()],
            **vars(scoring),
            **_roles(job, table),
        )
        for is_current, table, scoring in zip((False, True), tables, scorings, strict=True)
    )
    db.rows(f"create view log_rows as ({reference}) union all ({current})")
    return classes


def _roles(job: Job, table: Table) -> dict[str, str]:
    monitor, columns = job.monitor, job.monitor.columns
    labels = {role: table.find(getattr(columns, role)) for role in ("id", "cluster", "version")}
    found = {role: table.label_of(column) if column else "null::varchar" for role, column in labels.items()}
    found |= {role: predictions.number(monitor, table, role) for role in ("weight", "exposure")}
    found |= {"not_yet_known": not_yet_known(job, table), "immature": "false", "delay": "null"}
    found |= {"day": "null::int", "hour": "null::int"}
    if when := table.find(columns.time):
        cell, kind = sql.name(when), table.types[when]
        # Calendar arithmetic in a zone is slow, and UTC needs none.
        in_utc = kind.endswith("TIME ZONE") and monitor.timezone == "UTC"
        found["day"] = (
            f"(epoch_us({cell}) // 86400000000)::int" if in_utc else f"({cell}::date - date '1970-01-01')::int"
        )
        # One offset all year, or the same rows would get another fingerprint when the clocks change.
        in_january = monitor.localise(datetime(2025, 1, 15)).utcoffset() or timedelta()
        offset = in_january.total_seconds() * kind.endswith("TIME ZONE")
        found["hour"] = f"((epoch_us({cell}) + {offset * 1e6:.0f}) // 3600000000 % 24)::int"
        if monitor.horizon:
            ripe = job.clock(monitor.horizon) - monitor.horizon
            found["immature"] = f"coalesce({cell} > {moment_sql(job, ripe, kind)}, false)"
        if known_at := table.find(columns.known_at):
            found["delay"] = f"(epoch({sql.name(known_at)}::timestamp) - epoch({cell}::timestamp)) / 86400"
    return found
