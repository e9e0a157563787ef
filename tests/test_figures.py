"""Metrics against scikit-learn, and distances against SciPy."""

import numpy as np
import pytest
from logs import both, churn, deliveries, feature, species
from pytest import approx
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn import metrics as sk

CLASSES = ["cat", "dog", "fox"]
CHANCES = {name: f"p_{name}" for name in CLASSES}


def regression(x, w):
    return {
        "mae": sk.mean_absolute_error(x.y, x.p, sample_weight=w),
        "mse": sk.mean_squared_error(x.y, x.p, sample_weight=w),
        "rmse": sk.root_mean_squared_error(x.y, x.p, sample_weight=w),
        "poisson_deviance": sk.mean_poisson_deviance(x.y, x.p, sample_weight=w),
        "gamma_deviance": sk.mean_gamma_deviance(x.y, x.p, sample_weight=w),
        "actual_over_expected": np.average(x.y, weights=w) / np.average(x.p, weights=w),
    }


def binary(x, w):
    decided = x.p >= 0.3
    return {
        "log_loss": sk.log_loss(x.y, x.p, sample_weight=w),
        "brier": sk.brier_score_loss(x.y, x.p, sample_weight=w),
        "error_rate": sk.zero_one_loss(x.y, decided, sample_weight=w),
        "accuracy": sk.accuracy_score(x.y, decided, sample_weight=w),
        "precision": sk.precision_score(x.y, decided, sample_weight=w),
        "recall": sk.recall_score(x.y, decided, sample_weight=w),
        "specificity": sk.recall_score(x.y, decided, sample_weight=w, pos_label=0),
        "f1": sk.f1_score(x.y, decided, sample_weight=w),
        "auc": sk.roc_auc_score(x.y, x.p, sample_weight=w),
    }


def multiclass(x, w):
    return {
        "log_loss": sk.log_loss(x.y, x[list(CHANCES.values())], sample_weight=w),
        "error_rate": sk.zero_one_loss(x.y, x.p, sample_weight=w),
        "accuracy": sk.accuracy_score(x.y, x.p, sample_weight=w),
        "macro_f1": sk.f1_score(x.y, x.p, sample_weight=w, average="macro"),
    }


TASKS = {
    "regression": (deliveries, regression, {}, {}),
    "binary": (churn, binary, {}, {"threshold": 0.3}),
    "multiclass": (species, multiclass, {"probabilities": CHANCES}, {}),
}
CASES = [(task, metric) for task, (draw, score, *_) in TASKS.items() for metric in score(draw(200, 0), None)]


@pytest.mark.parametrize(("task", "metric"), CASES)
def test_every_metric_agrees_with_scikit_learn_overall_and_by_segment(diagnose, task, metric):
    draw, score, columns, settings = TASKS[task]
    weighted = CASES.index((task, metric)) % 2
    log = both(draw(900, 1), draw(1100, 2))
    log["group"] = np.where(np.arange(len(log)) % 3, "many", "few")
    if weighted:
        log["w"], columns = np.random.default_rng(0).gamma(2, size=len(log)), {**columns, "weight": "w"}
    found = diagnose(log, task=task, metric=metric, columns={**columns, "segments": ["group"]}, **settings).to_dict()
    for period, rows in log.groupby("period"):
        assert {name: pair[period] for name, pair in found["metrics"].items()} == approx(score(rows, rows.get("w")))
        few = rows[rows.group == "few"]
        segment = next(row for row in found["segments"] if row["value"] == "few")
        assert segment["metric"][period] == approx(score(few, few.get("w"))[metric])
    change = found["metrics"][metric]["current"] - found["metrics"][metric]["reference"]
    assert sum(term["value"] for term in found["split"].values()) == approx(change)
    assert found["verdict"] in ("stable", "inconclusive")


def test_exposure_compares_totals_as_rates(diagnose):
    rng = np.random.default_rng(0)
    log = both(deliveries(800, 1), deliveries(800, 2)).assign(years=rng.uniform(0.1, 3, 1600))
    log["p"] = log.p / 100 * log.years
    log["y"] = rng.poisson(log.p)
    found = diagnose(log, metric="poisson_deviance", columns={"exposure": "years"})
    now = log[log.period == "current"]
    expected = sk.mean_poisson_deviance(now.y / now.years, now.p / now.years, sample_weight=now.years)
    assert found.metrics["poisson_deviance"].current == approx(expected)
    assert found.metrics["actual_over_expected"].current == approx(now.y.sum() / now.p.sum())
    assert "above zero" in found.metrics["gamma_deviance"].reason


@pytest.mark.parametrize(("rows", "close"), [(2_000, 1e-9), (220_000, 1e-3)])
def test_distances_and_auc_agree_with_scipy_at_any_size(diagnose, rows, close):
    before, now = churn(rows, 1), churn(rows, 2, usage=0.4)
    for place, frame in enumerate((before, now)):
        frame["skewed"] = np.random.default_rng(place).lognormal(0.2 * place, 3, rows)
    found = diagnose(both(before, now), task="binary")
    assert found.metrics["auc"].current == approx(sk.roc_auc_score(now.y, now.p), abs=close / 10)
    for name in ("usage", "tenure", "skewed"):
        assert feature(found, name).ks == approx(stats.ks_2samp(before[name], now[name]).statistic, abs=close)
        assert feature(found, name).summary.current.mean == approx(now[name].mean())
    edges = np.quantile(before.usage, np.arange(1, 10) / 10, method="inverted_cdf")
    old, new = (np.bincount(np.searchsorted(edges, frame.usage)) / rows for frame in (before, now))
    assert feature(found, "usage").psi == approx(stats.entropy(old, new) + stats.entropy(new, old), abs=close)
    assert feature(found, "usage").jensen_shannon == approx(jensenshannon(old, new, base=2), abs=close)
    assert feature(found, "usage").psi_noise == approx(2 / rows * stats.chi2.ppf(0.95, 9))
    shares = [frame.plan.value_counts().sort_index() for frame in (before, now)]
    assert (feature(found, "plan").ks, feature(found, "plan").jensen_shannon) == (
        None,
        approx(jensenshannon(*shares, base=2)),
    )
