"""Small boosted-tree models, each of which predicts only rows that it did not see."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from likeforlike.errors import SystemFault
from likeforlike.stats.arrays import Bools, Floats, Ints, mean, thinned
from likeforlike.stats.sample import Feature

if TYPE_CHECKING:
    from lightgbm import Booster

FOLDS = 3
MAX_TRAINING_ROWS = 45_000
MAX_STOPPING_ROWS = 15_000
# One thread a model makes the trees the same on every machine; the folds run side by side.
SETTINGS = {
    "num_leaves": 12, "learning_rate": 0.25, "max_bin": 127, "min_data_in_bin": 1, "lambda_l2": 2.0,
    "min_data_per_group": 20, "cat_smooth": 20.0, "max_cat_to_onehot": 6, "boost_from_average": False,
    "num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1, "seed": 0,
}  # fmt: skip


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise SystemFault(
            "LightGBM needs an OpenMP runtime: run `apt-get install libgomp1`, or on macOS `brew install libomp`."
        ) from error
    return lightgbm


def _matrix(features: Sequence[Feature]) -> NDArray[np.float32]:
    columns = np.array([feature.bins for feature in features], np.float32)
    for column, feature in zip(columns, features, strict=True):
        if feature.levels is None:
            column[feature.bins == feature.size - 1] = np.nan
    return np.ascontiguousarray(columns.T)


def _dataset(features: Sequence[Feature], matrix: NDArray[np.float32], **columns: Any) -> Any:
    categories = [place for place, feature in enumerate(features) if feature.levels is not None]
    return _lightgbm().Dataset(matrix, categorical_feature=categories, **columns)


def cross_fit(
    features: Sequence[Feature],
    target: Floats,
    weight: Floats,
    folds: Ints,
    logits: Floats | None = None,
    rounds: int = 120,
    current: Bools | None = None,
) -> Floats:
    """Predict every row from the other folds' rows that have weight.

    Given starting `logits`, the target is a class and the result a logit. Otherwise it is a number.
    Given `current`, the period is an input, and every row is predicted as if it were in the reference.
    """
    teaching = weight > 0
    centre = mean(target, weight)
    scale = mean((target - centre) ** 2, weight) ** 0.5
    start = np.full(len(target), centre) if logits is None else logits
    if not features or not scale > 1e-9 * abs(centre):
        return np.array(start, float)
    features = features if current is None else (*features, Feature("period", current.astype(float)))
    matrix, lightgbm = _matrix(features), _lightgbm()

    def data(rows: Ints) -> Any:
        share = weight[rows] / weight[rows].mean()
        if logits is not None:
            return _dataset(features, matrix[rows], label=target[rows], weight=share, init_score=logits[rows])
        # Centring each part by itself keeps a fold's own mean out of the predictions.
        return _dataset(features, matrix[rows], label=(target[rows] - mean(target[rows], share)) / scale, weight=share)

    def fit(fold: int) -> Floats:
        own = folds == fold
        train, stop = thinned(teaching & ~own, MAX_TRAINING_ROWS), thinned(teaching & own, MAX_STOPPING_ROWS)
        if min(len(train), 2 * len(stop)) < 20:
            return np.zeros(own.sum())
        settings = {
            **SETTINGS,
            "objective": "l2" if logits is None else "binary",
            "min_data_in_leaf": int(np.clip(len(train) // 50, 8, 30)),
            "early_stopping_round": 10,
        }
        model = lightgbm.train(settings, data(train), rounds, valid_sets=[data(stop)])
        asked = matrix[own]
        if current is not None:
            asked[:, -1] = 0
        return np.asarray(model.predict(asked, raw_score=True, num_threads=1) * (scale if logits is None else 1))

    predictions = np.array(start, float)
    with ThreadPoolExecutor(FOLDS) as pool:
        for fold, part in enumerate(pool.map(fit, range(FOLDS))):
            predictions[folds == fold] += part
    return np.asarray(predictions)


def mean_contributions(features: Sequence[Feature], target: Floats, weight: Floats, current: Bools) -> Floats:
    """How much of the change in the target's mean each feature carries, by Shapley values."""
    matrix, rows = _matrix(features), thinned(weight > 0, 20_000)
    centre, scale = float(target.mean()), float(target.std()) or 1.0
    share = weight[rows] / weight[rows].mean()
    data = _dataset(features, matrix[rows], label=(target[rows] - centre) / scale, weight=share)
    settings = {**SETTINGS, "objective": "l2", "learning_rate": 0.4, "min_data_in_leaf": 5, "min_data_per_group": 5}
    model: Booster = _lightgbm().train(settings, data, 25)

    def average(period: Bools) -> Floats:
        shown = thinned(period & (weight > 0), 2_500)
        parts = np.asarray(model.predict(matrix[shown], pred_contrib=True))[:, :-1]
        return np.asarray(np.average(parts, axis=0, weights=weight[shown]))

    return (average(current) - average(~current)) * scale
