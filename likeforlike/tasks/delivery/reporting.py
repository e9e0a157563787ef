"""One run of one monitor, from the log to the archive. A failure is archived, and so emailed, like a report."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from likeforlike.errors import DataError, EmptyPeriod, Error
from likeforlike.formats import clip, one_line
from likeforlike.results import Findings
from likeforlike.tasks.delivery import archive, messages
from likeforlike.tasks.delivery.archive import MESSAGE, Mode, Run
from likeforlike.tasks.delivery.messages import FAILED
from likeforlike.tasks.pages import render
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.sequence import Step, diagnose, directly

UNSETTLED = ("awaiting_outcomes", "inconclusive", FAILED)
FOLLOW_UP_FOR = timedelta(days=400)


@dataclass(frozen=True)
class Outcome:
    run: Run
    is_new: bool
    error: Exception | None = None


@dataclass(frozen=True)
class Notice:
    """News without a report."""

    verdict: str
    title: str
    text: str
    size: str
    is_stale: bool = False

    @classmethod
    def of(cls, job: Job, error: BaseException) -> "Notice":
        cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        cause = clip(error.without_data if isinstance(error, DataError) else cause, 1000)
        if isinstance(error, EmptyPeriod) and error.period == "current":
            if job.release is not None:
                return cls(
                    "awaiting_outcomes",
                    "The new version has no rows yet",
                    f"{cause} A report will follow when it has.",
                    "no rows yet",
                )
            if job.monitor.current.last:
                return cls(
                    FAILED,
                    "The log has gone stale",
                    f"{cause} Nothing is known of the model until rows arrive.",
                    "no new rows",
                    True,
                )
        return cls(
            FAILED,
            "The run failed, so there is no verdict",
            f"{cause} This says nothing about the model's health.",
            "no verdict",
        )


def report(job: Job, mode: Mode = "send", step: Step = directly, only_if_changed: bool = False) -> Outcome:
    """Diagnose and archive. The caller holds the monitor's lock, and sends the mail."""
    try:
        return record(job, diagnose(job, step), mode, step, only_if_changed)
    except Exception as error:
        notice = Notice.of(job, error)
        outcome = record(job, notice, mode, step, only_if_changed)
        return Outcome(outcome.run, outcome.is_new, error if notice.verdict == FAILED else None)


def record(
    job: Job, news: Findings | Notice, mode: Mode = "send", step: Step = directly, only_if_changed: bool = False
) -> Outcome:
    monitor, past = job.monitor, archive.runs(job.monitor.slug)
    run = _describe(job, news, mode, past[-1].sequence + 1 if past else 1)
    same = [earlier for earlier in past if earlier.key == run.key and (mode != "send" or earlier.mode == "send")]
    last = [earlier for earlier in past if earlier.release == job.release][-1:]
    if unchanged := same or [earlier for earlier in last if only_if_changed and earlier.state == run.state]:
        return Outcome(unchanged[-1], False)

    found = news if isinstance(news, Findings) else None
    contents = step(render.render)(found) if found else {}
    if monitor.email and messages.is_due(monitor.email, run, past):
        earlier = messages.caught_up(past) if job.release is None else []
        message = messages.compose(monitor.email, run, earlier, found, contents.get("report.pdf"))
        if message["To"]:
            contents[MESSAGE] = message.as_bytes()
    step(archive.archive)(run, contents)
    return Outcome(run, True)


def _describe(job: Job, news: Findings | Notice, mode: Mode, sequence: int) -> Run:
    monitor, now = job.monitor, datetime.now(UTC).replace(microsecond=0)
    as_of = monitor.localise(job.as_of or now).isoformat()
    if isinstance(news, Findings):
        content: list[object] = [news.provenance.fingerprint, news.periods.reference, news.periods.current]
        told = news.story.title, news.headline, news.story.size
    else:  # a failure that goes on is news again each day, and not each time that a count or time in it moves
        content = [re.sub(r"[\d,]+", "", news.text), as_of[:10]]
        told = news.title, news.text, news.size
    return Run(
        sequence=sequence,
        key=hashlib.sha256(json.dumps([monitor.written, job.release, *content], sort_keys=True).encode()).hexdigest(),
        monitor=monitor.name,
        slug=monitor.slug,
        as_of=as_of,
        created=now.isoformat(),
        mode=mode,
        verdict=news.verdict,
        direction=news.direction if isinstance(news, Findings) else None,
        title=told[0],
        headline=one_line(told[1]),
        size=told[2],
        release=job.release,
        is_stale=bool(news.stale) if isinstance(news, Findings) else news.is_stale,
        has_report=isinstance(news, Findings),
        fingerprint=news.provenance.fingerprint if isinstance(news, Findings) else None,
        code_version=version("likeforlike"),
        settings=monitor.written,
    )


def open_releases(slug: str) -> list[str]:
    """The versions that still wait for a verdict. Only the latest few can still gain rows or outcomes."""
    latest = {run.release: run for run in archive.runs(slug) if run.release is not None}
    recent = [run for run in latest.values() if datetime.now(UTC) - datetime.fromisoformat(run.created) < FOLLOW_UP_FOR]
    return [run.release for run in recent[-3:] if run.release and run.verdict in UNSETTLED]
