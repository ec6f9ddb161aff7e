"""`knn`: k-nearest-neighbor collaborative filtering, item- or user-based.

    prediction = center(target) + Σ s·(rating − center(neighbor)) / (Σ s + damping)

Item-based, the sum runs over the k items most similar to the target among those that the user has
rated, with similarity s > 0 (Sarwar and others, 2001). User-based, it runs over the k most similar
users who rated the item (Resnick and others, 1994). The usual center is μ + b_user + b_item (Koren,
2010, "Factor in the neighbors"). The formulas of courses, tutorials and Surprise are settings of
this one, and stand at the end.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cf_core.data import Floats, Ratings, Side, Sparse, other_side
from cf_core.explanation import Neighbors, Start, Terms
from cf_core.models.base import Model
from cf_core.models.centers import (
    RATINGS,
    Center,
    Transform,
    View,
    ZScore,
    biases,
    means,
    residual_variance,
    z_scores,
)
from cf_core.models.lists.knn import LIST_NEIGHBORS, ByNeighbors
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Cells, Estimates, Queries
from cf_core.models.settings import SidedModel, candidates, is_list_setting
from cf_core.models.similarity import MEASURES, Count, Similarity, Sums

DEFAULT_K = 40  # Both are Surprise's defaults, so that its figures can be set beside ours.
SHARED_SHRINKAGE = 100.0


@dataclass(frozen=True)
class WeightedAverage(Predictor):
    """The formula at the top. Its fields are the settings of `KNN`, which describes them.

    With no center and no neighbor the formula gives 0; `mean_fallback` gives the mean rating there.
    """

    train: Ratings
    side: Side
    similarity: str
    center: str
    k: Count
    neighborhood: str
    shrinkage: float
    min_overlap: int
    damping: float
    reg_user: float | None
    reg_item: float | None
    mean_fallback: bool

    swept = ("k", "damping")

    def predict(self, queries: Queries) -> Estimates:
        (sums,) = self._sums(queries, [self.k])
        return self._average(self._centers(queries), sums, self.damping)

    def _average(self, centers: Floats, sums: Sums, damping: float) -> Estimates:
        ratings = centers + sums.weighted / np.maximum(sums.total + damping, 1e-300)
        alone = sums.neighbors == 0
        if self.mean_fallback:
            ratings[alone] = self.train.mean
        return Estimates(ratings, sums.neighbors.astype(int), alone)

    def _sums(self, queries: Queries, ks: Sequence[Count]) -> Iterator[Sums]:
        """Σ s·deviation and Σ s for each of the falling `ks`. With an unknown id they are 0."""
        cells = queries.seen_from(self.side)
        deviations = self._view(self.center, cells.newcomers).pools
        similarity = self.similarities(cells.newcomers)
        counts = list(map(self._count, ks))
        if self.neighborhood == "fixed":
            found = [similarity.sum_fixed_neighbors(cells, deviations, k) for k in counts]
        else:
            found = similarity.sum_neighbors(cells, deviations, counts)
        for of_known in found:
            sums = np.zeros((3, len(queries)))
            sums[:, queries.known] = of_known
            sums[0, queries.known] *= self._sigmas(cells)
            yield Sums(*sums)

    def sweep(
        self, queries: Queries, grid: Mapping[str, Sequence[Any]]
    ) -> Iterator[tuple[dict[str, Any], Estimates]]:
        """For tuning: one pass over the ratings gives the sums for every k."""
        centers, ks = self._centers(queries), sorted(grid["k"], key=self._count, reverse=True)
        for k, sums in zip(ks, self._sums(queries, ks), strict=True):
            for damping in grid["damping"]:
                yield {"k": k, "damping": damping}, self._average(centers, sums, damping)

    def terms(self, query: Queries) -> Terms:
        """For explaining one prediction: the same sum, neighbor by neighbor."""
        cell = query.seen_from(self.side)
        pool = self._view(self.center, cell.newcomers).pools.take(cell.columns)
        similarity = self.similarities(cell.newcomers)
        if self.neighborhood == "fixed":
            nearest = similarity.nearest(cell.rows, self._count(self.k))
            nearest = nearest.where(np.isin(nearest.indices, pool.indices))
        else:
            nearest = similarity.nearest(cell.rows, self._count(self.k), pool, np.array([0]))
        rows, s = nearest.line(0)
        neighbors = Neighbors(
            side=self.side,
            codes=rows,
            ratings=cell.ratings_of(rows, self.train),
            deviations=self._sigmas(cell) * pool.data[np.searchsorted(pool.indices, rows)],
            weights=s / (s.sum() + self.damping),
            similarities=s,
        )
        return Terms(self._start(query, len(rows)), (neighbors,), centered=self.center != "none")

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        measure, prior = MEASURES[self.similarity], 0.0
        if measure.caution:
            prior = measure.caution * residual_variance(self.train, self._biases)
        return Similarity(
            self._view(measure.center, newcomers),
            measure.formula,
            prior,
            self.shrinkage,
            self.min_overlap,
        )

    @property
    def _biases(self) -> Center:
        return biases(self.train, self.reg_user, self.reg_item)

    def _view(self, center: str, newcomers: Sparse | None) -> View:
        return View(self.train, self.side, self._transform(center), newcomers)

    def _transform(self, center: str) -> Transform:
        match center:
            case "bias":
                return self._biases
            case "mean":
                return means(self.train, self.side)
            case "other mean":
                return means(self.train, other_side(self.side))
            case "zscore":
                return z_scores(self.train, self.side)
        return RATINGS

    def _centers(self, queries: Queries) -> Floats:
        """With an unknown id, only biases have more to say than the mean rating."""
        center = self._transform(self.center)
        values = center.at(queries) if isinstance(center, Center) else np.zeros(len(queries))
        return np.where(queries.known | (self.center == "bias"), values, self.train.mean)

    def _sigmas(self, cells: Cells) -> Floats | float:
        """What turns z-scores back into ratings."""
        center = self._transform(self.center).for_newcomers(cells.newcomers)
        return center.sigmas[cells.rows] if isinstance(center, ZScore) else 1.0

    def _start(self, query: Queries, neighbors: int) -> dict[Start, float]:
        if self.center == "bias":
            return self._biases.terms(query)
        if self.center != "none":
            return {"item mean" if self.side == "item" else "user mean": self._centers(query)[0]}
        return {"mean": self.train.mean} if self.mean_fallback and not neighbors else {"zero": 0.0}

    def _count(self, k: Count) -> int:
        return len(self.train.ids(self.side)) if k == "all" else k


@dataclass(eq=False, repr=False, kw_only=True)
class KNN(SidedModel):
    """Ratings by the weighted average above, and lists by `lists.knn.ByNeighbors`.

    Args:
        side: "item" or "user": whose neighbors are averaged.
        similarity: A name in `similarity.MEASURES`.
        center: What is taken off each rating: "bias", "mean", "zscore" or "none".
        k: How many neighbors, or "all". None is 40.
        neighborhood: "adaptive" picks them among those that have a rating for the pair, and
            "fixed" picks them once for each item or user.
        shrinkage: Draws a similarity from few shared ratings toward 0. None is 100 for measures
            over shared ratings, and else 0.
        min_overlap: The fewest shared ratings that make a neighbor.
        damping: Added to the sum of the weights, so that weak neighbors move a prediction less.
        clip: Whether predictions are kept on the scale.
        reg_user, reg_item: The penalties on the biases.
        list_similarity, list_k, list_shrinkage, list_min_overlap: The same, for lists.
    """

    similarity: str | None = "residual"
    center: str | None = "bias"
    k: Count | None = None
    neighborhood: str = "adaptive"
    shrinkage: float | None = None
    min_overlap: int = 1
    damping: float = 0.5
    clip: bool = True
    reg_user: float = 5.0
    reg_item: float = 5.0
    list_similarity: str = "cosine"
    list_k: Count | None = None
    list_shrinkage: float = 0.0
    list_min_overlap: int = 1

    def make_predictor(self, train: Ratings) -> WeightedAverage:
        similarity, center = self._formula()
        return self.with_own_settings(
            WeightedAverage,
            train,
            similarity=similarity,
            center=center,
            k=self.k or DEFAULT_K,
            shrinkage=self._usual_shrinkage() if self.shrinkage is None else self.shrinkage,
            mean_fallback=center == "none",
        )

    def make_list_maker(self, train: Ratings) -> ListMaker | None:
        return self.with_own_settings(
            ByNeighbors, train, list_k=self.list_k or LIST_NEIGHBORS[self.side]
        )

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        for_lists = candidates("list_similarity", "list_k", "list_shrinkage")
        if implicit:
            return for_lists
        space = candidates("k", "damping", "similarity", "center", "shrinkage")
        if self._uses_biases():
            space |= candidates("reg_item", "reg_user")
        return space | for_lists

    def _formula(self) -> tuple[str, str]:
        """The similarity and the center."""
        return self.similarity or "residual", self.center or "bias"

    def _uses_biases(self) -> bool:
        similarity, center = self._formula()
        return "bias" in (center, MEASURES[similarity].center)

    def _usual_shrinkage(self) -> float:
        return SHARED_SHRINKAGE if MEASURES[self._formula()[0]].over_shared else 0.0


class Published(KNN):
    """Lists by predicted rating, as its users do, so it has no list settings."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = super().get_params(deep)
        return {name: value for name, value in settings.items() if not is_list_setting(name)}

    def make_list_maker(self, train: Ratings) -> ListMaker | None:
        return Model.make_list_maker(self, train)


