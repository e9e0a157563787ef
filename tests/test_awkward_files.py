"""Files as people save and type them."""

import csv
import gzip
import os
import resource
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from logs import both, dated, deliveries, feature, write, write_monitor
from pytest import approx

import likeforlike
from likeforlike import monitor_file
from likeforlike.cli import main
from likeforlike.tasks import sequence
from likeforlike.tasks.reading import extraction, sources
from likeforlike.tasks.reading.periods import Job

LOG = dated(deliveries(300, 1), deliveries(300, 2, express=0.6)).replace({"depot": {"york": "Málaga, €"}})
LOG["distance"] = (LOG.distance * 100).round(1)
CSV = LOG.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
SAVED = {
    "plain": CSV.encode(),
    "semicolons and decimal commas": LOG.to_csv(index=False, sep=";", decimal=",").encode(),
    "decomposed accents and a trailing comma": CSV.replace("á", "a\u0301").replace("\n", ",\n").encode(),
    "tabs": LOG.to_csv(index=False, sep="\t").encode(),
    "all quoted": LOG.to_csv(index=False, quoting=csv.QUOTE_ALL).encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CSV).encode("utf-16-be"),
    "Windows-1252": CSV.encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n").encode(),
    "title rows": ("Export of y and p,,,,,,,\n\nsep=,\n" + CSV).encode(),
    "empty rows and a footer": (CSV.replace("\n", "\n\n,,,,,,,\n", 3) + "600 rows exported\n").encode(),
    "padded upper-case header": (HEADER.upper().replace(",", " , ") + "\n" + BODY).encode(),
    "thousands separators": LOG.assign(distance=LOG.distance.map("{:,.1f}".format)).to_csv(index=False).encode(),
    "currency": LOG.assign(y=LOG.y.map("£{}".format)).to_csv(index=False).encode(),
    "day first": LOG.to_csv(index=False, date_format="%d/%m/%Y %H:%M:%S").encode(),
    "month first": LOG.to_csv(index=False, date_format="%m/%d/%Y %I:%M:%S %p").encode(),
    "day numbers": LOG.assign(at=(LOG["at"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1))
    .to_csv(index=False)
    .encode(),
    "zoned times": LOG.to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ").encode(),
}


def figures(found):
    return found.metrics, found.split, [(each.psi, each.bins) for each in found.features], found.trend


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return figures(likeforlike.diagnose(write(tmp_path_factory.mktemp("clean"), LOG)))


def from_text(folder, text, name="log.csv", source=None, **settings):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return likeforlike.diagnose(
        write_monitor(folder, {"path": name, **(source or {})}, **{"is_dated": True, **settings})
    )


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_however_it_is_saved(tmp_path, clean, form):
    assert figures(from_text(tmp_path, SAVED[form])) == clean


def test_every_other_way_in(tmp_path, clean):
    assert figures(from_text(tmp_path, gzip.compress(CSV.encode()), "log.csv.gz")) == clean
    assert (
        figures(from_text(tmp_path, LOG.to_json(orient="records", lines=True, date_format="iso"), "log.jsonl")) == clean
    )
    assert figures(from_text(tmp_path, LOG.to_parquet(), "it's [1].parquet")) == clean
    assert figures(from_text(tmp_path, CSV, source={"query": "select * from log where y > 0; -- all"})) == clean
    (tmp_path / "parts").mkdir()
    LOG[:250].to_csv(tmp_path / "parts/a.csv", index=False)
    LOG[250:].iloc[:, ::-1].to_csv(tmp_path / "parts/b.csv", index=False, sep=";")
    assert figures(likeforlike.diagnose(write_monitor(tmp_path, "parts/*.csv", is_dated=True))) == clean
    for frame in (pd.DataFrame, pl.from_pandas):
        found = likeforlike.compare(
            frame(LOG[:300]), frame(LOG[300:]), task="regression", outcome="y", prediction="p", time="at"
        )
        assert figures(found) == clean


