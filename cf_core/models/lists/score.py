"""What the list scores of all methods share.

    score = (evidence·rise^trend + β·liking) / (count / typical count)^novelty

Each method has its own *evidence*, which it builds on W, the ratings as votes. `Recent` has what is
rising and well liked, and `Scored` puts it all together.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cf_core.caching import cached, cached_arrays
from cf_core.data import Floats, Ints, Mask, Ratings, Side, Sparse
from cf_core.data.events import Events
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, sampled, validation, validations
from cf_core.data.splitting import BY_TIME, SEED, Fold, cut_of, is_dated
from cf_core.explanation import Neighbors, Start, Terms
from cf_core.models.centers import Transform
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.limits import LIST_SAMPLE, RIDGE_SAMPLE
from cf_core.models.parts import ListMaker, Top, in_order, pick, top_items
from cf_core.models.queries import Cells, Queries, Users
from cf_core.models.search import Settings, beyond_noise, search

NOVELTY = 0.2  # It costs next to no nDCG, and lists reach much further.
NO_TREND = {"trend": 0, "half_life": 0.06, "list_liking": 0.05}
TRENDS = {
    "half_life": (0.008, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5),
    "list_liking": (0.05, 0.3, 1, 3, 10, 30, 100, 1000),
    "trend": (0.25, 0.5, 0.75, 1, 1.5, 2),
}
ITEMS_FOR_TREND = 2000  # Lists seldom hold any but the likeliest items, and each try is then quick.

# These did best on validation parts of 15 sets, dense and sparse, explicit and implicit.
NEUTRAL = 0.35  # The place on the scale that neither draws nor repels
DISLIKE_SHARE, WEAKEST_DISLIKE = 0.1, 0.25  # Stronger dislikes blur who goes for what.
COUNT_POWER = 0.25  # Gentle, or one much-played item would drown the rest.
BALANCE = 0.125  # So that the busiest users and items do not drown the rest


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


@cached_arrays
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
    """Z = W / (the user's count · the item's count)^⅛"""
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


@cached
def _dislike(train: Ratings) -> float:
    """1, or less where dislikes would pass a tenth of the likes and blur who goes for what."""
    w = _signed(train.values, train.scale, 1.0)
    likes, dislikes = w.clip(min=0).sum(), max(-w.clip(max=0).sum(), 1e-9)
    return float(np.clip(DISLIKE_SHARE * likes / dislikes, WEAKEST_DISLIKE, 1))


@cached
def _typical_log_count(train: Ratings) -> float:
    return float(np.log1p(train.values.clip(min=0)).mean()) or 1.0


class Recent(NamedTuple):
    """For each item, with each rating counted 2^(−age / half-life) times over the mean of that.

    A rating's age is the share of all ratings that came after it, so it needs no unit.
    """

    counts: Floats
    liking: Floats  # The mean W over all users
    rise: Floats  # (recent count + 2) / (count + 2)


@cached_arrays
def recent(train: Ratings, half_life: float | None) -> Recent:
    """With no `half_life`, all ratings count alike."""
    counts, w = train.by_item.counts, weights(train).of(train.values)
    if half_life is None:
        liking = np.bincount(train.items, w) / train.n_users
        return Recent(counts.astype(float), liking, np.ones(train.n_items))
    fading = 2 ** (-ages(train) / half_life)
    fading /= fading.mean() or 1
    count = np.bincount(train.items, fading).astype(float)
    liking = np.bincount(train.items, fading * w) / train.n_users
    return Recent(count, liking, (count + 2) / (counts + 2))


@cached
def ages(events: Events) -> Floats:
    assert events.times is not None
    times = np.nan_to_num(events.times, nan=-np.inf)
    ordered = np.sort(times[:: len(times) // LIST_SAMPLE + 1])
    return 1 - np.searchsorted(ordered, times, side="right") / len(ordered)


@dataclass(frozen=True, kw_only=True)
class Scored(ListMaker, ABC):
    """The formula at the top. `rise` and `liking` are as in `Recent`, over all time if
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
    habit_weight = None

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

    def gains(self, held: Holdout, **settings: Any) -> Floats:
        """Each user's nDCG on a validation part, under these settings and with no trend."""
        maker = replace(self, train=held.train, **NO_TREND | settings)
        return _ndcg(held, top_items(held.train, maker, Users(held.listed_users), 10))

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
        users, on_sample = Users(held.listed_users), replace(self, train=held.train)
        evidence, rated = on_sample.evidence(users), users.ratings(held.train)

        def gains(settings: Settings) -> Floats:
            maker = replace(on_sample, **settings)
            leaned = evidence._replace(lift=maker.lift())
            return _ndcg(held, pick(leaned, maker.prior(), maker.prior_weights(rated), rated))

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


@cached
def best_half_life(train: Ratings) -> float:
    """That with which the items most rated of late make the best lists."""
    start = {"half_life": NO_TREND["half_life"]}
    if len(train) < FEWEST_TO_VALIDATE:
        return start["half_life"]
    held = validation(sampled(train, RIDGE_SAMPLE), SEED)
    rated = Users(held.listed_users).ratings(held.train)
    nothing = Evidence.nothing(rated.height, rated.width)

    def loss(settings: Settings) -> float:
        prior = in_order(recent(held.train, settings["half_life"]).counts, np.ones(rated.width))
        return -_ndcg(held, pick(nothing, prior, np.ones(rated.height), rated)).sum()

    return float(search(loss, start, {"half_life": TRENDS["half_life"]})["half_life"])


@cached_arrays
def _prior(train: Ratings, novelty: float, half_life: float | None) -> Prior:
    factors = (train.by_item.counts / typical_count(train, "item")) ** -float(novelty)
    return in_order(recent(train, half_life).liking, factors)


@cached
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


@dataclass(frozen=True, kw_only=True)
class Linear(Scored, ABC):
    """evidence = Σ link·W, over the user's items (item-based) or the item's raters (user-based)"""

    @abstractmethod
    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        """For each side in use: the rows of the pair's pool that link to it, and those links."""

    def terms(self, query: Queries) -> Terms:
        maker, item = self.fitted(), query.items[0]
        prior = maker.prior()
        neighbors = []
        for side, (rows, links) in maker.links(query).items():
            ratings = query.seen_from(side).ratings_of(rows, self.train)
            links = links * maker.lift()[item] * prior.factors[item]
            neighbors.append(Neighbors(side, rows, ratings, weights(self.train).of(ratings), links))
        beta = maker.prior_weights(query.users.ratings(self.train))[0]
        name: Start = "recent liking" if maker.trend else "liking"
        start = {name: beta * prior.liking[item] * prior.factors[item]}
        return Terms(start, tuple(neighbors), rise=float(maker.lately.rise[item]))


def in_pool(links: Sparse, cell: Cells, train: Ratings) -> tuple[Ints, Floats]:
    """Those of one row's links that lead into the cell's pool, less a negative one to a dislike."""
    links = links.where(np.isin(links.indices, cell.pool(train).indices))
    disliked = weights(train).of(cell.ratings_of(links.indices, train)) < 0
    return links.where(~(disliked & (links.data < 0))).line(0)


def _ndcg(held: Holdout, top: Top) -> Floats:
    return np.asarray(held.list_metrics(top.items)["ndcg"])