class Textbook(Published):
    """Gives 0 where there is no neighbor."""

    def make_predictor(self, train: Ratings) -> WeightedAverage:
        return replace(super().make_predictor(train), mean_fallback=False)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("k", "damping")


class Classic(Published):
    """What courses teach. Left at None, `similarity` and `center` follow the side.

    User-based: Pearson, around each user's mean. Item-based: adjusted cosine, with no center.
    """

    def _formula(self) -> tuple[str, str]:
        similarity, center = ("pearson", "mean") if self.side == "user" else ("adjusted", "none")
        return self.similarity or similarity, self.center or center

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("k", "shrinkage")


class SurpriseKNN(Published):
    """Surprise has four measures and no damping, and shrinks `pearson_baseline` alone.

    What it calls the cosine is taken over the shared ratings.
    """

    def _formula(self) -> tuple[str, str]:
        similarity, center = super()._formula()
        return "shared_cosine" if similarity == "cosine" else similarity, center

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        space = candidates("k") | {
            "similarity": ["msd", "shared_cosine", "pearson", "pearson_baseline"]
        }
        if self._usual_shrinkage():
            space |= candidates("shrinkage")
        if self._uses_biases():
            space |= candidates("reg_item", "reg_user")
        return space

    def _usual_shrinkage(self) -> float:
        return SHARED_SHRINKAGE if self.similarity == "pearson_baseline" else 0.0
