"""`mf`: matrix factorization by alternating least squares, as a yardstick.

prediction = μ + b_user + b_item + σ·x·y        (Koren, Bell and Volinsky, 2009)
list evidence = x·y, with factors of its own    (Hu, Koren and Volinsky, 2008)
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cf_core.caching import cached_large
from cf_core.data import Floats, Ratings, Side, Sparse
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, sampled, validations
from cf_core.models.centers import View, biases, residual_variance
from cf_core.models.kernels.factors import improve
from cf_core.models.kernels.lists import Evidence
from cf_core.models.limits import MOST_USERS_FOR_FACTORS
from cf_core.models.lists.score import Scored, weights
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.search import Settings, search
from cf_core.models.settings import BuiltIn
from cf_core.parallel import in_chunks, one_blas_thread, progress, report

STEPS = 2  # Of conjugate gradients. Each sweep starts from the last, so few will do.
# The values that the search tries.
RATING_PENALTIES = (0.7, 1, 1.2, 1.4, 1.7, 2, 2.4, 2.8, 4, 8)
LIST_PENALTIES = (0.5, 1.5, 3, 5, 8, 16, 32)  # For each unit of a liked pair's weight
CONFIDENCES = (1, 2.5, 5, 12, 30)


class Factors(NamedTuple):
    users: Floats
    items: Floats


class Loss(NamedTuple):
    """Σ weight·(x·y)² − 2·entry·(x·y) over the entries, plus a penalty on each row's length.

    With `all_pairs`, every pair adds (x·y)² too, which pulls what was not chosen toward 0.
    """

    penalty: float
    all_pairs: bool

    @one_blas_thread()
    def improve(self, own: Floats, lines: Sparse, others: Floats, steps: int = STEPS) -> Floats:
        rank = own.shape[1]
        if self.all_pairs:  # In the basis of its eigenvectors, YᵀY is a diagonal.
            spread, basis = np.linalg.eigh(others.T @ others)
            own = own @ basis
            others = others @ basis
            weights = lines.data - np.sign(lines.data)
        else:
            weights = np.ones(len(lines.data))

        def work(part: slice) -> None:
            some = lines._replace(indptr=lines.indptr[part.start : part.stop + 1])
            if self.all_pairs:
                diagonals = spread[None] + np.float32(self.penalty)
            else:
                diagonals = np.outer(self.penalty * np.sqrt(some.counts + 1), np.ones(rank))
            improve(own[part], some, weights, others, diagonals.astype(np.float32), steps)

        with progress(None):
            in_chunks("", work, (lines.counts + 4) * rank)
        return own @ basis.T if self.all_pairs else own

    def minimize(self, by_user: Sparse, by_item: Sparse, rank: int, sweeps: int) -> Factors:
        random = np.random.default_rng(0)
        items: Floats = 0.1 * random.standard_normal((by_item.height, rank), np.float32)
        users: Floats = np.zeros((by_user.height, rank), np.float32)
        for sweep in range(sweeps):
            report("Factorizing", sweep / sweeps)
            users = self.improve(users, by_user, items)
            items = self.improve(items, by_item, users)
        return Factors(users, items)

    def fold_in(self, newcomers: Sparse, items: Floats) -> Floats:
        """Their factors, solved against the items' as they are."""
        start = np.zeros((newcomers.height, items.shape[1]), np.float32)
        return self.improve(start, newcomers, items, steps=20)


@dataclass(frozen=True)
class FactorRatings(Predictor):
    """prediction = bias estimate + σ·x·y, with x and y fitted to the residuals over their σ.

    Each row's penalty is `penalty`·√(count + 1). Left at None, it is picked on validation ratings.
    """

    train: Ratings
    penalty: float | None

    fits = ("penalty",)

    def fit_settings(self) -> Settings:
        if len(self.train) < FEWEST_TO_VALIDATE:
            return {"penalty": 2.8}

        def loss(settings: Settings) -> float:
            total = 0.0
            for held in _validations(self.train):
                ratings = FactorRatings(held.train, **settings).predict(Queries.of(held)).ratings
                total += np.sum((ratings.clip(*self.train.scale) - held.actual) ** 2)
            return total

        return search(loss, {"penalty": 1.7}, {"penalty": RATING_PENALTIES})

    def predict(self, queries: Queries) -> Estimates:
        train, known, penalty = self.train, queries.known, self.fitted().penalty or 0
        center, factors = biases(train), _rating_factors(train, penalty)
        users = factors.users
        if queries.users.newcomers:
            lines = _residuals(train, "user", queries.users.newcomers)
            users = Loss(penalty, False).fold_in(lines, factors.items)
        ratings = center.at(queries)
        asking, items = queries.users.lines[known], queries.items[known]

        def work(part: slice) -> Floats:
            return np.asarray(
                np.einsum("qf,qf->q", users[asking[part]], factors.items[items[part]])
            )

        ratings[known] += np.sqrt(residual_variance(train, center)) * np.concatenate(
            in_chunks("Predicting", work, np.full(len(items), 2000))
        )
        return Estimates.plain(ratings, ~known)


