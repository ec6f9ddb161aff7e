"""The built-in models' settings: their valid values, those worth trying, and how parts get them."""

from collections.abc import Container, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from inspect import signature
from numbers import Integral, Real
from typing import Any, Self, TypeVar

import numpy as np

from cf_core.data.ratings import SIDES, Ratings, Side
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.centers import CENTERS
from cf_core.models.lists.trend import NOVELTY, TRENDS
from cf_core.models.parts import Part
from cf_core.models.similarity import LIST_MEASURES, MEASURES

LARGEST = 1_000_000
RIDGES = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 8, 12, 20, 30, 60, 150, 1000)
P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class Setting:
    """Valid values are the `words`, and numbers from `least` to `most` if that is given.

    An `automatic` one may be None, which leaves it to the model. Tuning tries the `steps`.
    """

    label: str
    words: tuple[str, ...] = ()
    least: float | None = None
    most: float = LARGEST
    whole: bool = False
    automatic: bool = False
    steps: tuple[Any, ...] = ()

    def allows(self, value: Any) -> bool:
        if isinstance(value, bool | str):
            return as_text(value) in self.words
        if self.least is None or not isinstance(value, Integral if self.whole else Real):
            return value is None and self.automatic
        return self.least <= float(value) <= self.most

    def describe(self) -> str:
        if self.least is None:
            return ", ".join(self.words)
        kind = "a whole number" if self.whole else "a number"
        return ", ".join([f"{kind} from {self.least} to {self.most:,}", *self.words])


_REGULARIZATIONS = (1, 2, 3, 5, 8, 12, 20)
_COUNTS = (1, 2, 5, 10, 20, 30, 40, 60, 100, 200, "all")
_LIST_COUNTS = (10, 20, 50, 100, 200, 400)
_LIST_RIDGES = (2, 5, 10, 20, 50, 100, 200, 500)
SETTINGS = {
    "similarity": Setting("Similarity", tuple(MEASURES), automatic=True),
    "center": Setting("Center", tuple(CENTERS), automatic=True),
    "k": Setting("Neighbors (k)", ("all",), least=1, whole=True, automatic=True, steps=_COUNTS),
    "neighborhood": Setting("Neighbors are picked", ("adaptive", "fixed")),
    "shrinkage": Setting(
        "Shrinkage", least=0, automatic=True, steps=(0, 10, 25, 50, 100, 200, 400)
    ),
    "min_overlap": Setting("Minimum overlap", least=1, whole=True),
    "damping": Setting("Damping", least=0, steps=(0, 0.1, 0.25, 0.5, 1, 2, 4)),
    "clip": Setting("Clip to the scale", ("true", "false")),
    "genres": Setting("Genres and years", ("true", "false")),
    "times": Setting("Times", ("true", "false")),
    "ridge": Setting("Ridge (λ)", least=0.01, automatic=True, steps=RIDGES),
    "caution": Setting("Caution", least=0),
    "traits": Setting("Traits", least=0, automatic=True, steps=(0, 0.4, 1.5, 4)),
    "reg_user": Setting(
        "User bias regularization", least=0, automatic=True, steps=_REGULARIZATIONS
    ),
    "reg_item": Setting(
        "Item bias regularization", least=0, automatic=True, steps=_REGULARIZATIONS
    ),
    "list_similarity": Setting("List similarity", LIST_MEASURES),
    "list_k": Setting(
        "List neighbors", ("all",), least=1, whole=True, automatic=True, steps=_LIST_COUNTS
    ),
    "list_shrinkage": Setting("List shrinkage", least=0, steps=(0, 2, 10, 50)),
    "list_min_overlap": Setting("List minimum overlap", least=1, whole=True),
    "list_ridge": Setting("List ridge", least=0.01, automatic=True, steps=_LIST_RIDGES),
    "penalty": Setting("Penalty", least=0.01, automatic=True),
    "list_penalty": Setting("List penalty", least=0.01, automatic=True),
    "list_confidence": Setting("List confidence", least=0.01, automatic=True),
    "novelty": Setting("Novelty", least=0, most=1, steps=(0, 0.2, 0.4, 0.6, 0.8, 1)),
    "trend": Setting("Trend", least=0, most=5, automatic=True, steps=(0, *TRENDS["trend"])),
    "half_life": Setting(
        "Half-life", least=0.001, most=10, automatic=True, steps=TRENDS["half_life"]
    ),
    "list_liking": Setting(
        "Weight of general liking", least=0.001, automatic=True, steps=TRENDS["list_liking"]
    ),
}

