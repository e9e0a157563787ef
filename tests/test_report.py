"""The report, in a browser and as a PDF."""

import base64
import json
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from logs import both, churn, dated, defects, deliveries, feature, species
from logs import diagnose as diagnose_in
from PIL import Image
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from likeforlike.monitor import VERDICTS
from likeforlike.tasks.pages import charts, render

ROWS = 5000
HOSTILE = ["<script>alert(1)</script>", "{{ 7*7 }}", "=1+1", "two\nlines", '"><img src=file:///etc/passwd>']


def claims(now, **settings):
    return dated(deliveries(ROWS, 1), now), {
        "columns": {"segments": ["service", "depot"]},
        "tolerance": 0.1,
        **settings,
    }


def wide():
    rng = np.random.default_rng(0)
    log, settings = claims(deliveries(ROWS, 2, express=0.6, delay=lambda x: 9.0 * (x.depot == "york")))
    noise = rng.normal(size=(len(log), 55)) + np.outer(log.index >= ROWS, np.arange(55) < 8) * 0.3
    log = log.join(
        pd.DataFrame(noise * 1e6).add_prefix("customer_account_rolling_ninety_day_average_of_measure_number_")
    )
    long = {"service": "S" * 90, "depot": "the_depot_that_the_parcel_left_from_on_the_day_of_its_delivery"}
    log = log.assign(
        y=log.y * 1e5, p=log.p * 1e5, service=log.service + " WITH A VERY LONG DESCRIPTION OF THE SERVICE"
    ).rename(columns=long)
    return log, settings | {
        "columns": {"segments": list(long.values())},
        "name": "a_long_name_" * 12,
        "report": {"paper": "letter"},
    }


def hostile():
    log, settings = claims(deliveries(ROWS, 2, express=0.7))
    log = log.assign(depot=np.resize(HOSTILE, len(log))).rename(
        columns={"service": HOSTILE[0], "depot": HOSTILE[2], "traffic": HOSTILE[1]}
    )
    return log, settings | {
        "columns": {"segments": [HOSTILE[0], HOSTILE[2]]},
        "name": HOSTILE[4],
        "report": {"team": HOSTILE[0], "unit": HOSTILE[1]},
    }


def release():
    old = dated(deliveries(ROWS, 1), deliveries(ROWS, 2)).assign(id=range(2 * ROWS), v="1.0")
    new = old.assign(v="2.0", p=old.p + 6 * (old.depot == "york"))
    return pd.concat([old, new]), {"version": "2.0", "columns": {"id": "id", "version": "v", "segments": ["depot"]}}


CASES = {
    "definition": lambda: claims(deliveries(ROWS, 2).assign(distance=lambda x: x.distance * 1000)),
    "awaiting_outcomes": lambda: (dated(defects(ROWS, 1), defects(ROWS, 2, 0.35).assign(y=np.nan)), {"task": "binary"}),
    "prevalence": lambda: (dated(defects(ROWS, 1), defects(ROWS, 2, 0.35)), {"task": "binary", "metric": "error_rate"}),
    "both": lambda: claims(
        deliveries(ROWS, 2, distance=0.8, delay=lambda x: 20.0 * ((x.depot == "york") & (x.parcels > 40)))
    ),
    "relationship": lambda: (
        dated(churn(ROWS, 1), churn(ROWS, 2, change=lambda x: 1.2)),
        {"task": "binary", "columns": {"segments": ["plan"]}},
    ),
    "no_overlap": lambda: claims(
        deliveries(ROWS, 2).assign(service=lambda x: x.service.mask(x.index % 4 == 0, "freight"))
    ),
    "population": lambda: claims(deliveries(ROWS, 2, distance=0.9, traffic=0.8)),
    "stable": lambda: claims(deliveries(ROWS, 2, traffic=0.6), tolerance=0.15),
    "inconclusive": lambda: (
        both(species(200, 1), species(200, 2))[["ears", "tail", "y", "p", "period"]],
        {"task": "multiclass"},
    ),
    "release": release,
    "wide": wide,
    "hostile": hostile,
}
pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    cases = {name: make() for name, make in CASES.items()}
    return {
        name: diagnose_in(tmp_path_factory.mktemp(name), log, **settings) for name, (log, settings) in cases.items()
    }


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, channel=None if program else "chrome")


