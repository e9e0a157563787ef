"""Changes of meaning are named; changes in the world are not mistaken for them."""

import numpy as np
import pandas as pd
import pytest
from logs import BY_LABEL, both, churn, dated, deliveries, species, write_monitor

import likeforlike

ROWS = 3000


def gappy(rows):
    return rows.assign(traffic=rows.traffic.mask(np.arange(len(rows)) % 8 == 0))


DAMAGE = {
    "cents": ("distance", lambda x: x.assign(distance=x.distance * 100)),
    "kilometres": ("distance", lambda x: x.assign(distance=(x.distance * 1.609344).round(1))),
    "doubled": ("parcels", lambda x: x.assign(parcels=x.parcels * 2)),
    "fahrenheit": ("traffic", lambda x: x.assign(traffic=x.traffic * 1.8 + 32)),
    "share for percent": ("traffic", lambda x: x.assign(traffic=x.traffic / 100)),
    "logarithm": ("distance", lambda x: x.assign(distance=np.log(x.distance))),
    "z-score": ("distance", lambda x: x.assign(distance=(x.distance - x.distance.mean()) / x.distance.std())),
    "counted down": ("parcels", lambda x: x.assign(parcels=2000 - x.parcels)),
    "hours": ("y", lambda x: x.assign(y=x.y / 60)),
    "seconds from mid-month": ("y", lambda x: x.assign(y=x.y.mask(x.index > 2000, x.y * 60))),
    "metres from mid-month": (
        "distance",
        lambda x: x.assign(distance=x.distance.mask(x.index > 2000, x.distance * 1000)),
    ),
    "negated": ("y", lambda x: x.assign(y=-x.y)),
    "logged": ("p", lambda x: x.assign(p=np.log(x.p))),
    "seconds for both": ("p", lambda x: x.assign(y=x.y * 60, p=x.p * 60)),
    "numbered labels": ("depot", lambda x: x.assign(depot=x.depot.map({"hull": "D1", "leeds": "D2", "york": "D3"}))),
    "one label capitalised": ("depot", lambda x: x.replace({"depot": {"york": "York"}})),
    "one label renamed": ("service", lambda x: x.replace({"service": {"express": "priority"}})),
    "labels traded": ("service", lambda x: x.assign(service=np.where(x.service == "express", "standard", "express"))),
    "sentinel": ("traffic", lambda x: x.fillna({"traffic": -999})),
    "mean for null": ("traffic", lambda x: x.fillna({"traffic": 50.123})),
    "new sentinel": ("distance", lambda x: x.assign(distance=x.distance.mask(x.index % 20 == 0, -1))),
    "all null": ("distance", lambda x: x.assign(distance=np.nan)),
    "constant": ("depot", lambda x: x.assign(depot="leeds")),
    "swapped": ("distance", lambda x: x.assign(distance=x.parcels, parcels=x.distance)),
    "predictions lost": ("p", lambda x: x.assign(p=x.p.mask(x.index % 2 == 0))),
}
BINARY_DAMAGE = {
    "labels flipped": ("y", lambda x: x.assign(y=1 - x.y)),
    "score flipped": ("p", lambda x: x.assign(p=1 - x.p)),
    "percent": ("p", lambda x: x.assign(p=x.p * 100)),
    "logit": ("p", lambda x: x.assign(p=np.log(x.p / (1 - x.p)))),
    "decisions": ("p", lambda x: x.assign(p=x.p.round())),
    "positives only": ("y", lambda x: x.assign(y=x.y.where(x.y == 1))),
    "labels 1 and 2": ("y", lambda x: x.assign(y=x.y + 1)),
}


def named(found):
    return [mismatch.column for mismatch in found.alignment.blocking]


@pytest.mark.parametrize("case", DAMAGE)
def test_an_undeclared_change_is_named(diagnose, case):
    column, damage = DAMAGE[case]
    found = diagnose(dated(gappy(deliveries(ROWS, 1)), damage(gappy(deliveries(ROWS, 2)))))
    assert (found.verdict, named(found)[:1], found.split, found.reweighted) == ("definition", [column], None, None)
    assert found.recommendation.action == "fix_data"


@pytest.mark.parametrize("case", BINARY_DAMAGE)
def test_an_undeclared_change_to_a_classifier_is_named(diagnose, case):
    column, damage = BINARY_DAMAGE[case]
    assert named(diagnose(both(churn(ROWS, 1), damage(churn(ROWS, 2))), task="binary")) == [column]


def test_classes_that_traded_labels(diagnose):
    now = species(ROWS, 2).replace({"y": {"cat": "dog", "dog": "cat"}})
    assert named(diagnose(both(species(ROWS, 1), now)[["ears", "tail", "y", "p", "period"]], task="multiclass")) == [
        "y"
    ]


REAL_CHANGE = {
    "prices up by a third": lambda: deliveries(ROWS, 2).assign(y=lambda x: x.y * 1.33),
    "outcomes doubled": lambda: deliveries(ROWS, 2).assign(y=lambda x: x.y * 2),
    "trips longer by a mile's worth of kilometres": lambda: deliveries(ROWS, 2, distance=np.log(1.609344) / 0.4),
    "a seasonal swing": lambda: deliveries(ROWS, 2, traffic=2.5),
    "the shares trade places": lambda: deliveries(ROWS, 2, express=0.75),
    "a new product line": lambda: deliveries(ROWS, 2).assign(depot=lambda x: x.depot.mask(x.index % 4 == 0, "ripon")),
    "a depot closes and a larger one opens": lambda: deliveries(ROWS, 2).assign(
        depot=lambda x: x.depot.mask((x.index % 3 == 0) | (x.depot == "hull"), "ripon")
    ),
}


