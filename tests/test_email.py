"""What is sent, to whom and when, against a real SMTP server."""

import json
import shutil
from datetime import datetime
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from logs import BY_DATE, dated, deliveries, write
from pypdf import PdfReader
from servers import EMAIL, PASSWORD

import likeforlike
from likeforlike import monitor_file
from likeforlike.cli import main
from likeforlike.errors import Busy
from likeforlike.tasks.delivery import archive, outbox, reporting, smtp
from likeforlike.tasks.reading.periods import Job

MIXED = dated(deliveries(1500, 1), deliveries(1500, 2, express=0.8))
BROKEN = dated(deliveries(1500, 1), deliveries(1500, 1, delay=lambda x: 5))


@pytest.fixture
def run(tmp_path):
    def run(log=MIXED, as_of=None, version=None, **settings):
        monitor = monitor_file.load(write(tmp_path, log, **{"email": EMAIL, **settings}))
        outcome = reporting.report(Job(monitor, as_of, version))
        outbox.email(monitor.slug, [outcome.run])
        return outcome.run

    return run


def test_the_email_stands_alone_and_carries_the_pdf(run, inbox):
    made = run(name="parcels\r\nBcc: <b>x</b> =?utf-8?q?=0A?=")
    (message,) = inbox.messages
    assert message["Subject"].startswith("parcels Bcc: <b>x</b> = ?utf-8?q?=0A?=: population, worse (MAE ")
    assert (message["Bcc"], bool(message["Date"]), inbox.envelopes) == (None, True, [EMAIL["to"]])
    text, page = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert made.headline in text
    assert "Recommended: do nothing" in text
    assert [part for part in ("<svg", "<script", "<img", "http", "<b>x") if part in page] == []
    (attachment,) = message.iter_attachments()
    assert made.title in PdfReader(BytesIO(attachment.get_content())).pages[0].extract_text()


def test_a_rerun_sends_nothing_and_change_sends_only_news(run, inbox):
    email = EMAIL | {"when": "change", "by_verdict": {"relationship": ["owner@example.com"]}}
    first, again = run(email=email), run(MIXED[::-1], email=email)
    same_verdict, _ = run(MIXED[1:], email=email), run(BROKEN, email=email)
    assert (again.id, same_verdict.has_message, len(archive.runs("model"))) == (first.id, False, 3)
    assert inbox.envelopes == [["reviewers@example.com"], ["owner@example.com"]]


def test_mail_waits_while_the_server_is_down(run, inbox):
    inbox.stop()
    with pytest.raises(likeforlike.SystemFault, match="report is kept"):
        run()
    (kept,) = archive.runs("model")
    assert outbox.status(kept) == "email waiting"
    inbox.start()
    run(BROKEN)
    assert [subject.split()[1] for subject in inbox.subjects] == ["population,", "relationship,"]


def test_without_a_server_the_message_is_saved(run):
    made = run()
    assert (outbox.status(made), b"application/pdf" in (made.folder / "message.eml").read_bytes()) == (
        "email saved",
        True,
    )


def test_refused_recipients_are_reported_and_only_the_deferred_are_tried_again(run, inbox):
    inbox.answers = {"gone@example.com": "550 no such user", "busy@example.com": "451 try later"}
    email = EMAIL | {"to": ["here@example.com", *inbox.answers]}
    with pytest.raises(likeforlike.SystemFault, match=r"gone@example.com \(550 no such user"):
        run(email=email)
    inbox.answers.clear()
    assert outbox.status(run(email=email)) == "email refused for gone@example.com"
    assert inbox.envelopes == [["here@example.com"], ["busy@example.com"]]


