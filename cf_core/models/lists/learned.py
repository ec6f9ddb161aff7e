"""The list scores of `learned` and `combined`: EASE (Steck, 2019), on either side.

Each row of Z, the balanced votes, is regressed on all the others, with a ridge.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from cf_core.caching import cached
from cf_core.data import SIDES, Floats, Ints, Ratings, Side, Sparse, unsigned
from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.models.centers import View
from cf_core.models.kernels.lists import Evidence
from cf_core.models.kernels.neighbors import COSINE
from cf_core.models.kernels.solver import FeatureRows
from cf_core.models.linear_systems import Solver, without_bots
from cf_core.models.lists.inverse import Inverse, head_items, inverse_for, narrow
from cf_core.models.lists.knn import Linker
from cf_core.models.lists.score import (
    NO_TREND,
    NOVELTY,
    Linear,
    balanced,
    in_pool,
    list_validations,
    typical_count,
    weights,
)
from cf_core.models.queries import Queries, Users
from cf_core.models.search import Settings, beyond_noise, search
from cf_core.models.similarity import Similarity, squared_norms
from cf_core.parallel import in_chunks

LOCAL_NEIGHBORS = {"item": 100, "user": 200}  # More take longer and gain little.
NORM_PRIOR = 8.0  # Added to each squared norm, so that thin rows are not taken for near ones.
ITEMS_FOR_RIDGE = 1000  # Each try takes an inverse of this size, a few hundredths of a second.
LONGEST_ROW = 2000  # A longer one would be walked in countless systems.
TOLERANCE = 1e-2  # Plenty for an order.


@dataclass(frozen=True, kw_only=True)
class ByRegression(Linear):
    """Over the head items, both sides follow from one inverse, P.

    With z the user's line of Z, item j gets z[j] − (z·P)[j] / d, where d is P[j, j] item-based, and
    user-based (1 − z·P·z) / ridge, or 1 / ridge for a newcomer. That is then scaled back from Z to
    W. The other items, the tail, are learned apart by `LocalRegression`.
    """

    side: Side
    list_ridge: float | None

    fits = (*Linear.fits, "list_ridge")

    def fit_settings(self) -> Settings:
        ridge: Settings = {"list_ridge": self.list_ridge or _best_ridge(self.train, self.side)}
        return ridge | Linear.fit_settings(replace(self, **ridge))

    def lift(self) -> Floats:
        return super().lift() * local_lift(self.train)

    def evidence(self, users: Users) -> Evidence:
        head, tail = head_items(self.train), self._tail
        if tail:
            evidence = tail.evidence(self.train, users, weights(self.train, 0, 0, len(head)))
        else:
            evidence = Evidence.nothing(len(users), self.train.n_items)
        if not len(head):
            return evidence
        z, ratings = balanced(self.train), users.ratings(self.train)
        table, mixed, divisor = self._regress(users)
        table -= mixed / divisor
        table /= z.item_factors[head]
        table /= z.user_factor(ratings.counts)[:, None]
        return evidence._replace(table=table, columns=unsigned(head))

    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        return {self.side: self._links(query)}

    def _links(self, query: Queries) -> tuple[Ints, Floats]:
        train = self.train
        cell = query.seen_from(self.side)
        item = query.items[0]
        if self._tail and item not in head_items(train):
            return in_pool(self._tail.links(train, cell.rows, cell.newcomers), cell, train)
        inverse = self._inverse
        z = balanced(train)
        rows = cell.pool(train).indices
        if self.side == "item" or not cell.newcomers:
            rows = rows[rows != cell.rows[0]]
        if self.side == "item":
            rows, place = rows[inverse.places[rows] >= 0], inverse.places[item]
            column = inverse.times(Sparse.from_counts([1], [place], [1], len(inverse.items)))[0]
            links = -column[inverse.places[rows]] / inverse.diagonal[place]
            return rows, links * z.item_factors[rows] / z.item_factors[item]
        _, mixed, divisor = self._regress(query.users)
        links = self._lines(Users(rows)).to_scipy() @ mixed[0] / (divisor[0, 0] * self._ridge)
        return rows, links * z.user_factors[rows] / z.user_factor(query.users.ratings(train).counts)

    def costs(self, users: Users) -> Floats:
        head = np.full(len(users), 200.0 * len(head_items(self.train)))
        return head + self._tail.costs(self.train, users) if self._tail else head

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        return Similarity(View(self.train, self.side, balanced(self.train), newcomers), COSINE)

    def notes(self) -> list[str]:
        head, items = len(head_items(self.train)), self.train.n_items
        if not head:
            k = LOCAL_NEIGHBORS[self.side]
            return [f"On a catalog this wide, list weights are learned among the {k} nearest."]
        note = (
            f"List weights are learned together for the {head:,} best-known of {items:,} items, "
            "and among near neighbors for the others."
        )
        return [note] if head < items else []

    @property
    def _ridge(self) -> float:
        return self.list_ridge or self.fitted()._ridge

    @property
    def _inverse(self) -> Inverse:
        return inverse_for(self.train, self._ridge)

    @property
    def _tail(self) -> LocalRegression | None:
        head = len(head_items(self.train))
        if head == self.train.n_items:
            return None
        return LocalRegression(self.side, LOCAL_NEIGHBORS[self.side], self._ridge, head)

    def _lines(self, users: Users) -> Sparse:
        z = balanced(self.train).apply(users.ratings(self.train), "user")
        return narrow(z, self._inverse.places)

    def _regress(self, users: Users) -> tuple[Floats, Floats, Floats]:
        """z, z·P and d."""
        lines = self._lines(users)
        own, mixed = lines.to_scipy().toarray(), self._inverse.times(lines)
        if self.side == "item":
            return own, mixed, self._inverse.diagonal
        explained = (own * mixed).sum(axis=1, keepdims=True) * (users.newcomers is None)
        return own, mixed, (1 - explained) / self._ridge


@dataclass(frozen=True)
class LocalRegression(Linker):
    """links = (Z[N]·Z[N]ᵀ + ridge·Id)⁻¹·Z[N]·z, for a row z and its `k` nearest N by cosine.

    The `skip` most-rated items play no part. A neighbor with over `LONGEST_ROW` ratings is taken
    to overlap with none of the others.
    """

    side: Side
    k: int
    ridge: float
    skip: int

    def links(self, train: Ratings, targets: Ints, newcomers: Sparse | None) -> Sparse:
        z = balanced(train, self.skip)
        view = View(train, self.side, z, newcomers)
        rows, own = view.rows, view.targets.take(targets)
        similarity = Similarity(view, COSINE, NORM_PRIOR)
        squares = squared_norms(train, self.side, z)
        factors = z.item_factors if self.side == "item" else z.user_factors
        own_factors = z.user_factor(newcomers.counts) if newcomers and view.new_targets else factors
        own_norms = np.sqrt(own.totals(own.data**2) + NORM_PRIOR)
        lengths = rows.counts

        def work(part: slice) -> Sparse:
            near = similarity.nearest(targets[part], self.k, opposites=self.side == "user")
            near = without_bots(train, self.side, near)
            neighbors, lines = near.indices, near.owners()
            products = near.data * np.sqrt(squares[neighbors] + NORM_PRIOR) * own_norms[part][lines]
            links = products / (squares[neighbors] + self.ridge)
            short = lengths[neighbors] <= LONGEST_ROW
            members, ones = near.where(short), np.ones(short.sum())
            features = FeatureRows(rows, members, np.full(near.height, -1), ones, 0 * ones)
            links[short] = Solver(rows.width).solve(
                features, products[short], [self.ridge], TOLERANCE
            )[0]
            return near.with_data(links * factors[neighbors] / own_factors[targets[part]][lines])

        costs = similarity.walks[targets] + 1000 * self.k * (own.counts > 0)
        return Sparse.stacked(in_chunks("Learning list weights", work, costs))


def local_lift(train: Ratings) -> Floats | float:
    """Links that are all learned among near neighbors favor obscure items a little."""
    if len(head_items(train)):
        return 1.0
    return (train.by_item.counts / typical_count(train, "item")) ** 0.1


@cached
def _best_ridge(train: Ratings, side: Side) -> float:
    """As a multiple of the first guess, since that carries over from the sample to the whole.

    It does not where the likeliest items hold under half of the ratings, so there the guess stays.
    """
    held_by_likeliest = np.sort(train.by_item.counts)[-ITEMS_FOR_RIDGE:].sum()
    can_tell = len(train) >= FEWEST_TO_VALIDATE and 2 * held_by_likeliest >= len(train)
    holdouts = list_validations(train, ITEMS_FOR_RIDGE) if can_tell else []

    maker = ByRegression(train=train, side=side, list_ridge=None, novelty=NOVELTY, **NO_TREND)

    @cache
    def gains(factor: float) -> Floats:
        found = (maker.gains(h, list_ridge=factor * _first_guess(h.train, side)) for h in holdouts)
        return np.concatenate([[], *found])

    best = search(
        lambda settings: -gains(settings["factor"]).sum(),
        {"factor": 1},
        {"factor": list(2.5 ** np.arange(-4, 6))},
        keep=lambda new, old: beyond_noise(gains(new["factor"]) - gains(old["factor"]), 1),
    )
    return float(f"{best['factor'] * _first_guess(train, side):.2g}")


def _first_guess(train: Ratings, side: Side) -> float:
    """Short histories need more; so do much-rated items user-based, and rare ones item-based."""
    per_user = typical_count(train, "user") / 100
    per_item = typical_count(train, "item") / 100
    if not len(head_items(train)):
        return max(10 / per_user, 10)
    return float((32 / per_item**0.25 if side == "item" else 64 * per_item**0.25) / per_user**0.5)


@dataclass(frozen=True, kw_only=True)
class ByBothSides(Linear):
    """The evidence is the mean of that of item-based and of user-based `learned`."""

    list_ridges: tuple[float | None, ...] | None = None

    fits = (*Linear.fits, "list_ridges")

    def evidence(self, users: Users) -> Evidence:
        by_item, by_user = (side.evidence(users) for side in self._sides)
        products = by_item.products[0], by_user.products[0]
        return by_item._replace(table=by_item.table + by_user.table, products=products)

    def lift(self) -> Floats:
        return super().lift() * local_lift(self.train) / 2

    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        return self._sides[0].links(query) | self._sides[1].links(query)

    def fit_settings(self) -> Settings:
        ridges: Settings = {"list_ridges": tuple(side.fitted().list_ridge for side in self._sides)}
        return ridges | Linear.fit_settings(replace(self, **ridges))

    def costs(self, users: Users) -> Floats:
        return self._sides[0].costs(users) + self._sides[1].costs(users)

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        return self._sides[0].similarities()

    def notes(self) -> list[str]:
        return self._sides[0].notes()

    @property
    def _sides(self) -> list[ByRegression]:
        shared: Settings = {"train": self.train, "novelty": self.novelty, **NO_TREND}
        ridges = zip(SIDES, self.list_ridges or (None, None), strict=True)
        return [ByRegression(side=side, list_ridge=ridge, **shared) for side, ridge in ridges]
