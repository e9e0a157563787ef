"""The diagnostic sequence, written once. The flow runs each step as a task; `diagnose` just calls it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import ParamSpec, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from likeforlike.results import Findings
from likeforlike.tasks.alignment import alignment
from likeforlike.tasks.distributions import distributions
from likeforlike.tasks.outlook import outlook
from likeforlike.tasks.pairs import pairs
from likeforlike.tasks.reading.database import open_database
from likeforlike.tasks.reading.periods import Job
from likeforlike.tasks.reading.sources import Sources
from likeforlike.tasks.reweighting import reweighting
from likeforlike.tasks.segments import segments
from likeforlike.tasks.snapshot import snapshot
from likeforlike.tasks.verdict import verdict

P = ParamSpec("P")
R = TypeVar("R")


class Step(Protocol):
    """Wraps each step, to show progress or to make it a task."""

    def __call__(self, function: Callable[P, R], /) -> Callable[P, R]: ...


def directly(function: Callable[P, R]) -> Callable[P, R]:
    return function


def diagnose(job: Job, step: Step = directly) -> Findings:
    monitor = job.monitor
    # The arrays are too small for BLAS threads to pay, and their order of summation would vary by machine.
    with threadpool_limits(1, "blas"), open_database(monitor.timezone) as db:
        sources = Sources(db, monitor.folder, monitor.columns, monitor.task)
        rows = step(snapshot)(sources, job)
        aligned = step(alignment)(rows)
        matched = pairs(rows)
        # These two mostly wait for DuckDB and the next two never call it, so they run side by side.
        with ThreadPoolExecutor(1) as database_steps:
            shapes = database_steps.submit(copy_context().run, step(distributions), rows, aligned)
            groups = database_steps.submit(copy_context().run, step(segments), rows, aligned)
            reweighted, forecast = step(reweighting)(rows, aligned, matched), step(outlook)(rows, aligned)
        sources.check_unchanged()
        return step(verdict)(rows, aligned, shapes.result(), groups.result(), reweighted, forecast)
