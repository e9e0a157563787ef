"""The command line, the docs and the installed package."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from logs import both, churn, dated, deliveries, species, write
from pydantic import BaseModel

import likeforlike
from likeforlike import monitor, monitor_file
from likeforlike.cli import main, parser
from likeforlike.stats.metrics import METRICS

ROOT = Path(__file__).parent.parent
DOCS = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", DOCS[page], re.DOTALL)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(examples("start.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    for code in examples("start.md", "python"):
        exec(code, {})
    assert json.loads(Path("report/diagnosis.json").read_text()) == likeforlike.diagnose("monitor.toml").to_dict()
    assert monitor_file.validate(tomllib.loads(examples("monitor.md", "toml")[0]), tmp_path).name == "claims"


def test_every_command_setting_metric_and_verdict_is_documented(capsys):
    commands = re.findall(r"^    (\w+) ", parser().format_help(), re.MULTILINE)
    assert len(commands) > 10
    assert [name for name in commands if f"likeforlike {name}" not in "".join(DOCS.values())] == []
    sections = [part for part in vars(monitor).values() if isinstance(part, type) and issubclass(part, BaseModel)]
    names = [field.alias or name for section in sections for name, field in section.model_fields.items()]
    names += [name for metrics in METRICS.values() for name in metrics]
    assert [name for name in names if f"`{name}`" not in DOCS["monitor.md"]] == []
    assert [name for name in monitor.VERDICTS if f"`{name}`" not in DOCS["report.md"]] == []
    main(["schema"])
    assert capsys.readouterr().out == (ROOT / "docs/monitor.schema.json").read_text()


@pytest.mark.parametrize(("swapped", "status"), [(False, 3), (True, 0)])
def test_fail_on_ignores_a_change_for_the_better(tmp_path, capsys, swapped, status):
    periods = deliveries(1000, 1), deliveries(1000, 2, delay=lambda x: 6)
    path = write(tmp_path, both(*periods[:: -1 if swapped else 1]), name="\x1b[2Jmodel")
    assert (
        main(["diagnose", str(path), "--out", str(tmp_path), "--format", "json", "--fail-on", "both, relationship"])
        == status
    )
    printed = capsys.readouterr().out
    assert ("\x1b" in printed, str(tmp_path / "diagnosis.json") in printed) == (False, True)


def frequencies():
    log = (
        both(deliveries(400, 1), deliveries(400, 2))
        .drop(columns="y")
        .assign(years=np.resize(np.linspace(0.2, 3, 100), 800))
    )
    log = log.assign(predicted_rate=log.p / 50, expected_claims=log.p / 50 * log.years).drop(columns="p")
    return log.assign(claims=np.random.default_rng(0).poisson(log.expected_claims))


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            dated(deliveries(400, 1), deliveries(400, 2)).rename(columns={"y": "minutes", "p": "predictedMinutes"}),
            {"task": "regression", "outcome": "minutes", "prediction": "predictedMinutes", "time": "at"},
        ),
        (
            both(churn(400, 1), churn(400, 2))
            .replace({"y": {0: "stayed", 1: "left"}})
            .rename(columns={"y": "status", "p": "p_left"}),
            {"task": "binary", "outcome": "status", "prediction": "p_left", "positive": "left"},
        ),
        (
            both(species(400, 1), species(400, 2)).rename(columns={"y": "label", "p": "predicted"}),
            {"task": "multiclass", "metric": "log_loss", "outcome": "label", "prediction": "predicted"},
        ),
        (
            frequencies(),
            {"metric": "poisson_deviance", "outcome": "claims", "prediction": "expected_claims", "exposure": "years"},
        ),
    ],
)
@pytest.mark.parametrize("source", ["log.csv", "warehouse.duckdb"])
def test_init_writes_a_monitor_file_that_runs(tmp_path, monkeypatch, log, expected, source):
    monkeypatch.chdir(tmp_path)
    log.to_csv("log.csv", index=False)
    write(tmp_path, log)
    assert (main(["init", source]), main(["init", source, "--out", "monitors/new.toml"])) == (2, 0)
    written = tomllib.loads(Path("monitors/new.toml").read_text())
    assert {key: (written | written["columns"]).get(key) for key in expected} == expected
    found = likeforlike.diagnose("monitors/new.toml")
    assert (found.rows.reference, found.rows.current, found.verdict) == (400, 400, "inconclusive")


@pytest.mark.parametrize(("labels", "is_a_guess"), [(["reference", "current"], False), (["north", "south"], True)])
def test_init_says_when_the_periods_are_a_guess(tmp_path, monkeypatch, capsys, labels, is_a_guess):
    monkeypatch.chdir(tmp_path)
    log = deliveries(200, 1).rename(columns={"y": "actual", "p": "predicted"})
    log.assign(site=np.repeat(labels, 100)).to_csv("log.csv", index=False)
    assert (main(["init", "log.csv"]), "is a guess" in capsys.readouterr().out) == (0, is_a_guess)


def test_help_imports_no_library_and_diagnose_no_prefect(tmp_path):
    def imported(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "likeforlike", *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        return set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))

    assert not imported("--help") & {"numpy", "duckdb", "pydantic"}
    used = imported(
        "diagnose", write(tmp_path, both(deliveries(50, 1), deliveries(50, 2))), "--out", tmp_path, "--format", "html"
    )
    assert used & {"duckdb", "prefect", "weasyprint"} == {"duckdb"}


NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple) and address[0] not in ("127.0.0.1", b"127.0.0.1", None):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(address, file=log)
        raise OSError("no network")

sys.addaudithook(refuse)
"""


def test_the_demo_runs_from_a_wheel_and_reaches_no_network(tmp_path, inbox):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    (wheel,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, site], check=True)
    (site / "sitecustomize.py").write_text(NO_NETWORK)
    # Prefect keeps quiet in CI, and inherits the tests' own opt-out, so neither may be set here.
    environment = {name: os.environ[name] for name in ("PATH", "LIKEFORLIKE_SMTP_URL")}
    environment |= {"HOME": str(tmp_path), "PYTHONPATH": str(site), "ATTEMPTS": str(tmp_path / "attempts")}
    done = subprocess.run(
        [sys.executable, "-m", "likeforlike", "demo", "--out", "out"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "claims: population (worse)" in done.stdout) == (0, True), done.stderr
    printed = [
        Path(line.strip()) for line in done.stdout.splitlines() if line.strip().startswith(str(tmp_path / "out"))
    ]
    assert [path.suffix for path in printed if path.exists()] == [".html", ".pdf", ".eml"] * 2
    assert (inbox.messages, (tmp_path / "attempts").exists()) == ([], False)


def test_every_link_in_the_docs_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for page, link in links if not (page.parent / link).exists()] == []
