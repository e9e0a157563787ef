"""What must hold for any log."""

import json
import math

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import likeforlike
from likeforlike.stats.metrics import METRICS
from likeforlike.tasks.pages import render

QUICK = settings(max_examples=20, deadline=None, derandomize=True, database=None)
SHAPES = {
    "normal": lambda rng, n, shift: rng.normal(shift, 1, n),
    "skewed": lambda rng, n, shift: rng.lognormal(shift, 2, n) * (rng.random(n) < 0.3),
    "gappy": lambda rng, n, shift: np.where(rng.random(n) < 0.3, np.nan, rng.integers(5, size=n) + shift),
    "levels": lambda rng, n, shift: rng.geometric(0.5 / (1 + shift), n).astype(str),
    "flag": lambda rng, n, shift: rng.random(n) < 0.2 + shift / 4,
}


@st.composite
def logs(draw):
    """Two periods, and the keywords that diagnose them."""
    task, rng = draw(st.sampled_from(list(METRICS))), np.random.default_rng(draw(st.integers(0, 1000)))
    shapes, periods = draw(st.lists(st.sampled_from(list(SHAPES)), max_size=4)), []
    for shift in (0, draw(st.sampled_from([0, 0.5, 2]))):
        n = draw(st.integers(30, 400))
        x = pd.DataFrame({f"x{k}": SHAPES[shape](rng, n, shift) for k, shape in enumerate(shapes)}, index=range(n))
        p = rng.uniform(0.05, 0.95, n)
        y = {
            "regression": rng.gamma(2, p),
            "binary": rng.random(n) < p,
            "multiclass": (3 * rng.beta(4 * p, 2)).astype(int),
        }[task]
        periods.append(x.assign(y=y, p=(3 * p).astype(int) if task == "multiclass" else p))
    metric = draw(st.sampled_from([name for name in METRICS[task] if (task, name) != ("multiclass", "log_loss")]))
    return *periods, {"task": task, "metric": metric, "outcome": "y", "prediction": "p", "segments": list(x)[:1]}


def change(found):
    score = found.metrics[found.metric]
    return None if score.reason else score.current - score.reference


def strict(found):
    text = render.document(found, "json")
    assert json.loads(text, parse_constant=lambda word: 1 / 0) == found.to_dict()
    return render.html(found)


@QUICK
@given(logs())
def test_the_split_sums_to_the_change_and_swapping_the_periods_negates_it(case):
    before, now, keywords = case
    found, swapped = likeforlike.compare(before, now, **keywords), likeforlike.compare(now, before, **keywords)
    assert change(found) is None or change(swapped) == approx(-change(found))
    for each in (found, swapped):
        strict(each)
        assert each.split or each.verdict == "definition" or "is undefined" in each.split_reason
        if each.split:
            assert each.split.mix.value + each.split.within.value + each.split.unsupported.value == approx(
                change(each), abs=1e-12
            )


@QUICK
@given(logs())
def test_row_order_and_column_names_do_not_matter(case):
    before, now, keywords = case
    names = {name: f'"{9 - place} {name}' for place, name in enumerate(before)}
    found = likeforlike.compare(before, now, **keywords)
    keywords |= {
        "outcome": names["y"],
        "prediction": names["p"],
        "segments": [names[name] for name in keywords["segments"]],
    }
    other = likeforlike.compare(
        *(rows.sample(frac=1, random_state=1).rename(columns=names) for rows in (before, now)), **keywords
    )
    assert (other.verdict, change(other)) == (found.verdict, approx(change(found)))
    assert not found.split or vars(other.split.within) == approx(vars(found.split.within), abs=1e-12)


@QUICK
@given(logs())
def test_an_integer_weight_is_the_same_as_repeated_rows(case):
    *periods, keywords = case
    weighted = [rows.assign(w=1 + rows.index % 3) for rows in periods]
    repeated = [rows.loc[rows.index.repeat(rows.w)].drop(columns="w") for rows in weighted]
    expected = likeforlike.compare(*repeated, **keywords).metrics
    for name, pair in likeforlike.compare(*weighted, weight="w", **keywords).metrics.items():
        assert (pair.reference, pair.current) == approx((expected[name].reference, expected[name].current))


ANYTHING = st.one_of(
    st.lists(st.floats() | st.none(), min_size=1, max_size=4),
    st.lists(st.sampled_from([0.0, 1.0, 0.5, -1.0, 1e-300, 1e29, math.nan]), min_size=1, max_size=4),
    st.lists(st.integers(-2, 3), min_size=1, max_size=4),
    st.lists(st.booleans() | st.none(), min_size=1, max_size=3),
    st.lists(st.text(max_size=5) | st.sampled_from(["1", "0,5", "NA", "2026-01-01"]), min_size=1, max_size=3),
)


@settings(QUICK, max_examples=120)
@given(logs(), st.data())
def test_every_input_ends_in_a_report_or_an_error_of_ours(case, data):
    *periods, keywords = case
    role = data.draw(st.sampled_from(["weight", "exposure", "time", "cluster", "id", "version", "ignore", "ignore"]))
    periods = [rows[: data.draw(st.sampled_from([None, None, None, 0, 1, 21]))].assign(extra=1.0) for rows in periods]
    for column in data.draw(st.lists(st.sampled_from(list(periods[0])), min_size=1, max_size=2)):
        values = data.draw(ANYTHING)
        for rows in data.draw(st.sampled_from([periods, periods[:1], periods[1:]])):
            rows[column] = pd.Series([values[place % len(values)] for place in range(len(rows))], rows.index)
    try:
        found = likeforlike.compare(*periods, **keywords, **{role: "extra"})
    except likeforlike.Error as error:
        assert "INTERNAL" not in str(error) and "Binder" not in repr(error.__cause__)
    else:
        assert found.story.title.replace("'", "&#39;") in strict(found)
