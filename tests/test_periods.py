"""Moving references, and releases."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from logs import dated, deliveries
from pytest import approx

import likeforlike

COLUMNS = {"id": "id", "version": "v"}


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ({"relative": "previous"}, "2026-02-15 to 2026-02-21"),
        ({"relative": "previous", "length": "4w"}, "2026-01-25 to 2026-02-21"),
        ({"relative": "year_ago"}, "2025-02-23 to 2025-03-01"),
        ({"relative": "launch", "length": "14d"}, "version 2, 2025-12-01 to 2025-12-14"),
    ],
)
def test_the_reference_can_move(diagnose, reference, expected):
    log = deliveries(4500, 1).assign(at=pd.date_range("2025-01-01", periods=4500, freq="144min"), id=range(4500))
    log["v"] = np.where(log["at"] < "2025-12-01", 1, 2)
    found = diagnose(log, as_of="2026-03-01 02:30", columns=COLUMNS, reference=reference, current={"last": "7d"})
    assert (found.periods.reference, found.periods.current[-24:], found.rows.current) == (
        expected,
        "2026-02-22 to 2026-02-28",
        70,
    )


def test_versions_that_scored_the_same_ids_are_compared_pair_by_pair(diagnose):
    old = dated(deliveries(1500, 1), deliveries(1500, 2)).assign(id=range(3000), v="1.9")
    new = old.assign(v="1.10", p=old.p + 1.8)
    found = diagnose(pd.concat([old, new]), version="1.10", columns=COLUMNS)
    difference = (new.y - new.p).abs() - (old.y - old.p).abs()
    assert (found.verdict, found.split_over, found.versions.reference) == ("relationship", "pairs", ("1.9",))
    assert found.recommendation.action == "roll_back"
    assert (found.split.within.value, found.split.mix.value) == approx((difference.mean(), 0))
    assert found.split.within.high - found.split.within.value == approx(1.96 * difference.sem(), rel=0.25)


def successive(**change):
    log = dated(deliveries(5000, 1), deliveries(5000, 2, express=0.7, **change))
    return log.assign(id=log.index, v=np.where(log.index < 5000, "old", "new"))


def test_versions_on_different_rows_separate_the_populations_part(diagnose):
    sound = diagnose(successive(), version="new", columns=COLUMNS)
    faulty = diagnose(successive().assign(p=lambda x: x.p + 5 * (x.v == "new")), version="new", columns=COLUMNS)
    assert (sound.verdict, faulty.verdict) == ("population", "both")
    assert "new model and any change in the relationship together" in faulty.story.warnings[0]


def test_a_nightly_report_marks_a_version_change(diagnose):
    assert "from old to new" in diagnose(successive(), columns=COLUMNS).story.warnings[0]


def test_a_release_without_rows_or_outcomes(diagnose):
    log = successive()
    assert (
        diagnose(log.assign(y=log.y.where(log.v == "old")), version="new", columns=COLUMNS).verdict
        == "awaiting_outcomes"
    )
    with pytest.raises(likeforlike.DataError, match="no rows in the log yet"):
        diagnose(log, version="new", as_of=date(2026, 2, 15), columns=COLUMNS)


def test_a_release_keeps_the_filters_that_do_not_choose_the_period(diagnose):
    log = successive().assign(v=lambda x: np.where(x.v == "old", 1.0, 2.0), live=lambda x: x.index % 5 > 0)
    periods = {name: {"where": f'live and month("at") = {month}'} for name, month in (("reference", 1), ("current", 3))}
    found = diagnose(log, version="2.0", columns=COLUMNS, **periods)
    assert (found.rows.reference, found.rows.current) == (4000, 4000)


def test_after_a_rollback_the_live_version_is_the_old_one(diagnose):
    log = deliveries(3000, 1).assign(at=pd.date_range("2026-01-01", periods=3000, freq="30min"), id=range(3000))
    log["v"] = np.where(log["at"].between("2026-02-10", "2026-02-12"), "2", "1")
    found = diagnose(log, as_of="2026-03-01", columns=COLUMNS, reference={"relative": "launch"}, current={"last": "7d"})
    assert found.periods.reference == "version 1, 2026-01-01 to 2026-01-28"
