"""Finish what earlier runs left: unsent mail, missed nights, and releases that wait for a verdict."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName, FlowFilter, FlowFilterName
from prefect.client.schemas.objects import State
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound

from likeforlike.errors import Error
from likeforlike.flows import names, registry
from likeforlike.tasks.delivery import archive, outbox, reporting, timetable

JUST_RELEASED = timedelta(hours=1)
STARTING_UP = timedelta(minutes=2)


@flow(name=names.UPKEEP_FLOW)
def upkeep(after_restart: bool = False) -> None:
    """Diagnoses are started as runs of their own, so that one monitor cannot hold up another."""
    now = datetime.now(UTC)
    each_time = now.isoformat()
    hourly = each_time if after_restart else f"{now:%Y-%m-%dT%H}"
    for slug in registry.served():
        try:
            with (
                suppress(TimeoutError),
                archive.locked(archive.folder_of(slug), timeout=0),
            ):  # a run in progress sends its own
                if timetable.due(registry.look_up(slug)[0], now):
                    _start(names.REPORT_FLOW, slug, {"scheduled": True}, hourly)
                for parameters in _interrupted_releases(slug):
                    _start(names.RELEASE_FLOW, slug, parameters, hourly)
                for run in reporting.open_releases(slug):
                    occasion = each_time if run.age < JUST_RELEASED else hourly
                    _start(names.RELEASE_FLOW, slug, {"version": run.release, "follow_up": True}, occasion)
                outbox.email(slug)
        except Error as error:
            get_run_logger().error("%s: %s", slug, error)


def _interrupted_releases(slug: str) -> list[dict[str, Any]]:
    """The parameters of releases whose run was cut short before it archived anything, so that only Prefect knows."""
    with get_client(sync_client=True) as client:
        newest_first = client.read_flow_runs(
            flow_filter=FlowFilter(name=FlowFilterName(any_=[names.RELEASE_FLOW])),
            deployment_filter=DeploymentFilter(name=DeploymentFilterName(any_=[slug])),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            limit=100,
        )
    last = {run.parameters.get("version"): run for run in reversed(newest_first)}
    told = {version: datetime.fromisoformat(run.created) for version, run in reporting.latest_by_release(slug).items()}
    return [
        {"version": version}
        for version, run in last.items()
        if _was_cut_short(run.state)
        and not run.parameters.get("follow_up")
        and not (run.created and version in told and told[version] >= run.created)
    ]


def _was_cut_short(state: State[Any] | None) -> bool:
    """The caller holds the monitor's lock, so a run that has long been under way is under way no longer."""
    if state is None or state.is_scheduled() or state.is_completed() or state.is_failed():
        return False
    return state.is_final() or datetime.now(UTC) - state.timestamp > STARTING_UP


def _start(flow_name: str, slug: str, parameters: dict[str, Any], occasion: str) -> None:
    """At most once on each occasion."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{flow_name}/{slug}")
        if not deployment.paused and all(schedule.active for schedule in deployment.schedules):
            key = f"{slug} {parameters} {occasion}"
            client.create_flow_run_from_deployment(deployment.id, parameters=parameters, idempotency_key=key)
