"""A range around any model's prediction that holds the true rating 8 times in 10."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from sklearn.linear_model import GammaRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.holdout import Holdout, validations
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.data.splitting import SEED
from cf_core.errors import InputError
from cf_core.models.blas import one_blas_thread
from cf_core.models.centers import View, biases, residual_variance
from cf_core.models.queries import Queries, Users

SHRINKAGE = {"user": 8, "item": 15}
COVERAGE = 0.8
FEWEST_FOR_RANGES = 500
MOST_ERRORS = 40_000
ERRORS_IN_A_BAND, MOST_BANDS = 1000, 8
SHORT_HISTORIES = (0, 1, 3, 6, 12)
STAND_INS = 150


class Reliability(NamedTuple):
    """Thinness is 1 / √(count + 1). Spread is the log of the residuals' variance over the usual."""

    user_thinness: Floats
    user_spread: Floats
    item_thinness: Floats
    item_spread: Floats


def reliability(train: Ratings, queries: Queries) -> Reliability:
    newcomers = queries.users.newcomers
    users = _measured(train, "user", newcomers) if newcomers else _of_rated(train, "user")
    return Reliability(*users[:, queries.users.lines], *_of_rated(train, "item")[:, queries.items])


@cached(2)
def _of_rated(train: Ratings, side: Side) -> Floats:
    return _measured(train, side, None)


def _measured(train: Ratings, side: Side, newcomers: Sparse | None) -> Floats:
    """Both figures for each row, and last for an unknown one."""
    center = biases(train)
    rows = View(train, side, center).rows(newcomers)
    squares = np.r_[rows.totals(rows.data**2), 0] / (residual_variance(train, center) or 1)
    counts, prior = np.r_[rows.counts, 0], SHRINKAGE[side]
    return np.array([(counts + 1.0) ** -0.5, np.log((squares + prior) / (counts + prior))])


class Rehearsal(Protocol):
    def __call__(self, held: Holdout, newcomers: Queries) -> tuple[Floats, Floats | None]:
        """The model, fitted on `held.train`, on the held-out pairs and, if it can, on newcomers."""


class Errors(NamedTuple):
    """Predictions on held-out ratings, with a line of facts for each."""

    facts: Floats
    predictions: Floats
    actual: Floats


@dataclass(frozen=True, eq=False)
class Ranges:
    """range = prediction + stretch·σ·(the 10% and 90% quantiles of miss / σ), kept on the scale

    σ² is a Gamma regression of the squared miss on the pair's `Reliability`, the prediction and
    its square. The `stretches` are for bands of `widths`, so that narrow ranges hold as often as
    wide ones.
    """

    regression: Pipeline
    limits: Floats
    quantiles: Floats
    widths: Floats
    stretches: Floats

    def around(self, train: Ratings, queries: Queries, predictions: Floats) -> Floats:
        """The low ends, then the high ends."""
        if not len(predictions):
            return np.empty((2, 0))
        facts = _facts(train, queries, predictions).clip(*self.limits)
        reaches = np.outer(self.quantiles, np.sqrt(self.regression.predict(facts)))
        reaches *= np.interp(_widths(train, predictions, reaches), self.widths, self.stretches)
        return np.asarray((predictions + reaches).clip(*train.scale))


@one_blas_thread()
def fit_ranges(train: Ratings, rehearse: Rehearsal) -> Ranges:
    if train.implicit:
        raise InputError("Implicit data has no ratings to predict, so there are no ranges.")
    if len(train) < FEWEST_FOR_RANGES:
        raise InputError(
            f"There are too few ratings to say how sure a prediction is: that takes "
            f"{FEWEST_FOR_RANGES}, and there are {len(train):,}."
        )
    facts, predictions, actual = _errors(train, rehearse)
    misses = actual - predictions
    squares = misses**2 + 1e-4 * np.mean(misses**2) + 1e-18
    regression = make_pipeline(
        StandardScaler(), GammaRegressor(alpha=50 / len(misses), solver="newton-cholesky")
    )
    sigmas = np.sqrt(regression.fit(facts, squares).predict(facts))
    quantiles = np.quantile(misses / sigmas, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    quantiles = quantiles.clip([-np.inf, 0.05], [-0.05, np.inf])  # A range holds its prediction.
    reaches = np.outer(quantiles, sigmas)
    widths = _widths(train, predictions, reaches)
    needed = (misses / reaches).max(axis=0)
    bands = np.array_split(
        np.argsort(widths), np.clip(len(misses) // ERRORS_IN_A_BAND, 1, MOST_BANDS)
    )
    return Ranges(
        regression=regression,
        limits=np.array([facts.min(axis=0), facts.max(axis=0)]),
        quantiles=quantiles,
        widths=np.array([np.median(widths[band]) for band in bands]),
        stretches=np.array([np.quantile(needed[band], COVERAGE) for band in bands]),
    )


def _widths(train: Ratings, predictions: Floats, reaches: Floats) -> Floats:
    return np.asarray(np.ptp((predictions + reaches).clip(*train.scale), axis=0))


def _errors(train: Ratings, rehearse: Rehearsal) -> Errors:
    """On a validation tenth or, where that is small, on several."""
    found: list[Errors] = []
    for seed, whole in enumerate(validations(train), SEED):
        held = whole.thinned(MOST_ERRORS)
        newcomers, actual = _as_newcomers(held, seed)
        known, new = rehearse(held, newcomers)
        found.append(Errors(_facts(held.train, Queries.of(held), known), known, held.actual))
        if new is not None:
            found.append(Errors(_facts(held.train, newcomers, new), new, actual))
        held.release()
    return Errors(
        facts=np.vstack([e.facts for e in found]),
        predictions=np.concatenate([e.predictions for e in found]),
        actual=np.concatenate([e.actual for e in found]),
    )


def _as_newcomers(held: Holdout, seed: int) -> tuple[Queries, Floats]:
    """Some held-out pairs again, with their users cut down to short histories."""
    random = np.random.default_rng(seed)
    known = (held.users >= 0) & (held.items >= 0)
    users = random.permutation(np.unique(held.users[known]))[:STAND_INS]
    asked = random.permutation(np.flatnonzero(known & np.isin(held.users, users)))
    asked = asked[: len(held.actual) // 10]
    users, lines = np.unique(held.users[asked], return_inverse=True)
    rated = held.train.by_user.take(users)
    shares = random.choice(SHORT_HISTORIES, len(users)) / rated.counts
    kept = rated.where(random.random(len(rated.data)) < np.repeat(shares, rated.counts))
    return Queries(Users(lines, kept), held.items[asked]), held.actual[asked]


def _facts(train: Ratings, queries: Queries, predictions: Floats) -> Floats:
    centered = (predictions - train.mean) / (np.ptp(train.scale) or 1)
    return np.column_stack([*reliability(train, queries), centered, centered**2])
