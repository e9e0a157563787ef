"""Step 2: do the periods measure the same thing?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from likeforlike.formats import clip, count, listing, percent
from likeforlike.limits import RARE
from likeforlike.monitor import Monitor, Period
from likeforlike.results import Alignment, Mismatch, SetAside
from likeforlike.stats import clocks, misalignment
from likeforlike.stats.arrays import codes
from likeforlike.stats.leaks import Leaks
from likeforlike.stats.sample import Feature, Sample
from likeforlike.tasks.reading.schema import Column
from likeforlike.tasks.reading.text_files import folded
from likeforlike.tasks.snapshot import Snapshot

REPEATS = 0.01  # of a period's rows
# How far the share of rows with a fault may rise before the rows that are left stop standing for the period.
OUT_OF_RANGE, UNUSABLE = 0.01, 0.25


@dataclass(frozen=True)
class Aligned:
    alignment: Alignment
    columns: tuple[Column, ...]  # the features worth describing
    sample: Sample  # with the features that like is compared on


def alignment(snapshot: Snapshot) -> Aligned:
    monitor, schema, sample = snapshot.monitor, snapshot.extract.schema, snapshot.drawn.sample
    set_aside = list(_not_features(snapshot))
    dropped = {column.name for column in set_aside}
    uniform = sample.without(dropped).uniform
    declared, agreed = _declared(monitor)
    undeclared = misalignment.find(
        uniform, monitor.task, snapshot.outcome_of(uniform), snapshot.prediction_of(uniform), snapshot.same_model
    )
    faults = list(_faulty_rows(snapshot))
    if any(fault.column == monitor.columns.prediction for fault in faults):  # the scored rows are then a biased few
        undeclared = [mismatch for mismatch in undeclared if mismatch.column != monitor.columns.outcome]
    found: dict[str, Mismatch] = {}
    for mismatch in (*declared, *schema.mismatches, *faults, *undeclared):
        accepted = folded(mismatch.column) in map(folded, monitor.accept)
        found.setdefault(mismatch.column, replace(mismatch, accepted=accepted))
    changed = [feature.name for feature in uniform.features if feature.name in found and found[feature.name].accepted]
    set_aside += [SetAside(name, "its change is accepted, so the periods cannot be compared on it") for name in changed]

    compared = sample.without(dropped | set(changed))
    if monitor.columns.exposure:  # a rate's error depends on the exposure that it is measured over
        compared = replace(compared, features=(*compared.features, Feature(monitor.columns.exposure, sample.exposure)))
    if clocks.is_part_of_the_day(uniform):
        compared = replace(compared, features=(*compared.features, Feature("hour of the day", sample.hour)))
    repeats = snapshot.repeated_ids
    if compared.cluster is None and compared.ids is not None and (repeats.reference or repeats.current):
        compared = replace(compared, cluster=codes(compared.ids.astype(str)))
    return Aligned(
        Alignment(
            tuple(found.values()), tuple(agreed), (*schema.set_aside, *set_aside), tuple(_cautions(snapshot, uniform))
        ),
        tuple(column for column in schema.features if column.name not in dropped),
        compared,
    )


def _not_features(snapshot: Snapshot) -> Iterator[SetAside]:
    sample = snapshot.drawn.sample.uniform
    leaks = Leaks(sample, snapshot.monitor.task == "regression")
    for column, feature in zip(snapshot.extract.schema.features, sample.features, strict=True):
        numbered = column.is_number and all(
            clocks.is_row_number(feature.values[rows]) for rows in (sample.current, ~sample.current)
        )
        if feature.name in snapshot.drawn.unique_texts or numbered:
            yield SetAside(feature.name, "it is an identifier: nearly every row has a value of its own")
        elif not column.is_segment and leaks.gives_away(feature):
            yield SetAside(feature.name, "it is worked out from the outcome, and so would explain away any break")
        elif not column.is_segment and clocks.is_clock(feature, sample):
            yield SetAside(
                feature.name,
                "it is a clock or a label of the period: it tells the periods apart and says nothing of the cases",
            )


def _definitions(period: Period) -> dict[tuple[str, ...], str]:
    """By their path, whose last part is the name that a reader sees."""
    flat: dict[tuple[str, ...], str] = {}
    for key, value in period.definitions.items():
        if isinstance(value, dict):
            flat |= {(key, name): meaning for name, meaning in value.items()}
        else:
            flat[(key,)] = f"{value:g}" if isinstance(value, float) else value
    return flat


def _declared(monitor: Monitor) -> tuple[list[Mismatch], list[str]]:
    before, now = _definitions(monitor.reference), _definitions(monitor.current)
    both = [key for key in before if key in now]
    differing = [key for key in both if folded(before[key]) != folded(now[key])]
    mismatches = [
        Mismatch(
            key[-1],
            "declared",
            f"it is declared as “{clip(before[key], 150)}” for the reference and “{clip(now[key], 150)}” now",
        )
        for key in differing
    ]
    return mismatches, [".".join(key) for key in both if key not in differing]


def _faulty_rows(snapshot: Snapshot) -> Iterator[Mismatch]:
    monitor, before, now = snapshot.monitor, snapshot.totals.reference.rows, snapshot.totals.current.rows
    for exclusion in snapshot.excluded:
        role, _, fault = exclusion.reason.partition(" ")
        was, share = exclusion.rows.reference / before, exclusion.rows.current / now
        out_of_range = fault == "out of range"
        if role not in monitor.columns.roles or (role == "outcome" and not out_of_range):
            continue
        differs = abs(share - was) > OUT_OF_RANGE + min(share, was) if out_of_range else share - was > UNUSABLE
        if differs and max(exclusion.rows.reference, exclusion.rows.current) >= 5:
            if out_of_range:
                classifying = "not a probability" if role == "prediction" else "in neither of the reference's classes"
                fault = f"outside what {snapshot.metric.label} allows" if monitor.task == "regression" else classifying
            evidence = (
                f"it is {fault} on {count(exclusion.rows.current, 'row')} of today's ({percent(share)}), "
                f"against {percent(was)} before"
            )
            yield Mismatch(monitor.columns.roles[role], "unusable", evidence)
    repeats = snapshot.repeated_ids
    if monitor.columns.id and max(repeats.reference / before, repeats.current / now) >= REPEATS:
        yield Mismatch(
            monitor.columns.id,
            "repeated ids",
            f"{_repeats(snapshot)}. If one id has many rows by design, make it columns.cluster",
        )


def _repeats(snapshot: Snapshot) -> str:
    repeats = snapshot.repeated_ids
    return (
        f"{count(repeats.current, 'row')} of today's and {count(repeats.reference)} of the reference's repeat an id "
        "(duplicates)"
    )


def _cautions(snapshot: Snapshot, sample: Sample) -> Iterator[str]:
    monitor, repeats = snapshot.monitor, snapshot.repeated_ids
    yield from snapshot.extract.cautions
    if repeats.reference or repeats.current:
        yield f"{clip(monitor.columns.id or '')}: {_repeats(snapshot)}. They are counted as they stand."
    if one_sided := [
        clip(".".join(key))
        for key in sorted(_definitions(monitor.reference).keys() ^ _definitions(monitor.current).keys())
    ]:
        yield f"Declared for one period only, and so not compared: {listing(one_sided)}."
    if (
        sample.day is not None
        and max(len(np.unique(sample.day[rows])) for rows in (sample.current, ~sample.current)) < 3
    ):
        yield "Neither period has three days, so the intervals cannot allow for day-to-day noise."
    pooled = [clip(feature.name) for feature in sample.features if feature.levels == (RARE,)]
    if pooled:
        yield f"Every level of {listing(pooled)} is too rare to compare on."
