"""News without a report: a failure, a stale log, or a release that has no rows yet."""

import json
import re
from dataclasses import dataclass

import duckdb

from likeforlike.errors import EmptyPeriod, Error
from likeforlike.formats import clip
from likeforlike.monitor import Monitor
from likeforlike.tasks.reading.periods import Job

FAILED = "failed"
QUOTED = re.compile(r"""(?<!\w)(?<![Cc]olumn )('(?:[^'\\]|\\.)*'|"[^"]*'[^"]*")""")  # as repr writes text
NEVER_QUOTE_ROWS = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.ParserException,
)
SEE_THE_LOG = "Its details could quote the data, so they are only in the run's log."


@dataclass(frozen=True)
class Notice:
    verdict: str
    title: str
    text: str
    size: str
    is_stale: bool = False

    @classmethod
    def of(cls, job: Job, error: BaseException) -> "Notice":
        cause = clip(_without_data(error, job.monitor), 1000)
        if isinstance(error, EmptyPeriod) and error.period == "current":
            if job.release is not None:
                text = f"{cause} A report will follow when it has."
                return cls("awaiting_outcomes", "The new version has no rows yet", text, "no rows yet")
            if job.monitor.current.last:
                text = f"{cause} Nothing is known of the model until rows arrive."
                return cls(FAILED, "The log has gone stale", text, "no new rows", is_stale=True)
        text = f"{cause} This says nothing about the model's health."
        return cls(FAILED, "The run failed, so there is no verdict", text, "no verdict")


def _without_data(error: BaseException, monitor: Monitor) -> str:
    """The message as it may travel by email: it quotes only column names and the monitor's own settings."""
    if not isinstance(error, Error):
        return f"An unexpected {type(error).__name__} stopped it. {SEE_THE_LOG}"
    text, cause = str(error), error.__cause__
    if isinstance(cause, duckdb.Error) and not isinstance(cause, NEVER_QUOTE_ROWS):
        return f"{text.partition(': ')[0]}: {type(cause).__name__}. {SEE_THE_LOG}"
    settings = json.dumps(monitor.written)
    text = re.sub(r" (Did you mean|Choose from) ['\"].*", "", text)
    return QUOTED.sub(lambda found: found[0] if json.dumps(found[0][1:-1]) in settings else "(not shown)", text)