@dataclass(frozen=True, kw_only=True)
class FactorLists(Scored):
    """evidence = x·y, fitted to 1 for what was liked and 0 for all else (Hu and others, 2008).

    A liked pair counts 1 + `list_confidence`·W times. Left at None, both settings are fitted.
    """

    list_confidence: float | None
    list_penalty: float | None

    fits = (*Scored.fits, "list_confidence", "list_penalty")
    usual_novelty = 0

    def evidence(self, users: Users) -> Evidence:
        train, confidence, penalty = self.train, self.list_confidence or 0, self.list_penalty or 0
        factors = _list_factors(train, confidence, penalty)
        if users.newcomers is None:
            return Evidence.of_table(factors.users[users.lines] @ factors.items.T)
        liked = _confident(users.ratings(train), train, confidence)
        own = Loss(penalty, True).fold_in(liked, factors.items)
        return Evidence.of_table(own @ factors.items.T)

    def fit_settings(self) -> Settings:
        # The best penalty rises with the confidence, so the search keeps the two in step.
        def settings_for(step: Settings) -> Settings:
            penalty = self.list_penalty or step["penalty"] * (1 + step["confidence"])
            return {"list_confidence": step["confidence"], "list_penalty": penalty}

        def loss(step: Settings) -> float:
            found = (self.gains(held, **settings_for(step)) for held in _validations(self.train))
            return -sum(map(np.sum, found))

        step = {"penalty": 0.5, "confidence": self.list_confidence or 5}
        if len(self.train) >= FEWEST_TO_VALIDATE:
            space: Settings = {"penalty": LIST_PENALTIES, "confidence": CONFIDENCES}
            space = {name: space[name] for name in space if getattr(self, f"list_{name}") is None}
            step = search(loss, step | {"penalty": 5}, space, rounds=2)
        return settings_for(step) | Scored.fit_settings(replace(self, **settings_for(step)))


@dataclass(eq=False, repr=False)
class MatrixFactorization(BuiltIn):
    """Every setting is fitted if it is left at None."""

    penalty: float | None = None
    list_penalty: float | None = None
    list_confidence: float | None = None
    trend: float | None = None
    half_life: float | None = None
    list_liking: float | None = None

    def make_predictor(self, train: Ratings) -> Predictor:
        return self.with_own_settings(FactorRatings, train)

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return self.with_own_settings(FactorLists, train, novelty=0)


def _validations(train: Ratings) -> list[Holdout]:
    """The work grows with the users, so where those are very many, a sample of them serves."""
    return validations(sampled(train, len(train) * MOST_USERS_FOR_FACTORS // train.n_users))


def _residuals(train: Ratings, side: Side, newcomers: Sparse | None = None) -> Sparse:
    """Over their σ, so that a penalty means the same on any scale."""
    center = biases(train)
    rows = View(train, side, center, newcomers).targets
    return rows.with_data(rows.data / (np.sqrt(residual_variance(train, center)) or 1))


@cached_large
def _rating_factors(train: Ratings, penalty: float) -> Factors:
    return Loss(penalty, False).minimize(
        _residuals(train, "user"), _residuals(train, "item"), rank=64, sweeps=12
    )


def _confident(lines: Sparse, train: Ratings, confidence: float) -> Sparse:
    w = weights(train).of(lines.data)
    return lines.with_data(1 + confidence * w).where(w > 0)


@cached_large
def _list_factors(train: Ratings, confidence: float, penalty: float) -> Factors:
    by_user, by_item = (_confident(train.by(side), train, confidence) for side in ("user", "item"))
    return Loss(penalty, True).minimize(by_user, by_item, rank=128, sweeps=8)
