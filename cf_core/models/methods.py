"""The methods that have a name."""

from dataclasses import dataclass
from typing import Literal

from cf_core.models.base import Model
from cf_core.models.combined import Combined
from cf_core.models.factorization import MatrixFactorization
from cf_core.models.knn import KNN
from cf_core.models.learned import Learned
from cf_core.models.published import Classic, SurpriseKNN, Textbook
from cf_core.models.yardsticks import Bias, Mean, Popular, Trending


@dataclass(frozen=True, eq=False)
class Method:
    """`template` is an unfitted model with the method's settings.

    A `main` method is a candidate for use, a `classic` one is taught, a `published` one gives
    someone else's numbers, a `yardstick` is there to be beaten, and an `unnamed` one stands for an
    object of a class that is not listed here. `caveat` names a weakness that reports explain.
    """

    name: str
    label: str
    template: Model
    role: Literal["main", "classic", "published", "yardstick", "unnamed"]
    caveat: Literal["pulled to zero"] | None = None


def _surprise(name: str, algorithm: str, center: str) -> Method:
    template = SurpriseKNN(similarity="msd", center=center, damping=0, reg_user=15, reg_item=10)
    return Method(f"surprise-{name}", f"Surprise {algorithm}", template, "published")


_TEXTBOOK = Textbook(
    similarity="cosine", center="none", k="all", shrinkage=0, damping=1, clip=False
)
_CLASSIC = Classic(similarity=None, center=None, k="all", shrinkage=0, damping=0)
METHODS = {
    method.name: method
    for method in (
        Method("learned", "Learned weights", Learned(), "main"),
        Method("knn", "Nearest neighbors", KNN(), "main"),
        Method("combined", "Both sides combined", Combined(), "main"),
        Method("classic", "Classic course formulas", _CLASSIC, "classic"),
        Method("textbook", "A tutorial's formula", _TEXTBOOK, "published", caveat="pulled to zero"),
        _surprise("basic", "KNNBasic", "none"),
        _surprise("means", "KNNWithMeans", "mean"),
        _surprise("zscore", "KNNWithZScore", "zscore"),
        _surprise("baseline", "KNNBaseline", "bias"),
        Method("mean", "Guess the average", Mean(), "yardstick"),
        Method("bias", "Simple guess", Bias(), "yardstick"),
        Method("mf", "Matrix factorization", MatrixFactorization(), "yardstick"),
        Method("popular", "Bestsellers", Popular(), "yardstick"),
        Method("trending", "Recent bestsellers", Trending(), "yardstick"),
    )
}
DEFAULT_METHOD = METHODS["learned"]
