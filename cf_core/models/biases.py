"""How far each user and each item lies above or below the mean."""

from dataclasses import dataclass

import numpy as np

from cf_core.arrays import Floats, Ints
from cf_core.profiles import Profiles, as_matrix
from cf_core.ratings import Ratings

SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Biases:
    mean: float
    user: Floats
    item: Floats
    reg_user: float
    reg_item: float

    def of_newcomer(self, person: Profiles) -> Floats:
        items, ratings = person.line(0)
        return np.array([(ratings - self.mean - self.item[items]).sum()]) / (
            len(items) + self.reg_user
        )


def fit_biases(train: Ratings, reg_user: float, reg_item: float) -> Biases:
    """b = Σ(rating − μ − other bias) / (count + reg), in alternating sweeps, items first."""

    def compute() -> Biases:
        users, items, mean = train.by_user, train.by_item, train.mean
        rated = as_matrix(users.lines._replace(values=np.ones(len(train))), train.n_items)
        raters = rated.T
        user_excess = (users.means - mean) * users.counts
        item_excess = (items.means - mean) * items.counts
        user = np.zeros(train.n_users)
        for _ in range(SWEEPS):
            item = (item_excess - raters @ user) / (items.counts + reg_item)
            user = (user_excess - rated @ item) / (users.counts + reg_user)
        return Biases(mean, user, item, reg_user, reg_item)

    return train.memo.get(("biases", reg_user, reg_item), compute)


def or_zero(bias: Floats, codes: Ints) -> Floats:
    """An unknown id, coded -1, has bias 0."""
    return np.where(codes >= 0, bias[codes], 0.0)
