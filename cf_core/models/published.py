"""`KNN` with the habits of other people's versions, so as to give their numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cf_core.data.ratings import Ratings
from cf_core.models.base import Model
from cf_core.models.knn import KNN, SHARED_SHRINKAGE, WeightedAverage
from cf_core.models.parts import ListMaker
from cf_core.models.settings import candidates, is_list_setting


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
