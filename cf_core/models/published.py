"""`KNN` with the habits of other people's versions, so as to give their numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cf_core.data.ratings import Ratings
from cf_core.models.base import Model
from cf_core.models.knn import KNN, SHARED_SHRINKAGE, WeightedAverage
from cf_core.models.parts import ListMaker
from cf_core.models.settings import candidates


class Textbook(KNN):
    """Gives 0 where there is no neighbor, and lists by predicted rating."""

    def make_predictor(self, train: Ratings) -> WeightedAverage:
        return replace(super().make_predictor(train), mean_fallback=False)

    def make_list_maker(self, train: Ratings) -> ListMaker | None:
        return Model.make_list_maker(self, train)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("k", "damping")


class SurpriseKNN(KNN):
    """Surprise has four measures and no damping, and shrinks `pearson_baseline` alone."""

    def make_list_maker(self, train: Ratings) -> ListMaker | None:
        return None if train.implicit else super().make_list_maker(train)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        space = super().search_space(implicit)
        space["similarity"] = ["msd", "shared_cosine", "pearson", "pearson_baseline"]
        fixed = (
            {"damping", "center"} if self._usual_shrinkage() else {"damping", "center", "shrinkage"}
        )
        return {name: values for name, values in space.items() if name not in fixed}

    def _usual_shrinkage(self) -> float:
        return SHARED_SHRINKAGE if self.similarity == "pearson_baseline" else 0.0
