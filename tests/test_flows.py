"""The flows, against a real Prefect server and a real SMTP server."""

import errno
import json
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import duckdb
import httpx
import pandas as pd
import pytest
from logs import deliveries, write
from prefect.client.schemas.objects import FlowRun
from prefect.logging import disable_run_logger
from prefect.states import Crashed
from servers import COMMAND, EMAIL, command, free_port, running, until

from likeforlike import monitor_file
from likeforlike.errors import Busy, Error, SystemFault
from likeforlike.flows import registry, report, server
from likeforlike.flows.server import Address
from likeforlike.tasks.delivery import archive, reporting, timetable
from likeforlike.tasks.reading.periods import Job

pytestmark = pytest.mark.xdist_group("prefect")
STEPS = [
    "snapshot",
    "alignment",
    "distributions",
    "segments",
    "reweighting",
    "outlook",
    "verdict",
    "render",
    "archive",
    "email",
]


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def recent_log(days=30):
    return deliveries(days * 100, 1).assign(
        at=pd.date_range(end=days_ago(0).date(), periods=days * 100, freq="864s"), v="1.9"
    )


def monitor_in(folder, name, log=None, **settings):
    (folder / name).mkdir(exist_ok=True)
    rolling = {
        "reference": {"relative": "previous"},
        "current": {"last": "7d"},
        "columns": {"version": "v"},
        "email": EMAIL,
    }
    return write(folder / name, recent_log() if log is None else log, name=name, **rolling | settings)


def is_whole(run):
    return {"report.html", "report.pdf", "diagnosis.json", "run.json"} <= {path.name for path in run.folder.iterdir()}


