"""The mail server. Its address holds a password, so no message here repeats it."""

import ipaddress
import os
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from likeforlike.errors import SettingsError, SystemFault
from likeforlike.formats import one_line

VARIABLE = "LIKEFORLIKE_SMTP_URL"
TIMEOUT_SECONDS = 30
ACCEPT_SECONDS = 600  # as RFC 5321 advises: giving up on a server that is still scanning a message would repeat it


def address() -> str:
    return os.environ.get(VARIABLE, "").strip()


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool
    user: str
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Server | None":
        if not address():
            return None
        with suppress(ValueError):
            url = urlsplit(address())
            if url.scheme in ("smtp", "smtps") and url.hostname and "@" not in url.path + url.query + url.fragment:
                secure = url.scheme == "smtps"
                return cls(
                    url.hostname,
                    url.port or (465 if secure else 587),
                    secure,
                    unquote(url.username or ""),
                    unquote(url.password or ""),
                )
        raise SettingsError(
            f"{VARIABLE} must look like smtp://user:password@host:587, "
            "with any / ? # [ or ] in the password percent-encoded."
        )

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"

    @contextmanager
    def session(self) -> Iterator[smtplib.SMTP]:
        context = ssl.create_default_context()
        if self.is_loopback:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            with (
                smtplib.SMTP_SSL(self.host, self.port, timeout=TIMEOUT_SECONDS, context=context)
                if self.implicit_tls
                else smtplib.SMTP(self.host, self.port, timeout=TIMEOUT_SECONDS)
            ) as client:
                client.ehlo()
                if not self.implicit_tls and (client.has_extn("starttls") or not self.is_loopback):
                    client.starttls(context=context)
                if self.user:
                    client.login(self.user, self.password)
                if client.sock:
                    client.sock.settimeout(ACCEPT_SECONDS)
                yield client
        except (OSError, UnicodeError) as error:
            cause = (
                "it refused the user name or password"
                if isinstance(error, smtplib.SMTPAuthenticationError | UnicodeError)
                else str(error)
            )
            cause = cause.replace(self.password, "***") if self.password else cause
            raise SystemFault(f"Cannot send mail through {self.host}:{self.port}: {one_line(cause)}.") from None
