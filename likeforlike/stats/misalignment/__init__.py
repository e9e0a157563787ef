"""Changes of meaning that nobody declared. Each check wants a signature that real change would not leave."""

from collections.abc import Iterator
from itertools import chain

from likeforlike.results import Mismatch
from likeforlike.stats.misalignment import codes, darkness, outcomes, swaps, units
from likeforlike.stats.sample import Feature, Sample


def find(sample: Sample, task: str, outcome: Feature, prediction: Feature, same_model: bool) -> list[Mismatch]:
    """The first thing found about each column. `sample` is a simple random one."""
    numbers = [feature for feature in sample.features if feature.levels is None]
    # A new version may score the same features differently, so only the outcome then says what a feature means.
    witness = prediction if same_model and prediction.levels is None else outcome

    def of_features() -> Iterator[Mismatch | None]:
        yield from swaps.swapped(numbers, sample, prediction if witness is prediction else None)
        for feature in sample.features:
            yield darkness.sentinel(feature, sample, outcome)
            yield darkness.gone_dark(feature, sample)
            if feature.levels is None and units.has_moved(feature, sample):
                yield units.rescaled_feature(feature, sample, (witness, outcome))
                yield units.partly_rescaled(feature, sample)
                yield units.transformed_feature(feature, sample, (witness, outcome))
            if feature.levels is not None or feature.size == 3:
                yield from (codes.recoded(codes.as_category(feature), sample, each) for each in (witness, outcome))

    found: dict[str, Mismatch] = {}
    for mismatch in chain(outcomes.check(sample, task, outcome, prediction), of_features()):
        if mismatch:
            found.setdefault(mismatch.column, mismatch)
    return list(found.values())
