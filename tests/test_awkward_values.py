"""Awkward columns and values, each with its right result."""

import json
import time
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest
from logs import both, churn, dated, deliveries, feature, write_monitor
from pytest import approx

import likeforlike
from likeforlike.tasks.pages import render

ROWS = 1000


def plain():
    return both(deliveries(ROWS, 1), deliveries(ROWS, 2))


def mae(log, period="current"):
    return (log.y - log.p)[log.period == period].abs().mean()


def test_null_and_constant_features(diagnose):
    found = diagnose(plain().assign(empty=np.nan, none=None, same=7, word="x"))
    assert found.split is not None
    assert [(feature(found, name).psi, feature(found, name).reason) for name in ("empty", "none")] == [
        (None, "no values in either period")
    ] * 2
    assert [(feature(found, name).psi, feature(found, name).moved) for name in ("same", "word")] == [(0, False)] * 2


def test_a_flag_that_is_off_for_a_month_has_not_gone_dark(diagnose):
    log = dated(deliveries(2800, 1), deliveries(2800, 2))
    assert not diagnose(log.assign(holiday=log["at"].dt.day_of_year.isin([1, 19]))).alignment.blocking
    assert diagnose(log.assign(flag=(log.index < 2800) & (log.index % 10 == 0))).alignment.blocking[0].column == "flag"


def test_more_nulls_are_a_shift_and_drop_no_row(diagnose):
    log = plain()
    log["traffic"] = log.traffic.mask(log.index % 20 < np.where(log.period == "current", 6, 1))
    found = diagnose(log)
    traffic = feature(found, "traffic")
    assert (traffic.missing.reference, traffic.missing.current, traffic.moved) == (0.05, 0.3, True)
    assert (found.scored_rows.current, found.alignment.blocking) == (ROWS, ())


def test_nan_and_infinity_are_counted_apart_from_nulls(tmp_path):
    log = plain().assign(w=1.0).reset_index(names="n")
    spoilt = (
        "case n - {start} when 0 then null when 1 then 'nan' when 2 then 'inf' when 3 then '-inf' else {name} "
        "end::double as {name}"
    )
    changes = [
        spoilt.format(name=name, start=ROWS + 10 * place) for place, name in enumerate(["y", "p", "w", "traffic"])
    ]
    duckdb.sql(f"select * exclude n replace ({', '.join(changes)}) from log").write_parquet(
        str(tmp_path / "log.parquet")
    )
    found = likeforlike.diagnose(write_monitor(tmp_path, columns={"weight": "w"}))
    assert {row.reason: row.rows.current for row in found.excluded} == {
        f"{role} {fault}": rows
        for role in ("outcome", "prediction", "weight")
        for fault, rows in (("missing", 1), ("NaN or infinite", 3))
    }
    assert (found.rows.current, found.scored_rows.current) == (ROWS, ROWS - 12)
    assert (feature(found, "traffic").missing.current, feature(found, "traffic").non_finite.current) == (0.001, 0.003)
    assert found.metrics["mae"].current == approx(
        mae(log.drop([ROWS + 10 * k + j for k in range(3) for j in range(4)]))
    )


@pytest.mark.parametrize("column", ["weight", "exposure"])
def test_zero_and_negative_weights_are_named_with_counts(diagnose, column):
    log = plain().assign(w=1.0)
    log.loc[[ROWS, ROWS + 1, ROWS + 2], "w"] = [0, -1, -2]
    found = diagnose(log, columns={column: "w"})
    assert [(row.reason, row.rows.current) for row in found.excluded] == [(f"{column} zero or negative", 3)]
    assert found.metrics["mae"].current == approx(mae(log[log.w > 0]))


