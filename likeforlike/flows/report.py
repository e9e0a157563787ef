"""The flows: diagnose, archive and email, with each step a named task."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, ParamSpec, TypeVar, cast

from prefect import flow, get_run_logger, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed, Failed
from pydantic import Field

from likeforlike.errors import Busy, EmptyPeriod, Error, SettingsError, SystemFault, Unwritable
from likeforlike.flows import names, registry
from likeforlike.monitor import Monitor
from likeforlike.tasks.delivery import archive, outbox, reporting, timetable
from likeforlike.tasks.delivery.archive import Mode
from likeforlike.tasks.delivery.notices import Notice
from likeforlike.tasks.delivery.reporting import Outcome
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.sequence import Step, directly

P = ParamSpec("P")
R = TypeVar("R")
service_is_stopping = threading.Event()


@dataclass
class Session:
    """The runs of one monitor that one flow run makes."""

    monitor: Monitor
    watch: Step = directly
    outcomes: list[Outcome] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)

    def step(self, function: Callable[P, R]) -> Callable[P, R]:
        def as_task(*args: P.args, **kwargs: P.kwargs) -> R:
            refusals: list[Error] = []

            # The inputs stay in the closure, so that Prefect neither walks nor stores the rows.
            def run() -> R | State[Any]:
                try:
                    return self.watch(function)(*args, **kwargs)
                except Error as error:  # it explains itself, so the log needs no traceback
                    refusals.append(error)
                    ending = partial(Completed, name="NoRows") if isinstance(error, EmptyPeriod) else Failed
                    return ending(message=str(error))

            state = task(name=function.__name__, cache_policy=NO_CACHE, persist_result=False)(run)(return_state=True)
            if refusals:
                raise refusals[0]
            return cast(R, state.result())

        return as_task

    def report(self, job: Job, mode: Mode = "send", only_if_changed: bool = False) -> Outcome:
        outcome = reporting.report(job, mode, self.step, only_if_changed)
        self.outcomes += [outcome] * (outcome.is_new or not only_if_changed)
        self.errors += filter(None, [outcome.error])
        get_run_logger().info("%s: %s. %s", self.monitor.slug, outcome.run.summary, outcome.run.folder)
        return outcome

    def follow_up(self) -> None:
        for run in reporting.open_releases(self.monitor.slug):
            outcome = reporting.report(Job(self.monitor, None, run.release), "send", self.step, only_if_changed=True)
            self.outcomes += [outcome] * outcome.is_new

    def fail(self, error: Exception, version: str | None = None, only_if_changed: bool = False) -> None:
        job = Job(self.monitor, None, version)
        reporting.record(job, Notice.of(job, error), only_if_changed=only_if_changed)
        self.errors.append(error)

    def carry_out(self, work: Callable[["Session"], object], sends: bool = True, version: str | None = None) -> None:
        try:
            with archive.locked(archive.folder_of(self.monitor.slug)):
                work(self)
                with self._carrying_on(Unwritable):
                    archive.write_index()
                if sends:
                    with self._carrying_on(SystemFault):
                        self.step(outbox.email)(self.monitor.slug, [outcome.run for outcome in self.outcomes])
        except Unwritable as fault:
            self.errors.append(fault)
            if sends:
                reporting.tell_failure(Job(self.monitor, None, version), fault)
        if self.errors:
            raise self.errors[0]

    @contextmanager
    def _carrying_on(self, kind: type[Error]) -> Iterator[None]:
        try:
            yield
        except kind as error:
            self.errors.append(error)


def _served(
    slug: str, work: Callable[[Session], object], version: str | None = None, follow_up: bool = False
) -> State[Any] | None:
    try:
        monitor, broken = registry.look_up(slug)
        work = work if broken is None else lambda session: session.fail(broken, version, follow_up)
        Session(monitor).carry_out(work, version=version)
    except Error as error:
        return Failed(message=str(error))
    return None


def _on_crash(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Called by the runner when a run's process dies, as it does for want of memory."""
    if service_is_stopping.is_set():  # the run is resumed at the next start
        return
    monitor, _ = registry.look_up(flow_run.parameters["monitor"])
    fault = SystemFault("The run's process was stopped before it finished.")
    reporting.tell_failure(Job(monitor, None, flow_run.parameters.get("version")), fault)


def _catch_up(session: Session, scheduled: datetime) -> None:
    """Report on every scheduled time that is due. Late runs start in any order, so the first does them all."""
    times = timetable.due(session.monitor, max(scheduled, datetime.now(UTC)))
    for moment in times:
        outcome = session.report(Job(session.monitor, moment), "send" if moment == times[-1] else "defer")
        if isinstance(outcome.error, Busy):  # the night stays due
            if moment != times[-1]:
                session.fail(outcome.error)
            return
        timetable.mark_done(session.monitor, moment)
    if times:
        session.follow_up()


@flow(name=names.REPORT_FLOW, flow_run_name="{monitor}", on_crashed=[_on_crash])
def report(monitor: str, as_of: datetime | None = None, scheduled: bool = False) -> State[Any] | None:
    """Report on a served monitor: on the scheduled times that are due, or else once."""
    start = runtime.flow_run.scheduled_start_time
    return _served(
        monitor,
        lambda session: (
            _catch_up(session, start) if scheduled else session.report(Job(session.monitor, as_of or start))
        ),
    )


@flow(name=names.RELEASE_FLOW, flow_run_name="{monitor}-release", on_crashed=[_on_crash])
def release(
    monitor: str,
    version: Annotated[str, Field(min_length=1, max_length=names.MAX_VERSION_LENGTH)],
    follow_up: bool = False,
) -> State[Any] | None:
    """Compare a model version with the one before it."""

    def work(session: Session) -> None:
        if version == names.NO_VERSION:
            session.fail(
                SettingsError('A release event had no usable version. Its payload must be like {"version": "2.1"}.')
            )
        else:
            session.report(Job(session.monitor, None, version), only_if_changed=follow_up)

    return _served(monitor, work, None if version == names.NO_VERSION else version, follow_up)


_command: ContextVar[Callable[[], None]] = ContextVar("command")


@flow(name=names.REPORT_FLOW, flow_run_name="{monitor}")
def _by_hand(monitor: str) -> None:
    _command.get()()


def run_now(monitor: Monitor, jobs: Sequence[Job], sends: bool, watch: Step = directly) -> Session:
    """Run the flow in this process, on a monitor that need not be served. Errors are in the session."""
    session = Session(monitor, watch)

    def work(_: Session) -> None:
        for job in jobs:
            session.report(job, "send" if sends else "quiet")
        if sends and all(job.release is None for job in jobs):
            session.follow_up()

    _command.set(lambda: session.carry_out(work, sends))
    try:
        _by_hand(monitor.slug)
    except Exception as error:
        session.errors = session.errors or [error]
    return session
