"""Worlds whose truth is known."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from logs import both, churn, dated, defects, deliveries, feature, holds, species
from pytest import approx
from sklearn import metrics as sk

import likeforlike
from likeforlike.tasks.pages import render
from likeforlike.tasks.reading import database

ROWS = 12_000
SEGMENTS = {"segments": ["service", "depot"]}


def slower(x):
    return 3.0


@pytest.mark.parametrize(
    ("change", "verdict", "action"),
    [
        ({}, "stable", "do_nothing"),
        ({"traffic": 1.5}, "stable", "do_nothing"),
        ({"express": 0.7}, "population", "do_nothing"),
        ({"distance": 1.0}, "population", "do_nothing"),
        ({"delay": slower}, "relationship", "recalibrate"),
        ({"delay": lambda x: 0.35 * (x.traffic - 50)}, "relationship", "retrain"),
        ({"delay": slower, "express": 0.6}, "both", "recalibrate"),
    ],
)
def test_the_verdict_and_the_split_match_the_truth(diagnose, change, verdict, action):
    found = diagnose(dated(deliveries(ROWS, 1), deliveries(ROWS, 2, **change)), columns=SEGMENTS, tolerance=0.1)
    assert (found.verdict, found.recommendation.action) == (verdict, action)
    now, unbroken = deliveries(300_000, 0, **change), deliveries(300_000, 0, **change | {"delay": lambda x: 0})
    truth = (now.y - now.p).abs().mean() - (unbroken.y - unbroken.p).abs().mean()
    assert found.split.within.value == approx(truth, abs=found.split.within.high - found.split.within.low)
    assert found.direction is None or found.direction in found.headline


def test_an_improvement_has_the_direction_better(diagnose):
    found = diagnose(both(deliveries(4000, 1, delay=slower), deliveries(4000, 2)))
    assert (found.verdict, found.direction, found.recommendation.action) == ("relationship", "better", "do_nothing")


def test_features_are_ranked_by_harm_and_the_segment_table_is_explained(diagnose):
    found = diagnose(both(deliveries(ROWS, 1), deliveries(ROWS, 2, distance=0.8, traffic=1.2)), columns=SEGMENTS)
    assert feature(found, "distance").mix_carried == approx(found.split.mix.value, rel=0.15)
    assert feature(found, "traffic").psi > feature(found, "distance").psi
    assert (feature(found, "traffic").harmless, feature(found, "distance").harmless) == (True, False)
    assert "would have blamed the model" in found.story.segments
    assert "distance moved inside" in found.story.segments
    assert next(row.after / row.before for row in found.overlap.balance if row.name == "distance") < 0.25


def test_the_slice_that_broke_is_named(diagnose):
    broken = deliveries(ROWS, 2, delay=lambda x: 25.0 * ((x.depot == "york") & (x.parcels > 45)))
    found = diagnose(dated(deliveries(ROWS, 1), broken))
    assert found.slices[0].description == "depot = york and parcels > 45"
    assert found.slices[0].within.value == approx(found.split.within.value, rel=0.15)


def test_a_small_slice_is_found_in_a_log_too_large_to_hold(diagnose):
    broken = deliveries(500_000, 2, delay=lambda x: 80.0 * ((x.depot == "hull") & (x.parcels > 58)))
    found = diagnose(both(deliveries(500_000, 1), broken))
    assert found.provenance.sampled_rows.current < 100_000
    assert (found.verdict, found.slices[0].description) == ("relationship", "depot = hull and parcels > 58")


def test_a_new_kind_of_case_is_described_and_not_reweighted(diagnose):
    now = deliveries(4000, 2)
    now.loc[::4, "service"] = "freight"
    found = diagnose(both(deliveries(4000, 1), now))
    assert (found.verdict, found.reweighted, found.recommendation.action) == ("no_overlap", None, "collect_outcomes")
    assert "service = freight, 25% of rows" in found.story.drivers[0]
    assert found.overlap.unsupported_score == approx((now.y - now.p)[::4].abs().mean(), rel=0.02)


@pytest.mark.parametrize(("tolerance", "cleared"), [(0.02, False), (0.2, True)])
def test_the_title_clears_the_model_only_when_the_interval_does(diagnose, tolerance, cleared):
    found = diagnose(both(deliveries(4000, 1), deliveries(4000, 2, express=0.75)), tolerance=tolerance)
    assert (found.verdict, "not the model" in found.story.title) == ("population", cleared)
    assert ("not ruled out" in found.story.confidence, found.shifts[-1].result == "absent") == (not cleared, cleared)


def test_a_new_combination_of_old_values_has_no_counterpart(diagnose):
    before = deliveries(ROWS, 1, express=0.5).query("not (service == 'express' and depot == 'leeds')")
    found = diagnose(both(before, deliveries(ROWS, 2, express=0.5)))
    assert found.verdict == "no_overlap"
    assert set(found.overlap.gaps[0].description.split(" and ")) == {"service = express", "depot = leeds"}


def test_periods_with_nothing_in_common(diagnose):
    found = diagnose(both(deliveries(500, 1), deliveries(500, 2, traffic=12)))
    assert (found.verdict, found.overlap.unsupported_share) == ("no_overlap", approx(1))


def test_few_rows_are_inconclusive_and_say_how_many_more(diagnose):
    found = diagnose(dated(deliveries(200, 1), deliveries(200, 2)))
    assert found.verdict == "inconclusive"
    assert found.more_data.rows > 1000
    assert f"{found.more_data.rows:,} more rows" in found.recommendation.evidence


@pytest.mark.parametrize("damage", [lambda x: x.p + 8, lambda x: x.p.where(x.depot != "hull", x.p - 25)])
def test_a_model_that_changed_without_notice_does_not_pass_for_population(diagnose, damage):
    assert diagnose(both(deliveries(6000, 1), deliveries(6000, 2).assign(p=damage))).verdict == "relationship"


def test_the_prediction_stands_for_inputs_that_are_not_logged(diagnose):
    found = diagnose(both(churn(ROWS, 1), churn(ROWS, 2, usage=0.7)).drop(columns="usage"), task="binary")
    assert found.verdict == "population"


@pytest.mark.parametrize("clock", ["day_of_year", "day_of_month", "month", "month_name", "row"])
def test_a_clock_is_set_aside(diagnose, clock):
    log = dated(deliveries(3000, 1), deliveries(3000, 2, express=0.7), days=10)
    log.loc[3000:, "at"] += pd.Timedelta(days=12)
    at = log["at"].dt
    values = {"day_of_year": at.day_of_year, "day_of_month": at.day, "month": at.month, "month_name": at.month_name()}
    found = diagnose(log.assign(extra=values.get(clock, log.index)))
    assert (found.verdict, [column.name for column in found.alignment.set_aside]) == ("population", ["extra"])


@pytest.mark.parametrize(
    ("now", "metric", "verdict"),
    [
        ({"prevalence": 0.3}, "error_rate", "prevalence"),
        ({"prevalence": 0.04}, "precision", "prevalence"),
        ({"prevalence": 0.3}, "specificity", "stable"),
    ],
)
def test_label_shift_does_not_blame_the_model(diagnose, now, metric, verdict):
    found = diagnose(both(defects(20_000, 1), defects(20_000, 2, **now)), task="binary", metric=metric, tolerance=0.3)
    assert (found.verdict, found.split_over) == (verdict, "classes")
    assert {test.shift: test.result for test in found.shifts}["Label shift"] == "supported"


@pytest.mark.parametrize(
    ("change", "verdict"), [({"usage": 0.7}, "population"), ({"change": lambda x: 1.0}, "relationship")]
)
def test_a_new_prevalence_alone_is_not_label_shift(diagnose, change, verdict):
    found = diagnose(both(churn(ROWS, 1), churn(ROWS, 2, **change)), task="binary")
    assert found.prevalence.current > found.prevalence.reference + 0.1
    assert (found.verdict, {test.shift: test.result for test in found.shifts}["Label shift"]) == (verdict, "rejected")


def test_a_weak_test_does_not_show_label_shift(diagnose):
    found = diagnose(both(churn(150, 1), churn(150, 2, change=lambda x: 1.2)), task="binary")
    assert found.verdict != "prevalence"


@pytest.mark.parametrize(("now", "verdict"), [({"shares": (0.2, 0.3, 0.5)}, "prevalence"), ({}, "stable")])
def test_multiclass(diagnose, now, verdict):
    columns = {"probabilities": {name: f"p_{name}" for name in ("cat", "dog", "fox")}}
    found = diagnose(both(species(ROWS, 1), species(ROWS, 2, **now)), task="multiclass", columns=columns, tolerance=0.1)
    assert found.verdict == verdict
    assert list(found.class_balance.estimated.values()) == approx(now.get("shares", (0.5, 0.3, 0.2)), abs=0.03)


def test_calibration_shows_a_change_that_the_loss_does_not(diagnose):
    before, now = churn(ROWS, 1), churn(ROWS, 2, change=lambda x: 0.5)
    found = diagnose(both(before, now), task="binary", metric="auc", tolerance=0.15)
    assert (found.verdict, found.calibration.moved) == ("stable", True)
    assert holds(found.calibration.within, (now.y - now.p).mean() - (before.y - before.p).mean())


def moody(log, seed):
    day = log["at"].dt.day_of_year.to_numpy()
    return log.assign(y=log.p + (log.y - log.p) * np.random.default_rng(seed).normal(1, 0.12, 366)[day])


def test_a_single_day_takes_its_day_to_day_noise_from_the_reference(diagnose):
    log = moody(dated(deliveries(28_000, 1), deliveries(28_000, 2)), 0)
    found = diagnose(log[log["at"] < "2026-03-02"])
    half_width = (found.split.within.high - found.split.within.low) / 2 / found.metrics["mae"].reference
    assert half_width == approx(2.05 * np.hypot(0.12, 0.03), rel=0.35)


def test_clustered_rows_widen_the_interval(diagnose):
    log = both(deliveries(4000, 1), deliveries(4000, 2)).assign(driver=np.arange(8000) // 40)
    log["y"] += np.random.default_rng(0).normal(0, 5, 200)[log.driver]
    plain, clustered = diagnose(log.drop(columns="driver")), diagnose(log, columns={"cluster": "driver"})
    assert clustered.split.within.high - clustered.split.within.low > 3 * (
        plain.split.within.high - plain.split.within.low
    )


SCORERS = {
    "auc": (churn, {"usage": 0.5}, {"change": lambda x: -0.4 * x.usage}, lambda x: sk.roc_auc_score(x.y, x.p)),
    "precision": (
        churn,
        {"usage": 0.5},
        {"change": lambda x: -0.4 * x.usage},
        lambda x: sk.precision_score(x.y, x.p >= 0.5),
    ),
    "rmse": (deliveries, {"express": 0.5}, {"delay": slower}, lambda x: sk.root_mean_squared_error(x.y, x.p)),
}


@pytest.mark.parametrize("metric", SCORERS)
def test_intervals_hold_their_level_for_metrics_that_are_not_means(metric):
    draw, shift, fault, score = SCORERS[metric]
    truth = score(draw(400_000, 0, **shift, **fault)) - score(draw(400_000, 0, **shift))
    task, runs = "regression" if metric == "rmse" else "binary", 40
    withins = [
        likeforlike.compare(
            draw(1500, 2 * seed + 1),
            draw(1500, 2 * seed + 2, **shift, **fault),
            task=task,
            outcome="y",
            prediction="p",
            metric=metric,
        ).split.within
        for seed in range(runs)
    ]
    # A true 95% interval falls short of this 1.4 times in 100.
    assert sum(holds(within, truth) for within in withins) >= 35
    spread = np.std([within.value for within in withins])
    assert np.mean([within.high - within.low for within in withins]) < 1.5 * 2 * 1.96 * spread


def flat(value):
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in flat(item)]
    return [value]


@pytest.mark.parametrize("rows", [3_000, 100_000])
def test_row_order_and_thread_count_change_nothing(diagnose, monkeypatch, rows):
    log = dated(deliveries(rows, 1), deliveries(rows, 2, express=0.5, delay=slower))
    first, connect = diagnose(log, columns=SEGMENTS).to_dict(), duckdb.connect
    monkeypatch.setattr(
        database.duckdb, "connect", lambda *path, config=None: connect(*path, config={**(config or {}), "threads": 5})
    )
    second = diagnose(log.sample(frac=1, random_state=0), columns=SEGMENTS).to_dict()
    assert flat(second) == [
        approx(leaf, rel=1e-10, abs=1e-13) if isinstance(leaf, float) else leaf for leaf in flat(first)
    ]


def thinly_spread(kind, moved, seed, rows=15_000):
    """Errors that depend a little on each of 100 features, or on which of 1,200 shops a row comes from."""
    rng = np.random.default_rng(seed)
    if kind == "features":
        x = pd.DataFrame(rng.normal(0.08 * moved, 1, (rows, 100))).add_prefix("x")
        risk = x.sum(axis=1) / 10
    else:
        risks = np.random.default_rng(0).normal(size=1200)
        shop = rng.choice(1200, rows, p=np.exp(0.7 * moved * risks) / np.exp(0.7 * moved * risks).sum())
        x, risk = pd.DataFrame({"shop": [f"s{number}" for number in shop], "size": rng.normal(size=rows)}), risks[shop]
    return x.assign(p=100.0, y=100 + np.exp(0.4 * risk) * rng.normal(size=rows))


@pytest.mark.parametrize("kind", ["features", "levels"])
def test_a_shift_that_is_spread_thinly_is_still_population(diagnose, kind):
    found = diagnose(both(thinly_spread(kind, 0, 1), thinly_spread(kind, 1, 2)))
    assert (found.verdict, holds(found.split.within, 0)) == ("population", True)


def test_a_break_part_of_the_way_through_is_dated_and_corrected_from_then_on(diagnose):
    later, throughout = (
        deliveries(8400, 2, delay=lambda x, first=first: 6.0 * (x.index >= first)) for first in (5400, 0)
    )
    found = diagnose(dated(deliveries(8400, 1), later))
    assert (found.onset.day, found.recommendation.action) == ("2026-03-19", "recalibrate")
    loss, sound = (later.y - later.p).abs(), deliveries(8400, 2).eval("abs(y - p)")
    assert holds(found.onset.within, (loss - sound)[5400:].mean())
    assert "from 2026-03-19 on, that it was not fitted to" in render.html(found)
    assert diagnose(dated(deliveries(8400, 1), throughout)).onset is None


def test_a_break_in_the_last_two_days_is_pointed_out(diagnose):
    found = diagnose(dated(deliveries(8400, 1), deliveries(8400, 2, delay=lambda x: 20.0 * (x.index >= 7800))))
    assert (found.verdict, found.story.warnings[0][:18]) == ("inconclusive", "From 2026-03-27 on")


@pytest.mark.parametrize("formula", ["abs(y - p)", "p - y", "100 * abs(y - p) / y", "y"])
def test_a_column_worked_out_from_the_outcome_cannot_explain_a_break_away(diagnose, formula):
    log = both(deliveries(3000, 1), deliveries(3000, 2, delay=slower))
    found = diagnose(log.assign(extra=log.eval(formula).round(2)))
    assert (found.verdict, [column.name for column in found.alignment.set_aside]) == ("relationship", ["extra"])


@pytest.mark.parametrize("formula", ["y == (p >= 0.5)", "2 * y + (p >= 0.5)", "y * tenure"])
def test_a_column_that_gives_a_class_away_is_set_aside(diagnose, formula):
    log = both(churn(3000, 1), churn(3000, 2, change=lambda x: 1.5))
    found = diagnose(log.assign(extra=log.eval(formula), decision=log.p >= 0.5), task="binary")
    assert (found.verdict, [column.name for column in found.alignment.set_aside]) == ("relationship", ["extra"])


@pytest.mark.parametrize(
    ("labels", "verdict"), [(("motor", "marine"), "no_overlap"), (("test", "live"), "relationship")]
)
def test_a_column_with_one_word_for_each_period(diagnose, labels, verdict):
    log = both(deliveries(1000, 1), deliveries(1000, 2, delay=slower))
    assert diagnose(log.assign(kind=np.repeat(labels, 1000))).verdict == verdict


def test_a_month_that_turns_during_the_period_is_a_clock(diagnose):
    log = deliveries(2800, 1).assign(at=pd.date_range("2026-01-10", periods=2800, freq="864s"))
    periods = {"reference": {"relative": "previous"}, "current": {"last": "14d"}}
    found = diagnose(log.assign(month=log["at"].dt.month), as_of="2026-02-07", **periods)
    assert [column.name for column in found.alignment.set_aside] == ["month"]


def test_rescaling_the_classes_wins_what_bayes_rule_does(diagnose):
    shares, chances = np.array([0.1, 0.1, 0.8]), {name: f"p_{name}" for name in ("cat", "dog", "fox")}
    log = both(species(ROWS, 1), species(ROWS, 2, shares))
    found = diagnose(log, task="multiclass", metric="error_rate", columns={"probabilities": chances})
    now = species(300_000, 0, shares)
    best = (now[list(chances.values())] * shares / [0.5, 0.3, 0.2]).idxmax(axis=1).str.removeprefix("p_")
    assert (found.verdict, found.recommendation.action) == ("prevalence", "recalibrate")
    assert found.recommendation.gain.value == approx((now.y == best).mean() - (now.y == now.p).mean(), abs=0.01)


def test_retraining_is_tried_on_a_log_of_decisions(diagnose):
    log = both(churn(ROWS, 1), churn(ROWS, 2, change=lambda x: -2.6 * x.usage))
    found = diagnose(log.assign(p=log.p > 0.5), task="binary")
    assert (found.verdict, [option.action for option in found.remedies]) == ("relationship", ["retrain"])
    assert found.recommendation.gain.value == approx(found.split.within.value, rel=0.2)


def test_predictions_that_run_exactly_backwards_are_pointed_out(diagnose):
    log = both(churn(300, 1), churn(300, 2))
    assert "run backwards" in " ".join(diagnose(log.assign(p=0.8 - 0.6 * log.y), task="binary").story.warnings)