@pytest.mark.parametrize(
    ("stored", "settings"),
    [
        ("coalesce(y::double, 'nan')", {}),
        ("y::boolean", {}),
        ("y::int::varchar", {}),
        ("y::varchar", {}),
        ("case y when 1 then 'Yes' when 0 then 'no' end", {}),
        ("case y when 1 then 'left' when 0 then 'stayed' else 'NA' end", {"positive": "left"}),
        ("case y when 1 then 'fraud' when 0 then 'none' end", {"positive": "fraud"}),
        ("y + 1", {"positive": 2}),
        ("1 - y", {"positive": 0}),
    ],
)
def test_binary_outcomes_however_they_are_stored(tmp_path, stored, settings):
    log = both(churn(300, 1), churn(300, 2))
    log["y"] = log.y.where(log.index % 30 > 0)
    duckdb.sql(f"select * replace ({stored} as y) from log").write_parquet(str(tmp_path / "log.parquet"))
    found = likeforlike.diagnose(write_monitor(tmp_path, task="binary", **settings))
    assert (found.scored_rows.current, found.metrics["brier"].current) == (
        290,
        approx(((log.y - log.p) ** 2)[300:].mean()),
    )


def test_one_class_leaves_auc_undefined_and_losses_defined(diagnose):
    log = both(churn(ROWS, 1), churn(ROWS, 2))
    log.loc[log.plan == "plus", "y"] = 0
    found = diagnose(log, task="binary", metric="auc", columns={"segments": ["plan"]})
    plus = next(row for row in found.segments if row.value == "plus")
    assert (plus.metric.current, "only one class" in plus.metric.reason) == (None, True)
    log.loc[ROWS:, "y"] = 0
    metrics = diagnose(log, task="binary", metric="auc").to_dict()["metrics"]
    assert (metrics["auc"]["current"], metrics["auc"]["reason"]) == (
        None,
        "in the current period, only one class occurs",
    )
    assert metrics["brier"]["current"] == approx((log.p[ROWS:] ** 2).mean())


@pytest.mark.parametrize(("draw", "task"), [(deliveries, "regression"), (churn, "binary")])
def test_one_prediction_for_every_row_is_the_headline(diagnose, draw, task):
    found = diagnose(both(draw(ROWS, 1), draw(ROWS, 2).assign(p=0.4)), task=task)
    assert "predicts one value for every row" in found.headline
    assert "predicts one value for every row" in found.story.title


def test_certain_probabilities_give_a_finite_log_loss(diagnose):
    log = both(churn(100, 1), churn(100, 2))
    log.loc[[100, 101], ["y", "p"]] = [[1, 0.0], [0, 1.0]]
    found = diagnose(log, task="binary")
    assert found.metrics["log_loss"].current == approx(
        -np.log(np.where(log.y, log.p, 1 - log.p)[100:].clip(1e-15)).mean()
    )
    assert "clipped to at least 1e-15" in render.html(found)


