"""The built-in models' settings: their valid values, those worth trying, and how parts get them."""

from collections.abc import Container, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from inspect import signature
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from cf_core.data import SIDES, Ratings, Side
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.centers import CENTERS
from cf_core.models.lists.score import NOVELTY, TRENDS
from cf_core.models.parts import Part
from cf_core.models.similarity import LIST_MEASURES, MEASURES

SWITCH = ("true", "false")
RIDGES = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 8, 12, 20, 30, 60, 150, 1000)


@dataclass(frozen=True)
class Setting:
    """Valid values are the `words`, and numbers from `least` to `most` if that is given.

    An `automatic` one may be None, which leaves it to the model. Tuning tries the `steps`.
    """

    label: str
    meaning: str
    words: tuple[str, ...] = ()
    least: float | None = None
    most: float = 1_000_000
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


_PENALTY: dict[str, Any] = {"least": 0, "automatic": True, "steps": (1, 2, 3, 5, 8, 12, 20)}
_COUNT: dict[str, Any] = {"words": ("all",), "least": 1, "whole": True, "automatic": True}
_FITTED: dict[str, Any] = {"least": 0.01, "automatic": True}
SETTINGS = {
    "similarity": Setting(
        "Similarity", "How two items, or two users, are compared.", tuple(MEASURES), automatic=True
    ),
    "center": Setting(
        "Center", "What is taken off each rating first.", tuple(CENTERS), automatic=True
    ),
    "k": Setting(
        "Neighbors (k)",
        "The most neighbors that count.",
        steps=(1, 2, 5, 10, 20, 30, 40, 60, 100, 200, "all"),
        **_COUNT,
    ),
    "neighborhood": Setting(
        "Neighbors are picked",
        "Many courses pick the k nearest once, and use those with a rating.",
        ("adaptive", "fixed"),
    ),
    "shrinkage": Setting(
        "Shrinkage",
        "Distrust of similarities with a small overlap.",
        least=0,
        automatic=True,
        steps=(0, 10, 25, 50, 100, 200, 400),
    ),
    "min_overlap": Setting("Minimum overlap", "What a neighbor must share.", least=1, whole=True),
    "damping": Setting(
        "Damping",
        "Pulls thinly supported predictions to the center.",
        least=0,
        steps=(0, 0.1, 0.25, 0.5, 1, 2, 4),
    ),
    "clip": Setting("Clip to the scale", "Keeps predictions on the scale.", SWITCH),
    "genres": Setting("Genres and years", "Lets genres and years count, if they help.", SWITCH),
    "times": Setting(
        "Times", "Lets a time that is given with a prediction count, if that helps.", SWITCH
    ),
    "ridge": Setting(
        "Ridge (λ)", "Higher values make the learned weights smaller.", steps=RIDGES, **_FITTED
    ),
    "caution": Setting("Caution", "Distrust of items or users with few ratings.", least=0),
    "traits": Setting(
        "Traits",
        "How much a taste for the good or the popular counts.",
        least=0,
        automatic=True,
        steps=(0, 0.4, 1.5, 4),
    ),
    "reg_user": Setting("User bias regularization", "Pulls user biases toward 0.", **_PENALTY),
    "reg_item": Setting("Item bias regularization", "Pulls item biases toward 0.", **_PENALTY),
    "list_similarity": Setting(
        "List similarity", "How neighbors are found for lists.", LIST_MEASURES
    ),
    "list_k": Setting(
        "List neighbors",
        "The most neighbors that count.",
        steps=(10, 20, 50, 100, 200, 400),
        **_COUNT,
    ),
    "list_shrinkage": Setting(
        "List shrinkage",
        "Distrust of similarities with a small overlap.",
        least=0,
        steps=(0, 2, 10, 50),
    ),
    "list_min_overlap": Setting(
        "List minimum overlap", "What a neighbor must share.", least=1, whole=True
    ),
    "list_ridge": Setting(
        "List ridge",
        "Higher values make the learned weights smaller.",
        steps=(2, 5, 10, 20, 50, 100, 200, 500),
        **_FITTED,
    ),
    "penalty": Setting("Penalty", "Higher values make the factors smaller.", **_FITTED),
    "list_penalty": Setting("List penalty", "Higher values make the factors smaller.", **_FITTED),
    "list_confidence": Setting(
        "List confidence", "How much more a liked item counts than an untouched one.", **_FITTED
    ),
    "novelty": Setting(
        "Novelty",
        "How far lists lean away from bestsellers.",
        least=0,
        most=1,
        steps=(0, 0.2, 0.4, 0.6, 0.8, 1),
    ),
    "trend": Setting(
        "Trend",
        "How far lists lean toward what is rising. At 0, times play no part.",
        least=0,
        most=5,
        automatic=True,
        steps=(0, *TRENDS["trend"]),
    ),
    "half_life": Setting(
        "Half-life",
        "An event counts half once this share of all events has come after it.",
        least=0.001,
        most=10,
        automatic=True,
        steps=TRENDS["half_life"],
    ),
    "list_liking": Setting(
        "Weight of general liking",
        "How much it counts that an item is liked by people in general.",
        least=0.001,
        automatic=True,
        steps=TRENDS["list_liking"],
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


def in_words(settings: Iterable[tuple[str, Any]]) -> str:
    """Such as "Neighbors (k): 20". A setting of a user's own class goes by its name."""
    labels = ((SETTINGS[n].label if n in SETTINGS else n, as_text(value)) for n, value in settings)
    return ", ".join(f"{label}: {WORDS.get(text, text)}" for label, text in labels)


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


class BuiltIn(Model):
    """A built-in model: a dataclass of settings, which its parts take over by name."""

    def with_own_settings[P: Part](self, kind: type[P], train: Ratings, **resolved: Any) -> P:
        """A part whose fields are this model's settings of the same names, but for `resolved`."""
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
class WithLists(BuiltIn):
    """The settings that every list score has. The last three are fitted if left at None."""

    novelty: float = NOVELTY
    trend: float | None = None
    half_life: float | None = None
    list_liking: float | None = None


@dataclass(eq=False, repr=False)
class SidedModel(WithLists):
    side: Side = "item"
