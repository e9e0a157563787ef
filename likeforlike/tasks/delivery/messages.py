"""Whether a run is worth an email, and the email itself."""

from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from itertools import takewhile

from likeforlike.formats import clip, one_line
from likeforlike.monitor import Email
from likeforlike.results import Findings
from likeforlike.tasks.delivery import outbox
from likeforlike.tasks.delivery.archive import Run
from likeforlike.tasks.delivery.notices import FAILED
from likeforlike.tasks.pages import render


def caught_up(past: list[Run]) -> list[Run]:
    """The deferred runs since the last one that was free to send."""
    nightly = [run for run in past if run.release is None and run.mode != "quiet"]
    return list(takewhile(lambda run: run.mode == "defer", reversed(nightly)))[::-1]


def is_due(email: Email, run: Run, past: list[Run]) -> bool:
    if run.mode != "send":
        return False
    if email.when == "always" or run.release is not None:
        return True
    # A verdict that had no recipients counts as told, or a relapse after it would go unsaid.
    sent = [earlier for earlier in reversed(past) if earlier.release is None and earlier.mode == "send"]
    last_receipt = next((outbox.receipt(earlier) for earlier in sent if earlier.has_message), None)
    if not sent or (last_receipt and last_receipt.was_turned_away):
        return True
    return any(
        each.state != sent[0].state or each.is_stale or each.verdict == FAILED for each in (run, *caught_up(past))
    )


def compose(email: Email, run: Run, earlier: list[Run], found: Findings | None, pdf: bytes | None) -> EmailMessage:
    by_verdict: dict[str, tuple[str, ...]] = {str(verdict): to for verdict, to in email.by_verdict.items()}
    # One email stands for every run that was caught up, so it goes to everyone whom any of them concerns.
    states = [state for each in (run, *earlier) for state in (each.verdict, *[FAILED] * each.is_stale)]
    recipients = dict.fromkeys(address for state in states for address in by_verdict.get(state, email.to))
    version = "" if run.release is None else f" version {clip(run.release, 40)}"
    also = f", and {len(earlier)} caught up" if earlier else ""

    message = EmailMessage(SMTP)
    # A header's parser would decode "=?...?=" in a name, so the pair is kept apart.
    message["Subject"] = one_line(f"{clip(run.monitor)}{version}: {run.summary}{also}").replace("=?", "= ?")
    message["From"] = email.sender
    message["To"] = ", ".join(recipients)
    message["Date"] = format_datetime(datetime.fromisoformat(run.created))
    message["Message-ID"] = f"<{run.key[:32]}.{run.sequence}@{parseaddr(email.sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    values = {"run": run, "found": found, "earlier": earlier}
    message.set_content(render.template("email.txt", **values), cte="quoted-printable")
    message.add_alternative(render.template("email.html", **values), subtype="html", cte="quoted-printable")
    if pdf:
        message.add_attachment(pdf, maintype="application", subtype="pdf", filename=f"{run.slug}-{run.as_of[:10]}.pdf")
    return message