@pytest.mark.parametrize("case", REAL_CHANGE)
def test_real_change_is_not_a_change_of_definition(diagnose, case):
    assert named(diagnose(dated(deliveries(ROWS, 1), REAL_CHANGE[case]()))) == []


def test_more_rain_on_more_days_is_not_a_change_of_unit(diagnose):
    wet = np.random.default_rng(0).exponential(size=1200)
    before = deliveries(ROWS, 1).assign(rain=np.pad(wet, (0, 1800)))
    now = deliveries(ROWS, 2).assign(rain=np.pad(np.tile(1.852 * wet, 2), (0, 600)))
    assert named(diagnose(both(before, now))) == []
    assert named(diagnose(both(before, now.assign(rain=1.852 * before.rain)))) == ["rain"]


def test_a_summer_that_mirrors_winter_is_not_a_change_of_definition(diagnose):
    def season(temperature, seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"temperature": rng.normal(temperature, 4, ROWS)})
        rows["p"] = 100 + 5 * (rows.temperature - 15).abs()
        return rows.assign(y=rows.p + rng.normal(size=ROWS))

    assert diagnose(both(season(2, 1), season(28, 2))).verdict == "no_overlap"


def test_declared_definitions_must_agree(diagnose):
    def declaring(before, now):
        periods = {
            name: BY_LABEL[name] | {"definitions": meanings}
            for name, meanings in zip(BY_LABEL, (before, now), strict=True)
        }
        return diagnose(both(deliveries(300, 1), deliveries(300, 2)), **periods)

    assert named(declaring({"horizon": "90d", "outcome": "Net"}, {"horizon": "30d", "outcome": "net "})) == ["horizon"]
    assert named(declaring({"threshold": 0.5}, {"threshold": 0.3})) == ["threshold"]
    assert named(declaring({"predictors": {"distance": "miles"}}, {"predictors": {"distance": "km"}})) == ["distance"]
    assert "exposure" in declaring({"exposure": "year"}, {}).alignment.cautions[0]


def test_a_known_change_can_be_accepted_by_name(diagnose):
    log = both(deliveries(ROWS, 1), deliveries(ROWS, 2, express=0.7).assign(traffic=lambda x: x.traffic / 100))
    found = diagnose(log, accept=["traffic"])
    assert (found.verdict, found.alignment.mismatches[0].accepted) == ("population", True)


def test_a_reference_of_its_own_must_have_the_same_schema(tmp_path):
    deliveries(300, 1).to_csv(tmp_path / "validation.csv", index=False)
    now = deliveries(300, 2).drop(columns="traffic").assign(parcels="several", extra=1)
    now.to_parquet(tmp_path / "log.parquet")
    found = likeforlike.diagnose(write_monitor(tmp_path, reference={"source": {"path": "validation.csv"}}, current={}))
    assert named(found) == ["parcels", "traffic"]
    assert [column.name for column in found.alignment.set_aside] == ["extra"]


def test_repeated_ids_are_counted_within_a_version(diagnose):
    before, now = deliveries(1000, 1).assign(id=range(1000), v="1"), deliveries(1000, 2).assign(id=range(1000), v="1")
    columns = {"id": "id", "version": "v"}
    doubled = diagnose(both(before, pd.concat([now, now[:100]])), columns=columns)
    assert named(doubled) == ["id"]
    assert "100 rows" in doubled.headline
    assert "2 rows" in diagnose(both(before, pd.concat([now, now[:2]])), columns=columns).alignment.cautions[0]
    assert named(diagnose(both(before, pd.concat([now, now[:100].assign(v="2")])), columns=columns)) == []


def test_a_reference_that_the_model_was_trained_on_is_said_to_flatter(diagnose):
    log = both(deliveries(ROWS, 1), deliveries(ROWS, 2, delay=lambda x: 3))
    assert "trained_on" in " ".join(diagnose(log).story.assumptions)
    assert "overfitting" in diagnose(log, reference=BY_LABEL["reference"] | {"trained_on": True}).headline


def test_an_inverted_flag_is_named_even_when_the_model_follows_it(diagnose):
    def flagged(rows):
        return rows.assign(service=(rows.service == "express").astype(int))

    now = flagged(deliveries(ROWS, 2)).assign(
        service=lambda x: 1 - x.service, p=lambda x: x.p - 15 * (2 * x.service - 1)
    )
    assert named(diagnose(both(flagged(deliveries(ROWS, 1)), now))) == ["service"]


def test_nested_definitions_with_the_same_name_are_kept_apart(diagnose):
    periods = {
        name: BY_LABEL[name] | {"definitions": {"units": {"distance": unit}, "sources": {"distance": "gps"}}}
        for name, unit in zip(BY_LABEL, ("km", "miles"), strict=True)
    }
    assert named(diagnose(both(deliveries(300, 1), deliveries(300, 2)), **periods)) == ["distance"]


def test_scores_that_are_not_probabilities_in_the_reference_or_in_both_periods(diagnose):
    before, now = churn(ROWS, 1), churn(ROWS, 2)
    assert named(diagnose(both(before.assign(p=before.p * 10), now), task="binary")) == ["p"]
    with pytest.raises(likeforlike.DataError, match="must hold probabilities"):
        diagnose(both(before, now).assign(p=lambda x: x.p * 10), task="binary")


def test_a_misspelt_name_under_accept_is_refused(diagnose):
    with pytest.raises(likeforlike.SettingsError, match="Did you mean 'traffic'"):
        diagnose(both(deliveries(50, 1), deliveries(50, 2)), accept=["trafic"])
