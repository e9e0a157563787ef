"""Finish what earlier runs left: unsent mail, missed nights, and releases that wait for a verdict."""

from contextlib import suppress
from datetime import UTC, datetime

from prefect import flow, get_client, get_run_logger
from prefect.exceptions import ObjectNotFound

from likeforlike.errors import Error
from likeforlike.flows import names, registry
from likeforlike.tasks.delivery import archive, outbox, reporting, timetable


@flow(name=names.UPKEEP_FLOW)
def upkeep(after_restart: bool = False) -> None:
    """Diagnoses are started as runs of their own, at most hourly, so that one monitor cannot hold up another."""
    now = datetime.now(UTC)
    occasion = now.isoformat() if after_restart else f"{now:%Y-%m-%dT%H}"
    for slug in registry.served():
        try:
            with (
                suppress(TimeoutError),
                archive.locked(archive.folder_of(slug), timeout=0),
            ):  # a run in progress sends its own
                if timetable.due(registry.look_up(slug)[0], now):
                    _start(names.REPORT_FLOW, slug, {"scheduled": True}, occasion)
                for version in reporting.open_releases(slug):
                    _start(names.RELEASE_FLOW, slug, {"version": version, "follow_up": True}, occasion)
                outbox.email(slug)
        except Error as error:
            get_run_logger().error("%s: %s", slug, error)


def _start(flow_name: str, slug: str, parameters: dict[str, object], occasion: str) -> None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{flow_name}/{slug}")
        if not deployment.paused and all(schedule.active for schedule in deployment.schedules):
            key = f"{slug} {parameters} {occasion}"
            client.create_flow_run_from_deployment(deployment.id, parameters=parameters, idempotency_key=key)
