"""The reader's decisions that a user can overrule."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from cf_core.data.account import NO_COLUMN
from cf_core.errors import InputError, require_choice
from cf_core.reading.cells import NUMBER

CHOICES = {
    "layout": ("long", "users-in-rows", "items-in-rows", "lists"),
    "zeros": ("score", "missing"),
    "kind": ("explicit", "implicit"),
    "dates": ("day-first", "month-first"),
}


@dataclass(frozen=True)
class Options:
    """None leaves a decision to the reader. A column is a name, a number from 1, or `none`."""

    user_column: str | int | None = None
    item_column: str | int | None = None
    rating_column: str | int | None = None
    time_column: str | int | None = None
    title_column: str | int | None = None
    layout: str | None = None
    header: str | int | None = None
    scale: Any = None
    zeros: str | None = None
    missing: float | str | None = None
    kind: str | None = None
    dates: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    min_per_user: int | None = None
    min_per_item: int | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)
        if self.header not in (None, "yes", "no") and not re.fullmatch(
            r"[1-9]\d?", str(self.header)
        ):
            raise InputError(
                f"The header is yes, no, or its row from 1 to 99, not {self.header!r}."
            )
        if self.scale is not None:
            object.__setattr__(self, "scale", _as_scale(self.scale))
        if self.missing not in (None, NO_COLUMN) and not NUMBER.fullmatch(str(self.missing)):
            raise InputError(
                f"What means “not rated” must be a number or none, not {self.missing!r}."
            )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def _as_scale(scale: Any) -> tuple[float, float]:
    """From two numbers, or from text such as "1 to 5" or "1-5"."""
    ends = re.findall(r"(?<!\d)-?\d+(?:\.\d+)?", scale) if isinstance(scale, str) else scale
    try:
        lowest, highest = map(float, ends)
    except (TypeError, ValueError):
        lowest = highest = 0.0
    if not -1e12 < lowest < highest < 1e12:
        raise InputError(
            f"A scale is a lowest and a highest rating, such as 1 to 5, not {scale!r}."
        )
    return lowest, highest