def test_views_and_queries_read_a_database_and_never_write_it(tmp_path, clean):
    write(tmp_path, LOG)
    path = tmp_path / "warehouse.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("create schema ml; create view ml.scored as from main.predictions")
    stored = path.read_bytes()
    for source in ({"table": "ml.scored"}, {"query": "with log as (from predictions) select * from log"}):
        assert (
            figures(likeforlike.diagnose(write_monitor(tmp_path, {"path": path.name, **source}, is_dated=True)))
            == clean
        )
    for query in ("delete from predictions", "select 1; drop table predictions", f"copy (select 1) to '{path}'"):
        with pytest.raises(likeforlike.SettingsError, match="one select statement"):
            likeforlike.diagnose(write_monitor(tmp_path, {"path": path.name, "query": query}, is_dated=True))
    assert path.read_bytes() == stored


def test_a_decimal_after_fifty_thousand_whole_numbers(tmp_path):
    text = "period,y,p\n" + "reference,1,0\n" * 50_000 + "current,0.7,0\n"
    assert from_text(tmp_path, text, is_dated=False).metrics["mae"].current == 0.7


def test_codes_are_kept_as_written(tmp_path):
    log = LOG.assign(
        zip=np.resize(["007", "07", "7"], 600),
        country=np.resize(["NA", "ZA"], 600),
        app=np.resize(["1.1", "1.10"], 600),
    )
    log["traffic"] = log.traffic.astype(object).mask(log.index % 10 == 0, "NA")
    found = from_text(tmp_path, log.to_csv(index=False))
    labels = {name: sorted(part.label for part in feature(found, name).bins) for name in ("zip", "country", "app")}
    assert labels == {"zip": ["007", "07", "7"], "country": ["NA", "ZA"], "app": ["1.1", "1.10"]}
    assert (feature(found, "traffic").kind, feature(found, "traffic").missing.current) == ("number", 0.1)


def test_a_bad_cell_in_a_feature_is_named_and_costs_no_row(tmp_path):
    found = from_text(
        tmp_path, LOG.assign(traffic=LOG.traffic.astype(object).mask(LOG.index == 5, "#REF!")).to_csv(index=False)
    )
    assert "traffic: 1 cell could not be read as a number, the first on line 7" in found.alignment.cautions[0]
    assert found.scored_rows.reference == 300