@pytest.mark.parametrize(
    ("settings", "as_of", "subject"),
    [
        ({"columns": {"segments": ["gone"]}}, None, "model: failed (no verdict)"),
        ({"current": {"last": "7d"}}, datetime(2026, 5, 1), "model: stale log, failed (no new rows)"),
        ({"current": {"last": "28d"}}, datetime(2026, 4, 3), "model: stale log, population"),
    ],
)
def test_silence_never_looks_like_health(run, inbox, settings, as_of, subject):
    run(as_of=as_of, **settings)
    run(as_of=as_of, **settings)
    assert [each[: len(subject)] for each in inbox.subjects] == [subject]


def test_away_from_loopback_tls_is_required_and_verified(inbox, monkeypatch, tmp_path):
    monkeypatch.setattr(smtp.Server, "is_loopback", False)
    server = smtp.Server.from_environment()
    with pytest.raises(likeforlike.SystemFault, match="CERTIFICATE_VERIFY_FAILED"), server.session():
        pass
    inbox.authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with server.session() as client:
        assert client.noop()[0] == 250
    inbox.stop()
    inbox.start(tls=False)
    with pytest.raises(likeforlike.SystemFault, match="STARTTLS"), server.session():
        pass


def test_check_tries_the_mail_server_and_never_shows_the_password(tmp_path, inbox, capsys, monkeypatch):
    monitor = str(write(tmp_path, MIXED, email=EMAIL))
    assert (main(["check", monitor]), inbox.subjects) == (0, [])
    assert (main(["check", monitor, "--send-test-email"]), inbox.subjects) == (0, ["likeforlike test email"])
    for url, status in ((inbox.url.replace("%23", "x"), 1), (f"smtp://robot:{PASSWORD}@127.0.0.1", 2)):
        monkeypatch.setenv("LIKEFORLIKE_SMTP_URL", url)
        assert main(["check", monitor]) == status
    assert "s3cret" not in "".join(capsys.readouterr())


def test_history_in_format_1_opens_whole(home, capsys):
    shutil.copytree(Path(__file__).parent / "history_format_1", home)
    assert main(["history", "--json"]) == 0
    (listed,) = json.loads(capsys.readouterr().out)
    stored = json.loads((Path(listed["folder"]) / "run.json").read_text())
    assert ({key: listed[key] for key in stored}, listed["email"]) == (stored, "email sent")
    main(["history"])
    assert f"monitors/model/runs/{Path(listed['folder']).name}/report.html" in (home / "index.html").read_text()


def test_a_fixed_period_is_not_called_stale(run):
    assert not run(as_of=datetime(2026, 9, 1), **BY_DATE).is_stale


def test_a_relapse_is_sent_even_if_the_recovery_was_not(run, inbox):
    email = EMAIL | {"when": "change", "by_verdict": {"population": []}}
    for log in (BROKEN, MIXED, BROKEN[1:]):
        run(log, email=email)
    assert [subject.split()[1] for subject in inbox.subjects] == ["relationship,"] * 2


def test_a_refused_sender_does_not_block_later_mail(run, inbox):
    inbox.answers = {"old@example.com": "550 not yours"}
    with pytest.raises(likeforlike.SystemFault, match="550 not yours"):
        run(email=EMAIL | {"from": "old@example.com"})
    run()
    assert len(inbox.messages) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "Column 'y'"),
        ({"task": "binary"}, "Column 'y'"),
        ({"task": "multiclass", "columns": {"probabilities": {"1": "p"}}}, "no column for the class"),
        ({"reference": {"where": "y::int > 0"}, "columns": {"outcome": "distance"}}, "ConversionException"),
    ],
)
def test_a_failure_email_quotes_no_value(run, inbox, settings, cause):
    run(
        MIXED.assign(p=1, y=np.resize(["1", "0", "Jane O'Roe", "1"], len(MIXED))).replace({"y": {"0": "Jane Roe"}}),
        **settings,
    )
    text = inbox.messages[0].get_body(["plain"]).get_content()
    assert (cause in text, "Roe" in text) == (True, False), text


