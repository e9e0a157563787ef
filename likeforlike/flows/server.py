"""The Prefect server to use: the user's own, or one of ours on loopback behind a generated password."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from likeforlike.errors import SettingsError, SystemFault, Unwritable
from likeforlike.home import home

START_SECONDS = 180
BUSY_SECONDS = 30


class _PatientClient(httpx.Client):
    """A user's own Prefect server answers 503 while its database is busy, and expects to be asked again."""

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            response = super().send(request, **options)
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE or time.monotonic() > deadline:
                return response
            time.sleep(0.3)


@dataclass(frozen=True)
class Address:
    api_url: str
    auth: str = field(default="", repr=False)  # user:password

    @classmethod
    def from_environment(cls) -> "Address | None":
        url = os.environ.get("PREFECT_API_URL")
        return cls(url.rstrip("/"), os.environ.get("PREFECT_API_AUTH_STRING", "")) if url else None

    @classmethod
    def of_service(cls) -> "Address | None":
        """The server of a `serve` that is running with this home."""
        with suppress(FileNotFoundError):
            address = cls(**json.loads(service_file().read_bytes()))
            return address if address.answers() else None
        return None

    def client(self) -> httpx.Client:
        user, _, password = self.auth.partition(":")
        key = os.environ.get("PREFECT_API_KEY")
        return _PatientClient(
            base_url=self.api_url,
            auth=(user, password) if self.auth else None,
            headers={"Authorization": f"Bearer {key}"} if key and not self.auth else None,
            timeout=BUSY_SECONDS,
            limits=httpx.Limits(max_keepalive_connections=0),  # the server hangs up after a 503
            trust_env=not self.api_url.startswith("http://127.0.0.1:"),
        )

    def answers(self) -> bool:
        with suppress(httpx.HTTPError, httpx.InvalidURL), self.client() as client:
            return client.post("/flows/count", json={}).is_success
        return False


def service_file() -> Path:
    return home() / "prefect" / "service.json"


def _private_folder() -> Path:
    try:
        service_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Unwritable.of(home(), error, "Set LIKEFORLIKE_HOME.") from None
    return service_file().parent


def _lasting_password() -> str:
    """Kept between restarts, so that a webhook keeps working."""
    with suppress(FileNotFoundError):
        return str(json.loads(service_file().read_bytes())["auth"])
    return f"likeforlike:{secrets.token_urlsafe(24)}"


@contextmanager
def for_one_command() -> Iterator[Address]:
    """The user's server, or the running service's, or else one that leaves nothing behind."""
    if address := _users() or Address.of_service():
        yield address
        return
    with (
        TemporaryDirectory(prefix="once-", dir=_private_folder()) as folder,
        _embedded(Path(folder), f"likeforlike:{secrets.token_urlsafe(24)}", 0, is_service=False) as address,
    ):
        yield address


@contextmanager
def for_the_service(port: int) -> Iterator[Address]:
    if address := _users():
        yield address
        return
    if Address.of_service():
        raise SettingsError(f"A service is already running in {home()}. Give one `serve` all the monitors.")
    with _embedded(_private_folder(), _lasting_password(), port, is_service=True) as address:
        draft = service_file().with_suffix(".draft")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(asdict(address)))
        draft.replace(service_file())
        yield address


def _users() -> Address | None:
    address = Address.from_environment()
    if address and not address.answers():
        raise SystemFault(
            "No Prefect server answers at PREFECT_API_URL. Check it and PREFECT_API_AUTH_STRING, or unset it."
        )
    return address


@contextmanager
def _embedded(folder: Path, auth: str, port: int, is_service: bool) -> Iterator[Address]:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SettingsError(f"Cannot listen on port {port}: {error}.") from None
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    address, log = Address(f"{origin}/api", auth), folder / "server.log"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "LIKEFORLIKE_"))}
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": auth,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_ENABLED": str(is_service),
        "PREFECT_SERVER_UI_API_URL": address.api_url,
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    with listener, log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.server_process", str(listener.fileno()), str(int(is_service))],
            env=inherited | settings,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C must not stop it before its clients have finished with it
        )
    try:
        if not os.environ.get("PREFECT_HOME"):
            os.environ["PREFECT_HOME"] = str(service_file().parent)
        import prefect.flow_engine  # noqa: F401  # slow, so it is done while the server starts

        deadline = time.monotonic() + START_SECONDS
        while not address.answers():
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemFault(f"The Prefect server did not start: {' '.join(log.read_text().splitlines()[-1:])}")
            time.sleep(0.2)
        yield address
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=10 if is_service else 0)
        process.kill()
        process.communicate()


@contextmanager
def using(address: Address) -> Iterator[None]:
    """Point Prefect's clients, and the processes that they start, at the server."""
    from prefect import settings
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    updates: dict[Any, str] = {
        settings.PREFECT_API_URL: address.api_url,
        **({settings.PREFECT_API_AUTH_STRING: address.auth} if address.auth else {}),
    }
    with settings.temporary_settings(updates):
        try:
            yield
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