def test_what_is_ambiguous_is_refused_and_a_setting_settles_it(tmp_path):
    dates = "at,y,p\n" + "01/02/2026,1,2\n" * 3 + "01/03/2026,1,4\n" * 5
    periods = {"reference": {"end": "2026-03-01"}, "current": {"start": "2026-03-01"}}
    with pytest.raises(likeforlike.DataError, match=r"'at' holds '01/02/2026' on line 2.*source\.date_format"):
        from_text(tmp_path, dates, **periods)
    assert from_text(tmp_path, dates, source={"date_format": "%d/%m/%Y"}, **periods).rows.current == 5
    numbers = "period;y;p\nreference;1,250;1\ncurrent;2,500;1\n"
    with pytest.raises(likeforlike.DataError, match=r"'y' holds '1,250' on line 2.*source\.decimal"):
        from_text(tmp_path, numbers, is_dated=False)
    for mark, error in ((",", 1.5), (".", 2499)):
        assert from_text(tmp_path, numbers, source={"decimal": mark}, is_dated=False).metrics["mae"].current == approx(
            error
        )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.parquet", LOG.to_parquet()[:-100], "Cannot read log.parquet"),
        ("log.duckdb", b"not a database" * 2000, "Cannot read log.duckdb"),
        ("log.csv", b"", "is empty"),
        ("log.csv", (CSV + "express,hull,1\n").encode(), "Line 602 of log.csv does not have the header's 8 columns"),
        ("log.csv", (CSV + "express,hull,1,1,1,1,soon,2026-03-05\n").encode(), "'y' holds 'soon' on line 602"),
        ("log.csv", (CSV + "express,hull,1,1,1,1,1,2026-13-45\n").encode(), "'at' holds '2026-13-45' on line 602"),
        ("log.csv", CSV.replace("traffic", "Y", 1).encode(), "two columns named 'y'"),
        ("log.xlsx", b"PK", "Save it as .parquet, .csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gives_one_line_and_no_report(tmp_path, capsys, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert main(["diagnose", str(write_monitor(tmp_path, name, is_dated=True)), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_folder_that_cannot_be_written(tmp_path, capsys):
    monitor = write(tmp_path, LOG)
    assert main(["diagnose", str(monitor), "--out", str(monitor / "out"), "--format", "json"]) == 2
    assert capsys.readouterr().err.startswith("likeforlike: Cannot write to")


def test_a_locked_database_is_waited_for_and_then_named(tmp_path, monkeypatch):
    monitor = write(tmp_path, LOG)
    hold = (
        f"import duckdb, time; held = duckdb.connect({str(tmp_path / 'warehouse.duckdb')!r}); print(flush=True); "
        "time.sleep(3)"
    )
    with subprocess.Popen([sys.executable, "-c", hold], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(likeforlike.SystemFault, match="is locked"):
            patch.setattr(sources, "LOCK_WAIT_SECONDS", 0.3)
            likeforlike.diagnose(monitor)
        assert likeforlike.diagnose(monitor).rows.current == 300


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerence": 0.1}, "Did you mean 'tolerance'"),
        ({"columns": {"segmnts": ["depot"]}}, "Did you mean 'segments'"),
        ({"columns": {"segments": ["deopt"]}}, "Did you mean 'depot'"),
        ({"columns": {"tolerance": 0.1}}, "above the first"),
        ({"metric": "rsme"}, "Did you mean 'rmse'"),
        ({"task": "regresion"}, "Did you mean 'regression'"),
        ({"tolerance": 5}, "tolerance: 5 should be less than 1"),
        ({"timezone": "Europe/Lodnon"}, "Did you mean 'Europe/London'"),
        ({"current": {"last": "a month"}}, 'like "12h", "28d"'),
        ({"current": {"where": "depot = "}}, "current.where is not one SQL condition"),
        ({"current": {"where": "deopt = 'hull'"}}, "deopt"),
        ({"schedule": {"cron": "nightly"}}, "not a cron expression"),
        ({"email": {"from": "a@b.c\nBcc: d@e.f", "to": "a@b.c"}}, "not one email address"),
        ({"task": "binary"}, "classes"),
    ],
)
def test_a_mistake_in_the_monitor_file_names_its_fix(diagnose, settings, message):
    with pytest.raises(likeforlike.Error, match=message):
        diagnose(LOG, **settings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_monitor_file_as_people_type_it(tmp_path, clean, encoding):
    path = write(
        tmp_path, LOG, name="modèle", task="Regression", metric="MAE", tolerance="5%", columns={"segments": " Depot"}
    )
    path.write_text(path.read_text().replace("2026-01-01", '"2026-01-01"'), encoding=encoding, newline="\r\n")
    found = likeforlike.diagnose(path)
    assert (found.name, figures(found)) == ("modèle", clean)
    path.write_text("name = “model”", encoding=encoding)
    with pytest.raises(likeforlike.SettingsError, match=r"line 1.*straight quotes"):
        likeforlike.diagnose(path)


SMALL = both(deliveries(30, 1), deliveries(30, 2))
PAST_LIMITS = {
    "2,000": (lambda: SMALL.join(pd.DataFrame(np.zeros((60, 2001))).add_prefix("x")), {}),
    "100,000": (lambda: SMALL.assign(note=["x" * 100_001] + ["x"] * 59), {}),
    "500 classes": (lambda: both(deliveries(3000, 1), deliveries(3000, 2)), {"task": "multiclass"}),
    "1,000,000": (
        lambda: pd.DataFrame({"period": np.resize(["reference", "current"], 1_000_002), "y": 1, "p": 1}).assign(
            code=lambda x: "c" + x.index.astype(str)
        ),
        {"columns": {"segments": ["code"]}},
    ),
}


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, limit, suffix):
    make, settings = PAST_LIMITS[limit]
    getattr(make(), f"to_{suffix}")(tmp_path / f"log.{suffix}", index=False)
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "likeforlike",
            "diagnose",
            write_monitor(tmp_path, f"log.{suffix}", **settings),
            "--out",
            tmp_path,
        ],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert (done.returncode, limit in done.stderr, len(done.stderr.splitlines())) == (2, True, 1), done.stderr


