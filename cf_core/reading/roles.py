"""Which column of a long table is the user, the item, the rating and the time."""

from dataclasses import dataclass, field

import numpy as np

from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.account import some
from cf_core.reading.names import read_name
from cf_core.reading.options import NO_COLUMN, Options
from cf_core.reading.shape import Sample
from cf_core.reading.table import Table

MAIN_ROLES = ("user", "item", "rating", "time")
AXIS_SIGNS = {"user", "item", "title", "name"}


@dataclass
class Roles:
    """`columns` maps roles to positions. `guessed` is set if no name told users from items."""

    columns: dict[str, int] = field(default_factory=dict)
    guessed: bool = False
    counts: bool = False


def find_roles(table: Table, samples: list[Sample], options: Options, name: str) -> Roles:
    """Options come first, then names, then position and content."""
    roles = Roles()
    found, width = roles.columns, len(table.columns)
    given = {role: getattr(options, f"{role}_column") for role in MAIN_ROLES}
    settled = {role for role, column in given.items() if column is not None}
    for role in settled:
        if given[role] != NO_COLUMN or role in ("user", "item"):
            found[role] = find_column(table, given[role], role)
    if len(set(found.values())) < len(found):
        raise InputError("One column was given two roles. Choose a different column for each.")
    signs = [read_name(label) for label in table.names] if table.names else [(None, 0)] * width

    def named(sign: str | None) -> list[int]:
        """The free columns with the strongest names for a role."""
        free = [c for c in range(width) if signs[c][0] == sign and c not in found.values()]
        if sign in ("rating", "count"):
            free = [c for c in free if samples[c].numeric] or free
        return [c for c in free if signs[c][1] == min(signs[other][1] for other in free)]

    def assign(role: str, columns: list[int]) -> None:
        if columns and role not in found and role not in settled:
            if role == "rating" and len(columns) > 1:
                raise _which_is_the_rating(table, columns)
            found[role] = columns[0]

    for role in (*MAIN_ROLES, "genres"):
        assign(role, named(role))
    assign("rating", named("count")[:1])
    assign("item", named("title"))
    assign("title", named("title"))
    if "item" in found or "user" not in found:
        assign("user", named("name"))
    if (
        table.names
        and "item" in found
        and not found.keys() & {"user", "rating"}
        and ("title" in found or "genres" in found or len(named(None)) == 0)
    ):
        raise not_ratings(name, table)
    roles.guessed = not {signs[found[r]][0] for r in ("user", "item") if r in found} & AXIS_SIGNS
    free = sorted(
        c for c in named(None) + named("id") + named("name") if samples[c].filled or not table.names
    )
    free = _without_row_numbers(free, table, samples, needed=len({"user", "item"} - found.keys()))
    if not table.names and len(free) >= 3 and not found.keys() & {"user", "item"}:
        assign("rating", _misplaced_rating(table, samples, free))
    for role in ("user", "item"):
        assign(role, [c for c in free if c not in found.values()])
        if role not in found:
            raise not_ratings(name, table)
    free = [c for c in free if c not in found.values() and signs[c][0] is None]
    if table.names:  # An unnamed column past the header is spill from rows that are too long.
        free = [c for c in free if table.names[c]]
    assign("time", [c for c in free if samples[c].timelike])
    numeric = [c for c in free if samples[c].numeric and not samples[c].timelike]
    assign("rating", numeric if table.names else numeric[:1])
    if not table.names:
        assign("time", [c for c in numeric if c not in found.values()])
    roles.counts = "rating" in found and signs[found["rating"]][0] == "count"
    return roles


def find_column(table: Table, wanted: str | int, role: str) -> int:
    labels = [table.label(column) for column in range(len(table.columns))]
    text = str(wanted).strip()
    if isinstance(wanted, str) and not text.isdecimal():
        for candidates, name in ((labels, text), ([s.lower() for s in labels], text.lower())):
            if name in candidates:
                return candidates.index(name)
    elif text.isdecimal() and 1 <= int(text) - table.margin <= len(labels):
        return int(text) - table.margin - 1
    raise InputError(
        f"There is no column {wanted!r} for the {role}. Give a number from 1, or one of: "
        f"{some(list(labels), 12)}."
    )


def not_ratings(name: str, table: Table) -> InputError:
    labels = some([table.label(column) for column in range(len(table.columns))], 8)
    return InputError(
        f"{name} does not look like ratings: it needs a user, an item and usually a rating in each "
        f"row, but it has: {labels}. If it is a list of titles, add it as the items file "
        "(--items). "
        "Otherwise name the columns (--user-column, --item-column, --rating-column)."
    )


def _without_row_numbers(
    free: list[int], table: Table, samples: list[Sample], needed: int
) -> list[int]:
    first = samples[0]
    if not free or free[0] != 0 or not (first.numeric and first.whole and first.unique):
        return free
    rising = bool((np.diff(first.numbers) > 0).all())
    if table.names:
        unnamed = read_name(table.names[0])[0] == "id" or not table.names[0].strip("#")
        return free[1:] if (unnamed or (rising and not needed)) and len(free) > needed else free
    counts_up = rising and first.numbers[0] in (0, 1)
    has_rating = len(free) > 3 and not samples[free[3]].timelike
    return free[1:] if counts_up and has_rating else free


def _misplaced_rating(table: Table, samples: list[Sample], free: list[int]) -> list[int]:
    """The first or second column, if the content rules out the usual third."""
    third = samples[free[2]]
    likely = [c for c in free[1::-1] if samples[c].numeric and samples[c].within(100)]
    if third.timelike or not likely:
        return []
    if (fractional := [c for c in likely if not samples[c].whole]) and third.whole:
        return fractional[:1]
    if any(samples[c].numeric and samples[c].within(100) for c in free[2:]):
        return []
    if not third.numeric:
        repeating = [c for c in likely if not samples[c].unique]
        return sorted(repeating, key=lambda c: len(set(samples[c].filled)))[:1]
    if likely[0] == free[1] and samples[free[1]].within(10) and third.whole:
        raise _which_is_the_rating(table, [free[1], free[2]])
    return []


def _which_is_the_rating(table: Table, columns: list[int]) -> AmbiguousInputError:
    labels = [table.label(column) for column in columns]
    answers = {
        label: {"rating_column": str(table.margin + column + 1)}
        for label, column in zip(labels[:12], columns, strict=False)
    }
    return AmbiguousInputError(
        f"Which column holds the rating: {some(list(labels), 12)}?",
        "Name it with --rating-column, or give --rating-column none if there is no rating.",
        {**answers, "None of them": {"rating_column": NO_COLUMN}},
    )