def test_each_step_is_a_named_task_and_two_runs_at_once_send_one_email(tmp_path, prefect, prefect_server, inbox):
    monitor = monitor_in(tmp_path, "twice")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: command("run", monitor, "--fail-on", "inconclusive,stable"), range(2)))
    assert [(result.returncode, result.stderr) for result in results] == [(3, "")] * 2
    assert (len(inbox.messages), len(archive.runs("twice"))) == (1, 1)
    of_this_monitor = {"flow_runs": {"name": {"any_": ["twice"]}}}
    until(
        lambda: (
            {run["name"].split("-")[0] for run in prefect.post("/task_runs/filter", json=of_this_monitor).json()}
            == set(STEPS)
        )
    )
    stored = [path for folder in (prefect_server[1], tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in stored if b"s3cret" in path.read_bytes()] == []


KILLED_AT = """
import os, sys
from likeforlike.cli import main, terminal
from likeforlike.tasks import files
from likeforlike.tasks.delivery import outbox

def die(*arguments):
    os.kill(os.getpid(), 9)

moment, monitor = sys.argv[1:]
terminal.Progress.__call__ = lambda self, step: die if step.__name__ == moment else step
if moment == "mid-write":
    files.os.fsync = die
if moment == "before the receipt":
    outbox._record = die
main(["run", monitor])
"""


def test_a_run_killed_at_any_step_loses_nothing(tmp_path, prefect, inbox):
    monitor = monitor_in(tmp_path, "killed")
    for moment in [*STEPS[:-1], "mid-write", "email", "before the receipt"]:
        assert subprocess.run([sys.executable, "-c", KILLED_AT, moment, monitor]).returncode == -signal.SIGKILL
        assert [is_whole(run) for run in archive.runs("killed")] == [True] * (moment in ("email", "before the receipt"))
        assert len(inbox.messages) == (moment == "before the receipt")
    assert [command("run", monitor).returncode for _ in range(2)] == [0, 0]
    (run,) = archive.runs("killed")
    assert list(run.folder.parent.iterdir()) == [run.folder]
    # Only the last kill, between the server's answer and the receipt, repeats the email.
    first, repeat = inbox.messages
    assert first["Message-ID"] == repeat["Message-ID"]


def test_a_locked_database_and_a_broken_file_disturb_no_other_monitor(tmp_path, prefect, inbox):
    locked, free, broken = (monitor_in(tmp_path, name) for name in ("locked", "free", "broken"))
    broken.write_text("name =")
    with duckdb.connect(locked.with_name("warehouse.duckdb")):
        result = command("run", locked, broken, free)
    assert (result.returncode, "is locked" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    inbox.stop()
    assert "report is kept" in command("run", locked).stderr
    inbox.start()
    assert command("run", locked).returncode == 0
    assert [(subject.split(":")[0], "failed" in subject) for subject in inbox.subjects] == [
        ("locked", True),
        ("free", False),
        ("locked", False),
    ]


def test_backfill_fills_history_and_sends_nothing(tmp_path, prefect, inbox, home):
    start, end = (days_ago(days).date() for days in (4, 1))
    assert command("backfill", monitor_in(tmp_path, "past"), "--start", start, "--end", end).returncode == 0
    assert [run.as_of[:10] for run in archive.runs("past")] == [str(start + timedelta(days)) for days in range(3)]
    assert (inbox.messages, (home / "index.html").read_text().count("report.pdf")) == ([], 3)


def test_workers_of_a_pool_share_the_monitors(tmp_path, prefect, inbox):
    names = ["north", "south", "east", "west"]
    monitors = [monitor_in(tmp_path, name) for name in names]
    assert command("deploy", *monitors, "--pool", "shared").returncode == 0
    worker = [
        "env",
        "PREFECT_WORKER_QUERY_SECONDS=1",
        sys.executable,
        "-m",
        "prefect",
        "worker",
        "start",
        "--pool",
        "shared",
        "--limit",
        "1",
    ]
    logs = [tmp_path / f"worker-{number}.log" for number in (1, 2)]
    with running(worker, logs[0]), running(worker, logs[1]):
        until(lambda: len(prefect.post("/work_pools/shared/workers/filter").json()) == 2)
        for name in names:
            deployment = prefect.get(f"/deployments/name/likeforlike-report/{name}").json()["id"]
            prefect.post(f"/deployments/{deployment}/create_flow_run", json={}).raise_for_status()
        until(lambda: len(inbox.messages) >= len(names), 240)
    assert sorted(subject.split(":")[0] for subject in inbox.subjects) == sorted(names)
    assert all(any(f"{name}: " in log.read_text() for name in names) for log in logs)


@pytest.mark.xdist_group("service")
def test_the_service_from_start_to_stop(tmp_path, inbox, home):
    """One story, because starting a server takes a while."""
    cron = {"cron": "* * * * *"}
    nightly, missed = (
        monitor_in(tmp_path, "nightly", schedule=cron),
        monitor_in(tmp_path, "missed", schedule={"cron": "0 0 * * *"}),
    )
    released = monitor_in(tmp_path, "released")
    archive.folder_of("missed").mkdir(parents=True)
    (archive.folder_of("missed") / "reported-until").write_text(days_ago(3).isoformat())
    assert command("release", released, "--version", "1.10").returncode == 1

    def subjects(name):
        return [subject for subject in inbox.subjects if subject.startswith(name)]

    log = tmp_path / "serve.log"
    with running([*COMMAND, "serve", nightly, missed, released], log) as service:
        until(lambda: "Prefect UI: http://127.0.0.1:" in log.read_text())
        secret = home / "prefect" / "service.json"
        address = json.loads(secret.read_text())
        api = Address(**address).client()
        assert (stat.S_IMODE(secret.stat().st_mode), api.post("/flows/count", auth=None).status_code) == (0o600, 401)

        # A release with no rows says so, and is followed up once it has them.
        assert command("release", released, "--version", "1.10").returncode == 0
        until(lambda: subjects("released"))
        rows = recent_log()
        monitor_in(
            tmp_path,
            "released",
            rows.assign(v=rows.v.mask(rows.index > 1500, "1.10"), p=rows.p + 5 * (rows.index > 1500)),
        )
        (upkeep,) = api.post("/deployments/filter", json={"flows": {"name": {"any_": ["likeforlike-upkeep"]}}}).json()
        api.post(f"/deployments/{upkeep['id']}/create_flow_run", json={}).raise_for_status()
        until(lambda: len(subjects("released")) == 2)

        # A bad call gets an error, and a bad event an email.
        deployment = api.get("/deployments/name/likeforlike-release/released").json()["id"]
        for parameters in ({}, {"version": ""}, {"version": ["2"]}):
            assert api.post(
                f"/deployments/{deployment}/create_flow_run", json={"parameters": parameters}
            ).is_client_error
        event = {"id": str(uuid4()), "event": "likeforlike.model.released", "occurred": datetime.now(UTC).isoformat()}
        api.post(
            "/events", json=[event | {"resource": {"prefect.resource.id": "likeforlike.monitor.released"}}]
        ).raise_for_status()
        stray = api.post(
            f"/deployments/{deployment}/create_flow_run",
            json={"parameters": {"monitor": str(nightly), "version": "1.9"}},
        )
        until(
            lambda: "No monitor named" in (api.get(f"/flow_runs/{stray.json()['id']}").json()["state"]["message"] or "")
        )
        until(lambda: len(subjects("released")) == 3 and subjects("nightly") and subjects("missed"))
        service.terminate()
        assert service.wait(60) == 0

    expected = [
        "released version 1.10: awaiting outcomes",
        "released version 1.10: relationship, worse",
        "released: failed",
    ]
    assert [subject.split(" (")[0] for subject in subjects("released")] == expected
    assert (len(subjects("nightly")), [subject[-15:] for subject in subjects("missed")]) == (1, ["and 2 caught up"])
    assert [run.as_of[:10] for run in archive.runs("missed")] == [str(days_ago(days).date()) for days in (2, 1, 0)]
    assert address["auth"].split(":")[1] not in log.read_text()
    assert ("EmptyPeriod" in log.read_text(), "NoneType" in log.read_text()) == (False, False)
    with pytest.raises(httpx.ConnectError):
        api.get("/health")


@pytest.mark.xdist_group("service")
def test_a_restart_resumes_a_release_retires_a_monitor_and_outlives_a_broken_file(tmp_path, inbox, home):
    kept, removed, broken = (monitor_in(tmp_path, name) for name in ("kept", "removed", "broken"))

    @contextmanager
    def serving(*monitors):
        log = tmp_path / f"serve-{len(monitors)}.log"
        with running([*COMMAND, "serve", *monitors], log) as service:
            until(lambda: "Reports:" in log.read_text())
            yield Address.of_service().client()
            service.terminate()
            assert service.wait(60) == 0

    with serving(kept, removed, broken) as api:
        deployment = api.get("/deployments/name/likeforlike-release/kept").json()["id"]
        cut_short = {"parameters": {"version": "2"}, "state": {"type": "CANCELLED"}}
        api.post(f"/deployments/{deployment}/create_flow_run", json=cut_short).raise_for_status()
        sound = broken.read_text()
        broken.write_text("name =")
    with serving(kept, broken) as api:
        assert api.get("/deployments/name/likeforlike-release/removed").status_code == 404
        (tmp_path / "copy.toml").write_text(sound)
        assert command("release", tmp_path / "copy.toml", "--version", "3").returncode == 0
        until(lambda: len(inbox.messages) >= 2)
    assert sorted(subject.split(" (")[0] for subject in inbox.subjects) == [
        "broken version 3: failed",
        "kept version 2: awaiting outcomes",
    ]
    assert [run.release for run in reporting.open_releases("broken")] == ["3"]


def test_a_run_that_cannot_reach_its_server_sends_an_email(tmp_path, inbox):
    result = command("run", monitor_in(tmp_path, "alone"), PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert (result.returncode, inbox.subjects) == (1, ["alone: failed (no verdict)"])


def test_an_index_that_cannot_be_written_repeats_no_email(tmp_path, inbox, home, monkeypatch):
    monitor = monitor_file.load(monitor_in(tmp_path, "unlisted"))
    (home / "index.html").mkdir(parents=True)
    monkeypatch.setattr(report.Session, "step", lambda self, function: function)
    for _ in range(2):
        with pytest.raises(Error, match="Cannot write"):
            report.Session(monitor).carry_out(lambda session: reporting.report(Job(monitor)))
    assert ["failed" in subject for subject in inbox.subjects] == [False]


def test_a_full_disk_sends_an_email(tmp_path, inbox, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monitor = monitor_file.load(monitor_in(tmp_path, "full"))
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(Error, match="No space left") as raised:
        report.Session(monitor).carry_out(lambda session: reporting.report(Job(monitor)))
    assert (raised.value.exit_status, inbox.subjects) == (1, ["full: failed (no verdict)"])


@pytest.mark.xdist_group("service")
def test_our_server_takes_every_call_while_other_runs_write():
    with server.for_one_command() as address, address.client() as api:
        flow = api.post("/flows/", json={"name": "busy"}).json()["id"]
        deployment = api.post("/deployments/", json={"name": "busy", "flow_id": flow, "parameter_openapi_schema": {}})

        def webhook(_):
            url = f"{address.api_url}/deployments/{deployment.json()['id']}/create_flow_run"
            return httpx.post(url, json={}, auth=api.auth, timeout=60, trust_env=False).status_code

        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(webhook, range(40))) == {201}


def served(tmp_path, name, nights_missed):
    path = monitor_in(tmp_path, name, schedule={"cron": "0 0 * * *"}, email=EMAIL | {"when": "change"})
    monitor = monitor_file.load(path)
    registry.register(path, monitor)
    timetable.mark_done(monitor, days_ago(nights_missed))
    return monitor


@pytest.mark.parametrize("is_stopping", [False, True])
def test_a_run_that_dies_sends_an_email_unless_the_service_is_stopping(tmp_path, inbox, monkeypatch, is_stopping):
    served(tmp_path, "crashed", 0)
    monkeypatch.setattr(report.service_is_stopping, "is_set", lambda: is_stopping)
    (hook,) = report.release.on_crashed_hooks
    hook(report.release, FlowRun(flow_id=uuid4(), parameters={"monitor": "crashed", "version": "2"}), Crashed())
    assert inbox.subjects == ["crashed version 2: failed (no verdict)"] * (not is_stopping)


@pytest.mark.parametrize(("fault", "still_due"), [(Busy, 3), (SystemFault, 0)])
def test_only_a_fault_that_will_pass_keeps_a_night_due(tmp_path, monkeypatch, fault, still_due):
    def failing(job, step):
        raise fault("It went wrong.")

    monitor = served(tmp_path, "faulty", 3)
    monkeypatch.setattr(reporting, "diagnose", failing)
    monkeypatch.setattr(report.Session, "step", lambda self, function: function)
    with disable_run_logger():
        report._catch_up(report.Session(monitor), datetime.now(UTC))
    assert len(timetable.due(monitor, datetime.now(UTC))) == still_due
    assert archive.runs("faulty")[-1].has_message
