"""Time whole processes through each interface, on logs of many shapes. Name some cases to run only those."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

COMMAND = [sys.executable, "-m", "likeforlike"]
FRAMES = """
import sys, pandas, likeforlike
log = pandas.read_parquet(sys.argv[1])
periods = [log[log.is_current == flag].drop(columns="is_current") for flag in (False, True)]
likeforlike.compare(*periods, task="regression", outcome="y", prediction="p", time="scored_at").save(sys.argv[2])
"""


@dataclass(frozen=True)
class Case:
    rows: int = 1_000_000
    features: int = 20
    task: str = "regression"
    metric: str = "mae"
    storage: str = "parquet"
    levels: int = 12
    interface: str = "html,json"


CASES = {
    "10k": Case(10_000),
    "100k": Case(100_000),
    "1m": Case(),
    "10m": Case(10_000_000),
    "500-features": Case(features=500),
    "100k-levels": Case(levels=100_000),
    "log-loss": Case(task="binary", metric="log_loss"),
    "auc": Case(task="binary", metric="auc"),
    "macro-f1": Case(task="multiclass", metric="macro_f1"),
    "duckdb": Case(storage="duckdb"),
    "csv": Case(storage="csv"),
    "jsonl": Case(storage="jsonl"),
    "frames": Case(interface="frames"),
    "pdf": Case(interface="html,pdf,json"),
    "flow": Case(interface="flow"),
}
ON_REQUEST = {"100m": Case(100_000_000), "100m-duckdb": Case(100_000_000, storage="duckdb")}  # 10 and 25 GB of disk


def write_log(case: Case, folder: Path) -> Path:
    """Skewed numbers and categories, whose mix moves between the periods."""
    numbers = [
        f"(-ln(1 - random()) * (1 + {0.3 * (k < 2)} * is_current::int))::float as x{k}"
        for k in range(case.features * 7 // 10)
    ]
    levels = [f"'v' || floor(random() ** 2 * {case.levels})::int as c{k}" for k in range(case.features - len(numbers))]
    chance = "(1 / (1 + exp(2 - x0 - x1 / 2)))"
    scores = {
        "regression": "x0 + x1 as p, x0 + x1 + (random() - 0.5) * (1 + x0) as y",
        "binary": f"{chance} as p, random() < {chance} as y",
        "multiclass": "floor(ln(1 + 3 * x0))::int as p, floor(ln(1 + 3 * x0) + random() / 2)::int as y",
    }
    rows = f"""
        with periods as (select range as n, range >= {case.rows // 2} as is_current from range({case.rows})),
        features as (
            select is_current, timestamp '2026-01-01' + to_seconds(n * 56 * 86400 // {case.rows}) as scored_at,
            {", ".join(numbers + levels)} from periods
        )
        select *, {scores[case.task]} from features
    """
    path = folder / f"log.{case.storage}"
    with duckdb.connect(path if case.storage == "duckdb" else ":memory:") as connection:
        connection.execute("select setseed(0.1)")
        connection.execute(f"create table log as {rows}" if case.storage == "duckdb" else f"copy ({rows}) to '{path}'")
    (folder / "monitor.toml").write_text(f"""
        name = "bench"
        task = "{case.task}"
        metric = "{case.metric}"
        source = {{ path = "{path.name}" }}
        columns = {{ outcome = "y", prediction = "p", time = "scored_at", segments = ["c0"] }}
        reference = {{ where = "not is_current" }}
        current = {{ where = "is_current" }}
    """)
    return folder / "monitor.toml"


def measure(case: Case, monitor: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    with TemporaryDirectory() as out:
        commands = {
            "frames": [sys.executable, "-c", FRAMES, monitor.with_name("log.parquet"), f"{out}/report.html"],
            "flow": [*COMMAND, "run", monitor],
        }
        command = commands.get(
            case.interface, [*COMMAND, "diagnose", monitor, "--out", out, "--format", case.interface]
        )
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"LIKEFORLIKE_HOME": out})
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        return time.perf_counter() - started, usage.ru_maxrss / 1024


@contextmanager
def prefect_server(home: Path) -> Iterator[None]:
    from likeforlike.flows import server

    os.environ["LIKEFORLIKE_HOME"] = str(home)
    with server.for_the_service(0) as address:
        os.environ.update(PREFECT_API_URL=address.api_url, PREFECT_API_AUTH_STRING=address.auth)
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES | ON_REQUEST))
    parser.add_argument("--runs", type=int, default=3)
    arguments, monitors = parser.parse_args(), {}
    # A child starts with its parent's peak memory, so the logs are written by another process.
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        for name in arguments.cases or CASES:
            case = (CASES | ON_REQUEST)[name]
            log = replace(case, interface="")
            if log not in monitors:
                (Path(scratch) / name).mkdir()
                monitors[log] = writer.submit(write_log, log, Path(scratch) / name).result()
            with prefect_server(Path(scratch)) if case.interface == "flow" else nullcontext():
                seconds, memory = zip(*(measure(case, monitors[log]) for _ in range(arguments.runs)), strict=True)
            print(f"{name:14} {statistics.median(seconds):6.1f} s {max(memory):6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
