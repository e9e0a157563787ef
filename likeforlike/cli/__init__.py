"""Arguments and exit status. The commands import what they need, so that --help answers at once."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from likeforlike.errors import Error
from likeforlike.formats import one_line

EXIT_STATUS = "Exit status: 0 done; 1 something failed; 2 bad input or settings; 3 the verdict is in --fail-on."


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"likeforlike: {one_line(message)}. See `{self.prog} --help`.\n")


def parser() -> argparse.ArgumentParser:
    root = Parser(
        prog="likeforlike",
        description="The score got worse: did the population change, or did the model break?",
        epilog=EXIT_STATUS,
    )
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, purpose: str, monitors: str | int = 0) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=purpose, description=purpose)
        made.set_defaults(module=module, command=name)
        if monitors:
            made.add_argument("monitors", nargs=monitors, type=Path, metavar="MONITOR", help="a monitor file")
        return made

    demo = command("demo", "operating", "Build a small warehouse and run the whole flow on it.")
    demo.add_argument("--out", type=Path, default=Path("likeforlike-demo"), metavar="DIR")

    init = command("init", "local", "Look at a log and write a monitor file for it.")
    init.add_argument("source", metavar="SOURCE", help="a DuckDB, Parquet, CSV or JSON Lines file, or a glob")
    init.add_argument("--table", help="the table or view of a DuckDB file")
    init.add_argument("--out", type=Path, default=Path("monitor.toml"), metavar="FILE", help="default: monitor.toml")

    check = command("check", "local", "Validate a monitor's file, source and mail settings.", 1)
    check.add_argument("--send-test-email", action="store_true")

    diagnose = command("diagnose", "local", "Write a report, with no server, history or email.", 1)
    diagnose.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    diagnose.add_argument("--format", default="html,pdf,json", help="default: html,pdf,json")

    run = command("run", "operating", "Run the flow once: diagnose, archive, email.", "+")
    for each in (check, diagnose, run):
        each.add_argument("--as-of", metavar="DATE", help="see only what was known before this date or time")
    for each in (diagnose, run):
        each.add_argument("--version", help="compare this model version with the one before it")
        each.add_argument(
            "--fail-on", default="", metavar="VERDICT,...", help="exit 3 on these, unless the change is for the better"
        )

    serve = command("serve", "operating", "Run monitors on their schedules and after each release.", "+")
    serve.add_argument("--port", type=int, default=0, help="of the embedded Prefect server; default: a free one")

    deploy = command("deploy", "operating", "Hand monitors to the workers of a Prefect work pool.", "+")
    deploy.add_argument("--pool", required=True, help="created as a process pool if it does not exist")

    release = command("release", "operating", "Tell the running service that a model version went live.", 1)
    release.add_argument("--version", required=True)

    backfill = command("backfill", "operating", "Fill history for a range of dates, without sending.", "+")
    backfill.add_argument("--start", required=True, metavar="DATE", help="the first date to report as of")
    backfill.add_argument("--end", required=True, metavar="DATE", help="exclusive")

    history = command("history", "local", "List past runs, and refresh the index page.", "*")
    history.add_argument("--json", action="store_true", help="print the runs' records")

    simulate = command("simulate", "local", "Write a log whose truth is known, and its monitor file.")
    simulate.add_argument("kind", nargs="?", default="covariate", choices=["covariate", "label", "concept"])
    simulate.add_argument("--out", type=Path, default=Path("simulated"), metavar="DIR", help="default: simulated")
    simulate.add_argument("--rows", type=int, default=30_000, help="in each period")
    simulate.add_argument("--seed", type=int, default=0)
    simulate.add_argument("--shift", type=float, default=1.5, help="covariate: today's mean of x, in sigmas")
    simulate.add_argument("--sd", type=float, default=1.0, help="covariate: today's standard deviation of x")
    simulate.add_argument(
        "--curvature", type=float, default=0.6, help="covariate: 0 makes the straight-line model right"
    )
    simulate.add_argument("--slope", type=float, default=3.8, help="concept: today's slope, which was 2")
    simulate.add_argument("--prior", type=float, default=0.05, help="label: today's prevalence, which was 0.5")
    simulate.add_argument("--hide-outcomes", action="store_true", help="leave today's outcomes empty")
    simulate.add_argument("--tables", action="store_true", help="print experiments on the three kinds of shift instead")

    command("schema", "local", "Print the monitor file's JSON Schema.")
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        return int(getattr(import_module(f"{__name__}.{arguments.module}"), arguments.command)(arguments) or 0)
    except (Error, OSError) as error:
        return complain(error)
    except KeyboardInterrupt:
        return 130


def complain(error: Exception) -> int:
    """Print the error's one line, and return the exit status."""
    text = str(error) if isinstance(error, Error | OSError) else f"{type(error).__name__}: {error}"
    print(f"likeforlike: {one_line(text)}", file=sys.stderr)
    return error.exit_status if isinstance(error, Error) else 1


def run() -> NoReturn:
    # LightGBM spends a second importing scikit-learn wherever it is installed, for wrappers that we do not use.
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # the default spends a tenth of a short run on collecting what the imports made
    sys.stdout.reconfigure(errors="replace", line_buffering=True)  # type: ignore[union-attr]
    status = main()
    gc.freeze()
    sys.exit(status)
