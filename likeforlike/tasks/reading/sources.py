"""The one way in: DuckDB files, Parquet, CSV, JSON Lines, globs and frames, each as a typed relation."""

import glob
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from pydantic import Field

from likeforlike import sql
from likeforlike.errors import Busy, DataError, SettingsError, suggestion
from likeforlike.monitor import Columns, Source
from likeforlike.tasks.reading import text_files
from likeforlike.tasks.reading.database import Database, explained
from likeforlike.tasks.reading.text_columns import Typist
from likeforlike.tasks.reading.text_files import folded

LOCK_WAIT_SECONDS = 20
SMALL_BYTES = 20_000_000
FORMATS = {
    "parquet": {".parquet", ".pq", ".parq"},
    "csv": {".csv", ".tsv", ".txt", ".psv", ".tab"},
    "json": {".jsonl", ".ndjson", ".json"},
    "duckdb": {".duckdb", ".db", ".ddb"},
}
NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BIGNUM|DECIMAL\(\d+,\s?\d+\)")
CATEGORY = re.compile(r'VARCHAR|BOOLEAN|UUID|ENUM\(.*\)|"NULL"', re.DOTALL)
TIME = re.compile(r"DATE|TIMESTAMP(_\w+| WITH TIME ZONE)?")


class FrameSource(Source):
    frame: Any = Field(exclude=True)


@dataclass(frozen=True)
class Listed:
    relation: str
    is_view: bool
    columns: list[str]


@dataclass
class Table:
    label: str
    relation: str
    types: dict[str, str]
    is_settled: bool  # it holds no lock and gives the same rows each time, so it need not be copied
    cautions: list[str] = field(default_factory=list)
    is_stored: bool = False  # it is a table in a user's database, which we hold open

    def find(self, name: str | None) -> str | None:
        """The column that a name means, whatever its case and padding."""
        if name is None or name in self.types:
            return name
        return next((column for column in self.types if folded(column) == folded(name)), None)

    def require(self, name: str, setting: str) -> str:
        if column := self.find(name):
            return column
        raise SettingsError(f"{setting}: {self.label} has no column {name!r}. {suggestion(name, self.types)}")

    def label_of(self, column: str, prefix: str = "") -> str:
        """SQL for a column's values as text, the same however they are stored."""
        return as_label(prefix + sql.name(column), self.types[column])


def as_label(cell: str, kind: str) -> str:
    if kind in ("FLOAT", "DOUBLE") or kind.startswith("DECIMAL"):
        whole = f"{cell} = trunc({cell}) and abs({cell}) < 1e18"
        return f"case when {whole} then {cell}::bigint::varchar when not isnan({cell}) then {cell}::varchar end"
    return f"nullif({cell}, '')" if kind == "VARCHAR" else f"{cell}::varchar"


