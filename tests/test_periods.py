"""Moving references, and releases."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from logs import churn, dated, deliveries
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
    assert (found.verdict, found.split_over, found.versions.reference) == ("relationship", "pairs", {"1.9": 1})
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


def test_customers_who_are_scored_again_later_are_not_pairs(diagnose):
    def rare(seed):
        return churn(40_000, seed, usage=-2.6).assign(id=range(40_000), v=str(seed))

    found = diagnose(dated(rare(1), rare(2).assign(p=lambda x: x.p / 10)), task="binary", version="2", columns=COLUMNS)
    assert (found.paired, found.verdict, found.direction) == (None, "relationship", "worse")


@pytest.mark.parametrize("before", [0.01, 0.2])
def test_a_gradual_rollout_of_a_worse_version_is_not_population(diagnose, before):
    log = dated(deliveries(5000, 1), deliveries(5000, 2)).assign(id=range(10_000))
    is_new = np.random.default_rng(0).random(10_000) < np.repeat([before, 0.9], 5000)
    found = diagnose(log.assign(v=np.where(is_new, "2", "1"), p=log.p + 5 * is_new), columns=COLUMNS)
    assert (found.verdict, "The model version changed" in found.story.warnings[0]) == ("relationship", True)


def test_an_old_outage_does_not_hide_a_stale_log(diagnose):
    log = deliveries(9000, 1).assign(at=pd.date_range("2026-01-01", periods=9000, freq="864s"))
    log = log[~log["at"].between("2026-01-10", "2026-01-20")]
    assert "9 days since have none" in diagnose(log, as_of="2026-04-10", current={"last": "28d"}).stale


def test_quiet_weekends_are_not_staleness(diagnose):
    log = deliveries(8700, 1).assign(at=pd.date_range("2026-01-01", periods=8700, freq="864s"))
    assert diagnose(log[log["at"].dt.day_of_week < 5], as_of="2026-03-30", current={"last": "28d"}).stale is None


def test_a_release_that_goes_back_to_an_earlier_version(diagnose):
    def gone_back(*versions):
        log = deliveries(4000, 1).assign(at=pd.date_range("2026-01-01", periods=4000, freq="30min"), id=range(4000))
        log = log.assign(v=np.repeat(versions, 1000), p=lambda x: x.p + 5 * (x.v == "bad"))
        return diagnose(log, version=versions[-1], columns=COLUMNS)

    to_the_first, to_another = gone_back("1", "1", "bad", "1"), gone_back("1", "2", "bad", "2")
    assert (to_the_first.periods.reference, to_the_first.direction) == ("version bad", "better")
    assert to_another.periods.reference.startswith("version 1")
    assert "the report on version bad" in to_another.story.warnings[0]


def test_the_first_version_is_not_compared_with_its_successor(diagnose):
    log = successive()
    with pytest.raises(likeforlike.SettingsError, match="first in the log"):
        diagnose(log, version="old", columns=COLUMNS)
