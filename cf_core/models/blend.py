"""How `combined` weighs its four parts: the two leans, and the two sides' offsets."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats

USUAL_WEIGHTS = np.array([1, 1, 0.7, 0.7])
# How far the data may move each kind of number: the spread that is expected of it beforehand.
WEIGHT_SPREAD, SLOPE_SPREAD = 0.35, 0.06


@dataclass(frozen=True, eq=False)
class Blend:
    """part p counts max(0, weights[p] + slopes[p]·circumstances) times.

    The circumstances are 1, some `facts` of the pair, the plain weighted sum and its square. Each
    is kept within the `limits` that validation saw, and is then standardized by `moments`.
    """

    weights: Floats
    slopes: Floats
    limits: Floats
    moments: Floats

    @staticmethod
    def plain(weights: Floats = USUAL_WEIGHTS) -> "Blend":
        return Blend(weights, np.zeros((4, 1)), np.empty(0), np.empty(0))

    @staticmethod
    def fitted(weights: Floats, parts: Floats, facts: Floats, excess: Floats) -> "Blend":
        """To `excess`, the true ratings less the mean, by ridge regression."""
        found = _circumstances(weights, parts, facts)
        limits = np.quantile(found, [0.002, 0.998], axis=1, keepdims=True)
        found = found.clip(*limits)
        spread = found.std(axis=1, keepdims=True)
        moments = np.array([found.mean(axis=1, keepdims=True), np.where(spread > 1e-9, spread, 1)])
        standard = np.vstack([np.ones(len(excess)), (found - moments[0]) / moments[1]])
        columns = (parts[:, None] * standard).reshape(-1, len(excess))
        misses = excess - weights @ parts
        penalty = (float(misses.var()) or 1.0) / SLOPE_SPREAD**2 * np.eye(len(columns))
        slopes = np.linalg.solve(columns @ columns.T + penalty, columns @ misses)
        return Blend(weights, slopes.reshape(len(parts), -1), limits, moments)

    def multipliers(self, parts: Floats, facts: Floats) -> Floats:
        multipliers = (self.weights + self.slopes[:, 0])[:, None] + np.zeros(parts.shape)
        if self.limits.size:
            found = _circumstances(self.weights, parts, facts).clip(*self.limits)
            multipliers += self.slopes[:, 1:] @ ((found - self.moments[0]) / self.moments[1])
        return multipliers.clip(min=0)


def best_weights(offsets: Floats, residuals: Floats) -> tuple[float, Floats]:
    """The loss, and the weight for each line of `offsets`, that best fit the `residuals`."""
    usual = USUAL_WEIGHTS[2 : 2 + len(offsets)]
    penalty = (float(residuals.var()) or 1.0) / WEIGHT_SPREAD**2
    gram = offsets @ offsets.T + penalty * np.eye(len(offsets))
    pull = offsets @ residuals + penalty * usual
    weights = np.linalg.solve(gram, pull).clip(min=0)
    return float(weights @ gram @ weights - 2 * weights @ pull), weights


def _circumstances(weights: Floats, parts: Floats, facts: Floats) -> Floats:
    total = weights @ parts
    return np.vstack([facts, total, total**2])
