"""CSV and JSON Lines files as a table of text, ready to be typed."""

import csv
import gzip
import io
import shutil
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TextIO, cast

from likeforlike import sql
from likeforlike.errors import DataError, SettingsError
from likeforlike.formats import clip
from likeforlike.limits import MAX_COLUMNS, MAX_FIELD_BYTES
from likeforlike.monitor import Source
from likeforlike.monitor_file import encoding_of
from likeforlike.tasks.reading.database import Database

HEAD_BYTES = 4_000_000
TITLE_LINES = 50
MAX_LINE_BYTES = 2_000_000
DELIMITERS = ",;\t|"


def folded(name: str) -> str:
    """A column's name without the differences that people do not see."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def check_width(columns: int, path: object) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Select fewer with source.query."
        )


@contextmanager
def _decoded(path: Path, source: Source) -> Iterator[TextIO]:
    with cast(IO[bytes], gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")) as raw:
        try:
            head = raw.read(HEAD_BYTES)
            raw.seek(0)
            # A character cut in two at the end of the head would rule UTF-8 out.
            encoding = source.encoding or encoding_of(
                head.rstrip(bytes(range(128, 256))) if len(head) == HEAD_BYTES else head
            )
            yield io.TextIOWrapper(raw, encoding)
        except UnicodeError:
            raise DataError(
                f'{path.name} is not {encoding} text throughout. Set source.encoding, such as "cp1252".'
            ) from None
        except LookupError:
            raise SettingsError(f"source.encoding: {source.encoding!r} is not an encoding.") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"Cannot read {path.name}: {error}.") from None


def line_of(paths: Sequence[Path], source: Source, value: str) -> str:
    """Where a value first stands, for a message."""
    for path in paths:
        with _decoded(path, source) as text:
            for number, line in enumerate(text, 1):
                start = line.find(value)
                if start >= 0 and not (line[:start][-1:] + line[start + len(value) :][:1]).isalnum():
                    return f" on line {number:,} of {path.name}"
    return ""


def _copy_from_header(db: Database, path: Path, source: Source, names: Sequence[str] | None) -> tuple[Path, str, int]:
    """A UTF-8 copy that starts at the header; the header; and the number of lines before it."""
    copy = db.scratch / db.fresh_name()
    with _decoded(path, source) as text, copy.open("w", encoding="utf-8") as out:
        head = [line.lstrip("\ufeff") for line in islice(iter(lambda: text.readline(MAX_LINE_BYTES), ""), TITLE_LINES)]
        if not "".join(head).strip():
            raise DataError(f"{path.name} is empty.")
        skip = 0 if names is None else max(range(len(head)), key=lambda place: _likeness(head[place], names))
        out.writelines(head[skip:])
        shutil.copyfileobj(text, out)
    return copy, "".join(head[skip:]), skip


def _likeness(line: str, names: Sequence[str]) -> tuple[int, int]:
    """The header has the most of the monitor's names; failing those, it is the first line that is full."""
    cells = [folded(cell.strip(' "\n')) for cell in line.translate(dict.fromkeys(map(ord, DELIMITERS), ",")).split(",")]
    named = len(set(cells) & set(map(folded, names)))
    return named, sum(map(bool, cells)) > 2


def read_csv(db: Database, path: Path, source: Source, names: Sequence[str]) -> str:
    """A table of the file's cells as trimmed text, without title, empty and footer rows."""
    copy, head, skipped = _copy_from_header(db, path, source, names)
    start = db.scratch / db.fresh_name()
    start.write_text(head.split("\n")[0], encoding="utf-8")
    check_width(max(map(head.split("\n")[0].count, DELIMITERS)) + 1, path.name)
    delimiter = db.value(f"select Delimiter from sniff_csv({sql.literal(start)}, all_varchar = true, header = true)")
    try:
        header = [
            cell.strip() for cell in next(csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise DataError(f"The header of {path.name} is not CSV: {error}.") from None
    for name in names:
        if [folded(cell) for cell in header].count(folded(name)) > 1:
            raise DataError(f"{path.name} has two columns named {name!r}. Rename one.")
    rejects = db.fresh_name()
    reading = {"path": copy, "header": header, "delimiter": delimiter, "rejects": rejects, "longest": MAX_LINE_BYTES}
    table = db.keep(sql.render("csv_cells", **reading), copy=True)
    copy.unlink()
    _check_rejected(
        db.rows(f"select line + {skipped}, error_type::varchar, csv_line from {rejects} order by line"),
        path,
        delimiter,
        len(header),
    )
    return table


def _check_rejected(rejected: list[tuple[int, str, str]], path: Path, delimiter: str, columns: int) -> None:
    """A few lines of one cell are notes. Any other line that does not fit the header is refused."""
    notes = set()
    for line, kind, text in rejected:
        place, text = f"Line {line:,} of {path.name}", text.strip()
        if "SIZE" in kind:
            raise DataError(
                f"{place} is too long; the limits are {MAX_LINE_BYTES:,} bytes a line and {MAX_FIELD_BYTES:,} a field."
            )
        notes.add(line)
        cells = text.rstrip(delimiter)
        is_data = delimiter in cells or max(map(cells.count, DELIMITERS)) >= max(columns - 1, 3)
        if is_data or len(notes) > TITLE_LINES:
            problem = "has an unclosed quote" if "QUOTE" in kind else f"does not have the header's {columns} columns"
            raise DataError(
                f"{place} {problem}: {clip(text, 80)!r}. "
                f'Separate the cells with "{delimiter}", and put quotes round values that hold it.'
            )


def read_json(db: Database, path: Path, source: Source) -> str:
    """As `read_csv`. Scalars are read as text, so that DuckDB guesses no date format."""
    copy, _, _ = _copy_from_header(db, path, source, None)
    options = f"{sql.literal(copy)}, format = 'auto', records = true"
    types = db.types(f"read_json({options}, map_inference_threshold = -1, field_appearance_threshold = 0)")
    # Those types come from the first records. Listing every key is much quicker than typing every record.
    objects = f"read_json_objects({sql.literal(copy)}, format = 'auto')"
    keys = db.rows(f"select unnest(keys) from (select distinct json_keys(json) as keys from {objects})")
    types |= {name: "varchar" for (name,) in sorted(keys) if name not in types}
    check_width(len(types), path.name)
    nested = {name: kind for name, kind in types.items() if kind.endswith((")", "]"))}
    return db.keep(sql.render("json_cells", options=options, names=list(types), nested=nested), copy=True)
