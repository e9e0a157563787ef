"""One run of one monitor, from the log to the archive. A failure is archived, and so emailed, like a report."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from likeforlike.errors import Busy, Unwritable
from likeforlike.formats import one_line
from likeforlike.results import Findings
from likeforlike.tasks.delivery import archive, messages, outbox
from likeforlike.tasks.delivery.archive import MESSAGE, Mode, Run
from likeforlike.tasks.delivery.notices import FAILED, Notice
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


def report(job: Job, mode: Mode = "send", step: Step = directly, only_if_changed: bool = False) -> Outcome:
    """Diagnose and archive. The caller holds the monitor's lock, and sends the mail."""
    try:
        return record(job, diagnose(job, step), mode, step, only_if_changed)
    except Exception as error:
        told = latest_by_release(job.monitor.slug).get(job.release)
        if only_if_changed and told and isinstance(error, Busy):
            return Outcome(told, False)  # the next follow-up tries again
        notice = Notice.of(job, error)
        outcome = record(job, notice, mode, step, only_if_changed)
        return Outcome(outcome.run, outcome.is_new, error if notice.verdict == FAILED else None)


def tell_failure(job: Job, error: Exception) -> None:
    """Archive and email a failure that no run can report. If history cannot be written, the email still goes."""
    monitor, notice = job.monitor, Notice.of(job, error)
    try:
        with archive.locked(archive.folder_of(monitor.slug)):
            record(job, notice)
            with suppress(Unwritable):
                archive.write_index()
            outbox.email(monitor.slug)
    except Unwritable:
        if monitor.email:
            message = messages.compose(monitor.email, _describe(job, notice, "send", 0), [], None, None)
            if message["To"]:
                outbox.send_unrecorded(message)


def record(
    job: Job, news: Findings | Notice, mode: Mode = "send", step: Step = directly, only_if_changed: bool = False
) -> Outcome:
    monitor, past = job.monitor, archive.runs(job.monitor.slug)
    run = _describe(job, news, mode, past[-1].sequence + 1 if past else 1)
    comparable = [earlier for earlier in past if earlier.release == job.release]
    if known := _already_told(run, comparable, only_if_changed):
        return Outcome(known, False)

    found = news if isinstance(news, Findings) else None
    contents = step(render.render)(found) if found else {}
    if monitor.email and messages.is_due(monitor.email, run, past):
        earlier = messages.caught_up(past) if job.release is None else []
        message = messages.compose(monitor.email, run, earlier, found, contents.get("report.pdf"))
        if message["To"]:
            contents[MESSAGE] = message.as_bytes()
    step(archive.archive)(run, contents)
    outbox.note_if_only_saved(run)
    return Outcome(run, True)


def _already_told(run: Run, past: list[Run], only_if_changed: bool) -> Run | None:
    if only_if_changed and past and (past[-1].state, past[-1].has_report) == (run.state, run.has_report):
        return past[-1]
    for earlier in reversed(past):
        if run.mode == "send" and earlier.mode != "send":
            continue
        if earlier.key == run.key:
            return earlier
        # After other news, the same data is a recovery or a relapse; unless this is a rerun of an older date.
        if run.mode == "send" and earlier.state != run.state and earlier.moment <= run.moment:
            break
    return None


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


def latest_by_release(slug: str) -> dict[str | None, Run]:
    return {run.release: run for run in archive.runs(slug) if run.release is not None}


def open_releases(slug: str) -> list[Run]:
    """The last word on each version that still waits for a verdict. Only the latest few can gain rows or outcomes."""
    recent = [run for run in latest_by_release(slug).values() if run.age < FOLLOW_UP_FOR]
    return [run for run in recent[-3:] if run.verdict in UNSETTLED]
