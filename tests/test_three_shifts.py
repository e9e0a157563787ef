"""The generator's closed forms, its experiments, and the product's verdicts on its logs."""

import json

import numpy as np
import pandas as pd
import pytest
from logs import holds
from pytest import approx
from scipy import integrate, stats

import likeforlike
from likeforlike.cli import main
from likeforlike.stats import distances, experiments
from likeforlike.stats.generator import Classes, Concept, Domain


def test_closed_forms():
    before, after, wrong = Domain(), Domain(1.5), Concept(c=0.6)
    assert (wrong.best_line(before).slope, wrong.best_line(after).slope) == approx((2.0, 3.8))
    assert wrong.excess_risk(wrong.best_line(before), after) == approx(5.0625)
    assert Concept(b=3.8).excess_risk(Concept().best_line(before), before) == approx(3.24)
    assert Domain(0.5).effective_share(before) == approx(0.7788, abs=5e-5)
    assert Domain(0, 1.5).effective_share(before) is None
    rare = Classes(0.05)
    assert rare.error_rate(0) - rare.error_rate(rare.best_cut) == approx(0.1182, abs=5e-5)


def test_closed_forms_agree_with_integration():
    concept, domain = Concept(c=0.6), Domain(0.7, 1.2)
    line, density = concept.best_line(Domain()), stats.norm(0.7, 1.2).pdf
    risk = integrate.quad(lambda x: (1 + 2 * x + 0.6 * x**2 - line(x)) ** 2 * density(x), -12, 12)[0] + 0.81
    assert concept.risk(line, domain) == approx(risk)
    second_moment = integrate.quad(lambda x: domain.ratio_to(Domain(), x) * density(x), -20, 20)[0]
    assert domain.effective_share(Domain()) == approx(1 / second_moment)


def test_distances_of_the_exact_densities():
    grid = np.linspace(-8, 9, 170_001)
    rows = 1e12 * np.array([stats.norm(mean).pdf(grid) for mean in (0, 1.5)])
    found = distances.of_numbers("x", grid, distances.Counts(rows, np.zeros(2), np.zeros(2)))
    assert (found.ks, found.psi) == approx((0.5467, 1.989), abs=6e-4)
    assert experiments.area_under_curve(rows[::-1].T) == approx(0.8556, abs=5e-5)


def test_sampled_figures_fall_in_their_ranges():
    """Each range holds the mean of 25 seeds 19 times in 20."""
    right, wrong, drift = experiments.detectors().values()
    refit, size, prior = experiments.refits(), experiments.effective_sizes(), experiments.label_shift()["label shift"]
    assert [right[name] for name in ("KS", "domain AUC", "PSI")] == [
        wrong[name] for name in ("KS", "domain AUC", "PSI")
    ]
    assert refit["concept drift"]["plain refit"] == refit["concept drift"]["weighted refit"]
    ranges = [
        (wrong["KS"], 0.550, 0.573), (wrong["domain AUC"], 0.850, 0.860), (wrong["PSI"], 1.99, 2.15),
        (wrong["excess risk"], 4.76, 5.40), (drift["excess risk"], 3.17, 3.31),
        (refit["wrong model"]["plain refit"], 4.94, 5.17), (refit["wrong model"]["weighted refit"], 0.033, 0.124),
        (refit["right model"]["plain refit"], 0.0006, 0.0017), (refit["right model"]["weighted refit"], 0.0038, 0.0128),
        (size["1.5 sigma"]["Kish over truth"], 1.3, 1.7), (size["2 sigma"]["Kish over truth"], 3.1, 4.6),
        (size["3 sigma"]["Kish over truth"], 139, 238), (prior["recovered prior"], 0.044, 0.056),
    ]  # fmt: skip
    assert [(value, low, high) for value, low, high in ranges if not low <= value <= high] == []


def test_one_command_prints_the_tables(capsys):
    assert main(["simulate", "--tables"]) == 0
    assert "77.88" in capsys.readouterr().out


@pytest.fixture
def simulated(tmp_path):
    def simulate(*options):
        assert main(["simulate", *options, "--out", str(tmp_path)]) == 0
        return likeforlike.diagnose(tmp_path / "monitor.toml"), json.loads((tmp_path / "truth.json").read_text())

    return simulate


def test_the_same_alarm_costs_the_right_model_nothing_and_the_wrong_one_a_lot(simulated):
    (right, _), (wrong, truth) = simulated("--curvature", "0"), simulated()
    assert (right.features[0].psi, right.features[0].ks) == (wrong.features[0].psi, wrong.features[0].ks)
    assert right.overlap.domain_auc == approx(wrong.overlap.domain_auc, abs=1e-12)
    assert (right.verdict, right.recommendation.action, right.exports) == ("stable", "do_nothing", ())
    assert "only add variance" in right.weighting
    assert (wrong.verdict, wrong.recommendation.action) == ("population", "refit_with_weights")
    assert wrong.recommendation.gain.value == approx(truth["excess_risk"], rel=0.05)


def test_the_exported_weights_are_the_density_ratio(simulated, tmp_path):
    weights = simulated()[0].tables()["weights"].astype({"id": int}).merge(pd.read_parquet(tmp_path / "log.parquet"))
    assert np.median(np.abs(np.log(weights.weight / Domain(1.5).ratio_to(Domain(), weights.x)))) < 0.1


def test_concept_drift_is_silent_in_the_features_and_found_in_the_outcomes(simulated):
    found, truth = simulated("concept")
    assert (found.features[0].psi, found.features[0].ks, found.prediction.moved) == (0, 0, False)
    assert (found.overlap.smallest_weight, found.overlap.largest_weight) == (1, 1)
    assert (found.verdict, holds(found.split.within, truth["within"])) == ("relationship", True)


def test_label_shift(simulated):
    found, truth = simulated("label")
    assert (found.verdict, found.direction) == ("prevalence", "worse")
    assert found.reweighted.value == approx(truth["current"], abs=0.01)
    hidden, _ = simulated("label", "--hide-outcomes")
    assert hidden.prevalence.estimated.value == approx(0.05, abs=0.01)
    assert hidden.class_balance.threshold_gain.value == approx(truth["accuracy_gained"], abs=0.01)


@pytest.mark.parametrize(
    "options", [("--shift", "3"), ("--shift", "0", "--sd", "1.4143"), ("--shift", "0.5", "--sd", "2")]
)
def test_kish_is_withheld_where_it_flatters(simulated, options):
    found, _ = simulated(*options)
    assert (found.overlap.kish_share, bool(found.overlap.kish_reason)) == (None, True)
    assert found.verdict in ("no_overlap", "population")
    assert found.reweighted is None or "leaves out" in found.story.reweighted


def test_kish_is_shown_where_it_is_right(simulated):
    found, truth = simulated("--shift", "0.5")
    assert found.overlap.kish_share == approx(truth["effective_share"], abs=0.02)


def test_an_expected_score_says_which_rows_it_leaves_out(simulated):
    assert "leaving out" in simulated("--hide-outcomes")[0].headline
