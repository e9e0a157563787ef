import sys
from functools import partial

import logs
import pytest
import servers

from likeforlike.flows.server import Address


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test may see the developer's history, mail server or Prefect server."""
    monkeypatch.setenv("LIKEFORLIKE_HOME", str(tmp_path / "home"))
    for name in ("LIKEFORLIKE_SMTP_URL", "PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def diagnose(tmp_path):
    return partial(logs.diagnose, tmp_path)


@pytest.fixture
def inbox(monkeypatch):
    server = servers.Inbox()
    server.start()
    monkeypatch.setenv("LIKEFORLIKE_SMTP_URL", server.url)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One server, started as a user would start theirs."""
    folder, port = tmp_path_factory.mktemp("prefect"), servers.free_port()
    start = [
        "env",
        f"PREFECT_HOME={folder}",
        sys.executable,
        "-m",
        "prefect",
        "server",
        "start",
        "--port",
        port,
        "--no-ui",
    ]
    with servers.running(start, folder / "log"):
        address = Address(f"http://127.0.0.1:{port}/api")
        servers.until(address.answers)
        yield address, folder


@pytest.fixture
def prefect(prefect_server, monkeypatch, tmp_path):
    address, _ = prefect_server
    monkeypatch.setenv("PREFECT_API_URL", address.api_url)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    with address.client() as client:
        yield client