def test_dots_that_may_separate_thousands_are_not_guessed(tmp_path):
    whole = LOG[["at", "y", "p"]].assign(y=(LOG.y * 10).astype(int), p=(LOG.p * 10).astype(int))
    text = whole.assign(**{name: whole[name].map("{:,}".format) for name in "yp"}).to_csv(index=False, sep=";")
    with pytest.raises(likeforlike.DataError, match="could be read two ways"):
        from_text(tmp_path, text.replace(",", "."))
    found = from_text(tmp_path, text.replace(",", "."), source={"decimal": ","})
    assert found.metrics["mae"].reference == approx((whole.y - whole.p).abs()[:300].mean())


def test_rows_with_another_delimiter_are_not_taken_for_notes(tmp_path):
    with pytest.raises(likeforlike.DataError, match=r"Line 602 of log\.csv does not have the header's 8 columns"):
        from_text(tmp_path, CSV + LOG[:3].to_csv(index=False, header=False, sep=";"))


def test_a_json_key_that_first_appears_late_is_read(tmp_path):
    log = both(deliveries(30_000, 1), deliveries(100, 2))
    text = log[:30_000].to_json(orient="records", lines=True) + log[30_000:].assign(note="x").to_json(
        orient="records", lines=True
    )
    assert feature(from_text(tmp_path, text, "log.jsonl", is_dated=False), "note").missing.reference == 1


def test_a_view_in_another_schema_sees_the_tables_of_main(tmp_path, clean):
    write(tmp_path, LOG)
    with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
        connection.execute("create schema marts; create view marts.scored as from predictions")
    monitor = write_monitor(tmp_path, {"path": "warehouse.duckdb", "table": "marts.scored"}, is_dated=True)
    assert figures(likeforlike.diagnose(monitor))[0] == clean[0]


@pytest.mark.parametrize(("copied_cells", "is_let_go"), [(10**9, True), (0, False)])
def test_a_database_is_let_go_of_early_unless_it_is_too_large_to_copy(
    tmp_path, monkeypatch, clean, copied_cells, is_let_go
):
    monitor, writable = write(tmp_path, LOG), []
    monkeypatch.setattr(extraction, "MAX_COPIED_CELLS", copied_cells)

    def can_write():
        connect = f"import duckdb; duckdb.connect({str(tmp_path / 'warehouse.duckdb')!r})"
        return subprocess.run([sys.executable, "-c", connect], capture_output=True).returncode == 0

    def probing(step):
        if step.__name__ == "alignment":
            writable.append(can_write())
        return step

    found = sequence.diagnose(Job(monitor_file.load(monitor)), probing)
    assert (writable, can_write(), figures(found)[0]) == ([is_let_go], True, clean[0])


def test_a_file_that_changes_while_it_is_read_in_place_fails_the_run(tmp_path, monkeypatch):
    LOG.to_parquet(tmp_path / "log.parquet")
    monkeypatch.setattr(sources, "SMALL_BYTES", 0)

    def rewriting(step):
        if step.__name__ == "outlook":
            os.utime(tmp_path / "log.parquet", (0, 0))
        return step

    with pytest.raises(likeforlike.SystemFault, match="changed while it was being read"):
        sequence.diagnose(Job(monitor_file.load(write_monitor(tmp_path, is_dated=True))), rewriting)
