"""Which column of a long table is the user, the item, the rating and the time."""

from dataclasses import dataclass

import numpy as np

from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.names import read_name
from cf_core.reading.options import NO_COLUMN, Options
from cf_core.reading.sampling import PERCENT, STARS, Sample
from cf_core.reading.table import Table
from cf_core.text import some

AXES = ("user", "item")
AXIS_SIGNS = {"user", "item", "title", "name"}
FEW_KINDS = 5  # A column with no more values than this, in many rows, is a category and no id.


@dataclass(frozen=True)
class Roles:
    """`columns` maps roles to positions. `guessed` is set if no name told users from items."""

    columns: dict[str, int]
    guessed: bool
    counts: bool


def find_roles(table: Table, samples: list[Sample], options: Options, name: str) -> Roles:
    """Options come first, then names, then position and content."""
    finder = _Finder(table, samples, name)
    finder.take_options(options)
    finder.take_names()
    found, signs = finder.found, finder.signs
    guessed = not {signs[found[role]] for role in AXES if role in found} & AXIS_SIGNS
    finder.take_axes()
    finder.take_the_rest()
    return Roles(found, guessed, "rating" in found and signs[found["rating"]] == "count")


class _Finder:
    def __init__(self, table: Table, samples: list[Sample], name: str) -> None:
        self.table, self.samples, self.name = table, samples, name
        read = [read_name(label) for label in table.names or [""] * len(samples)]
        self.signs, self.weakness = [sign for sign, _ in read], [weakness for _, weakness in read]
        self.found: dict[str, int] = {}
        self.absent: set[str] = set()

    def take_options(self, options: Options) -> None:
        for role in (*AXES, "rating", "time"):
            wanted = getattr(options, f"{role}_column")
            if wanted == NO_COLUMN and role not in AXES:
                self.absent.add(role)
            elif wanted is not None:
                self.found[role] = find_column(self.table, wanted, role)
        if len(set(self.found.values())) < len(self.found):
            raise InputError("One column was given two roles. Choose a different column for each.")

    def take_names(self) -> None:
        samples = self.samples
        for role in AXES:
            self._assign(role, self._strongest(self._free(role))[:1])
        ratings = self._free("rating")
        self._assign("rating", self._strongest([c for c in ratings if samples[c].numeric]))
        self._assign(
            "rating", self._strongest([c for c in self._free("count") if samples[c].numeric])[:1]
        )
        # A rating that is named outright must be readable; other text is only a remark.
        self._assign("rating", [c for c in ratings if self.weakness[c] < 2][:1])
        times = [c for c in self._free("time") if not samples[c].clocklike]
        self._assign(
            "time", self._strongest([c for c in times if samples[c].timelike] or times)[:1]
        )
        if "time" in self.found and not samples[self.found["time"]].numeric:
            self._assign("clock", [c for c in self._free("time") if samples[c].clocklike][:1])
        self._assign("item", self._strongest(self._free("title"))[:1])
        self._assign("title", self._strongest(self._free("title"))[:1])
        if "item" in self.found:
            self._assign("genres", self._free("genres")[:1])
        if "user" not in self.found:
            self._assign("user", self._strongest(self._free("name"))[:1])

    def take_axes(self) -> None:
        """Fills in a user or an item that no name gave away."""
        missing = [role for role in AXES if role not in self.found]
        is_catalog = self.found.keys() & {"title", "genres"} and "rating" not in self.found
        if missing == ["user"] and is_catalog:
            raise not_ratings(self.name, self.table)
        free = self._free(None, "id", "name", "genres")
        free = [c for c in free if self.samples[c].numeric or not self.samples[c].timelike]
        free = [c for c in free if self.samples[c].filled or not self.table.names]
        free = self._without_row_numbers(free, len(missing))
        if len(missing) == 2 and len(free) > 2 and not self.table.names:
            self._assign("rating", self._misplaced_rating(free))
        elif len(missing) == 1 and self.table.names and len(free) > 1:
            self._assign(missing[0], self._likely_ids(free))
        for role in missing:
            self._assign(role, [c for c in free if c not in self.found.values()][:1])
            if role not in self.found:
                raise not_ratings(self.name, self.table, role)

    def take_the_rest(self) -> None:
        """A rating and a time among the columns whose names say nothing."""
        samples, names = self.samples, self.table.names
        # Under a header, a column without a name is row numbers, or spill from overlong rows.
        free = [c for c in self._free(None) if not names or names[c]]
        free = self._without_row_numbers(free, 0)
        self._assign("time", [c for c in free if samples[c].timelike][:1])
        numeric = [c for c in free if samples[c].numeric and not samples[c].timelike]
        possible = [c for c in numeric if samples[c].numbers.min() <= 10 * PERCENT]
        by_position = not names and possible and samples[possible[0]].within(STARS)
        by_position = by_position or (
            not names and not any(samples[c].within(PERCENT) for c in possible[1:])
        )
        self._assign("rating", possible[:1] if by_position else possible)
        if not names and "rating" in self.found:
            self._assign(
                "time",
                [c for c in numeric if c > self.found["rating"] and not samples[c].within(STARS)][
                    :1
                ],
            )

    def _free(self, *signs: str | None) -> list[int]:
        taken = self.found.values()
        return [c for c, sign in enumerate(self.signs) if sign in signs and c not in taken]

    def _strongest(self, columns: list[int]) -> list[int]:
        best = min((self.weakness[c] for c in columns), default=0)
        return [c for c in columns if self.weakness[c] == best]

    def _assign(self, role: str, columns: list[int]) -> None:
        """Several candidates make a question."""
        if not columns or role in self.found or role in self.absent:
            return
        if len(columns) > 1:
            raise self._question(role, columns)
        self.found[role] = columns[0]

    def _likely_ids(self, free: list[int]) -> list[int]:
        samples = self.samples
        if "rating" not in self.found and samples[free[-1]].within(PERCENT):
            free = free[:-1]
        varied = [
            c
            for c in free
            if samples[c].whole
            and not samples[c].gappy
            and (samples[c].distinct > FEW_KINDS or len(samples[c].cells) < 40)
        ]
        signed = [c for c in varied if self.signs[c] in ("id", "name")]
        return [c for c in signed if not samples[c].unique][:1] or varied or free

    def _without_row_numbers(self, free: list[int], needed: int) -> list[int]:
        first, names = self.samples[0], self.table.names
        if (
            0 not in free
            or len(free) <= needed
            or not (first.numeric and first.whole and first.unique)
        ):
            return free
        rising = bool((np.diff(first.numbers) > 0).all())
        if names:
            numbers_rows = (
                self.signs[0] == "id" or not names[0].strip("#") or (rising and not needed)
            )
        else:
            from_zero = first.numbers.min() in (0, 1) or not rising
            fourth = self.samples[free[3]] if len(free) > 3 else None
            numbers_rows = not needed or (
                from_zero and fourth is not None and fourth.within(PERCENT)
            )
        return free[1:] if numbers_rows else free

    def _misplaced_rating(self, free: list[int]) -> list[int]:
        """The first or second column, if the content rules out the usual third."""
        samples, third = self.samples, self.samples[free[2]]
        likely = [c for c in free[1::-1] if samples[c].numeric and samples[c].within(PERCENT)]
        if third.timelike or not likely:
            return []
        if (fractional := [c for c in likely if not samples[c].whole]) and third.whole:
            return fractional[:1]
        if any(samples[c].numeric and samples[c].within(PERCENT) for c in free[2:]):
            return []
        if not third.numeric:
            repeating = [c for c in likely if not samples[c].unique]
            return sorted(repeating, key=lambda c: samples[c].distinct)[:1]
        is_stars = likely[0] == free[1] and samples[free[1]].within(STARS)
        return free[1:3] if is_stars and third.whole else []

    def _question(self, role: str, columns: list[int]) -> AmbiguousInputError:
        labels = {self.table.label(c): str(self.table.margin + c + 1) for c in columns[:12]}
        answers = {label: {f"{role}_column": number} for label, number in labels.items()}
        hint = f"Name it with --{role}-column."
        if role == "rating":
            answers["None of them"] = {"rating_column": NO_COLUMN}
            answers["All: it is a matrix"] = {"layout": "users-in-rows"}
            hint += " Give none if there is no rating, or --layout for a matrix."
        return AmbiguousInputError(
            f"Which column holds the {role}: {some(list(labels), 12)}?", hint, answers
        )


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


def not_ratings(name: str, table: Table, lacking: str = "user") -> InputError:
    labels = some([table.label(column) for column in range(len(table.columns))], 8)
    return InputError(
        f"{name} does not look like ratings: no column for the {lacking} was found among {labels}. "
        f"If there is one, name it (--{lacking}-column). If this is a list of titles, add it as "
        "the items file (--items)."
    )
