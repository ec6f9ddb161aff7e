"""The methods that have a name, and a model as text, such as `item:knn,k=20`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from cf_core.data import SIDES, Ratings, Side
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.baselines import Bias, Mean, Popular, Trending, Usual
from cf_core.models.combined import Combined
from cf_core.models.factorization import MatrixFactorization
from cf_core.models.knn import KNN, Classic, SurpriseKNN, Textbook
from cf_core.models.learned import Learned
from cf_core.models.settings import SETTINGS, as_text, changed_settings, from_text, in_words
from cf_core.parallel import report
from cf_core.text import mid_sentence

SIDE_LABELS: dict[Side, str] = {"item": "Item-based", "user": "User-based"}
type ModelLike = str | Model | Spec


@dataclass(frozen=True, eq=False)
class Method:
    """`template` is an unfitted model with the method's settings.

    A `main` method is a candidate for use, a `classic` one is taught, a `published` one gives
    someone else's numbers, a `yardstick` is there to be beaten, and an `unnamed` one stands for an
    object of a class that is not listed here.
    """

    name: str
    label: str
    template: Model
    role: Literal["main", "classic", "published", "yardstick", "unnamed"]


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
        Method("textbook", "A tutorial's formula", _TEXTBOOK, "published"),
        _surprise("basic", "KNNBasic", "none"),
        _surprise("means", "KNNWithMeans", "mean"),
        _surprise("zscore", "KNNWithZScore", "zscore"),
        _surprise("baseline", "KNNBaseline", "bias"),
        Method("mean", "Guess the average", Mean(), "yardstick"),
        Method("bias", "Simple guess", Bias(), "yardstick"),
        Method("mf", "Matrix factorization", MatrixFactorization(), "yardstick"),
        Method("popular", "Bestsellers", Popular(), "yardstick"),
        Method("trending", "Recent bestsellers", Trending(), "yardstick"),
        Method("usual", "Their usual ones", Usual(), "yardstick"),
    )
}
DEFAULT_METHOD = METHODS["learned"]


@dataclass(frozen=True)
class Spec:
    """`settings` are those written out; the others are the method's."""

    method: Method
    side: Side | None = None
    settings: tuple[tuple[str, Any], ...] = ()

    @staticmethod
    def of(model: ModelLike) -> Spec:
        if isinstance(model, Spec):
            return model
        if isinstance(model, Model):
            return _of_object(model)
        if isinstance(model, str):
            return _of_name(model)
        raise InputError(
            f"Give a name such as 'item:knn,k=20', or a cf_core.Model object, not {model!r}."
        )

    def __str__(self) -> str:
        named_side = self.side and self.method.role != "unnamed"
        name = f"{self.side}:{self.method.name}" if named_side else self.method.name
        return ",".join([name, *(f"{key}={as_text(value)}" for key, value in self.settings)])

    @property
    def method_label(self) -> str:
        """As on screen, without the side."""
        return (
            f"{self.method.label} ({in_words(self.settings)})"
            if self.settings
            else self.method.label
        )

    @property
    def short_label(self) -> str:
        """For a chart: one changed setting by name, and more by their number."""
        if len(self.settings) > 1:
            return f"{self.method.label} ({len(self.settings)} settings changed)"
        return self.method_label

    @property
    def trainable(self) -> bool:
        return self.method.template.trainable

    @property
    def label(self) -> str:
        return f"{SIDE_LABELS[self.side]} · {self.method_label}" if self.side else self.method_label

    def with_settings(self, **settings: Any) -> Spec:
        usual = self.method.template.get_params()
        valid = [
            name for name in dict.fromkeys([*SETTINGS, *usual]) if name in usual.keys() - {"side"}
        ]
        for name in settings.keys() - valid:
            raise InputError(
                f"{self.method.name} has no setting {name!r}. "
                f"Its settings: {', '.join(valid) or 'none'}."
            )
        merged = dict(self.settings) | settings
        spec = replace(self, settings=tuple((n, merged[n]) for n in valid if n in merged))
        if settings:
            spec.build().check()
        for name, value in settings.items():
            if (
                isinstance(usual[name], int | float)
                and isinstance(value, str)
                and name not in SETTINGS
            ):
                raise InputError(f"{name} must be a number, not {value!r}.")
        return spec

    def build(self) -> Model:
        model: Model = clone(self.method.template).set_params(**dict(self.settings))
        if self.side:
            model.side = self.side
        return model

    def check(self, ratings: Ratings) -> None:
        """Raises an `InputError` if a built-in model does not suit the data. It takes no time."""
        if self.method.role != "unnamed":
            self.build().fit(ratings)


def short_names(first: Spec, second: Spec) -> tuple[str, str]:
    """The shortest that tell two models apart."""

    def name(spec: Spec) -> str:
        if spec.side is None or first.side == second.side:
            return spec.method_label
        if first.method is second.method:
            return SIDE_LABELS[spec.side]
        return f"{SIDE_LABELS[spec.side]} ({mid_sentence(spec.method.label)})"

    return name(first), name(second)


def model(name: str) -> Model:
    """A model by its name.

    Args:
        name: `side:method[,setting=value...]`, such as "item:knn,k=20". Methods without a side go
            by themselves, such as "bias".

    Returns:
        The model, not yet fitted.
    """
    return Spec.of(name).build()


def _of_name(text: str) -> Spec:
    name, *pairs = (part.strip() for part in text.lower().split(","))
    written, _, method = (part.strip() for part in name.rpartition(":"))
    require_choice("method", method, METHODS)
    side = next((side for side in SIDES if side == written), None)
    if written and not METHODS[method].template.side:
        raise InputError(f"{method} has no side. Write it as '{method}'.")
    if side is None and METHODS[method].template.side:
        raise InputError(f"{text!r} needs a valid side: 'item:{method}' or 'user:{method}'.")
    settings = {}
    for pair in filter(None, pairs):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"Write {pair!r} as setting=value, for example k=20.")
        settings[key] = from_text(value)
    return Spec(METHODS[method], side).with_settings(**settings)


def _of_object(model: Model) -> Spec:
    """The named method that is closest to it or, for a class of the user's, a method of its own."""
    model.check()
    settings = model.get_params(deep=False)
    options = []
    for method in METHODS.values():
        if type(method.template) is type(model):
            usual = method.template.get_params() | {"side": model.side}
            changes = {name: value for name, value in settings.items() if value != usual[name]}
            options.append(Spec(method, model.side).with_settings(**changes))
    if options:
        return min(options, key=lambda spec: len(spec.settings))
    name, changed = type(model).__name__, changed_settings(model)
    written = {n: v for n, v in changed.items() if n != "side" and isinstance(v, str | int | float)}
    return Spec(Method(name, name, clone(model), "unnamed"), model.side).with_settings(**written)


@cache
def warm_up(lists: bool = True) -> None:
    """Compiles the kernels on the first run ever; later it loads them from Numba's cache."""
    users, items = np.divmod(np.arange(1, 64), 8)
    tiny = Ratings.from_columns(users, items, users * items % 5)
    learned, knn, mf = (model(name).fit(tiny) for name in ("item:learned", "item:knn", "mf"))
    steps: list[Callable[[int, int], object]] = [learned.predict, knn.predict, mf.predict]
    if lists:
        clicks = model("item:knn").fit(replace(tiny, kind="implicit"))
        steps += [knn.recommend, knn.neighbors, learned.recommend, learned.explain, clicks.predict]
    for done, step in enumerate(steps):
        report("Preparing the engine (slow only on the very first start)", done / len(steps))
        step(0, 1)
