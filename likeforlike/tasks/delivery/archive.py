"""Run history: one immutable folder for each run, published by one rename."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from likeforlike.errors import SystemFault, Unwritable
from likeforlike.home import home
from likeforlike.tasks import files
from likeforlike.tasks.pages import render

FORMAT_VERSION = 1
MESSAGE = "message.eml"
Mode = Literal["send", "defer", "quiet"]  # a deferred run is listed in the next email; a quiet one never is


@dataclass(frozen=True)
class Run:
    """The contents of run.json. A failure, or a release with no rows yet, is a run without a report."""

    sequence: int
    key: str  # the same for the same data and settings
    monitor: str
    slug: str
    as_of: str
    created: str
    mode: Mode
    verdict: str
    direction: str | None
    title: str
    headline: str
    size: str
    release: str | None
    is_stale: bool
    has_report: bool
    fingerprint: str | None
    code_version: str
    settings: dict[str, Any]
    format_version: int = FORMAT_VERSION

    @property
    def id(self) -> str:
        return f"{self.as_of[:10]}-{self.sequence:05d}-{self.key[:8]}"

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.as_of)

    @property
    def age(self) -> timedelta:
        return datetime.now(UTC) - datetime.fromisoformat(self.created)

    @property
    def folder(self) -> Path:
        return folder_of(self.slug) / "runs" / self.id

    @property
    def has_message(self) -> bool:
        return (self.folder / MESSAGE).exists()

    @property
    def state(self) -> str:
        """What a reader would call the news."""
        return ", ".join(filter(None, ["stale log" * self.is_stale, self.verdict.replace("_", " "), self.direction]))

    @property
    def summary(self) -> str:
        return f"{self.state} ({self.size})"


def folder_of(slug: str) -> Path:
    return home() / "monitors" / slug


@contextmanager
def locked(folder: Path, timeout: float = -1) -> Iterator[None]:
    """The operating system frees the lock when its holder dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", timeout=timeout)
        lock.acquire()
    except TimeoutError:
        raise
    except OSError as error:
        raise Unwritable.of(folder, error, "Set LIKEFORLIKE_HOME.") from None
    try:
        yield
    finally:
        lock.release()


def runs(slug: str) -> list[Run]:
    """In the order that they were made."""
    found = []
    for path in (folder_of(slug) / "runs").glob("*/run.json"):
        try:
            record = json.loads(path.read_bytes())
        except ValueError:
            raise SystemFault(f"{path} is damaged. Restore it, or move its folder away.") from None
        if record["format_version"] > FORMAT_VERSION:
            raise SystemFault(f"{path} was written by a newer likeforlike. Upgrade this one.")
        found.append(Run(**record))
    return sorted(found, key=lambda run: run.sequence)


def history() -> tuple[dict[str, list[Run]], list[SystemFault]]:
    """Each monitor's runs, by the date that they are about; and why any monitor's cannot be read."""
    found, faults = {}, []
    for folder in sorted((home() / "monitors").glob("*")):
        try:
            found[folder.name] = sorted(runs(folder.name), key=lambda run: run.as_of[:10])
        except SystemFault as fault:
            faults.append(fault)
    return {slug: past for slug, past in found.items() if past}, faults


def archive(run: Run, contents: dict[str, bytes]) -> None:
    """The report and its unsent email appear together or not at all. The caller holds the monitor's lock."""
    for abandoned in run.folder.parent.glob(f"{files.DRAFT}*"):
        shutil.rmtree(abandoned)
    files.publish(run.folder, contents | {"run.json": json.dumps(asdict(run), indent=1).encode()})


def write_index() -> Path:
    with locked(home()):
        monitors, faults = history()
        page = render.template("index.html", monitors=monitors, faults=faults)
        return files.write(home(), {"index.html": page.encode()})[0]
