"""Lists that may hold what the user has had before, as a shop's "buy again".

    score = the list score + weight·habit·(the user's best score for a new item)

An item's *habit* is how often and how lately the user chose it: Σ 2^(−age / half-life) over those
events, with ages as in `score.Recent`. The last factor puts the two on one scale.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cf_core.caching import cached_arrays
from cf_core.data import Floats, Ints, Mask, Ratings, Sparse
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, sampled, validation
from cf_core.data.ratings import LIKED
from cf_core.data.splitting import BY_TIME, SEED, Fold, cut_of, is_dated
from cf_core.models.limits import LIST_SAMPLE
from cf_core.models.lists.score import ages
from cf_core.models.parts import ListMaker, Part, Top, top_and_own
from cf_core.models.queries import Users
from cf_core.models.search import Settings, search

SPACE = {
    "half_life": (0.06, 0.12, 0.25, 0.5, 1, 2),
    "weight": (0, 0.06, 0.12, 0.25, 0.5, 1, 2, 4, 16),
}
USUAL = {"half_life": 0.5, "weight": 0.5}


@dataclass(frozen=True)
class Again(Part):
    """`maker` is a fitted list maker without its ratings, or None if there is none to go by."""

    train: Ratings
    maker: Any
    weight: float | None
    half_life: float | None = None

    fits = ("weight", "half_life")

    @staticmethod
    def of(train: Ratings, maker: ListMaker) -> Again:
        if maker.habit_weight == 0:
            return Again(train, None, 0, USUAL["half_life"])
        fitted: Any = maker.fitted()
        return Again(train, replace(fitted, train=None), maker.habit_weight)

    def fit_settings(self) -> Settings:
        start = USUAL | ({} if self.weight is None else {"weight": self.weight})
        if len(self.train) < FEWEST_TO_VALIDATE or cut_of(self.train) not in BY_TIME:
            return start
        part = validation(sampled(self.train, LIST_SAMPLE), SEED)
        held = Holdout(Fold(part.train, part.test), part.scored, with_repeats=True)
        users = Users(held.listed_users)
        found = top_and_own(held.train, replace(self.maker, train=held.train), users, 10, None)

        def loss(settings: Settings) -> float:
            top = replace(self, train=held.train, **settings).merged(users, *found, None)
            return -float(held.list_metrics(top.items)["ndcg"].sum())

        space = {name: values for name, values in SPACE.items() if getattr(self, name) is None}
        return search(loss, start, space, rounds=2)

    def merged(self, users: Users, new: Top, own: Sparse, allowed: Mask | None) -> Top:
        """The best of each user's `new` items and their `own`, from `top_and_own`."""
        habits = self.train.places(users.ratings(self.train).data) // LIKED
        if not users.newcomers:
            habits = _habits(self.train, self.half_life or 1).take(users.lines).data
        units = np.where(new.scores[:, 0] > 0, new.scores[:, 0], 1)
        scores = own.data + (self.weight or 0) * habits * np.repeat(units, own.counts)
        own = own.with_data(
            scores if allowed is None else np.where(allowed[own.indices], scores, -np.inf)
        )
        items, scores = _best_of_each(own, new.items.shape[1])
        items, scores = np.hstack([new.items, items]), np.hstack([new.scores, scores])
        backed = np.hstack([new.backed, np.ones_like(new.backed)])
        order = np.argsort(-scores, axis=1, stable=True)[:, : new.items.shape[1]]
        at = np.arange(len(order))[:, None], order
        return Top(items[at], scores[at], backed[at])


def top_with_repeats(
    train: Ratings, maker: ListMaker, users: Users, n: int, allowed: Mask | None = None
) -> Top:
    again = Again.of(train, maker).fitted()
    return again.merged(users, *top_and_own(train, maker, users, n, allowed), allowed)


def _best_of_each(lines: Sparse, n: int) -> tuple[Ints, Floats]:
    """Each line's `n` highest entries: their indices, padded with -1, and their values."""
    owners = lines.owners()
    order = np.lexsort((-lines.data, owners))
    ranks = np.arange(len(order)) - lines.indptr[owners]
    kept = (ranks < n) & np.isfinite(lines.data[order])
    items, scores = np.full((lines.height, n), -1), np.full((lines.height, n), -np.inf)
    at = owners[kept], ranks[kept]
    items[at], scores[at] = lines.indices[order[kept]], lines.data[order[kept]]
    return items, scores


@cached_arrays
def _habits(train: Ratings, half_life: float) -> Sparse:
    """As `by_user`. A return is no habit, and neither is what the user did not like."""
    events = train.events
    habits = 2 ** (-ages(events) / half_life) if is_dated(train) else np.ones(len(events))
    if train.implicit:
        habits *= events.values > 0
    if train.log:
        rows = train.find(events)
        habits = np.bincount(rows[rows >= 0], habits[rows >= 0], len(train)).astype(float)
    return train.by_user.with_data(habits * (train.places(train.values) >= LIKED))
