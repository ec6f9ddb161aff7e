"""The settings that models take: what each means and which values are valid."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from cf_core.data.ratings import SIDES
from cf_core.errors import InputError
from cf_core.models.grid import CENTERS
from cf_core.models.measures import MEASURES

LARGEST = 1_000_000


@dataclass(frozen=True)
class Setting:
    """Valid values are the `words`, and numbers from `least` up if that is given."""

    label: str
    help: str
    words: tuple[str, ...] = ()
    least: float | None = None
    whole: bool = False

    def allows(self, value: Any) -> bool:
        if isinstance(value, bool | str):
            return as_text(value) in self.words
        if self.least is None or not isinstance(value, Integral if self.whole else Real):
            return False
        return self.least <= float(value) <= LARGEST

    def describe(self) -> str:
        number = f"a {'whole ' * self.whole}number from {self.least} to {LARGEST:,}"
        return ", ".join([number] * (self.least is not None) + list(self.words))


SETTINGS = {
    "similarity": Setting("Similarity", "How two rows are compared.", tuple(MEASURES)),
    "center": Setting("Center", "What is taken off each rating first.", tuple(CENTERS)),
    "k": Setting("Neighbors (k)", "The most neighbors that count.", ("all",), 1, whole=True),
    "shrinkage": Setting("Shrinkage", "Distrust of similarities with a small overlap.", least=0),
    "min_overlap": Setting("Minimum overlap", "Shared ratings that a neighbor needs.", (), 1, True),
    "damping": Setting("Damping", "Pulls thinly supported predictions to the center.", least=0),
    "clip": Setting("Clip to the scale", "Keeps predictions on the scale.", ("true", "false")),
    "ridge": Setting("Ridge (λ)", "Higher values make the learned weights smaller.", least=0.01),
    "caution": Setting("Caution", "Distrust of rows with few ratings.", least=0),
    "traits": Setting("Traits", "How much a taste for good or popular rows counts.", least=0),
    "reg_user": Setting("User bias regularization", "Pulls user biases toward 0.", least=0),
    "reg_item": Setting("Item bias regularization", "Pulls item biases toward 0.", least=0),
}
# A model chooses these itself when they are None.
AUTOMATIC = ("shrinkage", "ridge", "k")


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
    for name, value in settings.items():
        if name == "side" and value not in SIDES:
            raise InputError(f"Unknown side {value!r}. Choose from: {', '.join(SIDES)}.")
        if name not in SETTINGS or (value is None and name in AUTOMATIC):
            continue
        if not SETTINGS[name].allows(value):
            raise InputError(f"{name} cannot be {value!r}. Valid: {SETTINGS[name].describe()}.")
