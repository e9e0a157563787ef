"""The commands that need no Prefect server."""

import json
import shlex
from argparse import Namespace
from dataclasses import asdict, fields

import pandas as pd

from likeforlike import monitor_file
from likeforlike.cli import complain, terminal
from likeforlike.cli.terminal import say
from likeforlike.errors import SettingsError
from likeforlike.formats import clip, number
from likeforlike.home import home
from likeforlike.monitor import Monitor, Source
from likeforlike.stats import experiments
from likeforlike.tasks import files, sequence
from likeforlike.tasks.delivery import archive, outbox
from likeforlike.tasks.first_run import preflight, proposal, simulation
from likeforlike.tasks.pages import render
from likeforlike.tasks.reading.periods import Job


def diagnose(arguments: Namespace) -> int:
    kinds, fail_on = terminal.words(arguments.format), terminal.failing_verdicts(arguments.fail_on)
    render.check_formats(kinds or [""])
    job = Job(monitor_file.load(arguments.monitors[0]), terminal.moment("--as-of", arguments.as_of), arguments.version)
    step = terminal.Progress()
    found = sequence.diagnose(job, step)
    contents = step(render.render)(found, kinds)
    # Someone may be filling in last time's request for labels, right where it was written.
    contents = files.beside_existing(arguments.out, contents, "to_label.csv")
    paths = files.write(arguments.out, contents)
    advice = f"Recommended: {found.recommendation.title.lower()}. {found.recommendation.evidence}"
    terminal.show(found.name, found.verdict, found.direction, [found.headline, *found.story.warnings, advice], paths)
    return terminal.status_for(found.verdict, found.direction, fail_on)


def init(arguments: Namespace) -> None:
    if arguments.out.exists():
        raise SettingsError(f"{arguments.out} exists already. Name another file with --out.")
    text = proposal.propose(Source(path=arguments.source, table=arguments.table), arguments.out)
    files.write(arguments.out.parent, {arguments.out.name: text.encode()})
    say(f"Wrote {arguments.out}, which proposes:")
    to_check = ("task", "metric", "positive", "outcome", "prediction", "reference", "current", "# Caution")
    for line in text.splitlines():
        if line.startswith(to_check):
            say(f"  {line.partition('  #')[0]}")
    say(f"Check those, then run: likeforlike diagnose {shlex.quote(str(arguments.out))} --out report")


def check(arguments: Namespace) -> None:
    job = Job(monitor_file.load(arguments.monitors[0]), terminal.moment("--as-of", arguments.as_of))
    for line in preflight.check(job, arguments.send_test_email):
        say(line)


def history(arguments: Namespace) -> int:
    wanted = [monitor_file.load(path).slug if path.suffix == ".toml" else str(path) for path in arguments.monitors]
    monitors, faults = archive.history()
    runs = [run for slug, past in monitors.items() for run in past if not wanted or {slug, run.monitor} & set(wanted)]
    status = max(map(complain, faults), default=0)
    if arguments.json:
        print(
            json.dumps(
                [{**asdict(run), "folder": str(run.folder), "email": outbox.status(run)} for run in runs], indent=1
            )
        )
        return status
    for run in runs:
        version = "" if run.release is None else f" version {clip(run.release)}"
        say(f"{run.as_of[:10]}  {clip(run.monitor)}{version}: {run.summary}; {outbox.status(run)}  {run.folder}")
    say(f"Index page: {archive.write_index()}" if runs else f"No runs in {home()}.")
    return status


def simulate(arguments: Namespace) -> None:
    if arguments.tables:
        for title, table in experiments.tables().items():
            cells = {
                row: {name: "undefined" if value is None else number(value, 4) for name, value in figures.items()}
                for row, figures in table.items()
            }
            print(f"{title}, mean of {experiments.SEEDS} seeds\n{pd.DataFrame(cells).T.to_string()}\n")
        return
    scenario = simulation.Scenario(**{part.name: getattr(arguments, part.name) for part in fields(simulation.Scenario)})
    if not (0 < scenario.rows <= 10**7 and scenario.sd > 0 and 0 < scenario.prior < 1 and scenario.seed >= 0):
        raise SettingsError(
            "--rows must be from 1 to 10,000,000, --sd above 0, --prior between 0 and 1, and --seed 0 or more."
        )
    monitor = arguments.out / "monitor.toml"
    if not (arguments.out / "truth.json").exists() and (monitor.exists() or (arguments.out / "log.parquet").exists()):
        raise SettingsError(
            f"{arguments.out} has a monitor file or log that was not simulated. Name another folder with --out."
        )
    for path in files.write(arguments.out, simulation.simulate(scenario)):
        say(path)
    say(f"Now run: likeforlike diagnose {shlex.quote(str(monitor))} --out {shlex.quote(str(arguments.out))}")


def schema(_: Namespace) -> None:
    print(json.dumps(Monitor.model_json_schema(), indent=1))