class Sources:
    """Opens each source once, and lets go of every database together."""

    def __init__(self, db: Database, folder: Path, columns: Columns | None, task: str = "") -> None:
        self.db, self.folder, self.columns, self.task = db, folder, columns, task
        self._tables: dict[object, Table] = {}
        self._attached: dict[Path, str] = {}
        self._files_in_use: dict[Path, tuple[int, int]] = {}
        db.rows(f"set file_search_path = {sql.literal(folder)}")

    def open(self, source: Source, id_column: str | None = None) -> Table:
        key = id(source) if isinstance(source, FrameSource) else source
        if key not in self._tables:
            with explained(f"Cannot read {source.path}"):
                self._tables[key] = self._open(source, id_column)
        return self._tables[key]

    def release(self) -> None:
        for alias in self._attached.values():
            self.db.rows(f"detach {sql.name(alias)}")
        self._attached.clear()

    def check_unchanged(self) -> None:
        """Parquet is read in place, query after query, so it must not have changed on the way."""
        for path, stamp in self._files_in_use.items():
            if not path.exists() or _stamp(path) != stamp:
                raise Busy(f"{path.name} changed while it was being read. Run again.")

    def _open(self, source: Source, id_column: str | None) -> Table:
        db, paths = self.db, [] if isinstance(source, FrameSource) else self.files(source)
        kind = format_of(paths[0], source) if paths else "frame"
        if source.table and kind != "duckdb":
            raise SettingsError(f"source.table is for DuckDB files, and {source.path} is not one. Remove it.")
        is_stored = False
        if isinstance(source, FrameSource):
            relation = db.fresh_name()
            db.connection.register(relation, source.frame)
        elif kind == "duckdb":
            relation, is_stored = self._in_database(paths, source)
        elif kind == "parquet":
            relation = f"read_parquet({sql.literal([glob.escape(str(path)) for path in paths])}, union_by_name = true)"
        else:
            names = list(self.columns.roles.values()) if self.columns else []
            read = partial(text_files.read_csv, names=names) if kind == "csv" else text_files.read_json
            parts = [read(db, path, source) for path in paths]
            relation = "(" + " union all by name ".join(f"select * from {part}" for part in parts) + ")"
        is_text = kind in ("csv", "json")
        # A small Parquet file is quicker to copy once than to decode for each query.
        in_place = kind == "parquet" and sum(path.stat().st_size for path in paths) > SMALL_BYTES
        table = Table(source.path, relation, db.types(relation), in_place, is_stored=is_stored)
        self._files_in_use |= {path: _stamp(path) for path in paths if in_place}
        db.fit_threads_to(len(table.types))
        locate = partial(text_files.line_of, paths if is_text else [], source)
        if is_text:
            table = self._typed(table, Typist(db, relation, source, locate), id_column, every_column=True)
        if source.query and kind != "duckdb":
            relation = self._selected(
                f"with log as (select * from {table.relation}) select * from (\n{_select(source.query)}\n)"
            )
            table = Table(source.path, relation, db.types(relation), True, table.cautions)
        text_files.check_width(len(table.types), source.path)
        return self._typed(table, Typist(db, table.relation, source, locate), id_column, every_column=False)

    def files(self, source: Source) -> list[Path]:
        if "://" in source.path:
            raise SettingsError(f"source.path {source.path!r} is an address. Give a file on this machine.")
        written = Path(source.path.replace("\\", "/")).expanduser()
        path = self.folder / written
        if path.is_file():
            return [path]
        pattern = f"{glob.escape(str(written))}/**/*.parquet" if path.is_dir() else str(written)
        found = sorted(self.folder / name for name in glob.glob(pattern, root_dir=self.folder, recursive=True))  # noqa: PTH207
        if found := [path for path in found if path.is_file()]:
            return found
        nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise SettingsError(f"No file matches {path}. {suggestion(path.name, nearby) if nearby else ''}".strip())

    def _in_database(self, paths: Sequence[Path], source: Source) -> tuple[str, bool]:
        """The relation, and whether it is a table rather than a view or a query."""
        if len(paths) > 1:
            raise SettingsError(f"{source.path} matches {len(paths)} databases. Name one.")
        alias = self._attach(paths[0].resolve())
        if source.query:
            return self._selected_in(alias, _select(source.query)), False
        tables = self.tables(paths[0])
        wanted = source.table or (next(iter(tables)) if len(tables) == 1 else "")
        for name, listed in tables.items():
            if folded(wanted).replace('"', "").removeprefix("main.") == folded(name):
                # Only from inside its database can a view in another schema see the tables of main.
                if listed.is_view and "." in name:
                    return self._selected_in(alias, f"select * from {listed.relation}"), False
                return listed.relation, not listed.is_view
        problem = f"has no table {wanted!r}" if wanted else "needs source.table or source.query"
        raise SettingsError(f"{source.path} {problem}. {suggestion(wanted, tables)}")

    def tables(self, path: Path) -> dict[str, Listed]:
        """Each table and view in a database, by name."""
        alias = self._attach(path.resolve())
        found = {}
        for schema, name, is_view, columns in self.db.rows(sql.render("tables", database=alias)):
            relation = ".".join(map(sql.name, (alias, schema, name)))
            found[name if schema == "main" else f"{schema}.{name}"] = Listed(relation, is_view, columns)
        return found

    def _selected_in(self, alias: str, select: str) -> str:
        self.db.rows(f"use {sql.name(alias)}")
        try:
            return self._selected(select)
        finally:
            self.db.rows("use memory")

    def _selected(self, select: str) -> str:
        with explained("The source's query failed", SettingsError):
            return self.db.keep(f"select * from (\n{select}\n)", copy=True)

    def _attach(self, path: Path) -> str:
        # Under its own name, as the queries and views written for it expect.
        taken = {"memory", "main", "system", "temp", *self._attached.values()}
        alias = self.db.fresh_name() if path.stem.lower() in taken else path.stem
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while path not in self._attached:
            try:
                self.db.rows(f"attach {sql.literal(path)} as {sql.name(alias)} (type duckdb, read_only)")
                self._attached[path] = alias
            except duckdb.IOException as error:
                if "lock" not in str(error).replace(str(path), "").lower().split():
                    raise
                if time.monotonic() > deadline:
                    raise Busy(
                        f"{path.name} is locked by a process that is writing to it, and still was after "
                        f"{LOCK_WAIT_SECONDS} s. Run again when that has finished."
                    ) from None
                time.sleep(0.25)
        return self._attached[path]

    def _typed(self, table: Table, typist: Typist, id_column: str | None, every_column: bool) -> Table:
        """Type the text columns: all of a text file's, and otherwise those whose role needs a number or a time."""
        columns = self.columns or Columns(outcome="", prediction="")

        def found(*names: str | None) -> set[str]:
            return {column for name in names if (column := table.find(name))}

        times = found(columns.time, columns.known_at)
        numbers = found(columns.weight, columns.exposure, *columns.probabilities.values())
        numbers |= found(columns.outcome, columns.prediction) if self.task == "regression" else set()
        as_written = found(columns.id, id_column, columns.cluster, columns.version, *columns.categorical)
        as_written |= found(columns.outcome, columns.prediction) if self.task == "multiclass" else set()
        open_to_typing = numbers | (found(columns.prediction) if self.task == "binary" else set())
        texts = [name for name, kind in table.types.items() if kind == "VARCHAR" and name not in times | as_written]
        typed = typist.values(
            [name for name in texts if every_column or name in open_to_typing], numbers, found(*columns.segments)
        )
        typed |= {name: typist.time(name) for name in times if not TIME.fullmatch(table.types[name])}
        if not typed and not every_column:
            return table
        cells = ", ".join(f"{typed.get(name, sql.name(name))} as {sql.name(name)}" for name in table.types)
        select = f"select {cells} from {table.relation}"
        relation = self.db.keep(select, copy=True) if every_column else f"({select})"
        return Table(table.label, relation, self.db.types(relation), every_column, table.cautions + typist.cautions)


def format_of(path: Path, source: Source) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    for kind, suffixes in FORMATS.items():
        if suffix in suffixes:
            return kind
    if source.table or source.query:
        return "duckdb"
    raise DataError(f"Cannot read {path.name}. Save it as .parquet, .csv, .jsonl or .duckdb.")


def _select(query: str) -> str:
    with explained("source.query is not valid SQL", SettingsError):
        statements = duckdb.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise SettingsError("source.query must be one select statement.")
    ends = [place for place, _ in duckdb.tokenize(query) if query.encode()[place : place + 1] == b";"]
    return query.encode()[: min(ends, default=None)].decode()


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns
