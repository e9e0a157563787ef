"""Take a period's `where` apart, with DuckDB's own parser."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from likeforlike import sql
from likeforlike.errors import SettingsError
from likeforlike.tasks.reading.database import Database
from likeforlike.tasks.reading.text_files import folded

PREFIX = "SELECT 1 WHERE "


@dataclass(frozen=True)
class Condition:
    text: str
    columns: frozenset[str]  # folded


def parts_of(db: Database, where: str | None, period: str) -> list[Condition]:
    """The conditions that `where` joins with AND."""
    if not where:
        return []
    parsed = json.loads(db.value(f"select json_serialize_sql({sql.literal(PREFIX + where)})"))
    if parsed["error"] or len(parsed["statements"]) != 1 or "where_clause" not in parsed["statements"][0]["node"]:
        cause = parsed.get("error_message", where).splitlines()[0]
        raise SettingsError(f"{period}.where is not one SQL condition: {cause}")
    select = parsed["statements"][0]["node"]
    whole, found = select["where_clause"], []
    for part in whole["children"] if whole["type"] == "CONJUNCTION_AND" else [whole]:
        select["where_clause"] = part
        text = db.value(f"select json_deserialize_sql({sql.literal(json.dumps(parsed))})")
        found.append(Condition(text.removeprefix(PREFIX), frozenset(map(folded, _columns(part)))))
    return found


def _columns(tree: Any) -> Iterator[str]:
    if isinstance(tree, dict):
        yield from tree.get("column_names", [])[-1:]
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _columns(branch)


def defining_columns(db: Database, reference: str | None, current: str | None) -> set[str]:
    """The columns that tell the periods apart. A filter that both periods share does not."""
    own = set(parts_of(db, reference, "reference")) ^ set(parts_of(db, current, "current"))
    return {column for part in own for column in part.columns}


def scope(db: Database, reference: str | None, current: str | None, period_columns: set[str]) -> str | None:
    """The current period's filters, less those that only say which period it is."""
    before = parts_of(db, reference, "reference")
    choosing = set(map(folded, period_columns)).union(*(part.columns for part in before))
    kept = [part.text for part in parts_of(db, current, "current") if part in before or not part.columns & choosing]
    return " and ".join(kept) or None
