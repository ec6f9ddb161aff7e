"""`combined`, the ranges and `mf` against plain dense formulas, from ratings to results."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cf_core as cf
from tests import dense
from tests.samples import all_pairs, from_matrix, random_matrix

GENRES = np.array(["Thriller", "Comedy", "Drama"])
DAY = 86400
# Where the library stops an iteration early, these are about twice the gaps that this leaves, and
# less than a tenth more of any constant makes. Run to the end, it agrees to 0.0001 or better.
BLEND_GAP = 5e-4  # Validation solves its systems to 1%.
RANGE_GAP = 2e-4  # The Gamma regression stops at a slope of 0.0001.
RATING_GAP, LIST_GAP = 4e-3, 7e-3  # `mf` takes 12 and 8 sweeps, each of two steps for a row.


class World(NamedTuple):
    """The last user and item are unknown. The three items before that are listed, but unrated."""

    matrix: np.ndarray
    times: np.ndarray
    catalog: dense.Catalog

    @staticmethod
    def of(rated, seed=0):
        """Tastes for hidden traits and for genres, and a mood in each of three sittings."""
        random, rated = np.random.default_rng(seed), np.pad(rated, ((0, 1), (0, 4)))
        users, items = rated.shape
        genres = 1.0 * (random.random((items, 3)) < 0.4)
        years = np.where(np.arange(items) % 7, random.integers(1960, 2010, items), np.nan)
        genres[-1], years[-1] = 0, np.nan
        sitting = random.integers(3, size=rated.shape)
        matrix = 3 + random.normal(0, 0.3, (users, 1)) + random.normal(0, 0.3, items)
        matrix += random.normal(0, 0.5, (users, 2)) @ random.normal(0, 0.8, (2, items))
        matrix += random.normal(0, 0.5, (users, 3)) @ genres.T + random.normal(0, 0.4, rated.shape)
        matrix += np.take_along_axis(random.normal(0, 0.4, (users, 3)), sitting, axis=1)
        days = np.array([0, 1, 200])[sitting] + random.integers(60, size=(users, 1))
        times = 1.5e9 + DAY * days + random.integers(300, size=rated.shape)
        times[tuple(np.argwhere(rated)[1])] = np.nan
        return World(np.where(rated, matrix, np.nan), times, dense.Catalog(genres, years))

    def ratings(self):
        rated = ~np.isnan(self.matrix)
        titles = ["Film" if np.isnan(y) else f"Film ({y:.0f})" for y in self.catalog.years[:-1]]
        genres = ["|".join(GENRES[line > 0]) for line in self.catalog.genres[:-1]]
        items = pd.DataFrame({"item": range(len(titles)), "title": titles, "genres": genres})
        user, item = np.nonzero(rated)
        columns = {"user": user, "item": item, "rating": self.matrix[rated]}
        frame = pd.DataFrame(columns).assign(time=self.times[rated])
        return cf.read_ratings(frame, items=items, scale=(-5, 11))


def in_groups(users, items, groups, own, other, seed=0):
    """Who rated what: a share of their `own` group's items, and of the `other` ones."""
    same = np.arange(users)[:, None] % groups == np.arange(items) % groups
    return np.random.default_rng(seed).random(same.shape) < np.where(same, own, other)


def cells(ratings, shape):
    frame, mask = ratings.to_frame(), np.zeros(shape, bool)
    mask[frame["user"].astype(int), frame["item"].astype(int)] = True
    return mask


def random_tenths(ratings, shape, rounds):
    return [cells(cf.split(ratings, 0.1, 1234 + n, "random").test, shape) for n in range(rounds)]


def gap(found, expected):
    """The root mean square of the differences."""
    return np.sqrt(np.mean((np.asarray(found) - expected) ** 2))


# The library's SVD is randomized, with 8 vectors to spare. It is exact, up to single precision,
# where who rated what has no more independent lines than it tries, as with a side of 12.
@pytest.mark.parametrize("genres", [True, False])
@pytest.mark.parametrize(
    ("rated", "has_tastes"),
    [
        pytest.param(in_groups(12, 60, 2, 0.7, 0.06), True, id="few users"),
        pytest.param(in_groups(60, 12, 2, 0.5, 0.06), True, id="few items, faint tastes"),
        pytest.param(in_groups(60, 12, 2, 0.5, 0.1), False, id="too faint"),
        pytest.param(in_groups(30, 25, 1, 0.3, 0), False, id="no tastes"),
    ],
)
def test_on_few_ratings_combined_follows_the_formula(rated, has_tastes, genres):
    assert rated.sum() < 300 and bool(dense.tastes(rated)[0].size) == has_tastes
    world = World.of(rated)
    unrated = np.isnan(world.matrix)
    expected = dense.plain_combined(world.matrix, world.catalog if genres else None)
    model = cf.Combined(genres=genres, clip=False).fit(world.ratings())
    found = model.predict(*np.nonzero(unrated), world.times[unrated])
    assert_allclose(found, expected[unrated], atol=2e-6, rtol=0)