def test_new_vanished_and_rare_levels(diagnose):
    log = both(deliveries(8000, 1), deliveries(8000, 2))
    log["street"] = np.where(log.index % 3, "high", "s" + (log.index // 6).astype(str))
    log["van"] = np.where(
        log.index % 5, "old", np.where(log.index < 8000, "vanished", "old2" + (log.index // 10).astype(str))
    )
    log.loc[(log.index >= 8000) & (log.index % 25 == 1), "depot"] = "ripon"
    found = diagnose(log, columns={"segments": ["street", "van"]}, tolerance=0.2)
    assert found.verdict == "stable"
    assert [gap.description for gap in found.overlap.gaps] == ["van is a rare level", "depot = ripon"]
    assert [row.value for row in found.segments if row.column == "street"] == ["high", "(rare levels)"]
    assert all(np.isfinite(each.psi) and len(each.bins) <= 12 for each in found.features)


def test_identifiers_are_set_aside_by_name(diagnose):
    log = plain()
    found = diagnose(
        log.assign(
            row=log.index, note=[f"note {n}" for n in log.index], shuffled=np.random.default_rng(0).permutation(2000)
        )
    )
    assert [column.name for column in found.alignment.set_aside if "identifier" in column.reason] == [
        "row",
        "note",
        "shuffled",
    ]
    assert found.overlap.unsupported_share == 0


def test_a_long_tail_and_a_wild_value_leave_the_bins_readable(diagnose):
    log = plain()
    log["claims"] = np.random.default_rng(0).lognormal(5, 2, len(log)) * (log.index % 7 == 0)
    log.loc[1500, "distance"] *= 10_000
    found = diagnose(log)
    assert not found.alignment.blocking
    assert (feature(found, "claims").bins[0].label, feature(found, "claims").bins[0].share.current) == (
        "≤ 0",
        approx(6 / 7, abs=0.002),
    )
    assert [part.share.current for part in feature(found, "distance").bins] == approx([0.1] * 10, abs=0.04)


def test_every_column_type(tmp_path):
    with duckdb.connect(tmp_path / "log.duckdb") as connection:
        connection.register("frame", plain())
        connection.execute(
            "create table log as select * replace (y::decimal(12, 3) as y, p::decimal(38, 10) as p), "
            "distance::decimal(9, 2) as money, "
            "parcels::hugeint as huge, depot::enum('hull', 'leeds', 'york') as choice, "
            "md5(depot)::uuid as key, [parcels] as list, "
            "{a: depot} as struct, 'ab'::blob as bytes, date '2026-01-01' as day, map {'a': 1} as lookup from frame"
        )
    found = likeforlike.diagnose(write_monitor(tmp_path, "log.duckdb"))
    for twin, original in {"money": "distance", "huge": "parcels", "choice": "depot", "key": "depot"}.items():
        assert (feature(found, twin).kind, feature(found, twin).psi) == (
            feature(found, original).kind,
            approx(feature(found, original).psi),
        )
    assert [column.name for column in found.alignment.set_aside] == ["list", "struct", "bytes", "day", "lookup"]
    assert found.metrics["mae"].current == approx(mae(plain()))


@pytest.mark.parametrize(
    "names",
    [
        ["select", 'a "b"', "x.y", "größe", "it's", "from", "order by"],
        ["loss", "weight", "status", "current", "day", "y ", "w"],
        ["raw_y", "exposure", "f0", "id", "key", "cell", "{{ 7*7 }}"],
    ],
)
def test_any_column_name_works(diagnose, names):
    log = plain()
    expected = diagnose(log, columns={"segments": ["service"]})
    renamed = diagnose(
        log.set_axis([*names, "period"], axis=1),
        columns={"segments": names[:1], "prediction": names[5], "outcome": names[6]},
    )
    assert renamed.split == expected.split


def test_periods_that_share_rows_are_refused_with_the_count(diagnose):
    with pytest.raises(likeforlike.SettingsError, match="share 1,000 rows"):
        diagnose(plain(), reference={"where": "true"})


def test_a_filter_that_both_periods_share_leaves_its_column_a_feature(diagnose):
    periods = {name: {"where": f"parcels > 5 and period = '{name}'"} for name in ("reference", "current")}
    assert [each.name for each in diagnose(plain(), **periods).features] == [
        "service",
        "depot",
        "distance",
        "parcels",
        "traffic",
    ]


def test_an_empty_period_says_what_was_asked_and_what_there_is(diagnose):
    with pytest.raises(likeforlike.DataError, match=r"2027-01-01 to 2027-01-31.*from 2026-01-01 to 2026-03-28"):
        diagnose(
            dated(deliveries(100, 1), deliveries(100, 2)), current={"start": date(2027, 1, 1), "end": date(2027, 2, 1)}
        )


@pytest.mark.parametrize("host", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("stored", ["zoned", "naive", "zoned text", "epoch"])
def test_the_same_rows_across_a_daylight_saving_night(diagnose, monkeypatch, host, stored):
    moments = pd.date_range("2026-03-06", "2026-03-11", freq="10min", tz="America/New_York", inclusive="left")
    times = {
        "zoned": moments.tz_convert("UTC"),
        "naive": moments.tz_localize(None),
        "zoned text": [moment.isoformat() for moment in moments],
        "epoch": moments.as_unit("s").astype("int64"),
    }
    day = {"start": date(2026, 3, 8), "end": date(2026, 3, 9)}
    with monkeypatch.context() as patch:
        patch.setenv("TZ", host)
        time.tzset()
        log = deliveries(len(moments), 1).assign(at=times[stored])
        found = diagnose(log, timezone="America/New_York", current=day, reference={"relative": "previous"})
    time.tzset()
    assert [(each.day, each.rows) for each in found.trend] == [("2026-03-07", 24 * 6), ("2026-03-08", 23 * 6)]


def test_rare_levels_and_ids_appear_nowhere(diagnose):
    log = plain().assign(id=lambda x: "ID-" + x.index.astype(str))
    log["driver"] = np.where(log.index % 2, "agency", "Private Person " + (log.index // 16).astype(str))
    log.loc[ROWS:, "y"] += 30 * (log.index[ROWS:] % 2 == 0)
    for rows in (log, log.assign(y=log.y.where(log.index < ROWS))):
        found = diagnose(rows, columns={"segments": ["driver"], "id": "id"})
        everything = render.html(found) + json.dumps(found.to_dict())
        assert ("Private Person" in everything, "ID-" in everything, "(rare levels)" in everything) == (
            False,
            False,
            True,
        )


def test_decisions_in_the_outcomes_own_numbers(diagnose):
    log = both(churn(300, 1), churn(300, 2))
    coded = log.assign(y=2 - log.y, p=(2 - log.p.round()).mask(log.index == 400, np.inf))
    wrong = (log.y != log.p.round())[300:].drop(400)
    assert diagnose(coded, task="binary", positive=1).metrics["error_rate"].current == approx(wrong.mean())


def test_classes_that_differ_only_in_case_are_not_merged_quietly(diagnose):
    with pytest.raises(likeforlike.DataError, match="differ only in case"):
        diagnose(plain().assign(y=np.resize(["a", "A", "b"], 2 * ROWS), p="a"), task="multiclass")


def test_rows_that_two_sources_share_are_refused(tmp_path):
    log = dated(deliveries(100, 1), deliveries(100, 2)).reset_index(names="id")
    log.to_parquet(tmp_path / "log.parquet")
    log[:100].to_csv(tmp_path / "january.csv", index=False)
    periods = {"reference": {"source": {"path": "january.csv"}}, "current": {}}
    with pytest.raises(likeforlike.SettingsError, match="share 100 rows"):
        likeforlike.diagnose(write_monitor(tmp_path, columns={"id": "id"}, is_dated=True, **periods))


def test_the_figures_of_a_single_row_appear_nowhere(diagnose):
    log = plain().assign(payout=0.0)
    log.loc[ROWS + 5, ["depot", "y", "p", "payout"]] = ["Jane Roe", 73914.0, 0.0, 48213.5]
    for rows in (log, log.assign(y=log.y.where((log.index < ROWS) | (log.payout > 0)))):
        found = diagnose(rows, columns={"segments": ["depot"]}).to_dict()
        shown = json.dumps(
            [found["segments"], found["outcome"]["summary"], [each["bins"] for each in found["features"]]]
        )
        assert [figure for figure in ('"current": 73914', '"median": 73914', "48,213") if figure in shown] == []


def test_page_one_says_when_many_rows_are_left_out_or_the_scores_run_backwards(diagnose):
    log = plain()
    (warning,) = diagnose(log.assign(y=log.y * (log.index % 5 > 0)), metric="gamma_deviance").story.warnings
    assert warning == "20% of today's rows and 20% of the reference's are left out: outcome out of range."
    (warning,) = diagnose(both(churn(500, 1), churn(500, 2)), task="binary", positive=0).story.warnings
    assert "run backwards" in warning


def test_a_model_that_is_always_right(diagnose):
    log = plain()
    assert diagnose(log.assign(y=log.p), columns={"segments": ["depot"]}).metrics["mae"].current == 0
