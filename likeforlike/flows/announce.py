"""Tell the running service that a model version went live."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import httpx

from likeforlike.errors import SettingsError, SystemFault
from likeforlike.flows import names
from likeforlike.flows.server import Address
from likeforlike.home import home
from likeforlike.monitor import Monitor

WAIT_SECONDS = 30
SILENCE = timedelta(seconds=90)  # a runner or worker that has not polled for this long is gone


def announce(monitor: Monitor, version: str) -> None:
    """Send the event, and return once it has started a run."""
    if not monitor.columns.version:
        raise SettingsError("A release needs columns.version in the monitor file.")
    if not 0 < len(version) <= names.MAX_VERSION_LENGTH or not version.isprintable() or version == names.NO_VERSION:
        raise SettingsError(f"--version must be 1 to {names.MAX_VERSION_LENGTH} printable characters.")
    address = Address.from_environment() or Address.of_service()
    if address is None:
        raise SystemFault(
            f"No service is running in {home()}, and PREFECT_API_URL is not set. Start `likeforlike serve`."
        )
    try:
        with address.client() as client:
            _send(client, monitor, version)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SystemFault(
            f"The Prefect server did not take the release: {type(error).__name__}. "
            "Check PREFECT_API_URL and its password."
        ) from None


def _send(client: httpx.Client, monitor: Monitor, version: str) -> None:
    def deployment() -> Any:
        found = client.get(f"/deployments/name/{names.RELEASE_FLOW}/{monitor.slug}")
        if found.status_code == httpx.codes.NOT_FOUND or found.raise_for_status().json()["paused"]:
            raise SystemFault(f"Nothing is serving {monitor.slug}. Start `likeforlike serve` with its monitor file.")
        return found.json()

    def is_polled(found: Any) -> bool:
        if found["work_pool_name"]:
            return bool(found["status"] == "READY")
        return bool(found["last_polled"]) and datetime.now(UTC) - datetime.fromisoformat(found["last_polled"]) < SILENCE

    def runs() -> set[str]:
        wanted = {"deployments": {"id": {"any_": [deployment_id]}}, "sort": "EXPECTED_START_TIME_DESC", "limit": 50}
        found = client.post("/flow_runs/filter", json=wanted).raise_for_status().json()
        return {run["id"] for run in found if run["parameters"].get("version") == version}

    # A service that has only just started may not have polled yet.
    if not _soon(lambda: is_polled(deployment()), WAIT_SECONDS / 3):
        raise SystemFault(f"{monitor.slug} is deployed, but no service or worker is taking its runs.")
    deployment_id = deployment()["id"]
    before = runs()
    event = {
        "id": str(uuid4()),
        "event": names.RELEASE_EVENT,
        "occurred": datetime.now(UTC).isoformat(),
        "resource": {"prefect.resource.id": names.resource(monitor.slug)},
        "payload": {"version": version},
    }
    client.post("/events", json=[event]).raise_for_status()
    if not _soon(lambda: bool(runs() - before), WAIT_SECONDS):
        raise SystemFault(
            f"The event was sent, but started no run in {WAIT_SECONDS} s. Check the server's automations."
        )


def _soon(holds: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True