def test_addresses_typed_on_one_line_each_get_the_email(run, inbox):
    run(email=EMAIL | {"to": 'a@example.com, "Risk, Models" <b@example.com>; c@example.com'})
    assert inbox.envelopes == [["a@example.com", "b@example.com", "c@example.com"]]


def test_a_run_with_no_server_set_leaves_waiting_mail_alone(run, inbox, monkeypatch):
    inbox.stop()
    with pytest.raises(likeforlike.SystemFault):
        run(BROKEN)
    with monkeypatch.context() as patch:
        patch.delenv("LIKEFORLIKE_SMTP_URL")
        run(BROKEN), run()
    inbox.start()
    outbox.email("model")
    assert [subject.split()[1] for subject in inbox.subjects] == ["relationship,"]


def test_the_same_data_is_news_again_after_a_failure_but_not_for_an_older_date(run, inbox):
    april, may = datetime(2026, 4, 1), datetime(2026, 5, 1)
    run(as_of=april), run(MIXED.drop(columns="p"), as_of=may), run(as_of=april)
    assert len(inbox.messages) == 2
    run(as_of=may), run(as_of=may)
    assert [subject.split()[1] for subject in inbox.subjects] == ["population,", "failed", "population,"]
    assert len({message["Message-ID"] for message in inbox.messages}) == 3


def test_a_rerun_later_in_the_day_matures_no_more_rows(run, inbox):
    for hour in (2, 15):
        run(as_of=datetime(2026, 3, 29, hour), horizon="7d")
    assert len(inbox.messages) == 1


def test_a_release_that_gains_rows_but_no_outcomes_gets_its_report(tmp_path):
    def follow_up(log):
        job = Job(monitor_file.load(write(tmp_path, log, columns={"version": "v"})), None, "2")
        outcome = reporting.report(job, only_if_changed=True)
        return outcome.is_new, outcome.run.has_report

    live = MIXED.assign(v=np.repeat(["1", "2"], 1500), y=MIXED.y[:1500])
    assert list(map(follow_up, (live[:1500], live[:-5], live))) == [(True, False), (True, True), (False, True)]


def test_a_damaged_history_disturbs_no_other_monitor(run, home, capsys):
    (run(name="other").folder / "run.json").write_text("")
    run()
    assert (main(["history"]), "model: population" in capsys.readouterr().out) == (1, True)
    assert "run.json is damaged" in (home / "index.html").read_text()


@pytest.mark.parametrize("later", [BROKEN, BROKEN[1:]])
def test_an_alert_that_nobody_had_goes_out_once_mail_works(run, inbox, later):
    email, inbox.answers = EMAIL | {"when": "change"}, {EMAIL["to"][0]: "554 relay access denied"}
    with pytest.raises(likeforlike.SystemFault, match="relay access denied"):
        run(BROKEN, email=email)
    inbox.answers.clear()
    run(later, email=email), run(BROKEN[2:], email=email)
    assert [subject.split()[1] for subject in inbox.subjects] == ["relationship,"]


def test_a_follow_up_that_meets_a_lock_is_not_news(tmp_path, monkeypatch):
    def locked(job, step):
        raise Busy("It is locked.")

    job = Job(monitor_file.load(write(tmp_path, MIXED.assign(v="1"), columns={"version": "v"})), None, "2")
    waiting = reporting.report(job).run
    monkeypatch.setattr(reporting, "diagnose", locked)
    assert (reporting.report(job, only_if_changed=True).error, archive.runs("model")) == (None, [waiting])


def test_an_alert_that_waited_and_was_then_refused_is_still_news(run, inbox):
    email = EMAIL | {"when": "change"}
    for night, answer in enumerate(["451 later", "554 never"]):
        inbox.answers = {EMAIL["to"][0]: answer}
        with pytest.raises(likeforlike.SystemFault, match=answer):
            run(BROKEN[night:], email=email)
    inbox.answers = {}
    run(BROKEN[2:], email=email)
    assert len(inbox.messages) == 1
