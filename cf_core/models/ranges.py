"""A range around any model's prediction that holds the true rating 8 times in 10.

This is split conformal prediction with normalized residuals (Lei and others, 2018).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import GammaRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from cf_core.caching import cached
from cf_core.data import Floats, Ratings, Side, Sparse
from cf_core.data.holdout import Holdout, validations
from cf_core.data.splitting import SEED
from cf_core.errors import InputError
from cf_core.models.centers import View, biases, residual_variance
from cf_core.models.queries import Queries, Users
from cf_core.parallel import one_blas_thread

COVERAGE = 0.8  # Wider ranges would span most of a five-star scale.
SHRINKAGE = {"user": 8, "item": 15}  # With so many ratings, a row's own variance counts for half.
FEWEST_FOR_RANGES = 500  # Ratings. Eight tenths of fewer would not place a 10% quantile.
MOST_ERRORS = 40_000  # More would only take longer.
ERRORS_IN_A_BAND, MOST_BANDS = 1000, 8  # So that a band's share is right to about a point
STAND_INS, SHORT_HISTORIES = 150, (0, 1, 3, 6, 12)  # Training users seldom have so few ratings.

# Gives a model's predictions for held-out pairs and then, if it can, for newcomers.
type Rehearse = Callable[[Holdout, Queries], Iterator[Floats]]


def reliability(train: Ratings, queries: Queries) -> Floats:
    """Four lines: the user's thinness and spread, then the item's.

    Thinness is 1 / √(count + 1). Spread is the log of the residuals' variance over the usual.
    """
    newcomers = queries.users.newcomers
    users = _measured(train, "user", newcomers) if newcomers else _of_rated(train, "user")
    return np.r_[users[:, queries.users.lines], _of_rated(train, "item")[:, queries.items]]


def _measured(train: Ratings, side: Side, newcomers: Sparse | None = None) -> Floats:
    """Both figures for each row, and last for an unknown one."""
    center = biases(train)
    rows = View(train, side, center, newcomers).targets
    squares = np.r_[rows.totals(rows.data**2), 0] / (residual_variance(train, center) or 1)
    counts, prior = np.r_[rows.counts, 0], SHRINKAGE[side]
    return np.array([(counts + 1.0) ** -0.5, np.log((squares + prior) / (counts + prior))])


_of_rated = cached(_measured)


@dataclass(frozen=True, eq=False)
class Ranges:
    """range = prediction + stretch·σ·(the 10% and 90% quantiles of miss / σ), kept on the scale

    σ² is a Gamma regression of the squared miss on the pair's `reliability`, the prediction and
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
def fit_ranges(train: Ratings, rehearse: Rehearse) -> Ranges:
    if train.implicit:
        raise InputError("Implicit data has no ratings to predict, so there are no ranges.")
    if len(train) < FEWEST_FOR_RANGES:
        raise InputError(
            f"There are too few ratings to say how sure a prediction is: that takes "
            f"{FEWEST_FOR_RANGES}, and there are {len(train):,}."
        )
    facts, predictions, actual = map(np.concatenate, zip(*_errors(train, rehearse), strict=True))
    misses = actual - predictions
    squares = misses**2 + 1e-4 * np.mean(misses**2) + 1e-18
    regression = make_pipeline(
        StandardScaler(), GammaRegressor(alpha=50 / len(misses), solver="newton-cholesky")
    )
    with threadpool_limits(1, "openmp"):  # Its threads would hang a process forked later.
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


def _errors(train: Ratings, rehearse: Rehearse) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Facts, predictions and true ratings, on each validation part."""
    for seed, whole in enumerate(validations(train), SEED):
        held = whole.thinned(MOST_ERRORS)
        newcomers, theirs = _as_newcomers(held, seed)
        asked = (Queries.of(held), held.actual), (newcomers, theirs)
        for (queries, actual), found in zip(asked, rehearse(held, newcomers), strict=False):
            yield _facts(held.train, queries, found), found, actual
        held.release()


def _as_newcomers(held: Holdout, seed: int) -> tuple[Queries, Floats]:
    """Some held-out pairs again, with their users cut down to short histories."""
    random = np.random.default_rng(seed)
    users = random.permutation(np.unique(held.users[held.known]))[:STAND_INS]
    asked = random.permutation(np.flatnonzero(held.known & np.isin(held.users, users)))
    asked = asked[: len(held.actual) // 10]
    users, lines = np.unique(held.users[asked], return_inverse=True)
    rated = held.train.by_user.take(users)
    shares = random.choice(SHORT_HISTORIES, len(users)) / rated.counts
    kept = rated.where(random.random(len(rated.data)) < np.repeat(shares, rated.counts))
    return Queries(Users(lines, kept), held.items[asked]), held.actual[asked]


def _facts(train: Ratings, queries: Queries, predictions: Floats) -> Floats:
    centered = (predictions - train.mean) / (np.ptp(train.scale) or 1)
    return np.column_stack([*reliability(train, queries), centered, centered**2])
