"""Small experiments on the generator: what detectors see, what weights buy, and when Kish's figure fails."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from likeforlike.stats import distances
from likeforlike.stats.arrays import Floats, codes, totals
from likeforlike.stats.generator import Classes, Concept, Domain, Line
from likeforlike.stats.metrics import area_under_curve
from likeforlike.stats.regression import least_squares, logistic

SEEDS, DETECTOR_ROWS, REFIT_ROWS = 200, 400, 3_200
BEFORE, AFTER = Domain(), Domain(1.5)
RIGHT, WRONG, DRIFTED = Concept(), Concept(c=0.6), Concept(b=3.8)
Table = dict[str, dict[str, float | None]]


def _averaged(trial: Callable[[np.random.Generator], list[float]], *names: str) -> dict[str, float | None]:
    """Every experiment uses the same seeds, so those with the same domains see the very same features."""
    means = np.mean([trial(np.random.default_rng(seed)) for seed in range(SEEDS)], axis=0)
    return dict(zip(names, means.tolist(), strict=True))


def _line(x: Floats, y: Floats, weight: Floats) -> Line:
    return Line(*least_squares(np.column_stack([np.ones(len(x)), x]), y, weight).tolist())


def detectors() -> Table:
    def scenario(after: Domain, concept: Concept, new_concept: Concept) -> dict[str, float | None]:
        def trial(rng: np.random.Generator) -> list[float]:
            x, new_x = BEFORE.draw(DETECTOR_ROWS, rng), after.draw(DETECTOR_ROWS, rng)
            both = np.concatenate([x, new_x])
            counts = np.array([totals(part, np.ones(DETECTOR_ROWS), len(both)) for part in codes(both).reshape(2, -1)])
            moved = distances.of_numbers("x", np.sort(both), distances.Counts(counts, np.zeros(2), np.zeros(2)))
            model = _line(x, concept.draw(x, rng), np.ones(len(x)))
            return [
                moved.ks or 0,
                area_under_curve(counts[::-1].T),
                moved.psi or 0,
                new_concept.excess_risk(model, after),
            ]

        return _averaged(trial, "KS", "domain AUC", "PSI", "excess risk")

    return {
        "covariate shift, right model": scenario(AFTER, RIGHT, RIGHT),
        "covariate shift, wrong model": scenario(AFTER, WRONG, WRONG),
        "concept drift": scenario(BEFORE, RIGHT, DRIFTED),
    }


def refits() -> Table:
    def scenario(after: Domain, concept: Concept, new_concept: Concept) -> dict[str, float | None]:
        def trial(rng: np.random.Generator) -> list[float]:
            x = BEFORE.draw(REFIT_ROWS, rng)
            y = concept.draw(x, rng)
            return [
                new_concept.excess_risk(_line(x, y, weight), after)
                for weight in (np.ones(len(x)), after.ratio_to(BEFORE, x))
            ]

        slopes = {"best slope before": concept.best_line(BEFORE).slope, "after": new_concept.best_line(after).slope}
        return {**slopes, **_averaged(trial, "plain refit", "weighted refit")}

    return {
        "right model": scenario(AFTER, RIGHT, RIGHT),
        "wrong model": scenario(AFTER, WRONG, WRONG),
        "concept drift": scenario(BEFORE, RIGHT, DRIFTED),
    }


def effective_sizes() -> Table:
    def scenario(after: Domain) -> dict[str, float | None]:
        def trial(rng: np.random.Generator) -> list[float]:
            weight = after.ratio_to(BEFORE, BEFORE.draw(DETECTOR_ROWS, rng))
            return [100 * weight.mean() ** 2 / np.mean(weight**2)]

        kish, truth = _averaged(trial, "kish")["kish"] or 0.0, after.effective_share(BEFORE)
        return {"Kish, %": kish, "true, %": truth and 100 * truth, "Kish over truth": truth and kish / truth / 100}

    return {f"{shift:g} sigma": scenario(Domain(shift)) for shift in (0.5, 1.5, 2, 3)} | {
        "2.25 times the variance": scenario(Domain(0, 1.5))
    }


def label_shift() -> Table:
    before, after = Classes(), Classes(0.05)

    def trial(rng: np.random.Generator) -> list[float]:
        (x, y), (new_x, _) = before.draw(REFIT_ROWS, rng), after.draw(REFIT_ROWS, rng)
        intercept, slope = logistic(np.column_stack([np.ones(len(x)), x]), y, np.ones(len(x)))
        odds, prior = np.exp(intercept + slope * new_x) * (1 - y.mean()) / y.mean(), 0.5
        for _ in range(200):
            prior = float(np.mean(expit(np.log(odds * prior / (1 - prior)))))
        return [
            after.prior,
            prior,
            100 * (after.error_rate(before.best_cut) - after.error_rate(Classes(prior).best_cut)),
        ]

    return {"label shift": _averaged(trial, "true prior", "recovered prior", "points gained")}


def tables() -> dict[str, Table]:
    return {
        f"What detectors see, and what it costs ({DETECTOR_ROWS} rows)": detectors(),
        f"Excess risk after a refit ({REFIT_ROWS:,} rows)": refits(),
        f"Effective sample size ({DETECTOR_ROWS} rows)": effective_sizes(),
        f"The prior without labels, and the accuracy won by moving the threshold ({REFIT_ROWS:,} rows)": label_shift(),
    }
