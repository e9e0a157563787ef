"""Worlds that keep p(x) apart from p(y|x), so that the best predictor and any predictor's risk have closed forms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from likeforlike.stats.arrays import Floats


@dataclass(frozen=True)
class Line:
    intercept: float
    slope: float

    def __call__(self, x: Floats) -> Floats:
        return self.intercept + self.slope * x


@dataclass(frozen=True)
class Domain:
    """p(x): a normal distribution."""

    mean: float = 0.0
    sd: float = 1.0

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        return rng.normal(self.mean, self.sd, rows)

    def ratio_to(self, reference: "Domain", x: Floats) -> Floats:
        """The exact importance weight."""
        own, other = ((x - domain.mean) / domain.sd for domain in (self, reference))
        return np.asarray(reference.sd / self.sd * np.exp((other**2 - own**2) / 2))

    def effective_share(self, reference: "Domain") -> float | None:
        """1 / E[w²] under the reference. None where the weights have infinite variance."""
        ratio, distance = (self.sd / reference.sd) ** 2, (self.mean - reference.mean) / reference.sd
        return float(np.sqrt(ratio * (2 - ratio)) * np.exp(-(distance**2) / (2 - ratio))) if ratio < 2 else None


@dataclass(frozen=True)
class Concept:
    """p(y|x): y = a + b x + c x² + normal noise."""

    a: float = 1.0
    b: float = 2.0
    c: float = 0.0
    noise: float = 0.9

    def draw(self, x: Floats, rng: np.random.Generator) -> Floats:
        return self.a + self.b * x + self.c * x**2 + rng.normal(0, self.noise, len(x))

    def best_line(self, domain: Domain) -> Line:
        return Line(self.a + self.c * (domain.sd**2 - domain.mean**2), self.b + 2 * self.c * domain.mean)

    def excess_risk(self, line: Line, domain: Domain) -> float:
        """The line's mean squared error above the best line's."""
        best = self.best_line(domain)
        slope = line.slope - best.slope
        return (line.intercept - best.intercept + slope * domain.mean) ** 2 + (slope * domain.sd) ** 2

    def risk(self, line: Line, domain: Domain) -> float:
        return self.noise**2 + 2 * (self.c * domain.sd**2) ** 2 + self.excess_risk(line, domain)


@dataclass(frozen=True)
class Classes:
    """p(y) and p(x|y): two unit normals, at -1 and 1."""

    prior: float = 0.5

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        y = (rng.random(rows) < self.prior).astype(float)
        return rng.normal(2 * y - 1, 1), y

    def posterior(self, x: Floats) -> Floats:
        return np.asarray(expit(2 * x + logit(self.prior)))

    @property
    def best_cut(self) -> float:
        return float(-logit(self.prior) / 2)

    def error_rate(self, cut: float) -> float:
        """Of calling every x above the cut positive."""
        return float(self.prior * ndtr(cut - 1) + (1 - self.prior) * ndtr(-cut - 1))

    def precision(self, cut: float) -> float:
        hits, alarms = self.prior * ndtr(1 - cut), (1 - self.prior) * ndtr(-1 - cut)
        return float(hits / (hits + alarms))
