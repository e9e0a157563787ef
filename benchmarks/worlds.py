"""Simulated models whose true split is known, because each keeps its population apart from its relationship."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit


def houses(
    rng: Generator, n: int, size: float = 1, city: float = 0.3, unmeasured: float = 0.05, streets: float = 0,
    traffic: float = 0, island: float = 0, spread: float = 1, old_with_lift: float = 0, inflation: float = 0,
) -> pd.DataFrame:  # fmt: skip
    """Prices. Errors are larger for dear houses, in the city, in some streets and without a survey."""
    odds = np.exp(streets * np.sin(np.arange(60)) - np.arange(60) / 25)
    street = rng.choice(60, n, p=odds / odds.sum())
    x = pd.DataFrame({
        "area": rng.gamma(6, 15 * size, n).round(),
        "zone": np.where(rng.random(n) < island, "island", np.where(rng.random(n) < city, "city", "suburb")),
        "street": np.char.add("S", street.astype(str)),
        "built": rng.integers(1920, 2024, n),
        "garden": np.where(rng.random(n) < unmeasured, np.nan, rng.exponential(80, n).round()),
        "lift": rng.random(n) < 0.3,
        "traffic": rng.normal(55 + 8 * traffic, 8, n).round(1),
        "w": rng.gamma(2, 1, n) + 0.1,
    })  # fmt: skip
    p = 40 + 2.5 * x.area + 80 * (x.zone == "city") + 0.2 * (x.built - 1970)
    scale = 0.08 * p * (1 + 0.8 * (x.zone == "city")) * np.exp(0.5 * np.sin(street)) * (1 + 1.5 * x.garden.isna())
    bias = inflation * p + old_with_lift * ((x.built < 1940) & x.lift)
    return x.assign(p=p, y=p + bias + spread * scale * rng.laplace(size=n))


def payments(
    rng: Generator, n: int, amount: float = 0, night: float = 0.15, everywhere: float = 0, on_web: float = 0
) -> pd.DataFrame:
    """Fraud, with a calibrated model."""
    x = pd.DataFrame({
        "amount": rng.lognormal(3.5 + amount, 1.1, n).round(2),
        "hour": np.where(rng.random(n) < night, rng.integers(0, 6, n), rng.integers(6, 24, n)),
        "tries": rng.poisson(0.4, n),
        "history": rng.beta(2, 5, n),
        "device": rng.choice(["ios", "android", "web"], n),
    })  # fmt: skip
    logit = -5.1 + 0.5 * np.log(x.amount) + 1.2 * (x.hour < 6) + 0.7 * x.tries + 2 * x.history
    return x.assign(p=expit(logit), y=rng.random(n) < expit(logit + everywhere + on_web * (x.device == "web")))


def messages(rng: Generator, n: int, spam: float = 0.4) -> pd.DataFrame:
    """Spam, whose class causes its features."""
    y = rng.random(n) < spam
    x = pd.DataFrame({"links": rng.poisson(1 + 2 * y), "capitals": rng.normal(1.2 * y), "length": rng.gamma(3, 99, n)})
    return x.assign(p=expit(np.log(0.4 / 0.6) + np.log(3) * x.links - 2 + 1.2 * x.capitals - 0.72), y=y)


@dataclass(frozen=True)
class World:
    verdict: str
    draw: Callable[..., pd.DataFrame]
    population: dict[str, float] = field(default_factory=dict)  # what is different today
    relationship: dict[str, float] = field(default_factory=dict)
    damage: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    settings: dict[str, Any] = field(default_factory=dict)


WEIGHTED, BRIER = {"weight": "w"}, {"metric": "brier"}
WORLDS = {
    "nothing changes": World("stable", houses),
    "nothing changes, weighted": World("stable", houses, settings=WEIGHTED),
    "a harmless feature moves": World("stable", houses, {"traffic": 1.5}),
    "larger houses": World("population", houses, {"size": 1.3}),
    "smaller houses, fewer in the city": World("population", houses, {"size": 0.85, "city": 0.05}),
    "more in the city, weighted": World("population", houses, {"city": 0.6}, settings=WEIGHTED),
    "the mix of sixty streets": World("population", houses, {"streets": 0.9}),
    "more values missing": World("population", houses, {"unmeasured": 0.35}),
    "larger payments, more at night": World("population", payments, {"amount": 0.5, "night": 0.3}),
    "less spam": World("prevalence", messages, {"spam": 0.1}),
    "more spam": World("prevalence", messages, {"spam": 0.8}, settings=BRIER),
    "noisier prices": World("relationship", houses, {}, {"spread": 1.25}),
    "prices up by a fifth": World("relationship", houses, {}, {"inflation": 0.2}),
    "one slice breaks, weighted": World("relationship", houses, {}, {"old_with_lift": 200}, settings=WEIGHTED),
    "more fraud on the web": World("relationship", payments, {}, {"on_web": 1.2}, settings=BRIER),
    "more in the city, and noisier": World("both", houses, {"city": 0.6}, {"spread": 1.2}),
    "larger payments, and more fraud": World("both", payments, {"amount": 0.7}, {"everywhere": 0.5}),
    "a new zone": World("no_overlap", houses, {"island": 0.15}),
    "square feet": World("definition", houses, damage=lambda x: x.assign(area=(x.area * 10.764).round())),
    "zero for missing": World("definition", houses, damage=lambda x: x.fillna({"garden": 0})),
    "age for year": World("definition", houses, damage=lambda x: x.assign(built=2026 - x.built)),
    "scores in percent": World("definition", payments, damage=lambda x: x.assign(p=100 * x.p)),
}
