"""Check a monitor's file, source and mail settings without running it."""

from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from likeforlike.errors import SettingsError, SystemFault
from likeforlike.formats import clip, count, listing
from likeforlike.monitor import Email, Monitor
from likeforlike.tasks.delivery import smtp
from likeforlike.tasks.pages import render
from likeforlike.tasks.pages.letterhead import letterhead
from likeforlike.tasks.reading.database import open_database
from likeforlike.tasks.reading.extraction import extract
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.reading.sources import Sources
from likeforlike.tasks.snapshot import check_metric


def check_settings(monitor: Monitor) -> None:
    """What can be checked without reading the log."""
    check_metric(monitor)
    letterhead(monitor)


def check(job: Job, send_test_email: bool) -> Iterator[str]:
    """A line for each check that passes. The first that fails raises."""
    monitor = job.monitor
    check_settings(monitor)
    server = smtp.Server.from_environment()
    yield f"Settings: valid, for the {monitor.task} model {clip(monitor.name)}."
    if monitor.horizon and monitor.current.last and monitor.current.last <= monitor.horizon:
        yield "Warning: current.last is no longer than horizon, so no current outcome will ever count. Lengthen it."
    with open_database(monitor.timezone) as db:
        found = extract(Sources(db, monitor.folder, monitor.columns, monitor.task), job)
        counts = db.rows(
            "select count(*), count(*) filter (status = 0) from log_rows group by current order by current"
        )
    for name, window, (rows, scored) in zip(("Reference", "Current"), found.windows, counts, strict=True):
        yield f"{name}: {window}: {count(rows, 'row')}, {count(scored)} with a usable outcome and prediction."
    yield f"Features: {listing([clip(column.name) for column in found.schema.features], 30) or 'none'}."
    yield from found.cautions
    yield from (f"Warning: {clip(mismatch.column)}: {mismatch.evidence}." for mismatch in found.schema.mismatches)
    render.pdf("<p>likeforlike</p>")
    yield "PDF: can be made."

    if send_test_email and not (monitor.email and server):
        raise SettingsError(f"A test email needs [email] in the monitor file, and {smtp.VARIABLE}.")
    if not monitor.email:
        yield "Email: none, because the monitor file has no [email]."
    elif not server:
        yield f"Email: will be saved as .eml, because {smtp.VARIABLE} is not set."
    else:
        with server.session() as client:
            refused = client.send_message(_test_email(monitor, monitor.email)) if send_test_email else {}
        if refused:
            raise SystemFault(f"The mail server refused {', '.join(refused)}.")
        yield f"Email: {server.host}:{server.port} accepted {'a test email' if send_test_email else 'the connection'}."


def _test_email(monitor: Monitor, email: Email) -> EmailMessage:
    message = EmailMessage()
    message["Subject"], message["From"] = "likeforlike test email", email.sender
    message["To"] = ", ".join(
        dict.fromkeys([*email.to, *(address for to in email.by_verdict.values() for address in to)])
    )
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="likeforlike.invalid")
    message.set_content(
        f"Reports on {clip(monitor.name)} can reach you. This is only a test, and says nothing about the model."
    )
    return message
