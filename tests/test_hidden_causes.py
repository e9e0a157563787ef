"""Causes that no single logged feature shows."""

import numpy as np
import pandas as pd
import pytest
from logs import both, churn, defects, deliveries, feature, sigmoid
from scipy.special import logit

ROWS = 12_000


def unlogged_usage(seed, usage=0.0, rescore=lambda z: z):
    rows = churn(ROWS, seed, usage).drop(columns="usage")
    return rows.assign(p=sigmoid(rescore(logit(rows.p.clip(1e-4, 1 - 1e-4)))))


@pytest.mark.parametrize("rescore", [lambda z: z + 1.2, lambda z: 0.25 * z - 0.9, lambda z: 2.5 * z + 2])
def test_predictions_that_move_without_the_outcomes_are_the_models_doing(diagnose, rescore):
    found = diagnose(both(unlogged_usage(1), unlogged_usage(2, rescore=rescore)), task="binary", tolerance=0.1)
    assert (found.verdict, found.direction, found.recommendation.action) == ("relationship", "worse", "fix_data")
    assert "other predictions" in found.story.drivers[0]


def test_predictions_that_move_with_the_outcomes_stand_for_an_unlogged_input(diagnose):
    found = diagnose(both(unlogged_usage(1), unlogged_usage(2, usage=0.8)), task="binary", tolerance=0.1)
    assert (found.verdict, found.scoring_changed) == ("population", False)


def test_a_shift_in_the_ratio_of_two_features_is_mix(diagnose):
    def lorries(seed, fill):
        rng = np.random.default_rng(seed)
        capacity, full = rng.lognormal(9, 0.8, ROWS), rng.normal(fill, 0.06, ROWS)
        wear = 20 + np.exp(6 * (full - 0.7)) * rng.normal(size=ROWS)
        return pd.DataFrame({"capacity": capacity, "load": capacity * full, "p": 20.0, "y": wear})

    found = diagnose(both(lorries(1, 0.7), lorries(2, 0.76)), tolerance=0.1)
    assert (found.verdict, found.split.within.low < 0 < found.split.within.high) == ("population", True)
    assert ("relative to" in found.story.drivers[0], feature(found, "load").harmless) == (True, False)


def test_numbers_that_are_codes_are_compared_as_codes(diagnose):
    difficulty = np.random.default_rng(0).normal(size=200)

    def orders(seed, pull):
        rng, odds = np.random.default_rng(seed), np.exp(pull * difficulty)
        shop = rng.choice(200, ROWS, p=odds / odds.sum())
        return pd.DataFrame({"shop": shop + 100, "p": 5.0, "y": rng.normal(5, np.exp(difficulty[shop] / 2))})

    assert diagnose(both(orders(1, 0), orders(2, 0.6)), tolerance=0.1).verdict == "population"


def test_a_whole_number_that_belongs_to_a_customer_is_no_code(diagnose):
    def customers(seed):
        rng = np.random.default_rng(seed)
        people = pd.DataFrame({"income": rng.lognormal(10.5, 0.5, 1200).round(), "level": rng.normal(size=1200)})
        rows = people.assign(customer=people.index + 10_000 * seed).loc[people.index.repeat(5)]
        return rows.assign(p=5.0, y=5 + rows.level + rng.normal(size=len(rows))).drop(columns="level")

    found = diagnose(both(customers(1), customers(2)), columns={"cluster": "customer"}, tolerance=0.15)
    assert (found.verdict, found.overlap.unsupported_share < 0.02) == ("stable", True)


def test_label_shift_is_shown_beside_a_feature_that_bears_on_nothing(diagnose):
    now = defects(ROWS, 2, prevalence=0.3)
    assert diagnose(both(defects(ROWS, 1), now.assign(hum=now.hum + 0.5)), task="binary").verdict == "prevalence"


def test_label_shift_that_is_likely_but_not_shown_seldom_blames_the_model(diagnose):
    def weak(seed, prevalence):
        rng = np.random.default_rng(seed)
        y = rng.random(3000) < prevalence
        marker = rng.normal(0.8 * y)
        return pd.DataFrame({"marker": marker, "y": y, "p": sigmoid(logit(0.1) + 0.8 * marker - 0.32)})

    runs = [diagnose(both(weak(seed, 0.1), weak(seed + 50, 0.2)), task="binary") for seed in range(10)]
    open_runs = [found for found in runs if found.verdict == "inconclusive"]
    assert sum(found.verdict in ("relationship", "both") for found in runs) <= 2 < len(open_runs)
    assert all("the model is sound" in found.headline and found.more_data.rows > 0 for found in open_runs)


def test_a_signed_number_that_widens_is_no_change_of_unit(diagnose):
    before, now = deliveries(ROWS, 1), deliveries(ROWS, 1)
    log = both(before.assign(traffic=before.traffic - 50), now.assign(traffic=(now.traffic - 50) * 1.609))
    assert not diagnose(log).alignment.blocking


def test_outcome_and_prediction_in_another_known_unit(diagnose):
    now = deliveries(ROWS, 2)
    found = diagnose(both(deliveries(ROWS, 1), now.assign(y=now.y * 2.2046, p=now.p * 2.2046)))
    assert sorted(mismatch.column for mismatch in found.alignment.blocking) == ["p", "y"]


def test_predictions_that_follow_their_features_far_out_are_not_called_changed(diagnose):
    found = diagnose(both(deliveries(ROWS, 1), deliveries(ROWS, 2, distance=1.5, delay=lambda x: 6.0)))
    assert (found.verdict, found.scoring_changed) == ("both", False)


def test_a_mostly_zero_column_in_another_unit(diagnose):
    rng, log = np.random.default_rng(0), both(deliveries(ROWS, 1), deliveries(ROWS, 2))
    fee = rng.lognormal(3, 1, len(log)) * (rng.random(len(log)) < 0.03) * np.repeat([1, 100], ROWS)
    assert [(each.column, each.kind) for each in diagnose(log.assign(fee=fee)).alignment.blocking] == [("fee", "units")]


def test_minus_one_among_small_counts_is_a_sentinel(diagnose):
    rng, log = np.random.default_rng(0), both(deliveries(3000, 1), deliveries(3000, 2))
    stops = np.where((log.period == "current") & (rng.random(len(log)) < 0.1), -1, rng.integers(0, 5, len(log)))
    assert [each.kind for each in diagnose(log.assign(stops=stops)).alignment.blocking] == ["sentinel"]


@pytest.mark.parametrize("is_real", [True, False])
def test_new_zeros_are_real_if_the_outcome_follows_them(diagnose, is_real):
    rng, log = np.random.default_rng(0), both(deliveries(3000, 1), deliveries(3000, 2))
    price = rng.uniform(20, 60, len(log)).round(1)
    logged = price * ((log.period == "reference") | (rng.random(len(log)) > 0.1))
    found = diagnose(log.assign(price=logged, p=log.p + logged, y=log.y + (logged if is_real else price)))
    assert ("price" in [each.column for each in found.alignment.blocking]) != is_real


def test_a_shift_in_one_feature_is_no_mixture_of_classes(diagnose):
    now = churn(ROWS, 2, usage=0.6).assign(y=np.nan)
    assert not diagnose(both(churn(ROWS, 1), now), task="binary").class_balance.mixture_fits
