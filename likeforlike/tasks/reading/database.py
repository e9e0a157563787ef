"""The scratch database in which a run works on rows."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from numpy.typing import NDArray

from likeforlike import sql
from likeforlike.errors import DataError, Error, SystemFault

MEMORY_LIMIT = "1GB"  # the rest of 2 GB is for the sample and its models; DuckDB spills to the scratch folder
MAX_THREADS = 8  # each needs its share of that memory


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection, self.scratch = connection, scratch
        self._serial = count()

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(statement).fetchall()

    def records(self, statement: str) -> list[dict[str, Any]]:
        rows = self.rows(statement)
        names = [column[0] for column in self.connection.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def value(self, statement: str) -> Any:
        return self.rows(statement)[0][0]

    def arrays(self, statement: str) -> dict[str, NDArray[Any]]:
        return dict(self.connection.execute(statement).fetchnumpy())  # type: ignore[arg-type]

    def types(self, relation: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.rows(f"describe select * from {relation}")}

    def fit_threads_to(self, columns: int) -> None:
        """Each thread holds a block of every column that it reads."""
        threads = self.value("select current_setting('threads')")
        self.rows(f"set threads = {max(min(threads, 1_200 // columns), 1)}")

    def fresh_name(self) -> str:
        return f"likeforlike_{next(self._serial)}"

    def keep(self, select: str, copy: bool) -> str:
        """Give a query a name, as a copy of its rows or as a view."""
        name = f"memory.main.{self.fresh_name()}"
        self.rows(f"create {'table' if copy else 'view'} {name} as {select}")
        return name


@contextmanager
def open_database(timezone: str = "UTC") -> Iterator[Database]:
    with TemporaryDirectory(prefix="likeforlike-") as scratch:
        settings: dict[str, Any] = {
            "memory_limit": MEMORY_LIMIT,
            "threads": min(os.cpu_count() or 1, MAX_THREADS),
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=settings) as connection, explained("Cannot read the log"):
            connection.execute(f"set TimeZone = {sql.literal(timezone)}")
            connection.execute("set enable_progress_bar = false; set parquet_metadata_cache = true")
            connection.execute("set perfect_ht_threshold = 20")
            # Files are local, so reading ahead gains nothing, and on a wide file it takes all the memory.
            connection.execute("set enable_external_file_cache = false; set disable_parquet_prefetching = true")
            yield Database(connection, Path(scratch))


@contextmanager
def explained(context: str, kind: type[Error] = DataError) -> Iterator[None]:
    """Turn DuckDB's errors into one line that says what was being done."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        lines = [line.strip() for line in str(error).split("\n\n")[0].splitlines()]
        cause = re.sub(r"^[A-Za-z ]+ Error: ", "", " ".join(lines[:2]))
        cause = re.sub(r"[^\s\"']*likeforlike[-_][\w/.-]+", "the log", cause)[:400]
        raise (SystemFault if isinstance(error, duckdb.OutOfMemoryException) else kind)(
            f"{context}: {cause}"
        ) from error
