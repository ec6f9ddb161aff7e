"""Everything about how to read a file. Each field is an option that a user can state."""

import re
from dataclasses import dataclass, replace
from typing import Any

from cf_core.data import Side
from cf_core.errors import InputError, require_choice
from cf_core.reading.cells import NUMBER

NONE = "none"
CHOICES = {
    "layout": ("long", "users-in-rows", "items-in-rows", "lists", "baskets"),
    "fill_down": ("user", "item", NONE),
    "zeros": ("score", "missing"),
    "kind": ("explicit", "implicit"),
    "dates": ("day-first", "month-first"),
}
MATRICES = ("users-in-rows", "items-in-rows")
FACTS = ("title", "genres", "year")  # About items.
SIDES: tuple[Side, Side] = ("user", "item")
MAIN_ROLES = (*SIDES, "rating", "time")
ROLES = (*MAIN_ROLES, "name", *FACTS)  # Each has a field, such as `user_column`.
LARGEST_RATING = 1e12  # Anything larger is an id or a time in the wrong column.
HEADER = re.compile(r"yes|no|[1-9]\d?(\+[1-9]\d?)?")


@dataclass(frozen=True)
class Plan:
    """None is not yet decided. A column is a name, a number from 1, `none`, or a sum such as `1+2`.

    A matrix's labels are its `user_column`, or its `item_column` if it has items in its rows. The
    `items_` fields are for the file of titles, which then also has the title, genres and year.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: str | int | None = None
    layout: str | None = None
    user_column: str | int | None = None
    item_column: str | int | None = None
    rating_column: str | int | None = None
    time_column: str | int | None = None
    title_column: str | int | None = None
    genres_column: str | int | None = None
    year_column: str | int | None = None
    name_column: str | int | None = None
    ignore_rows: Any = None
    ignore_columns: Any = None
    fill_down: str | None = None
    kind: str | None = None
    scale: Any = None
    zeros: str | None = None
    missing: float | str | None = None
    dates: str | None = None
    items_encoding: str | None = None
    items_separator: str | None = None
    items_sheet: str | None = None
    items_header: str | int | None = None
    items_id_column: str | int | None = None
    min_per_user: int | None = None
    min_per_item: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.options().items():
            if name in CHOICES:
                require_choice(name, value, CHOICES[name])
            elif name == "scale":
                object.__setattr__(self, name, _as_scale(value))
            elif name.startswith("ignore"):
                object.__setattr__(self, name, _as_list(value))
            elif name.endswith("header") and not HEADER.fullmatch(str(value)):
                raise InputError(f"The header is yes, no, or its row from 1 to 99, not {value!r}.")
            elif name == "missing" and value not in ("", NONE) and not NUMBER.fullmatch(str(value)):
                raise InputError(f"What means “not rated” must be a number or none, not {value!r}.")

    @staticmethod
    def of(options: dict[str, Any]) -> Plan:
        for name in options:
            require_choice("reading option", name, vars(Plan()))
        return Plan(**options)

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def otherwise(self, **options: Any) -> Plan:
        """With these options, where it has none of its own."""
        return replace(self, **options | self.options())

    def column(self, role: str) -> str | int | None:
        return getattr(self, f"{role}_column")

    @property
    def label_column(self) -> str | int | None:
        return self.item_column if self.layout == "items-in-rows" else self.user_column


def _as_list(value: Any) -> tuple[str, ...]:
    """Commas part numbers, but not yet names, which may have commas of their own."""
    entries = [value] if isinstance(value, str | int) else list(value) or [NONE]
    parts = []
    for entry in map(str, entries):
        parts += entry.split(",") if re.fullmatch(r"none,.*|[\d, ]+", entry) else [entry]
    return tuple(dict.fromkeys(map(str.strip, parts)))


def _as_scale(scale: Any) -> tuple[float, float]:
    """From two numbers, or from text such as "1 to 5" or "1-5"."""
    ends = re.findall(r"(?<!\d)-?\d+(?:\.\d+)?", scale) if isinstance(scale, str) else scale
    try:
        lowest, highest = map(float, ends)
    except TypeError, ValueError:
        lowest = highest = 0.0
    if not -LARGEST_RATING < lowest < highest < LARGEST_RATING:
        raise InputError(
            f"A scale is a lowest and a highest rating, such as 1 to 5, not {scale!r}."
        )
    return lowest, highest
