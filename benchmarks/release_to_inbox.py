"""Seconds from `likeforlike release` until the email is in a mail server's hands, on the demo's claims."""

import os
import queue
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message

from likeforlike.demo import build

COMMAND = [sys.executable, "-m", "likeforlike"]


class Inbox(Message):
    subjects: queue.Queue[str] = queue.Queue()

    def handle_message(self, message) -> None:
        self.subjects.put(message["Subject"])


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    Controller(Inbox(), "127.0.0.1", port).start()
    with TemporaryDirectory() as home:
        os.environ.pop("PREFECT_API_URL", None)
        os.environ.update(LIKEFORLIKE_HOME=home, LIKEFORLIKE_SMTP_URL=f"smtp://127.0.0.1:{port}")
        claims = build(Path(home))[0]
        with subprocess.Popen(
            [*COMMAND, "serve", claims], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as service:
            try:
                service.stdout.readline()
                started = time.perf_counter()
                subprocess.run([*COMMAND, "release", claims, "--version", "2.0"], check=True, stdout=subprocess.DEVNULL)
                subject = Inbox.subjects.get(timeout=120)
                print(f"{time.perf_counter() - started:.1f} s until: {subject}")
            finally:
                service.terminate()
                service.communicate()


if __name__ == "__main__":
    main()
