"""One side of `combined`: learned weights that also know tastes, genres, years and times."""

from dataclasses import dataclass

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.content import genre_shares, years
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.data.times import DAY
from cf_core.explanation import Reason
from cf_core.models.features import Context, Decay
from cf_core.models.kernels.products import FeatureRows
from cf_core.models.leans import Leans, leans
from cf_core.models.learned import CAUTION, TRAITS, forced_k
from cf_core.models.regression import KernelRegression
from cf_core.models.tastes import tastes

TASTE_WEIGHT = 0.5
GENRE_WEIGHT = 0.35
ERA = Decay(0.22, 10)
PERIODS: dict[Side, dict[Reason, Decay]] = {
    "item": {
        Reason("sitting"): Decay(0.6, 120),
        Reason("day"): Decay(0.3, DAY),
        Reason("season"): Decay(0.4, 300 * DAY),
    },
    "user": {Reason("fashion"): Decay(0.1, 30 * DAY)},
}


@dataclass(frozen=True)
class InformedSide(KernelRegression):
    """The center is `Leans`. For a user's ratings of items i and j at times s and t, A adds

        0.5·tastes(i)·tastes(j) + 0.35·cosine of their genres + 0.22·exp(−|year_i − year_j| / 10)
        + 0.6·exp(−|s − t| / 2 minutes) + 0.3·exp(−|s − t| / 1 day) + 0.4·exp(−|s − t| / 300 days)

    and for two users' ratings of an item, 0.5·tastes(u)·tastes(v) + 0.1·exp(−|s − t| / 30 days).
    """

    content_in_leans: bool
    genres: bool
    times: bool

    @staticmethod
    def of(
        train: Ratings, side: Side, ridge: float, content_in_leans: bool, genres: bool, times: bool
    ) -> "InformedSide":
        center, k = leans(train, content_in_leans), forced_k(train, side)
        return InformedSide(
            train=train,
            side=side,
            ridge=ridge,
            caution=CAUTION,
            traits=TRAITS[side],
            k=k or "all",
            reg_user=center.reg_user,
            reg_item=center.reg_item,
            k_is_forced=bool(k),
            content_in_leans=content_in_leans,
            genres=genres and side == "item",
            times=times,
        )

    @property
    def center(self) -> Leans:
        return leans(self.train, self.content_in_leans)

    def context(self, new_rows: Sparse | None) -> Context:
        profiles = _profiles(self.train, self.side, self.genres, self.height)
        if new_rows:
            profiles = tastes(self.train).of("user", new_rows) * TASTE_WEIGHT**0.5
        dated = self.genres and np.isfinite(years(self.train)).any()
        periods = tuple(PERIODS[self.side].values()) if self.times else ()
        return Context(profiles, years(self.train) if dated else None, ERA, periods)

    def named_links(self, neighbors: FeatureRows, target: FeatureRows) -> dict[Reason, Floats]:
        named: dict[Reason, Floats] = {}
        decays = list(PERIODS[self.side]) if self.times else []
        if self.genres:
            shares, item = genre_shares(self.train), target.members.indices[0]
            for genre in shares.columns[shares.to_numpy()[item] > 0]:
                column = shares[genre].to_numpy(dtype=float)
                links = GENRE_WEIGHT * column[item] * column[neighbors.members.indices]
                named[Reason("genre", genre)] = links
            if np.isfinite(years(self.train)).any():
                decays.insert(0, Reason("era", f"{years(self.train)[item]:.0f}"))
        nearness = (
            np.exp(-np.abs(neighbors.places - target.places)) * neighbors.loads * target.loads
        )
        named |= dict(zip(decays, nearness, strict=False))
        return {reason: links for reason, links in named.items() if links.any()}


@cached(3)
def _profiles(train: Ratings, side: Side, genres: bool, height: int) -> Floats:
    points = tastes(train).of(side) * TASTE_WEIGHT**0.5
    points = np.pad(points, ((0, height - len(points)), (0, 0)))
    if genres:
        return np.hstack([points, genre_shares(train).to_numpy() * GENRE_WEIGHT**0.5])
    return points
