"""The served monitors. A flow's parameter can only name one of these, so it is never a path or SQL."""

import json
from pathlib import Path

from likeforlike import monitor_file
from likeforlike.errors import Error, SettingsError, suggestion
from likeforlike.home import home
from likeforlike.monitor import Monitor
from likeforlike.tasks import files
from likeforlike.tasks.delivery import timetable


def register(path: Path, monitor: Monitor) -> None:
    entry = {"path": str(path.absolute()), "settings": monitor.written}
    files.write(home() / "served", {f"{monitor.slug}.json": json.dumps(entry).encode()})
    timetable.start(monitor)


def served() -> dict[str, Path]:
    return {entry.stem: entry for entry in sorted((home() / "served").glob("*.json"))}


def as_served(path: Path) -> Monitor | None:
    """The monitor that was served from this file, for when the file is broken."""
    slugs = [slug for slug, entry in served().items() if json.loads(entry.read_bytes())["path"] == str(path)]
    return look_up(slugs[0])[0] if slugs else None


def look_up(slug: str) -> tuple[Monitor, Error | None]:
    """The monitor as its file now stands. If that is broken: as it was served, so that someone can be told, and why."""
    entries = served()
    if slug not in entries:
        raise SettingsError(f"No monitor named {slug!r} is served from {home()}. {suggestion(slug, entries)}")
    entry = json.loads(entries[slug].read_bytes())
    path = Path(entry["path"])
    try:
        monitor = monitor_file.load(path)
        if monitor.slug != slug:
            raise SettingsError(f"{path} has a new name. Serve or deploy it again.")
    except Error as error:
        return monitor_file.validate(entry["settings"], path.parent), error
    return monitor, None
