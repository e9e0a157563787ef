"""The features, with one kind each across both periods."""

from dataclasses import dataclass, field

from likeforlike import sql
from likeforlike.errors import SettingsError, suggestion
from likeforlike.monitor import Monitor
from likeforlike.results import Mismatch, SetAside
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.sources import CATEGORY, NUMBER, TIME, Table
from likeforlike.tasks.reading.text_files import folded


@dataclass(frozen=True)
class Column:
    name: str
    key: str  # its name in log_rows
    is_number: bool
    is_segment: bool = False

    def read_from(self, table: Table) -> str:
        column = table.require(self.name, "columns.features")
        return f"try_cast({sql.name(column)} as double)" if self.is_number else table.label_of(column)


@dataclass
class Schema:
    features: list[Column] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)


def check_names(monitor: Monitor, tables: tuple[Table, Table], outcomes: Table | None) -> None:
    """Refuse a name that the log does not have."""
    columns, (reference, current) = monitor.columns, tables
    named = [*columns.roles.items(), *(("probabilities", name) for name in columns.probabilities.values())]
    for setting in ("segments", "features", "categorical", "ignore"):
        named += [(setting, name) for name in getattr(columns, setting) or ()]
    for setting, name in named:
        if outcomes and setting in ("outcome", "known_at"):
            if not (setting == "known_at" and current.find(name)):
                outcomes.require(name, f"columns.{setting}")
        elif setting in ("prediction", "probabilities"):
            current.require(name, f"columns.{setting}")
            reference.require(name, f"columns.{setting}")
        elif setting == "outcome" or not current.find(name):
            reference.require(name, f"columns.{setting}")
    declared = [*monitor.reference.definitions.items(), *monitor.current.definitions.items()]
    known = [name for key, value in declared for name in (value if isinstance(value, dict) else [key])]
    known += [*reference.types, *current.types, *columns.roles.values()]
    if unknown := [name for name in monitor.accept if folded(name) not in map(folded, known)]:
        raise SettingsError(
            f"accept: {unknown[0]!r} is neither a column nor a definition. {suggestion(unknown[0], known)}"
        )


def shared_schema(db: Database, monitor: Monitor, tables: tuple[Table, Table], defining: set[str]) -> Schema:
    columns, (reference, current), schema = monitor.columns, tables, Schema()
    taken = {*columns.roles.values(), *columns.probabilities.values(), *columns.ignore, *defining}
    default = [name for table in tables for name in table.types if folded(name) not in set(map(folded, taken))]
    names: dict[str, str] = {}
    spelling = {folded(name): name for name in columns.segments}
    for name in (*(default if columns.features is None else columns.features), *columns.segments):
        names.setdefault(folded(name), spelling.get(folded(name), name))

    for role in ("weight", "exposure"):
        if (name := getattr(columns, role)) and not (reference.find(name) and current.find(name)):
            schema.mismatches.append(Mismatch(name, "schema", f"only one period has this {role} column"))
    for key, name in names.items():
        before, now = reference.find(name), current.find(name)
        if not now:
            schema.mismatches.append(
                Mismatch(name, "schema", "the reference has this column, and the current period does not")
            )
        elif not before:
            schema.set_aside.append(SetAside(name, "the reference does not have it"))
        else:
            kinds = [_kind(table.types[column]) for table, column in ((reference, before), (current, now))]
            is_segment, is_code = key in spelling, key in map(folded, columns.categorical)
            if set(kinds) == {"number", "category"} and not is_code:
                kinds = _reconciled(db, [(reference, before), (current, now)])
            if is_code or (is_segment and kinds == ["date", "date"]):
                kinds = ["category", "category"]
            if kinds[0] != kinds[1]:
                schema.mismatches.append(Mismatch(name, "schema", f"it held a {kinds[0]}, and now holds a {kinds[1]}"))
            elif kinds[0] in ("number", "category"):
                schema.features.append(Column(name, f"f{len(schema.features)}", kinds[0] == "number", is_segment))
            else:
                schema.set_aside.append(SetAside(name, f"it is a {kinds[0]}"))
    return schema


def _kind(column_type: str) -> str:
    kinds = {"number": NUMBER, "category": CATEGORY, "date": TIME}
    other = "list or structure" if column_type.endswith((")", "]")) else f"value of type {column_type}"
    return next((kind for kind, pattern in kinds.items() if pattern.fullmatch(column_type)), other)


def _reconciled(db: Database, columns: list[tuple[Table, str]]) -> list[str]:
    """Sources store the same values in different types, so let the values say what each holds."""
    kinds = []
    for table, column in columns:
        cell = table.label_of(column)
        ((filled, numbers, padded),) = db.rows(
            f"select count({cell}), count(try_cast({sql.name(column)} as double)), "
            f"bool_or(regexp_matches({cell}, '^0\\d')) from {table.relation}"
        )
        kinds.append(
            "" if not filled else "number" if numbers == filled and not padded else "code" if numbers else "category"
        )
    if "code" in kinds:
        return ["category", "category"]
    return [kind or other or "category" for kind, other in zip(kinds, kinds[::-1], strict=True)]
