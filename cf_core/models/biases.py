"""How far each user and each item lies above or below the mean."""

from functools import cached_property

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.profiles import Profiles, as_matrix
from cf_core.data.ratings import Ratings

SWEEPS = 10


class Biases:
    """b = Σ(rating − μ − other bias) / (count + reg), in alternating sweeps, items first.

    They are worked out on first use, since many models and all lists do without them.
    """

    def __init__(self, train: Ratings, reg_user: float, reg_item: float) -> None:
        self.mean, self.reg_user, self.reg_item = train.mean, reg_user, reg_item
        self._users, self._items = train.by_user, train.by_item

    @property
    def item(self) -> Floats:
        return self._swept[1]

    def of(self, profiles: Profiles) -> Floats:
        """The biases of all users, of all items, or of a newcomer."""
        if profiles in (self._users, self._items):
            return self._swept[profiles is self._items]
        items, ratings = profiles.line(0)
        excess = (ratings - self.mean - self.item[items]).sum(keepdims=True)
        return np.asarray(excess / (len(items) + self.reg_user))

    @cached_property
    def _swept(self) -> tuple[Floats, Floats]:
        users, items = self._users, self._items
        rated = as_matrix(users.lines._replace(values=np.ones(len(users.lines.others))), len(items))
        raters = rated.T
        user_excess = (users.means - self.mean) * users.counts
        item_excess = (items.means - self.mean) * items.counts
        user = np.zeros(len(users))
        for _ in range(SWEEPS):
            item = (item_excess - raters @ user) / (items.counts + self.reg_item)
            user = (user_excess - rated @ item) / (users.counts + self.reg_user)
        return user, item


def or_zero(bias: Floats, codes: Ints) -> Floats:
    """An unknown id, coded -1, has bias 0."""
    return np.where(codes >= 0, bias[codes], 0.0)
