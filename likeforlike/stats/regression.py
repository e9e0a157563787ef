"""Weighted linear and logistic fits with a few columns."""

import numpy as np
from scipy.special import expit

from likeforlike.stats.arrays import Floats

RIDGE = 1e-6


def _solve(design: Floats, weight: Floats, moments: Floats) -> Floats:
    gram = (design.T * weight) @ design
    return np.linalg.solve(gram + np.diag(RIDGE * np.diag(gram) + 1e-12), moments).astype(float)


def least_squares(design: Floats, target: Floats, weight: Floats) -> Floats:
    return _solve(design, weight, design.T @ (weight * target))


def logistic(design: Floats, target: Floats, weight: Floats) -> Floats:
    """Newton's method, with a weak prior that keeps separable classes finite."""
    used = weight > 0
    design, target, weight = design[used], target[used], weight[used] / weight[used].mean()
    slopes = np.zeros(design.shape[1])
    for _ in range(25):
        chance = expit(design @ slopes)
        curvature = (design.T * (weight * chance * (1 - chance))) @ design + np.eye(len(slopes))
        step = np.linalg.solve(curvature, design.T @ (weight * (target - chance)) - slopes)
        slopes = slopes + step
        if np.abs(step).max() < 1e-4:
            break
    return slopes