WORDS = {
    **CENTERS,
    **{name: measure.label for name, measure in MEASURES.items()},
    "adaptive": "For each prediction",
    "fixed": "Once",
    "true": "yes",
    "false": "no",
}


def candidates(*names: str) -> dict[str, Sequence[Any]]:
    return {name: SETTINGS[name].steps or SETTINGS[name].words for name in names}


def is_list_setting(name: str) -> bool:
    return name.startswith("list_") or name in ("novelty", "trend", "half_life")


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def from_text(text: str) -> Any:
    if text in ("true", "false"):
        return text == "true"
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def check_settings(settings: Mapping[str, Any]) -> None:
    require_choice("side", settings.get("side", "item"), SIDES)
    for name, value in settings.items():
        if name in SETTINGS and not SETTINGS[name].allows(value):
            raise InputError(f"{name} cannot be {value!r}. Valid: {SETTINGS[name].describe()}.")


def changed_settings(model: Model) -> dict[str, Any]:
    """Those that differ from the constructor's defaults."""
    defaults = signature(type(model)).parameters
    settings = model.get_params(deep=False).items()
    return {n: value for n, value in settings if not np.array_equal(value, defaults[n].default)}


def as_list_settings(settings: Mapping[str, Any], valid: Container[str]) -> dict[str, Any]:
    """Implicit data has only lists, so there `k` is short for `list_k`, and so on."""
    short = {name: value for name, value in settings.items() if f"list_{name}" in valid}
    others = {name: value for name, value in settings.items() if name not in short}
    return {f"list_{name}": value for name, value in short.items()} | others


class TwoParts(Model):
    """A built-in model: a dataclass of settings, which its parts take over by name."""

    def part(self, kind: type[P], train: Ratings, **resolved: Any) -> P:
        """`resolved` has the values of those that differ from the model's own."""
        fields = signature(kind).parameters
        own = {name: value for name, value in vars(self).items() if name in fields}
        return kind(**own | resolved | {"train": train})

    def check(self) -> None:
        check_settings(self.get_params())

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        if self.get_params().get("trend") and not is_dated(train):
            raise InputError(f"A trend needs the time of each {train.noun}. Leave out `trend`.")
        if train.implicit:
            settings = as_list_settings(changed_settings(self), self.get_params())
            check_settings(settings)
            self.list_maker_ = copy(self).set_params(**settings).make_list_maker(train)
            valid = [name for name in self._in_use(self.list_maker_) if name != "side"]
            for name in settings.keys() - {"side", *valid}:
                raise InputError(
                    f"{name} has no effect on implicit data. Valid: {', '.join(valid)}."
                )
        return self

    @property
    def settings_(self) -> dict[str, Any]:
        parts = filter(None, (self.predictor_, self.list_maker_))
        settings = self._in_use(*(part.fitted() for part in parts))
        if settings.get("trend") == 0:
            del settings["half_life"]
            if not is_dated(self.train_):
                del settings["trend"]
        return settings

    def _in_use(self, *parts: Part | None) -> dict[str, Any]:
        """Read off the parts, whose fields are named after the settings."""
        values = {"clip": self.clip} if self.predictor_ else {}
        for part in filter(None, parts):
            values |= vars(part)
        return {name: values[name] for name in self.get_params() if name in values}


@dataclass(eq=False, repr=False, kw_only=True)
class WithLists(TwoParts):
    """The settings that every list score has. The last three are fitted if left at None."""

    novelty: float = NOVELTY
    trend: float | None = None
    half_life: float | None = None
    list_liking: float | None = None


@dataclass(eq=False, repr=False)
class Neighborhood(WithLists):
    side: Side = "item"
