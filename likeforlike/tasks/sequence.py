"""The diagnostic sequence, written once. The flow runs each step as a task; `diagnose` just calls it."""

from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from likeforlike.results import Findings
from likeforlike.tasks.alignment import alignment
from likeforlike.tasks.database import open_database
from likeforlike.tasks.distributions import distributions
from likeforlike.tasks.outlook import outlook
from likeforlike.tasks.periods import Job
from likeforlike.tasks.reweighting import reweighting
from likeforlike.tasks.segments import segments
from likeforlike.tasks.snapshot import snapshot
from likeforlike.tasks.sources import Sources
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
        shapes = step(distributions)(rows, aligned)
        groups = step(segments)(rows, aligned)
        reweighted = step(reweighting)(rows, aligned)
        sources.check_unchanged()
        return step(verdict)(rows, aligned, shapes, groups, reweighted, step(outlook)(rows, aligned))
