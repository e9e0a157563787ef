"""Textbook cases whose figures are exact, through DuckDB and the public interface."""

import numpy as np
import pandas as pd
import pytest
from logs import both
from pytest import approx


def segments(**rows_and_loss):
    parts = [
        pd.DataFrame({"segment": name, "p": 100.0, "y": 100 + loss * (-1.0) ** np.arange(rows)})
        for name, (rows, loss) in rows_and_loss.items()
    ]
    return pd.concat(parts)


def screened(rows, prevalence, sensitivity, specificity):
    ill, well = rows * prevalence, rows * (1 - prevalence)
    counts = np.round(
        [ill * sensitivity, ill * (1 - sensitivity), well * (1 - specificity), well * specificity]
    ).astype(int)
    return pd.DataFrame({"y": np.repeat([1, 1, 0, 0], counts), "p": np.repeat([1, 0, 1, 0], counts)})


@pytest.mark.parametrize(
    ("losses", "before", "after", "scores"),
    [
        ((2, 10), (80, 20), (30, 70), (3.6, 7.6)),
        ((1, 5), (75, 25), (40, 60), (2.0, 3.4)),
        ((3, 9), (70, 30), (40, 60), (4.8, 6.6)),
        ((2, 6), (60, 40), (30, 70), (3.6, 4.8)),
    ],
)
@pytest.mark.parametrize("scale", [1, 5_000])
def test_a_change_of_mix_alone_is_population(diagnose, losses, before, after, scores, scale):
    periods = (segments(A=(a * scale, losses[0]), B=(b * scale, losses[1])) for a, b in (before, after))
    found = diagnose(both(*periods), columns={"segments": ["segment"]})
    assert (found.verdict, found.direction) == ("population", "worse")
    assert (found.metrics["mae"].reference, found.metrics["mae"].current) == approx(scores)
    assert found.reweighted.value == approx(scores[1])
    assert found.split.mix.value == approx(scores[1] - scores[0])
    assert found.split.within.value == approx(0, abs=1e-9)
    assert found.segment_splits[0].mix == approx(scores[1] - scores[0])
    assert [
        (row.metric.reference, row.metric.current) for row in sorted(found.segments, key=lambda row: row.value)
    ] == [approx((loss, loss)) for loss in losses]
    weights = sorted(new / old for old, new in zip(before, after, strict=True))
    assert [found.overlap.smallest_weight, found.overlap.largest_weight] == approx(weights)


@pytest.mark.parametrize("rows", [1_000, 20_000])
def test_prevalence_alone_moves_precision(diagnose, rows):
    log = both(screened(rows, 0.10, 0.8, 0.9), screened(rows, 0.25, 0.8, 0.9))
    found = diagnose(log, task="binary", metric="precision")
    assert (found.verdict, found.direction) == ("prevalence", "better")
    assert (found.metrics["precision"].reference, found.metrics["precision"].current) == approx((8 / 17, 8 / 11))
    assert (found.metrics["accuracy"].reference, found.metrics["accuracy"].current) == approx((0.89, 0.875))
    assert found.prevalence.if_only_prevalence_moved == approx({"accuracy": 0.875, "precision": 8 / 11})
    assert found.prevalence.estimated.value == approx(0.25)
    assert found.split.within.value == approx(0, abs=1e-9)


def test_prevalence_alone_moves_accuracy(diagnose):
    found = diagnose(both(screened(2000, 0.2, 0.75, 0.95), screened(2000, 0.4, 0.75, 0.95)), task="binary")
    assert (found.verdict, found.direction, found.metric) == ("prevalence", "worse", "error_rate")
    assert (found.metrics["accuracy"].reference, found.metrics["accuracy"].current) == approx((0.91, 0.87))


def test_precision_from_sensitivity_specificity_and_prevalence(diagnose):
    rows = screened(1000, 0.2, 0.8, 0.9)
    assert diagnose(both(rows, rows), task="binary").metrics["precision"].current == approx(0.16 / 0.24)


def test_a_profile_that_the_reference_lacks_cannot_be_reweighted(diagnose):
    log = both(segments(M=(60, 2), N=(40, 6)), segments(M=(30, 2), N=(40, 6), Q=(30, 9)))
    found = diagnose(log, columns={"segments": ["segment"]})
    assert (found.verdict, found.reweighted) == ("no_overlap", None)
    assert [(gap.description, gap.share) for gap in found.overlap.gaps] == [("segment = Q", approx(0.3))]
    assert found.split.unsupported.value == approx(0.3 * (9 - 3.6))
    assert sum(row.mix for row in found.segments) == approx(found.split.mix.value)
