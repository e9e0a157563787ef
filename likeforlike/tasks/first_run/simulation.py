"""Write a log whose truth is known, with its monitor file and that truth."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from likeforlike.stats.arrays import Floats
from likeforlike.stats.generator import Classes, Concept, Domain

DAYS = 28
MONITOR = """\
name = "simulated-{kind}-shift"
task = "{task}"
metric = "{metric}"
tolerance = 0.1
source = {{ path = "log.parquet" }}
columns = {{ outcome = "y", prediction = "prediction", id = "id", time = "scored_at" }}
reference = {{ start = 2026-01-01, end = 2026-01-29, trained_on = false }}
current = {{ start = 2026-03-01, end = 2026-03-29 }}
"""


@dataclass(frozen=True)
class Scenario:
    kind: str  # covariate, label or concept
    rows: int = 30_000
    seed: int = 0
    shift: float = 1.5
    sd: float = 1.0
    curvature: float = 0.6
    slope: float = 3.8
    prior: float = 0.05
    hide_outcomes: bool = False


Periods = list[tuple[Floats, Floats, Floats]]  # x, y and the prediction


def _regression(scenario: Scenario, rng: np.random.Generator) -> tuple[Periods, dict[str, object]]:
    moves_x = scenario.kind == "covariate"
    before, concept = Domain(), Concept(c=scenario.curvature if moves_x else 0.0)
    after, new_concept = (
        (Domain(scenario.shift, scenario.sd), concept) if moves_x else (before, Concept(b=scenario.slope))
    )
    model = concept.best_line(before)
    # Features are drawn first, so that scenarios with the same seed get the very same ones.
    x = before.draw(scenario.rows, rng)
    new_x = after.draw(scenario.rows, rng) if moves_x else x
    reference, reweighted, current = (
        concept.risk(model, before),
        concept.risk(model, after),
        new_concept.risk(model, after),
    )
    truth: dict[str, object] = {
        "reference": reference,
        "current": current,
        "mix": reweighted - reference,
        "within": current - reweighted,
        "model": asdict(model),
        "best_line_today": asdict(new_concept.best_line(after)),
        "excess_risk": new_concept.excess_risk(model, after),
        "effective_share": after.effective_share(before),
    }
    return [(x, concept.draw(x, rng), model(x)), (new_x, new_concept.draw(new_x, rng), model(new_x))], truth


def _classification(scenario: Scenario, rng: np.random.Generator) -> tuple[Periods, dict[str, object]]:
    before, after = Classes(), Classes(scenario.prior)
    reference, current = before.precision(before.best_cut), after.precision(before.best_cut)
    truth: dict[str, object] = {
        "reference": reference,
        "current": current,
        "prevalence": after.prior,
        "best_threshold": float(before.posterior(np.array(after.best_cut))),
        "accuracy_gained": after.error_rate(before.best_cut) - after.error_rate(after.best_cut),
    }
    return [(x, y, before.posterior(x)) for x, y in (each.draw(scenario.rows, rng) for each in (before, after))], truth


def simulate(scenario: Scenario) -> dict[str, bytes]:
    """The files, by name."""
    rng, is_label = np.random.default_rng(scenario.seed), scenario.kind == "label"
    periods, truth = (_classification if is_label else _regression)(scenario, rng)
    offsets = pd.to_timedelta(np.arange(scenario.rows) * DAYS * 86_400 // scenario.rows, unit="s")
    reference, current = (
        pd.DataFrame({"scored_at": pd.Timestamp(start) + offsets, "x": x, "prediction": prediction, "y": y})
        for start, (x, y, prediction) in zip(("2026-01-01", "2026-03-01"), periods, strict=True)
    )
    log = pd.concat([reference, current.assign(y=np.nan) if scenario.hide_outcomes else current], ignore_index=True)
    # Equal sensitivity and specificity leave accuracy blind to the class balance; precision is not.
    task, metric = ("binary", "precision") if is_label else ("regression", "mse")
    return {
        "log.parquet": log.reset_index(names="id").to_parquet(),
        "monitor.toml": MONITOR.format(kind=scenario.kind, task=task, metric=metric).encode(),
        "truth.json": json.dumps({"metric": metric, **truth}, indent=1).encode(),
    }
