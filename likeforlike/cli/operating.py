"""The commands that go through Prefect. They import it only once they know which server it should use."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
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


def _load(paths: list[Path]) -> tuple[dict[Path, Monitor], dict[Path, Error]]:
    """The monitors, and why any other file is not one."""
    from likeforlike.tasks.delivery import smtp
    from likeforlike.tasks.first_run.preflight import check_settings

    smtp.Server.from_environment()
    monitors: dict[Path, Monitor] = {}
    broken: dict[Path, Error] = {}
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
            broken[path] = error
    return monitors, broken


def _load_to_serve(paths: list[Path]) -> dict[Path, Monitor]:
    """At a restart nobody is watching, so a broken file stops no other monitor, and its own runs email the cause."""
    from likeforlike.flows import registry

    monitors, broken = _load(paths)
    before = {path: monitor for path in (*monitors, *broken) if (monitor := registry.as_served(path))}
    for path, error in broken.items():
        if not before:
            raise error
        complain(error)
        if path in before and before[path].slug not in [monitor.slug for monitor in monitors.values()]:
            monitors[path] = before[path]
    return monitors


def _run_flows(
    paths: list[Path], times: Times, version: str | None = None, sends: bool = True, fail_on: str = ""
) -> int:
    """One monitor's trouble does not stop the others."""
    from likeforlike.tasks.delivery import reporting
    from likeforlike.tasks.reading.periods import Job

    failing = terminal.failing_verdicts(fail_on)
    monitors, broken = _load(paths)
    statuses = list(map(complain, broken.values()))
    if not monitors:
        return max(statuses)
    # Prefect's own log goes to its server; the terminal gets the verdicts, and one line for an error.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        try:
            stack.enter_context(server.using(stack.enter_context(server.for_one_command())))
        except (Error, OSError) as error:
            for monitor in monitors.values() if sends else ():
                with suppress(Error):  # the first error is the one to show
                    reporting.tell_failure(Job(monitor, None, version), error)
            raise
        from likeforlike.flows.report import run_now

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
        lines = [*["The log has gone stale."] * run.is_stale, run.headline, f"{news.capitalize()}."]
        terminal.show(run.monitor, run.verdict, run.direction, lines, paths)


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
    monitors, is_own_server = _load_to_serve(arguments.monitors), server.Address.from_environment() is None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the runner takes it over
    with server.for_the_service(arguments.port) as address, server.using(address):
        from likeforlike.flows import service

        def when_ready() -> None:
            for monitor in monitors.values():
                nightly = f"at {monitor.schedule.cron} ({monitor.timezone}) and " if monitor.schedule else ""
                say(f"Serving {monitor.name} as {monitor.slug}: {nightly}after each release.")
            if is_own_server:
                say(
                    f"Prefect UI: {address.api_url.removesuffix('/api')} (sign in with the auth in "
                    f"{server.service_file()})"
                )
            say(f"Reports: {home() / 'index.html'}")

        if is_own_server:  # a user's server may have other services with this home
            service.retire_all_but(monitors)
        service.serve(monitors, when_ready)


def deploy(arguments: Namespace) -> None:
    monitors, broken = _load(arguments.monitors)
    if broken:
        raise next(iter(broken.values()))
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
