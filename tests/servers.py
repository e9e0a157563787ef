"""Real mail and Prefect servers, and the command as a process of its own."""

import os
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from email import message_from_bytes, policy

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "s3cret/#pw"
COMMAND = [sys.executable, "-m", "likeforlike"]
EMAIL = {"from": "monitor@example.com", "to": ["reviewers@example.com"]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Inbox:
    """An SMTP server that insists on STARTTLS and a password."""

    def __init__(self):
        self.messages, self.envelopes, self.answers = [], [], {}
        self.authority, self.port, self.controller = trustme.CA(), free_port(), None
        self.url = f"smtp://robot:s3cret%2F%23pw@127.0.0.1:{self.port}"

    def start(self, tls=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.authority.issue_cert("127.0.0.1").configure_cert(context)

        def authenticator(server, session, envelope, mechanism, given):
            return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

        security = {"tls_context": context, "require_starttls": True, "auth_required": True} if tls else {}
        self.controller = Controller(
            self, "127.0.0.1", self.port, authenticator=authenticator, ready_timeout=30, **security
        )
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
        self.controller = None

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self.answers.get(address, "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.answers:
            return self.answers[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]


def until(holds, seconds=150):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)


def command(*arguments, **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=os.environ | environment, timeout=300
    )


@contextmanager
def running(arguments, log):
    with log.open("w") as output, subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
