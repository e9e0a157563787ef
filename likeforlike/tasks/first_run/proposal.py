"""Look at a log and propose a monitor file for it."""

import json
import os
import re
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from likeforlike import sql
from likeforlike.errors import DataError
from likeforlike.monitor import Source
from likeforlike.tasks.first_run.roles import Roles, guess, named
from likeforlike.tasks.pages import render
from likeforlike.tasks.reading.database import Database, open_database
from likeforlike.tasks.reading.sources import CATEGORY, NUMBER, TIME, Listed, Sources, Table, format_of

ROWS = 20_000
REFERENCE_WORDS = re.compile(r"referen|train|valid|baseline|before|(ref|val|base|old)(set|data)?(?![a-z])")


def propose(source: Source, destination: Path) -> str:
    with open_database() as db:
        sources = Sources(db, Path.cwd(), None)
        path = sources.files(source)[0]
        if format_of(path, source) == "duckdb" and not source.table:
            source = source.model_copy(update={"table": _likeliest_table(sources.tables(path))})
        table = sources.open(source)
        usable = [
            name
            for name, kind in table.types.items()
            if any(pattern.fullmatch(kind) for pattern in (NUMBER, CATEGORY, TIME))
        ]
        cells = ", ".join(f"{_cell(table, name)} as {sql.name(name)}" for name in usable)
        rows = db.connection.execute(
            f"select {cells or 'null'} from {table.relation} using sample reservoir({ROWS} rows) repeatable (1)"
        ).df()
        if rows.empty or len(usable) < 2:
            raise DataError(f"{source.path} needs rows, and columns for an outcome and a prediction.")
        found = guess(table, rows)
        periods, defining = _periods(db, table, rows, found)
    features = [name for name in usable if name not in found.taken | {defining}]
    segments = [
        name
        for name in features
        if name not in rows.select_dtypes("number")
        and 1 < rows[name].nunique() <= 20
        and rows[name].notna().mean() > 0.9
    ]
    written = Path(source.path).expanduser()
    return render.template(
        "monitor.toml.txt",
        quoted=lambda value: json.dumps(value, ensure_ascii=False),
        name=source.table or re.sub(r"[*?]", "", written.name.split(".")[0]) or written.absolute().parent.name,
        path=(written if written.is_absolute() else Path(os.path.relpath(written, destination.parent))).as_posix(),
        table=source.table,
        found=found,
        periods=periods,
        guessed_from=defining if defining and not _telling(rows, [defining]) else None,
        segments=sorted(segments, key=lambda name: rows[name].nunique())[:3],
        features=features,
    )


def _cell(table: Table, name: str) -> str:
    return f"{sql.name(name)}::double" if NUMBER.fullmatch(table.types[name]) else table.label_of(name)


def _likeliest_table(tables: dict[str, Listed]) -> str:
    def likeness(name: str) -> tuple[int, int]:
        columns = tables[name].columns
        return sum(bool(named(role, columns)) for role in ("prediction", "outcome", "time")), len(columns)

    if not tables:
        raise DataError("The database has no tables.")
    return max(tables, key=likeness)


def _names_a_reference(value: object) -> bool:
    return bool(REFERENCE_WORDS.match(str(value).strip().lower()))


def _telling(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    """The columns whose name or values say that they hold the period."""
    return named("period", columns) + [name for name in columns if any(map(_names_a_reference, rows[name].unique()))]


def _periods(db: Database, table: Table, rows: pd.DataFrame, found: Roles) -> tuple[list[str], str | None]:
    """The settings of each period, and the column that defines them if time does not."""
    if when := found.roles.get("time"):
        ((first, last),) = db.rows(
            f"select min({sql.name(when)})::date, max({sql.name(when)})::date from {table.relation}"
        )
        days = sorted(date.fromisoformat(text[:10]) for text in rows[when].dropna())
        if first and first < last:
            length, end = timedelta(min(28, ((last - first).days + 1) // 2)), last + timedelta(1)
            has_a_gap = not any(end - 2 * length <= day < end - length for day in days)
            if abs((date.today() - last).days) <= 3 and not has_a_gap:
                return ['relative = "previous"', f'last = "{length.days}d"'], None
            middle = max((day for day in days if day < end - length), default=first) + timedelta(1)
            return [
                f"start = {max(middle - length, first)}, end = {middle}",
                f"start = {end - length}, end = {end}",
            ], None

    few = [
        name
        for name in map(str, rows)
        if name not in found.taken - {found.roles.get("version")} and 1 < rows[name].nunique() <= 30
    ]
    # Periods are usually logged one after the other, so their column hardly changes from one id to the next.
    in_order = rows.sort_values(found.roles["id"]) if "id" in found.roles else rows
    blocked = [name for name in few if (in_order[name] != in_order[name].shift()).sum() == rows[name].nunique()]
    column = next(iter([*_telling(rows, blocked), *_telling(rows, few), *blocked, *few]), None)
    if column is None:
        raise DataError(
            f"{table.label} has no time column, and none that could tell two periods apart. Add one, "
            "or write the monitor file with a source for each period."
        )
    values = sorted(rows[column].dropna().unique(), key=lambda value: (not _names_a_reference(value), value))
    shown = column if re.fullmatch("[a-z]+_[a-z_]+|year|period", column) else sql.name(column)
    conditions = [
        f"{shown} = {f'{value:.15g}' if isinstance(value, float) else sql.literal(value)}"
        for value in (values[0], values[-1])
    ]
    return [f"where = {json.dumps(condition, ensure_ascii=False)}" for condition in conditions], column
