"""Models by name: `side:method[,setting=value...]`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cf_core.data.ratings import SIDES
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.knn import KNN, SHARED_SHRINKAGE
from cf_core.models.learned import Learned
from cf_core.models.settings import SETTINGS, as_text, check_settings, from_text
from cf_core.models.yardsticks import Bias, Mean, Popular


@dataclass(frozen=True)
class Method:
    label: str
    make: Callable[..., Model]
    settings: Mapping[str, Any] = field(default_factory=dict)


def _surprise(label: str, center: str) -> Method:
    shared = {"similarity": "msd", "damping": 0, "reg_user": 15, "reg_item": 10}
    return Method(f"Surprise {label}", KNN, {**shared, "center": center})


_TEXTBOOK = {"similarity": "cosine", "center": "none", "k": "all", "damping": 1, "clip": False}
METHODS = {
    "learned": Method("Learned weights", Learned),
    "knn": Method("Nearest neighbors", KNN),
    "textbook": Method("Textbook", KNN, {**_TEXTBOOK, "as_taught": True}),
    "surprise-basic": _surprise("KNNBasic", "none"),
    "surprise-means": _surprise("KNNWithMeans", "mean"),
    "surprise-zscore": _surprise("KNNWithZScore", "zscore"),
    "surprise-baseline": _surprise("KNNBaseline", "bias"),
}
YARDSTICKS = {
    "mean": Method("Guess the mean", Mean),
    "bias": Method("Biases only", Bias),
    "popular": Method("Most popular", Popular),
}
DEFAULT_METHOD = "learned"
MAIN_METHODS = ("learned", "knn", "textbook")
IMPLICIT_METHODS = ("learned", "knn")
SIDE_LABELS = {"item": "Item-based", "user": "User-based"}


@dataclass(frozen=True)
class Spec:
    """A parsed model name. `side` is None for a yardstick; `settings` are those written out."""

    side: str | None
    method: str
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def parse(cls, text: str | Spec) -> Spec:
        if isinstance(text, Spec):
            return text
        if not isinstance(text, str):
            raise InputError(f"Name a model with text such as 'item:knn,k=20', not {text!r}.")
        name, *pairs = (part.strip() for part in text.lower().split(","))
        side, _, method = (part.strip() for part in name.rpartition(":"))
        require_choice("method", method, [*METHODS, *YARDSTICKS])
        if method in YARDSTICKS and side:
            raise InputError(f"The yardstick {method} has no side. Write it as '{method}'.")
        if method in METHODS and side not in SIDES:
            raise InputError(f"{text!r} needs a valid side: 'item:{method}' or 'user:{method}'.")
        settings = {}
        for pair in filter(None, pairs):
            key, equals, value = (part.strip() for part in pair.partition("="))
            if not equals:
                raise InputError(f"Write {pair!r} as setting=value, for example k=20.")
            settings[key] = from_text(value)
        return cls(side or None, method).with_settings(**settings)

    def __str__(self) -> str:
        name = f"{self.side}:{self.method}" if self.side else self.method
        return f"{name},{self.settings_text}" if self.settings else name

    @property
    def settings_text(self) -> str:
        return ",".join(f"{key}={as_text(value)}" for key, value in self.settings)

    @property
    def settings_in_words(self) -> str:
        return " · ".join(
            f"{SETTINGS[name].label}: {as_text(value)}" for name, value in self.settings
        )

    @property
    def method_name(self) -> str:
        """As on screen, without any settings."""
        return {**METHODS, **YARDSTICKS}[self.method].label

    @property
    def method_label(self) -> str:
        label = self.method_name
        return f"{label} ({self.settings_text.replace(',', ', ')})" if self.settings else label

    @property
    def label(self) -> str:
        if self.side is None:
            return self.method_label
        return f"{SIDE_LABELS[self.side]} · {self.method_label}"

    def valid_settings(self, implicit: bool = False) -> list[str]:
        plain = replace(self, settings=()).build()
        taken = plain.implicit_settings if implicit else plain.get_params()
        return [name for name in SETTINGS if name in taken]

    def with_settings(self, **settings: Any) -> Spec:
        valid = self.valid_settings() if settings else []
        for name in settings:
            if name not in valid:
                raise InputError(
                    f"{self.method} has no setting {name!r}. "
                    f"Its settings: {', '.join(valid) or 'none'}."
                )
        check_settings(settings)
        merged = {**dict(self.settings), **settings}
        return replace(self, settings=tuple((n, merged[n]) for n in SETTINGS if n in merged))

    def build(self) -> Model:
        method = {**METHODS, **YARDSTICKS}[self.method]
        settings = {**method.settings, **dict(self.settings)}
        if self.method == "textbook" or self.method.startswith("surprise"):
            shrinks = self.method != "textbook" and settings["similarity"] == "pearson_baseline"
            settings.setdefault("shrinkage", SHARED_SHRINKAGE if shrinks else 0)
        return method.make(**settings, **({"side": self.side} if self.side else {}))


def model(name: str) -> Any:
    """An unfitted model, for example `model("item:knn,k=20")` or `model("bias")`."""
    return Spec.parse(name).build()
