"""Errors and outcomes that follow the calendar or the clock."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from logs import churn, dated, deliveries

ROWS = 12_000


def scaled(log, factor):
    return log.assign(y=log.p + (log.y - log.p) * factor)


def with_hard_weekends(**change):
    log = dated(deliveries(ROWS, 1), deliveries(ROWS, 2, **change))
    return scaled(log, np.where(log["at"].dt.day_of_week > 4, 2, 1))


@pytest.mark.parametrize(
    ("change", "verdict"), [({}, "stable"), ({"express": 0.7}, "population"), ({"delay": lambda x: 4}, "relationship")]
)
def test_whole_weeks_cancel_a_weekly_cycle(diagnose, change, verdict):
    assert diagnose(with_hard_weekends(**change), tolerance=0.1).verdict == verdict


def test_a_weekend_alone_does_not_blame_the_model(diagnose):
    found = diagnose(with_hard_weekends(), current={"start": date(2026, 3, 7), "end": date(2026, 3, 9)})
    assert (found.verdict, found.split.within.value > 5 * found.margin) == ("inconclusive", True)


def test_a_break_in_the_middle_of_a_week_is_not_taken_for_noise(diagnose):
    log = dated(deliveries(ROWS, 1), deliveries(ROWS, 2))
    found = diagnose(
        log.assign(y=log.y + 12 * (log["at"] >= "2026-03-04")),
        current={"start": date(2026, 3, 1), "end": date(2026, 3, 8)},
    )
    assert (found.verdict, found.onset.day) == ("relationship", "2026-03-04")


def test_part_of_a_day_is_compared_with_the_same_hours(diagnose):
    log = dated(deliveries(ROWS, 1), deliveries(5 * ROWS, 2))
    log = scaled(log, np.where(log["at"].dt.hour.between(8, 19), 3, 1))
    found = diagnose(log, current={"start": datetime(2026, 3, 2, 8), "end": datetime(2026, 3, 2, 20)}, tolerance=0.1)
    assert found.verdict == "population"


@pytest.mark.parametrize(("days_for_a_yes", "verdict"), [(0, "definition"), (10, "stable")])
def test_outcomes_of_one_kind_that_arrive_first_need_a_horizon(diagnose, days_for_a_yes, verdict):
    log = dated(churn(ROWS, 1), churn(ROWS, 2))
    delay = np.random.default_rng(0).exponential(np.where(log.y == 1, days_for_a_yes, 10))
    is_known = log["at"] + pd.to_timedelta(delay, "D") < "2026-03-29"
    assert diagnose(log.assign(y=log.y.where(is_known)), task="binary", tolerance=0.1).verdict == verdict


def test_outcomes_for_approved_cases_alone_are_pointed_out(diagnose):
    log = dated(churn(ROWS, 1), churn(ROWS, 2))
    found = diagnose(log.assign(y=log.y.where((log.index < ROWS) | (log.p < 0.25))), task="binary")
    assert ("not typical" in found.story.warnings[0], "expect" in found.recommendation.evidence) == (True, False)


def test_a_rate_that_was_set_before_the_reference_ended_has_not_gone_dark(diagnose):
    log = dated(deliveries(3000, 1), deliveries(3000, 2))
    assert not diagnose(log.assign(base_rate=np.where(log["at"] < "2026-01-20", 4.25, 4.5))).alignment.blocking


def test_the_same_rows_keep_their_fingerprint_when_the_clocks_change(diagnose):
    log = dated(deliveries(300, 1), deliveries(300, 2))
    log["at"] = log["at"].dt.tz_localize("UTC")
    summer, winter = (diagnose(log, as_of=day, timezone="Europe/London") for day in ("2026-07-01", "2026-12-01"))
    assert summer.provenance.fingerprint == winter.provenance.fingerprint
