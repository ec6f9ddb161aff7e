"""W, on which list scores are built, and what the shape of the data says about using it."""

from dataclasses import dataclass

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.centers import Transform

NEUTRAL = 0.35  # The place on the scale that neither draws nor repels.
DISLIKE_SHARE = 0.1
WEAKEST_DISLIKE = 0.25
COUNT_POWER = 0.25
BALANCE = 0.125


@dataclass(frozen=True, eq=False)
class Weights(Transform):
    """W runs from −`dislike` at the bottom of the `scale`, through 0 at 35% of it, to 1 at the top.

    Counts have no scale: W = (log(1 + count) / `typical`)^¼. Each W is then divided by its user's
    number of ratings to the `user_power`, and multiplied by its item's `item_factors`. Only the
    items in `kept` stay, if that is given.
    """

    scale: tuple[float, float] | None
    dislike: float
    typical: float
    item_factors: Floats
    user_factors: Floats
    user_power: float
    kept: Mask | None

    def of(self, ratings: Floats) -> Floats:
        """Plain W."""
        if self.scale is None:
            return (np.log1p(ratings.clip(min=0)) / self.typical) ** COUNT_POWER
        return _signed(ratings, self.scale, self.dislike)

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        """`lines` are any users', or all the items'."""
        weights = self.of(lines.data)
        if by == "user":
            weights *= np.repeat(self.user_factor(lines.counts), lines.counts)
            weights *= self.item_factors[lines.indices]
        else:
            weights *= np.repeat(self.item_factors, lines.counts)
            weights *= self.user_factors[lines.indices]
        lines = lines.with_data(weights)
        if self.kept is None:
            return lines
        return lines.where(self.kept[lines.indices if by == "user" else lines.owners()])

    def user_factor(self, counts: Ints) -> Floats:
        return np.maximum(counts, 1.0) ** -self.user_power


@cached(8)
def weights(train: Ratings, user_power: float = 0, item_power: float = 0, skip: int = 0) -> Weights:
    """W over the counts of its user and its item to these powers, less the `skip` most rated."""
    kept = np.ones(train.n_items, dtype=bool)
    kept[train.most_rated("item")[:skip]] = False
    return Weights(
        scale=None if train.implicit else train.scale,
        dislike=1.0 if train.implicit else _dislike(train),
        typical=_typical_log_count(train) if train.implicit else 1.0,
        item_factors=train.by_item.counts.astype(float) ** -item_power,
        user_factors=train.by_user.counts.astype(float) ** -user_power,
        user_power=user_power,
        kept=kept if skip else None,
    )


def balanced(train: Ratings, skip: int = 0) -> Weights:
    """Z = W / (the user's count · the item's count)^⅛, so that the busiest don't drown the rest."""
    return weights(train, BALANCE, BALANCE, skip)


def typical_count(train: Ratings, side: Side) -> float:
    """The number of ratings of the user, or the item, behind an average rating."""
    counts = train.by(side).counts
    return float(counts @ counts) / len(train)


def _signed(ratings: Floats, scale: tuple[float, float], dislike: float) -> Floats:
    lowest, highest = scale
    if lowest == highest:
        return np.ones(len(ratings))
    above = (ratings - lowest) / (highest - lowest) - NEUTRAL
    above *= np.where(above < 0, dislike / NEUTRAL, 1 / (1 - NEUTRAL))
    return above


@cached()
def _dislike(train: Ratings) -> float:
    """1, or less where dislikes would pass a tenth of the likes and blur who goes for what."""
    w = _signed(train.values, train.scale, 1.0)
    likes, dislikes = w.clip(min=0).sum(), max(-w.clip(max=0).sum(), 1e-9)
    return float(np.clip(DISLIKE_SHARE * likes / dislikes, WEAKEST_DISLIKE, 1))


@cached()
def _typical_log_count(train: Ratings) -> float:
    return float(np.log1p(train.values.clip(min=0)).mean()) or 1.0
