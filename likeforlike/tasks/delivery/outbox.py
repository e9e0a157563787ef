"""Send the emails that run folders hold. A receipt beside the runs records who has had each."""

import json
import smtplib
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

from likeforlike.errors import SystemFault
from likeforlike.formats import one_line
from likeforlike.tasks import files
from likeforlike.tasks.delivery import archive, smtp
from likeforlike.tasks.delivery.archive import MESSAGE, Run
from likeforlike.tasks.delivery.smtp import Server

NEEDS_PASSWORD = 530  # the one refusal of a sender that mending the settings mends for waiting mail too


@dataclass
class Receipt:
    saved_only: bool = False  # no server was set
    delivered: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    waiting: list[str] = field(default_factory=list)  # the server asked to try these again

    @property
    def was_turned_away(self) -> bool:
        return bool(self.refused) and not (self.delivered or self.waiting)


def _path(run: Run) -> Path:
    return archive.folder_of(run.slug) / "mail" / f"{run.id}.json"


def receipt(run: Run) -> Receipt | None:
    return Receipt(**json.loads(_path(run).read_bytes())) if _path(run).exists() else None


def status(run: Run) -> str:
    found = receipt(run)
    if not run.has_message:
        return "no email"
    if found is None or found.waiting:
        return "email waiting"
    return (
        "email saved"
        if found.saved_only
        else f"email refused for {', '.join(found.refused)}"
        if found.refused
        else "email sent"
    )


def note_if_only_saved(run: Run) -> None:
    """Mail that was made with no server set does not wait for one."""
    if run.has_message and not smtp.address():
        _record(run, Receipt(saved_only=True))


def email(slug: str, repeated: Collection[Run] = ()) -> None:
    """Send what waits, oldest first, and `repeated` runs that nobody has had. The caller holds the monitor's lock."""
    server, problems = Server.from_environment(), []
    if server is None:
        return
    for run in archive.runs(slug):
        found = receipt(run)
        if found and run in repeated and (found.saved_only or found.was_turned_away):
            found = None
        if not run.has_message or (found and not found.waiting):
            continue
        try:
            problems += _send(server, run, found or Receipt())
        except SystemFault as fault:
            raise SystemFault(f"{fault} The report is kept, and its email will go out with a later run.") from None
    if problems:
        raise SystemFault(f"The mail server refused {'; '.join(problems)}.")


def send_unrecorded(message: EmailMessage) -> None:
    if server := Server.from_environment():
        with server.session() as client:
            client.send_message(message)


def _send(server: Server, run: Run, earlier: Receipt) -> list[str]:
    raw = (run.folder / MESSAGE).read_bytes()
    message = message_from_bytes(raw, policy=SMTP)
    recipients = earlier.waiting or [address.addr_spec for address in message["To"].addresses]
    with server.session() as client:
        try:
            refused = client.sendmail(message["From"].addresses[0].addr_spec, recipients, raw)
        except smtplib.SMTPRecipientsRefused as error:
            # A server that hangs up part of the way has taken nobody, and has named only some.
            refused = dict.fromkeys(recipients, (421, b"not tried")) | error.recipients
        except (smtplib.SMTPDataError, smtplib.SMTPSenderRefused) as error:
            if error.smtp_code == NEEDS_PASSWORD:
                raise
            refused = dict.fromkeys(recipients, (error.smtp_code, bytes(error.smtp_error)))  # type: ignore[arg-type]
        answers = {
            address: one_line(f"{code} {text.decode(errors='replace')}") for address, (code, text) in refused.items()
        }
        waiting = [address for address, (code, _) in refused.items() if code < 500]
        # A crash between the server's answer and this line repeats the email, as does an answer that is lost.
        _record(
            run,
            Receipt(
                delivered=earlier.delivered + [address for address in recipients if address not in refused],
                refused=earlier.refused
                | {address: answer for address, answer in answers.items() if address not in waiting},
                waiting=waiting,
            ),
        )
    return [f"{address} ({answer})" for address, answer in answers.items()]


def _record(run: Run, found: Receipt) -> None:
    files.write(_path(run).parent, {_path(run).name: json.dumps(asdict(found)).encode()})
