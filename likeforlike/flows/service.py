"""Deploy monitors, to this process or to a work pool."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.settings import PREFECT_DEPLOYMENTS_CLEAR_SCHEDULES_ON_EMPTY, temporary_settings
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from likeforlike.flows import names, registry
from likeforlike.flows.report import release, report, service_is_stopping
from likeforlike.flows.upkeep import upkeep
from likeforlike.home import home
from likeforlike.monitor import Monitor

UPKEEP_EVERY = timedelta(minutes=5)
POLL_SECONDS = 2
VERSION_FROM_EVENT = (
    "{% set version = event.payload.get('version') %}"
    f"{{% if version is string and 0 < version | length <= {names.MAX_VERSION_LENGTH} %}}"
    "{{ version }}{% else %}" + names.NO_VERSION + "{% endif %}"
)


class _Runner(Runner):
    def handle_sigterm(self, *args: Any, **kwargs: Any) -> None:
        service_is_stopping.set()
        super().handle_sigterm(*args, **kwargs)


def _deployments(monitors: dict[Path, Monitor], **placement: Any) -> list[RunnerDeployment]:
    """The last is the upkeep."""

    def deployment(of: Flow[..., Any], name: str, **options: Any) -> RunnerDeployment:
        made = of.to_deployment(name, entrypoint_type=EntrypointType.MODULE_PATH, paused=False, **options, **placement)
        return cast(RunnerDeployment, made)

    found = []
    for path, monitor in monitors.items():
        registry.register(path, monitor)
        slug, schedule = monitor.slug, monitor.schedule
        nightly = [Cron(schedule.cron, timezone=monitor.timezone, parameters={"scheduled": True})] if schedule else []
        trigger = DeploymentEventTrigger(
            expect={names.RELEASE_EVENT},
            match={"prefect.resource.id": names.resource(slug)},
            parameters={"monitor": slug, "version": VERSION_FROM_EVENT},
        )
        found.append(deployment(report, slug, parameters={"monitor": slug}, schedules=nightly))
        found.append(deployment(release, slug, parameters={"monitor": slug}, triggers=[trigger]))
    return [*found, deployment(upkeep, names.upkeep_deployment(home()), schedules=[Interval(UPKEEP_EVERY)])]


def _apply(deployments: list[RunnerDeployment], add: Callable[[RunnerDeployment], Any]) -> None:
    # A schedule that was taken out of the monitor file must stop.
    with temporary_settings({PREFECT_DEPLOYMENTS_CLEAR_SCHEDULES_ON_EMPTY: True}):
        ids = [add(deployment) for deployment in deployments]
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(ids[-1], parameters={"after_restart": True})


def retire_all_but(monitors: dict[Path, Monitor]) -> None:
    """A call to a monitor that nothing serves must get an error. Its history stays."""
    wanted = {monitor.slug for monitor in monitors.values()}
    with get_client(sync_client=True) as client:
        for slug, entry in registry.served().items():
            if slug not in wanted:
                with suppress(ObjectNotFound):  # one that this server does not know is deployed to another
                    for flow_name in (names.REPORT_FLOW, names.RELEASE_FLOW):
                        client.delete_deployment(client.read_deployment_by_name(f"{flow_name}/{slug}").id)
                    entry.unlink()


def serve(monitors: dict[Path, Monitor], when_ready: Callable[[], None]) -> None:
    """Run the monitors' flows in child processes, until SIGTERM or Ctrl-C."""
    runner = _Runner("likeforlike", query_seconds=POLL_SECONDS, limit=max(os.cpu_count() or 1, 2) + 1)
    _apply(_deployments(monitors), runner.add_deployment)
    when_ready()
    asyncio.run(runner.start())


def deploy(monitors: dict[Path, Monitor], pool: str) -> None:
    """Leave the monitors to a pool's workers, which must see the same home and monitor files."""
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
    environment = {"LIKEFORLIKE_HOME": str(home()), "DO_NOT_TRACK": "1"}
    _apply(
        _deployments(monitors, work_pool_name=pool, job_variables={"env": environment}),
        lambda deployment: deployment.apply(),
    )
