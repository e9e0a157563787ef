"""Outcomes that come late or never."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from logs import BY_DATE, both, churn, dated, defects, deliveries, holds, write_monitor
from pytest import approx

import likeforlike
from likeforlike.cli import main


def test_without_outcomes_the_expected_score_is_given_and_nothing_is_called_healthy(diagnose):
    now = deliveries(15_000, 2, express=0.6, distance=0.5)
    found = diagnose(both(deliveries(15_000, 1), now.assign(y=np.nan)))
    assert (found.verdict, found.split, found.recommendation.action) == ("awaiting_outcomes", None, "collect_outcomes")
    assert found.reweighted.value == approx((now.y - now.p).abs().mean(), rel=0.03)
    assert found.to_dict()["metrics"]["mae"]["current"] is None


def test_the_class_balance_is_recovered_from_scores_alone(diagnose):
    now = defects(20_000, 2, prevalence=0.4)
    found = diagnose(both(defects(20_000, 1), now.assign(y=np.nan)), task="binary")
    balance = found.class_balance
    assert (holds(found.prevalence.estimated, 0.4), balance.mixture_fits) == (True, True)
    assert found.prevalence.estimated.value == approx(0.4, abs=0.015)
    odds = (0.12 / 0.88) / (0.4 / 0.6)
    assert balance.threshold == approx(odds / (1 + odds), abs=0.04)
    gained = ((now.p >= balance.threshold) == now.y).mean() - ((now.p >= 0.5) == now.y).mean()
    assert balance.threshold_gain.value == approx(gained, abs=0.012)


def test_scores_that_are_no_mixture_of_the_classes_are_said_not_to_be(diagnose):
    narrow = churn(20_000, 2).query("0.15 < p < 0.45").assign(y=np.nan)
    assert not diagnose(both(churn(20_000, 1), narrow), task="binary").class_balance.mixture_fits


# A sample that is just large enough clears a sound model most of the time, not always.
@pytest.mark.parametrize(("delay", "verdicts"), [(3.0, {"relationship"}), (0.0, {"stable", "inconclusive"})])
def test_the_labelling_loop_ends_in_a_verdict(tmp_path, delay, verdicts):
    log = dated(deliveries(20_000, 1), deliveries(20_000, 2, delay=lambda x: delay)).assign(
        id=lambda x: "=" + x.index.astype(str)
    )
    log.assign(y=log.y.where(log.index < 20_000)).to_parquet(tmp_path / "log.parquet")
    settings = {"columns": {"id": "id"}, "is_dated": True, "tolerance": 0.1}
    assert main(["diagnose", str(write_monitor(tmp_path, **settings)), "--out", str(tmp_path), "--format", "json"]) == 0
    request = pd.read_csv(tmp_path / "to_label.csv")
    spread = (log.y - log.p).abs()[:20_000]
    assert 0.5 < len(request) / (3.86 * spread.std() / (0.1 * spread.mean())) ** 2 < 1.2
    request.assign(y=log.set_index("id").y[request.id.str.lstrip("'")].to_numpy()).to_csv(
        tmp_path / "to_label.csv", index=False
    )

    # A second request does not overwrite the labels.
    main(["diagnose", str(tmp_path / "monitor.toml"), "--out", str(tmp_path), "--format", "json"])
    found = likeforlike.diagnose(write_monitor(tmp_path, outcomes={"path": "to_label.csv"}, **settings))
    assert (found.verdict in verdicts, found.scored_rows.current) == (True, len(request))
    assert found.split.within.high - found.split.within.value < 0.75 * found.margin or delay


def thirty_day_outcomes(days=150):
    """An event happens within 30 days of scoring, or not at all; only then is its absence known."""
    log = churn(days * 300, 1).assign(id=lambda x: x.index)
    log["at"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(log.index * 288, "s")
    wait = np.where(log.y == 1, np.random.default_rng(0).uniform(0, 30, len(log)), 30)
    return log.assign(known=log["at"] + pd.to_timedelta(wait, "D").round("s"))


TODAY = pd.Timestamp("2026-05-31")


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"horizon": "30d", "current": {"last": "30d"}}, "awaiting_outcomes"),
        ({"horizon": "30d", "current": {"last": "75d"}}, "stable"),
        ({"current": {"last": "30d"}}, "definition"),
    ],
)
def test_outcomes_that_have_yet_to_happen_do_not_look_like_an_improvement(diagnose, settings, verdict):
    log = thirty_day_outcomes()
    as_logged = log.assign(y=log.y * (log.known < TODAY)).drop(columns=["known", "id"])
    found = diagnose(as_logged, as_of=TODAY, task="binary", tolerance=0.1, **settings)
    assert found.verdict == verdict
    if verdict == "stable":
        assert (found.scored_rows.current, found.outlook.rows) == (45 * 300 + 1, 30 * 300 - 1)
        latest = log[log["at"] > TODAY - pd.Timedelta(days=30)]
        assert found.outlook.expected.value == approx(
            -np.log(np.where(latest.y, latest.p, 1 - latest.p)).mean(), rel=0.04
        )


def test_as_of_sees_only_what_was_known_then(tmp_path):
    log = thirty_day_outcomes()
    log.drop(columns=["y", "known"]).to_parquet(tmp_path / "log.parquet")
    # An outcome that was later revised counts as it stood at the time.
    revised = log.assign(y=1 - log.y, known=TODAY + pd.Timedelta(days=90))
    pd.concat([log, revised])[["id", "y", "known"]].to_parquet(tmp_path / "outcomes.parquet")
    settings = {"columns": {"id": "id", "known_at": "known"}, "outcomes": {"path": "outcomes.parquet"}}
    monitor = write_monitor(tmp_path, task="binary", is_dated=True, **settings)
    found = likeforlike.diagnose(monitor, as_of=date(2026, 3, 20))
    march = log[log["at"].between("2026-03-01", "2026-03-20", inclusive="left")]
    assert (found.rows.current, found.scored_rows.current) == (len(march), (march.known < "2026-03-20").sum())
    assert found.verdict == "definition"
    assert likeforlike.diagnose(monitor, as_of=date(2026, 4, 15)).alignment.blocking[0].kind == "horizon"
    settled = likeforlike.diagnose(monitor, as_of=TODAY)
    assert settled.prevalence.current == approx(log.y[log["at"].dt.month == 3].mean())
    assert not settled.alignment.blocking


def test_an_id_with_two_outcomes_is_refused(tmp_path):
    dated(churn(50, 1), churn(50, 2)).drop(columns="y").reset_index(names="id").to_parquet(tmp_path / "log.parquet")
    (tmp_path / "outcomes.csv").write_text("id,y\n1,0\n1,1\n2,1\n")
    monitor = write_monitor(
        tmp_path, task="binary", columns={"id": "id", "time": "at"}, outcomes={"path": "outcomes.csv"}, **BY_DATE
    )
    with pytest.raises(likeforlike.DataError, match="different outcomes for each of 1 id"):
        likeforlike.diagnose(monitor)


def test_uneven_coverage_says_what_would_reverse_the_verdict(diagnose):
    before, now = deliveries(15_000, 1), deliveries(15_000, 2)
    hidden = (now.depot == "york") & (now.index % 3 > 0)
    found = diagnose(both(before, now.assign(y=now.y.mask(hidden))), columns={"segments": ["depot"]}, tolerance=0.1)
    assert (found.verdict, found.coverage.uneven) == ("stable", True)
    assert "depot = york" in found.coverage.statement
    tipped = diagnose(
        both(before, now.assign(y=now.y.mask(hidden, now.p + found.coverage.tipping_point))), tolerance=0.1
    )
    assert tipped.split.within.value == approx(tipped.margin, rel=0.1)


@pytest.mark.parametrize(("ids", "scored"), [("{}.0", 100), ("row-{}", 0)])
def test_ids_that_are_written_differently(tmp_path, ids, scored):
    log = dated(churn(100, 1), churn(100, 2)).reset_index(names="id")
    log.assign(y=log.y.where(log.id < 100)).to_parquet(tmp_path / "log.parquet")
    log[100:].assign(id=log.id.map(ids.format))[["id", "y"]].to_csv(tmp_path / "late.csv", index=False)
    settings = {"columns": {"id": "id"}, "outcomes": {"path": "late.csv"}}
    found = likeforlike.diagnose(write_monitor(tmp_path, task="binary", is_dated=True, **settings))
    assert (found.scored_rows.current, "No id in late.csv" in str(found.alignment.cautions)) == (scored, not scored)


def test_labels_for_today_do_not_replace_the_outcomes_of_the_same_ids_in_the_reference(tmp_path):
    before, now = (deliveries(500, seed).assign(id=range(500)) for seed in (1, 2))
    now[["id", "y"]].to_csv(tmp_path / "late.csv", index=False)
    monitor = write_monitor(tmp_path, columns={"id": "id"}, outcomes={"path": "late.csv"})
    both(before, now.assign(y=np.nan)).to_parquet(tmp_path / "log.parquet")
    score = likeforlike.diagnose(monitor).metrics["mae"]
    assert [score.reference, score.current] == approx([(rows.y - rows.p).abs().mean() for rows in (before, now)])
    both(before, now).drop(columns="y").to_parquet(tmp_path / "log.parquet")
    with pytest.raises(likeforlike.DataError, match="500 ids that both periods hold"):
        likeforlike.diagnose(monitor)


def test_known_at_may_stay_in_the_log(tmp_path):
    log = dated(deliveries(1000, 1), deliveries(1000, 2)).assign(id=range(2000))
    log.assign(known=log["at"] + pd.Timedelta(days=20)).drop(columns="y").to_parquet(tmp_path / "log.parquet")
    log[["id", "y"]].to_parquet(tmp_path / "late.parquet")
    settings = {"columns": {"id": "id", "known_at": "known"}, "outcomes": {"path": "late.parquet"}}
    found = likeforlike.diagnose(write_monitor(tmp_path, is_dated=True, **settings), as_of="2026-03-15")
    assert (found.scored_rows.reference, found.scored_rows.current) == (1000, 0)
