"""How much is known of each pair's user and item, and how erratic their ratings are."""

from typing import NamedTuple

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.centers import biases, residual_variance
from cf_core.models.queries import Queries
from cf_core.models.view import View

SHRINKAGE = {"user": 8, "item": 15}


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
