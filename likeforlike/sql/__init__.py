"""The queries, one a file. They are Jinja templates, because the columns are known only at run time."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(value: object) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    if value is None:
        return "null"
    if isinstance(value, float):
        return f"'{float(value)!r}'::double"
    if isinstance(value, int):
        return str(value)
    text = value.isoformat(" ") if isinstance(value, datetime) else str(value)
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


_environment = Environment(
    loader=PackageLoader("likeforlike", "sql"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters.update(name=name, literal=literal)


def render(query: str, **values: object) -> str:
    return _environment.get_template(f"{query}.sql").render(values)