FAULTS = Path(__file__).with_name("layout_faults.js").read_text()


@pytest.mark.parametrize("case", CASES)
def test_nothing_is_clipped_overlapping_or_empty(reports, browser, case):
    assert case not in VERDICTS or reports[case].verdict == case
    page = browser.new_page()
    page.set_content(render.html(reports[case]))
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert (width, page.evaluate(FAULTS)) == (width, [])
    page.close()


@pytest.mark.parametrize("case", CASES)
def test_the_pdf_is_short_and_page_one_stands_alone(reports, case):
    found = reports[case]
    page = render.html(found)
    pdf = render.pdf(page)
    reader = PdfReader(BytesIO(pdf))
    assert (len(page.encode()) < 400_000, len(pdf) < 1_000_000, len(reader.pages) <= 12) == (True, True, True)
    first, second = (" ".join(each.extract_text().split()) for each in reader.pages[:2])
    assert [
        part for part in ("Recommended:", "How sure we are", f"Page 1 of {len(reader.pages)}") if part not in first
    ] == []
    assert second.startswith("Contents")
    assert "1. Are the periods comparable?" in [bookmark.title for bookmark in reader.outline[1]]


def test_text_from_the_log_stays_text(reports, tmp_path):
    files = render.render(reports["hostile"])
    text = "".join(page.extract_text() for page in PdfReader(BytesIO(files["report.pdf"])).pages)
    assert [word for word in HOSTILE[:3] if word not in text] == []
    assert b"<script" not in files["report.html"]
    segments = pd.read_csv(BytesIO(files["segments.csv"]))
    assert {"'=1+1", "{{ 7*7 }}"} <= set(segments.value) and "'=1+1" in set(segments.column)
    assert "=1+1" in {row["value"] for row in json.loads(files["diagnosis.json"])["segments"]}


def test_rendering_reads_no_file(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "private.png")
    inline = base64.b64encode((tmp_path / "private.png").read_bytes()).decode()
    pages = [f'<img src="{(tmp_path / "private.png").as_uri()}">', f'<img src="data:image/png;base64,{inline}">']
    assert [len(PdfReader(BytesIO(render.pdf(page))).pages[0].images) for page in pages] == [0, 1]


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, MemoryError])
def test_an_interrupted_chart_stops_the_pdf(monkeypatch, interruption):
    def interrupted(*arguments):
        raise interruption

    monkeypatch.setattr("weasyprint.svg.SVG.draw", interrupted)
    with pytest.raises(interruption):
        render.pdf('<svg width="9" height="9"><circle r="4"/></svg>')


@pytest.mark.parametrize("levels", [["Mon", "Tue", "Sat"], ["2-9", "10-49", "100+"]])
def test_levels_with_an_order_of_their_own_are_charted_in_it(diagnose, levels):
    log = both(deliveries(300, 1), deliveries(300, 2))
    found = diagnose(log.assign(depot=log.depot.map(dict(zip(["hull", "york", "leeds"], levels, strict=True)))))
    drawn = str(vars(charts.distribution(feature(found, "depot"))))
    assert sorted(levels, key=drawn.index) == levels


def test_a_team_sets_its_name_logo_and_paper(diagnose, tmp_path):
    Image.new("RGB", (90, 30), "navy").save(tmp_path / "logo.png")
    found = diagnose(
        both(deliveries(99, 1), deliveries(99, 2)), report={"team": "Model Risk", "logo": "logo.png", "paper": "Letter"}
    )
    page = PdfReader(found.save(tmp_path / "report.pdf")).pages[0]
    assert (list(page.mediabox)[2:], len(page.images), "Model Risk" in page.extract_text()) == ([612, 792], 1, True)


def test_a_diagnosis_shows_itself_and_hands_back_its_tables(reports, tmp_path):
    found = reports["population"]
    assert found._repr_html_().startswith("<iframe") and found.story.title in found._repr_html_()
    assert found.tables()["split"].set_index("term").value["mix"] == found.split.mix.value
    assert json.loads(found.save(tmp_path / "found.json").read_text()) == found.to_dict()
