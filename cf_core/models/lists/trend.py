"""What is rising, and the part of a list score that leans toward it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, sampled, validation, validations
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Sparse
from cf_core.data.splitting import BY_TIME, Fold, cut_of, is_dated
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.limits import LIST_SAMPLE
from cf_core.models.lists.top import best_items, in_order
from cf_core.models.lists.weights import typical_count, weights
from cf_core.models.parts import ListMaker
from cf_core.models.queries import Users
from cf_core.models.search import Settings, beyond_noise, search

NOVELTY = 0.2
NO_TREND = {"trend": 0, "half_life": 0.06, "list_liking": 0.05}
TRENDS = {
    "half_life": (0.008, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5),
    "list_liking": (0.05, 0.3, 1, 3, 10, 30, 100, 1000),
    "trend": (0.25, 0.5, 0.75, 1, 1.5, 2),
}
ITEMS_FOR_TREND = 2000


class Recent(NamedTuple):
    """For each item, with each rating counted 2^(−age / half-life) times over the mean of that.

    A rating's age is the share of all ratings that came after it, so it needs no unit.
    """

    counts: Floats
    liking: Floats  # The mean W over all users
    rise: Floats  # (recent count + 2) / (count + 2)


@cached(8)
def recent(train: Ratings, half_life: float | None) -> Recent:
    """With no `half_life`, all ratings count alike."""
    counts, w = train.by_item.counts, weights(train).of(train.values)
    if half_life is None:
        liking = np.bincount(train.items, w) / train.n_users
        return Recent(counts.astype(float), liking, np.ones(train.n_items))
    fading = 2 ** (-_ages(train) / half_life)
    fading /= fading.mean() or 1
    count = np.bincount(train.items, fading).astype(float)
    liking = np.bincount(train.items, fading * w) / train.n_users
    return Recent(count, liking, (count + 2) / (counts + 2))


@cached()
def _ages(train: Ratings) -> Floats:
    assert train.times is not None
    times = np.nan_to_num(train.times, nan=-np.inf)
    ordered = np.sort(times[:: len(times) // LIST_SAMPLE + 1])
    return 1 - np.searchsorted(ordered, times, side="right") / len(ordered)


@dataclass(frozen=True, kw_only=True)
class Scored(ListMaker, ABC):
    """score = (evidence·rise^trend + β·liking) / (count / typical count)^novelty

    Subclasses say what the evidence is. `rise` and `liking` are as in `Recent`, over all time if
    `trend` is 0. Liking is all that someone with no ratings gets. β is `list_liking`, plus the
    fourth power of the negative share of the user's W: dislikes say what to avoid, but not what to
    offer.

    Settings left at None are fitted. There is no trend unless it helps on later ratings.
    """

    train: Ratings
    novelty: float
    trend: float | None
    half_life: float | None
    list_liking: float | None

    fits = tuple(NO_TREND)
    usual_novelty: ClassVar[float] = NOVELTY

    @abstractmethod
    def evidence(self, users: Users) -> Evidence:
        """What speaks for each item, for each of the users."""

    @property
    def lately(self) -> Recent:
        return recent(self.train, self.half_life if self.trend else None)

    def lift(self) -> Floats:
        """What each item's evidence is multiplied by."""
        return self.lately.rise ** (self.trend or 0)

    def scores(self, users: Users) -> Evidence:
        return self.evidence(users)._replace(lift=self.lift())

    def prior(self) -> Prior:
        return _prior(self.train, self.novelty, self.half_life if self.trend else None)

    def prior_weights(self, ratings: Sparse) -> Floats:
        w = weights(self.train).of(ratings.data)
        negative = ratings.totals(-w.clip(max=0)) / np.maximum(ratings.totals(np.abs(w)), 1e-9)
        return (self.list_liking or 0) + negative**4

    def for_fitting(self) -> Self:
        """Or the fitted settings would undo whatever `novelty` does."""
        return replace(self, novelty=self.usual_novelty)

    def fit_settings(self) -> Settings:
        stated = {name: value for name in NO_TREND if (value := getattr(self, name)) is not None}
        plain, train = NO_TREND | stated, self.train
        wanted = stated.get("trend", is_dated(train) and cut_of(train) in BY_TIME)
        if not wanted or len(train) < FEWEST_TO_VALIDATE:
            return plain
        held = list_validations(train, ITEMS_FOR_TREND)[0]
        users, on_sample = Users(held.listed_users()), replace(self, train=held.train)
        evidence, rated = on_sample.evidence(users), users.ratings(held.train)

        def gains(settings: Settings) -> Floats:
            maker = replace(on_sample, **settings)
            leaned = evidence._replace(lift=maker.lift())
            return held.ndcg(best_items(leaned, maker.prior(), maker.prior_weights(rated), rated))

        # From the simplest bet up: no trend, what `trending` lists, and a mix with the personal.
        for_everyone = {
            "trend": 1,
            "half_life": best_half_life(train),
            "list_liking": 1000,
        } | stated
        start = NO_TREND | {"trend": 1, "list_liking": 1} | stated
        space = {name: values for name, values in TRENDS.items() if name not in stated}
        best = search(lambda settings: -gains(settings).sum(), start, space, rounds=2)
        if not beyond_noise(gains(best) - gains(for_everyone), 2):
            best = for_everyone
        return best if "trend" in stated or beyond_noise(gains(best) - gains(plain), 2) else plain


@cached()
def best_half_life(train: Ratings) -> float:
    """That with which the items most rated of late make the best lists."""
    start = {"half_life": NO_TREND["half_life"]}
    if len(train) < FEWEST_TO_VALIDATE:
        return start["half_life"]
    held = validation(train)
    rated = Users(held.listed_users()).ratings(held.train)
    nothing = Evidence.nothing(rated.height, rated.width)

    def loss(settings: Settings) -> float:
        prior = in_order(recent(held.train, settings["half_life"]).counts, np.ones(rated.width))
        return -held.ndcg(best_items(nothing, prior, np.ones(rated.height), rated)).sum()

    return float(search(loss, start, {"half_life": TRENDS["half_life"]})["half_life"])


@cached(8)
def _prior(train: Ratings, novelty: float, half_life: float | None) -> Prior:
    factors = (train.by_item.counts / typical_count(train, "item")) ** -float(novelty)
    return in_order(recent(train, half_life).liking, factors)


@cached(2)
def list_validations(train: Ratings, items: int) -> list[Holdout]:
    """`validations` for fitting list settings: on a sample of users, and the likeliest `items`."""

    def narrowed(held: Holdout) -> Holdout:
        part = held.train
        if part.n_items <= items:
            return held
        counts = part.by_item.counts + (recent(part, 0.06).counts if part.cut == "time" else 0)
        likeliest = np.argsort(-counts, kind="stable")[:items]
        return Holdout(Fold(part.subset(np.isin(part.items, likeliest)), held.test), held.scored)

    return list(map(narrowed, validations(sampled(train, LIST_SAMPLE))))