@pytest.mark.parametrize(
    ("shape", "timed"), [((12, 110), False), ((12, 110), True), ((110, 12), True)]
)
def test_the_fitted_blend_follows_the_formula(shape, timed):
    world = World.of(in_groups(*shape, 2, 0.9, 0.15))
    unrated = np.isnan(world.matrix)
    ratings = cf.split(world.ratings(), 0.01, by="random").train  # So validation is random too.
    matrix = np.where(cells(ratings, unrated.shape), world.matrix, np.nan)
    hidden = random_tenths(ratings, matrix.shape, 8)
    expected, used = dense.fitted_combined(matrix, hidden, world.catalog, world.times, timed)
    assert used == {"genres": True, "times": timed}
    model = cf.Combined(clip=False).fit(ratings)
    found = model.predict(*np.nonzero(unrated), world.times[unrated] if timed else None)
    assert gap(found, expected[unrated]) < BLEND_GAP


def test_forty_tastes_and_a_blend_that_is_fitted_on_the_latest_ratings():
    """Users are of 44 kinds, each with its own items and times, so the SVD is exact."""
    kinds = np.arange(165) % 44
    world = World.of(in_groups(44, 164, 4, 0.5, 0.08)[kinds[:-1]])
    world = world._replace(times=world.times[kinds + 44])
    ratings, unrated = world.ratings(), np.isnan(world.matrix)
    assert dense.tastes(~unrated)[0].shape[1] == 40
    hidden = [cells(cf.split(ratings, by="time").test, unrated.shape)]
    expected, _ = dense.fitted_combined(world.matrix, hidden, None, world.times, False)
    found = cf.Combined(genres=False, clip=False).fit(ratings).predict(*np.nonzero(unrated))
    assert gap(found, expected[unrated]) < BLEND_GAP


class Averages(cf.Model):
    """Halfway between the user's mean and the item's.

    A model with a `predict` of its own is not tried on newcomers, who would be drawn at random.
    """

    def predict(self, users, items):
        frame = self.train_.to_frame()
        means = (
            frame.groupby(side)["rating"].mean().reindex(np.asarray(ids).astype(str))
            for side, ids in (("user", users), ("item", items))
        )
        return sum(mean.fillna(self.train_.mean).to_numpy() for mean in means) / 2


def averages(matrix):
    frame = pd.DataFrame(matrix)
    item, user = (frame.mean(axis=axis).fillna(np.nanmean(matrix)).to_numpy() for axis in (0, 1))
    return (user[:, None] + item) / 2


@pytest.mark.parametrize(("users", "rounds"), [(30, 8), (185, 7)], ids=["one band", "three bands"])
def test_ranges_follow_the_formula(users, rounds):
    random = np.random.default_rng(0)
    matrix = 3.6 + random.normal(0, 0.5, (users, 1)) + random.normal(0, 0.5, 60)
    matrix += random.normal(size=matrix.shape) * random.uniform(0.2, 1.2, (users, 1))
    matrix[random.random(matrix.shape) > np.linspace(0.1, 0.7, 60)] = np.nan
    matrix = np.pad(matrix.clip(1, 5), (0, 1), constant_values=np.nan)
    ratings = from_matrix(matrix)
    expected = dense.ranges(matrix, random_tenths(ratings, matrix.shape, rounds), averages)
    found = Averages().fit(ratings).predict_range(*all_pairs(matrix))
    assert gap(found[["low", "high"]].T, expected.reshape(2, -1)) < RANGE_GAP


MINE = {0: 5, 3: 1, 4: 4, 9: 1.5, 12: 4.5}
MATRIX = random_matrix(0, 24, 16, 0.6)
EVERYONE = np.vstack([MATRIX, [MINE.get(item, np.nan) for item in range(16)]])


@pytest.mark.parametrize("penalty", [0.7, 1])
def test_mf_comes_near_the_least_loss(penalty):
    model = cf.model(f"mf,penalty={penalty}").fit(from_matrix(MATRIX))
    expected = dense.mf(EVERYONE, penalty, 24)
    assert gap(model.predict(*all_pairs(MATRIX)), expected[:24].ravel()) < RATING_GAP
    assert gap(model.predict(MINE, range(16)), expected[24]) < RATING_GAP


@pytest.mark.parametrize(
    ("kind", "name", "confidence", "penalty"),
    [("explicit", "mf", 5, 3), ("implicit", "mf,list_confidence=2.5,list_penalty=8", 2.5, 8)],
)
def test_the_lists_of_mf_come_near_the_least_loss(kind, name, confidence, penalty):
    w, rated = dense.list_weights(EVERYONE, kind == "implicit", 24), ~np.isnan(EVERYONE)
    evidence = dense.mf_evidence(w, confidence, penalty, 24)
    expected = dense.list_scores(w, rated, evidence, (0, 0), 0, 24)
    model = cf.model(name).fit(from_matrix(MATRIX, kind))
    listed = pd.concat([model.recommend_all(16), model.recommend(MINE, 16).assign(user=24)])
    assert len(listed) == (~rated).sum()
    places = listed["user"].astype(int), listed["item"].astype(int)
    assert gap(listed["score"], expected[places]) < LIST_GAP
