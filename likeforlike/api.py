"""The Python interface."""

from dataclasses import dataclass, fields
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from likeforlike import monitor_file
from likeforlike.errors import SettingsError, suggestion
from likeforlike.monitor import Columns, Monitor, Report, as_moment
from likeforlike.results import Findings
from likeforlike.tasks import files, sequence
from likeforlike.tasks.pages import render, tables
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.reading.sources import FrameSource


@dataclass(frozen=True, repr=False)
class Diagnosis(Findings):
    """The findings, able to show and save themselves."""

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.name!r}: {self.verdict}. {self.headline}>"

    def _repr_html_(self) -> str:
        return render.embedded(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The full tables by name: metrics, split, features, segments, slices, trend and any rows to export."""
        return tables.frames(self)

    def save(self, path: str | Path) -> Path:
        """Write the report as .html, .pdf or .json, by the path's suffix."""
        path = Path(path)
        files.write(path.parent, {path.name: render.document(self, path.suffix.lstrip(".").lower())})
        return path


def diagnose(monitor: str | Path, *, as_of: date | str | None = None, version: str | None = None) -> Diagnosis:
    """Diagnose a monitor file, seeing only what was known before `as_of`; or compare `version` with the one before."""
    try:
        moment = None if as_of is None else as_moment(as_of)
    except ValueError as error:
        raise SettingsError(f"as_of: {error}.") from None
    return _diagnosis(Job(monitor_file.load(monitor), moment, version))


def compare(
    reference: Any, current: Any, *, task: str, outcome: str, prediction: str, name: str = "model", **settings: Any
) -> Diagnosis:
    """Diagnose two pandas or Polars frames.

    Keywords are the monitor file's: those of its top level, such as `metric`, and of [columns] and [report].
    """
    sections = {"columns": Columns.model_fields, "report": Report.model_fields}
    top = {"metric", "tolerance", "timezone", "positive", "threshold", "horizon", "accept"}
    known = [*sorted(top), "trained_on", *(key for section in sections.values() for key in section)]
    if unknown := [key for key in settings if key not in known]:
        raise SettingsError(f"Unknown keyword {unknown[0]!r}. {suggestion(unknown[0], known)}")
    settings |= {"outcome": outcome, "prediction": prediction}
    written: dict[str, Any] = {
        "name": name,
        "task": task,
        **{key: value for key, value in settings.items() if key in top},
    }
    for title, section in sections.items():
        written[title] = {key: value for key, value in settings.items() if key in section}
    written["reference"] = {"source": {"path": "reference frame"}, "trained_on": settings.get("trained_on")}
    written["current"] = {"source": {"path": "current frame"}}
    monitor: Monitor = monitor_file.validate(written, Path.cwd())
    periods = {
        title: getattr(monitor, title).model_copy(update={"source": FrameSource(path=f"{title} frame", frame=frame)})
        for title, frame in (("reference", reference), ("current", current))
    }
    return _diagnosis(Job(monitor.model_copy(update=periods)))


def _diagnosis(job: Job) -> Diagnosis:
    found = sequence.diagnose(job)
    return Diagnosis(**{part.name: getattr(found, part.name) for part in fields(found)})
