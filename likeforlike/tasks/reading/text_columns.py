"""Give text columns their types, strictly: where a cell could mean two things, say so rather than guess."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from likeforlike import sql
from likeforlike.errors import DataError
from likeforlike.formats import clip, count
from likeforlike.limits import MAX_FIELD_BYTES
from likeforlike.monitor import Source
from likeforlike.tasks.reading.database import Database

MISSING_WORDS = ["", "na", "n/a", "#n/a", "null", "none", "nil", "nat", "-", "–", "—", "?", ".", "\\n", "<na>"]
FIRST_ROWS = 4_096
MOSTLY = 0.9  # a column with this share of numbers is a numeric one with some bad cells
DATES = [
    "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y",
    "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
]  # fmt: skip
CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def check_field_size(column: str, longest: int) -> None:
    if longest > MAX_FIELD_BYTES:
        raise DataError(f"Column {column!r} has a value of {longest:,} bytes; the limit is {MAX_FIELD_BYTES:,}.")


def _number(cell: str, mark: str) -> str:
    """SQL that reads a cell with this decimal mark, as spreadsheets write numbers; null if it is not one."""
    groups = ("," if mark == "." else ".") + " '’\u00a0\u202f"
    bare = f"regexp_replace(replace({cell}, '−', '-'), '[\\s\u00a0]*[$€£¥%][\\s\u00a0]*', '', 'g')"
    bare = f"regexp_replace({bare}, '^\\((.*)\\)$|^(.*)-$', '-\\1\\2')"
    shape = f"(?i)[+-]?(([1-9]\\d{{0,2}}([{groups}]\\d{{3}})+|\\d*)([{mark}]\\d*)?(e[+-]?\\d+)?|nan|inf|infinity)"
    digits = f"replace(regexp_replace({bare}, {sql.literal(f'[{groups}]')}, '', 'g'), ',', '.')"
    # Moving the point in the text keeps 12.3% exactly 0.123.
    scaled = f"{digits} || case when contains({cell}, '%') then 'e-2' else '' end"
    return f"case when regexp_full_match({bare}, {sql.literal(shape)}) then try_cast({scaled} as double) end"


@dataclass
class Typist:
    """Works out the SQL that types the text columns of one relation."""

    db: Database
    relation: str
    source: Source
    locate: Callable[[str], str]
    cautions: list[str] = field(default_factory=list)

    def _refuse(self, column: str, value: str, problem: str) -> DataError:
        return DataError(f"Column {column!r} holds {clip(value)!r}{self.locate(value)}, {problem}")

    def values(self, columns: list[str], numbers: Collection[str], segments: Collection[str]) -> dict[str, str]:
        """SQL for each column that is not text after all. Those in `numbers` must be numeric."""
        if not columns:
            return {}
        typed, forms, marks = {}, {}, set()
        for column, traits in self._traits(columns).items():
            cell, has_point = sql.name(column), "point" in traits
            if _is_plain(traits) and (self.source.decimal != "," or not has_point):
                typed[column] = f"{cell}::double"
                marks |= {"."} if has_point else set()
                continue
            readings = {"with_point": _number("cell", "."), "with_comma": _number("cell", ",")}
            query = sql.render(
                "number_forms", relation=self.relation, column=cell, missing_words=MISSING_WORDS, **readings
            )
            forms[column] = form = self.db.records(query)[0]
            marks |= {_settled_mark(form)} - {""}
        for column, form in forms.items():
            is_code = form["has_leading_zero"] or (
                form["has_trailing_zero"] and (form["has_uneven_places"] or column in segments)
            )
            if column in numbers or (_is_numeric(form) and not is_code):
                typed[column] = self._numeric(column, form, marks, column in numbers)
            elif form["is_boolean"]:
                typed[column] = f"try_cast({sql.name(column)} as boolean)"
            elif form["is_time"] and column not in segments:
                typed[column] = self.time(column, strict=False)
        return typed

    def _traits(self, columns: list[str]) -> dict[str, set[str]]:
        """The first rows show most of a column's traits, and then the rest need not be searched for those."""
        traits: dict[str, set[str]] = {column: set() for column in columns}
        for relation in (f"(select * from {self.relation} limit {FIRST_ROWS})", self.relation):
            asked = {sql.name(column): sorted(_undecided(known)) for column, known in traits.items()}
            (row,) = self.db.rows(sql.render("text_profile", relation=relation, asked=asked))
            for column, longest, found in zip(columns, row[::2], row[1::2], strict=True):
                check_field_size(column, longest)
                traits[column].update(filter(None, found))
        return traits

    def _numeric(self, column: str, form: dict[str, Any], marks: set[str], strict: bool) -> str:
        mark = self.source.decimal or _settled_mark(form) or ("".join(marks) if len(marks) == 1 else "")
        # 1.050 among other numbers of three places is a decimal. Beside 980, it may be over a thousand.
        if not mark and form["ambiguous"] and ("," in form["ambiguous"] or form["has_bare_integers"]):
            raise self._refuse(
                column, form["ambiguous"], 'which could be read two ways. Set source.decimal to "," or ".".'
            )
        name = "with_comma" if mark == "," else "with_point"
        if (bad := form[f"not_{name}"]) is not None:
            if strict:
                raise self._refuse(
                    column, bad, "which is not a number. Correct it, leave it empty, or set source.decimal."
                )
            unread = count(form["filled"] - form[name], "cell")
            self.cautions.append(
                f"{clip(column)}: {unread} could not be read as a number, "
                f"the first{self.locate(bad) or ' in order'}; counted as missing."
            )
        return _number(sql.name(column), mark or ".")

    def time(self, column: str, strict: bool = True) -> str:
        """SQL for the column as a time. Where it is not `strict`, a column that is not clearly one stays text."""
        cell = f"trim({sql.name(column)}::varchar)"
        values = self.db.keep(
            (
                f"select distinct {cell} as cell from {self.relation} where lower({cell}) not in "
                f"{sql.literal(MISSING_WORDS)}"
            ),
            True,
        )
        readings = self._time_readings(values)
        some = f"(select cell from {values} order by hash(cell) limit 200)"
        (hits,) = self.db.rows(f"select {', '.join(f'count({reading})' for reading in readings)} from {some}")
        likely = [reading for reading, found in zip(readings, hits, strict=True) if found == max(hits)]
        misses = {
            reading: self.db.value(f"select min(cell) from {values} where {reading} is null")
            for reading in likely[: 3 if max(hits) else 1]
        }
        fitting = [reading for reading, miss in misses.items() if miss is None]
        doubtful = next(filter(None, (
            self.db.value(f"select min(cell) from {values} where {fitting[0]} <> {other}") for other in fitting[1:]
        )), None)  # fmt: skip
        if fitting and not doubtful:
            return fitting[0].replace("cell", cell)
        if not strict:
            return sql.name(column)
        fix = 'Set source.date_format, such as "%d/%m/%Y" or "%m/%d/%Y".'
        if doubtful:
            raise self._refuse(column, doubtful, f"and no row settles which part is the day. {fix}")
        raise self._refuse(column, misses[likely[0]], f"which is not a time in the column's format. {fix}")

    def _time_readings(self, values: str) -> list[str]:
        def written_as(date: str) -> str:
            formats = [date + clock for clock in ([""] if "%H" in date or "%I" in date else CLOCKS)]
            # %Y also reads a two-digit year, as one in the first century.
            return (
                f"try(case when year(strptime(cell, {sql.literal(formats)})) > 999 then strptime(cell, "
                f"{sql.literal(formats)}) end)"
            )

        zoned = self.db.value(f"select bool_or(regexp_matches(cell, ':\\d\\d(\\.\\d+)? ?[A-Za-z+-]')) from {values}")
        standard = (
            f"case when regexp_matches(cell, '^\\d{{4}}-') then try_cast(cell as "
            f"{'timestamptz' if zoned else 'timestamp'}) end"
        )
        epoch = "case when regexp_full_match(cell, '1\\d{9}(\\.\\d+)?') then to_timestamp(cell::double) "
        epoch += "when regexp_full_match(cell, '1\\d{12}(\\.0)?') then to_timestamp(cell::double / 1000) end"
        serial = "case when regexp_full_match(cell, '[3-6]\\d{4}(\\.\\d+)?') "  # a spreadsheet's count of days
        serial += "then timestamp '1899-12-30' + to_seconds(round(cell::double * 86400)) end"
        dates = [self.source.date_format] if self.source.date_format else DATES
        return [standard, *map(written_as, dates), epoch, serial]


def _undecided(traits: set[str]) -> set[str]:
    """The traits that could still change how a column is read."""
    if "not_plain" in traits:
        return set()
    asked = {"not_plain", "point", "point_is_decimal", "many_values"}
    return (asked if "many_values" in traits else asked | {"trailing_zero"}) - traits


def _is_plain(traits: set[str]) -> bool:
    """Whether every cell is beyond doubt a number: not a code like 007, a version like 1.10, or 1.250 for 1250."""
    may_be_version = "trailing_zero" in traits and "many_values" not in traits
    return "not_plain" not in traits and not may_be_version and ("point" not in traits or "point_is_decimal" in traits)


def _is_numeric(form: dict[str, Any]) -> bool:
    return bool(max(form["with_point"], form["with_comma"]) >= MOSTLY * form["filled"] > 0)


def _settled_mark(form: dict[str, Any]) -> str:
    if not _is_numeric(form) or form["with_point"] == form["with_comma"]:
        return ""
    return "." if form["with_point"] > form["with_comma"] else ","
