"""current - reference = mix + within + unsupported, with the uncertainty of each term."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from likeforlike.results import Split
from likeforlike.stats.adjustment import Adjustment
from likeforlike.stats.balance import Balance
from likeforlike.stats.influence import Figure, Uncertain
from likeforlike.stats.metrics import Scores
from likeforlike.stats.sample import Sample


@dataclass(frozen=True)
class Terms:
    change: Uncertain
    mix: Uncertain
    within: Uncertain
    unsupported: Uncertain
    population: Uncertain  # mix + unsupported
    reweighted: Uncertain | None
    second_opinion: Uncertain | None = None

    @property
    def split(self) -> Split:
        return Split(self.mix.estimate(), self.within.estimate(), self.unsupported.estimate())


def split(sample: Sample, scores: Scores, adjustment: Adjustment, exact: tuple[float, float]) -> Terms | None:
    """Split the change between the `exact` scores of the periods. None if the metric is undefined on the sample."""
    noise, today = sample.noise, sample.weight * sample.current
    reference, current = scores.figure(sample.weight * ~sample.current), scores.figure(today)
    if reference is None or current is None:
        return None
    change = current - reference
    exact_change = noise.of(change.at(exact[1] - exact[0]), exact=True)
    nothing = Uncertain(0.0, 0.0, np.inf)
    if adjustment.balance is None:
        return Terms(exact_change, nothing, nothing, exact_change, exact_change, None)
    reweighted, comparable = (
        adjustment.balance.reweighted(scores, sample.noise.day),
        scores.figure(today * adjustment.supported),
    )
    if reweighted is None or comparable is None:
        return None

    share = Figure.mean(adjustment.supported.astype(float), today)
    within = share * (comparable - reweighted)
    mix = share * (reweighted - reference)
    # The sample's change misses the exact one; each term takes the part of that miss which it varies with.
    sampling = change.influence * (1 - sample.inclusion)
    per_unit = (exact_change.value - change.value) / (float(sampling @ change.influence) or np.inf)
    within, mix = (term.at(term.value + per_unit * float(sampling @ term.influence)) for term in (within, mix))
    population = change.at(exact_change.value) - within
    whole = bool(adjustment.supported[sample.current].all())
    mix = population if whole else mix
    return Terms(
        change=exact_change,
        mix=noise.of(mix),
        within=noise.of(within),
        unsupported=nothing if whole else noise.of(population - mix),
        population=noise.of(population),
        reweighted=noise.of(reweighted.at(exact[0] + mix.value / share.value)),
        second_opinion=_on_common_ground(sample, scores, adjustment),
    )


def _on_common_ground(sample: Sample, scores: Scores, adjustment: Adjustment) -> Uncertain | None:
    """The like-for-like change where both periods have rows. Its weights are bounded, so no thin tail drives it."""
    if adjustment.covariates is None or adjustment.balance is None or not adjustment.log_ratio.any():
        return None
    chance, weight = expit(adjustment.log_ratio), sample.weight * adjustment.supported
    target = weight * sample.current * (1 - chance)
    balance = Balance.fit(weight * ~sample.current * chance, target, adjustment.balance.cells, adjustment.covariates)
    now, before = scores.figure(target), balance.reweighted(scores, sample.noise.day)
    return None if now is None or before is None else sample.noise.of(now - before)
