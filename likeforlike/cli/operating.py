"""The commands that go through Prefect. They import it only once they know which server it should use."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from likeforlike import monitor_file
from likeforlike.cli import complain, terminal
from likeforlike.cli.terminal import say
from likeforlike.errors import Error, SettingsError
from likeforlike.flows import announce, server
from likeforlike.home import home
from likeforlike.monitor import Monitor

if TYPE_CHECKING:
    from likeforlike.tasks.delivery.reporting import Outcome

Times = Callable[[Monitor], list[datetime | None]]


def _load(paths: list[Path], refuse: Callable[[Error], None] | None = None) -> dict[Path, Monitor]:
    from likeforlike.tasks.first_run.preflight import check_settings

    monitors: dict[Path, Monitor] = {}
    for path in dict.fromkeys(path.absolute() for path in paths):
        try:
            monitor = monitor_file.load(path)
            check_settings(monitor)
            if twin := next((other for other, each in monitors.items() if each.slug == monitor.slug), None):
                raise SettingsError(
                    f"{path} and {twin} have the same name, {monitor.name!r}, and would share a history."
                )
            monitors[path] = monitor
        except Error as error:
            if refuse is None:
                raise
            refuse(error)
    return monitors


def _run_flows(
    paths: list[Path], times: Times, version: str | None = None, sends: bool = True, fail_on: str = ""
) -> int:
    """One monitor's trouble does not stop the others."""
    failing, statuses = terminal.failing_verdicts(fail_on), [0]
    monitors = _load(paths, lambda error: statuses.append(complain(error)))
    if not monitors:
        return max(statuses)
    # Prefect's own log goes to its server; the terminal gets the verdicts, and one line for an error.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with server.for_one_command() as address, server.using(address):
        from likeforlike.flows.report import run_now
        from likeforlike.tasks.reading.periods import Job

        for monitor in monitors.values():
            session = run_now(
                monitor, [Job(monitor, moment, version) for moment in times(monitor)], sends, terminal.Progress()
            )
            for outcome in session.outcomes:
                _show(outcome, briefly=not sends)
                statuses.append(terminal.status_for(outcome.run.verdict, outcome.run.direction, failing))
            statuses += map(complain, session.errors)
    return min(filter(None, statuses), default=0)


def _show(outcome: "Outcome", briefly: bool) -> None:
    from likeforlike.tasks.delivery import outbox

    run = outcome.run
    if briefly:
        say(f"{run.as_of[:10]}  {run.monitor}: {run.summary}")
    elif not outcome.error:
        news = (
            outbox.status(run) if outcome.is_new else f"same data and settings as an earlier run ({outbox.status(run)})"
        )
        paths = [path for name in ("report.html", "report.pdf", "message.eml") if (path := run.folder / name).exists()]
        terminal.show(run.monitor, run.verdict, run.direction, [run.headline, f"{news.capitalize()}."], paths)


def run(arguments: Namespace) -> int:
    as_of = terminal.moment("--as-of", arguments.as_of)
    return _run_flows(arguments.monitors, lambda _: [as_of], arguments.version, fail_on=arguments.fail_on)


def backfill(arguments: Namespace) -> int:
    from likeforlike.tasks.delivery import timetable

    start, end = terminal.moment("--start", arguments.start), terminal.moment("--end", arguments.end)
    if not (start and end) or start.replace(tzinfo=None) >= end.replace(tzinfo=None):
        raise SettingsError("--start must come before --end, which is exclusive.")
    return _run_flows(arguments.monitors, lambda monitor: [*timetable.between(monitor, start, end)], sends=False)


def demo(arguments: Namespace) -> int:
    from likeforlike.demo import build

    # The demo keeps to its own folder, and must not reach a real server or a real inbox.
    for name in ("PREFECT_API_URL", "LIKEFORLIKE_SMTP_URL"):
        os.environ.pop(name, None)
    os.environ["LIKEFORLIKE_HOME"] = str(arguments.out)
    return _run_flows(build(arguments.out), lambda _: [None])


def serve(arguments: Namespace) -> None:
    monitors = _load(arguments.monitors)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the runner takes it over
    with server.for_the_service(arguments.port) as address, server.using(address):
        from likeforlike.flows import service

        def when_ready() -> None:
            for monitor in monitors.values():
                nightly = f"at {monitor.schedule.cron} ({monitor.timezone}) and " if monitor.schedule else ""
                say(f"Serving {monitor.name} as {monitor.slug}: {nightly}after each release.")
            if server.Address.from_environment() is None:
                say(
                    f"Prefect UI: {address.api_url.removesuffix('/api')} (sign in with the auth in "
                    f"{server.service_file()})"
                )
            say(f"Reports: {home() / 'index.html'}")

        service.serve(monitors, when_ready)


def deploy(arguments: Namespace) -> None:
    monitors = _load(arguments.monitors)
    if server.Address.from_environment() is None:
        raise SettingsError(
            "Set PREFECT_API_URL to the server that the workers use. On one machine, use `likeforlike serve`."
        )
    with server.for_one_command() as address, server.using(address):
        from likeforlike.flows import service

        service.deploy(monitors, arguments.pool)
    say(f"Deployed {', '.join(monitor.slug for monitor in monitors.values())} to the work pool {arguments.pool}.")


def release(arguments: Namespace) -> None:
    monitor, version = monitor_file.load(arguments.monitors[0]), arguments.version.strip()
    announce.announce(monitor, version)
    say(f"A run has started for {monitor.name}, version {version}.")
