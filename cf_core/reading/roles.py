"""Which column of a long table is the user, the item, the rating and the time."""

from cf_core.data.account import NO_COLUMN, ROLES, Decision, Evidence
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.names import VAGUE, names_a_basket, read_name
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, STARS, Sample
from cf_core.reading.table import Table
from cf_core.text import some

SIDES = ("user", "item")
SUMS = ("amount", "total")  # Mostly money, but they may be a quantity or a score.
FEW_KINDS = 5  # A column with no more values than this, in many rows, is a category and no id.


class Roles:
    """`at` maps each role to a position: by options first, then by names, then by content."""

    def __init__(self, table: Table, samples: list[Sample], options: Options, name: str) -> None:
        self.table, self.samples, self.name = table, samples, name
        self.signs = [read_name(label) for label in table.names or [""] * len(samples)]
        self.at: dict[str, int] = {}
        self.evidence: dict[str, Evidence] = {}
        self._take_options(options)
        self._take_names()
        self._assume_sides()
        self._assume_the_rest()

    def decisions(self) -> list[Decision]:
        numbers = {role: self.at[role] + 1 if role in self.at else NO_COLUMN for role in ROLES}
        return [Decision(f"{r}_column", numbers[r], self.evidence.get(r, "named")) for r in ROLES]

    def free(self, *roles: str | None) -> list[int]:
        """The columns not yet taken whose names suggest one of `roles`, the strongest first."""
        columns = [c for c, sign in enumerate(self.signs) if sign.role in roles]
        columns = [c for c in columns if c not in self.at.values() and any(self.samples[c].cells)]
        return (
            sorted(columns, key=lambda c: self.signs[c].weakness) if None not in roles else columns
        )

    def _take_options(self, options: Options) -> None:
        for role in ROLES:
            wanted = getattr(options, f"{role}_column")
            if wanted is not None:
                self.evidence[role] = "stated"
                if wanted != NO_COLUMN or role in SIDES:
                    self.at[role] = find_column(self.table, wanted, role)
        if len(set(self.at.values())) < len(self.at):
            raise InputError("One column was given two roles. Choose a different column for each.")

    def _take_names(self) -> None:
        samples, signs = self.samples, self.signs
        self._assign("user", self.free("user")[:1], "named")
        self._assign("user", self.free("first name")[:1], "named")
        self._assign("item", self._named_items(), "named")
        # A vague name needs values on a scale; a rating that is named outright must be readable.
        ratings = [
            c for c in self.free("rating") if signs[c].weakness < VAGUE or samples[c].on_a_scale
        ]
        numeric = [c for c in ratings if samples[c].numeric]
        best = [c for c in numeric if signs[c].weakness == signs[numeric[0]].weakness]
        counts = [c for c in self.free("count") if samples[c].numeric]
        self._assign("rating", best or counts[:1] or ratings[:1], "named")
        times = [c for c in self.free("time") if not samples[c].clocklike]
        self._assign("time", ([c for c in times if samples[c].timelike] or times)[:1], "named")

    def _named_items(self) -> list[int]:
        """An id beats a title, unless it is a small number with many titles: a line of an order."""
        ids, titles = self.free("item")[:1], self.free("title")[:1]
        if ids and titles:
            numbers, names = self.samples[ids[0]], self.samples[titles[0]]
            pairs = len(set(zip(numbers.cells, names.cells, strict=True)))
            if numbers.on_a_scale and not names.unique and pairs > 2 * numbers.distinct:
                return [*titles, *ids]
        return ids or titles

    def _assume_sides(self) -> None:
        missing = [role for role in SIDES if role not in self.at]
        samples = self.samples
        if missing == ["user"] and self.free("title", "genres") and "rating" not in self.at:
            raise not_ratings(self.name, self.table)
        free = [c for c in self.free(None, "id", "name", "genres") if not samples[c].dated]
        free = self._without_row_numbers(free, len(missing))
        if missing == ["user"] and all(samples[c].distinct <= FEW_KINDS for c in free):
            # Without customers, each order stands for one.
            baskets = [c for c in self.free("other") if names_a_basket(self.table.label(c))]
            free = [c for c in baskets if not samples[c].unique][:1] or free
        if len(missing) == 2 and len(free) > 2 and "rating" not in self.evidence:
            self._assign("rating", self._early_rating(free), "assumed")
        elif len(missing) == 1 and self.table.names and len(free) > 1:
            self._assign(missing[0], self._likely_ids(free), "assumed")
        for role in missing:
            self._assign(role, [c for c in free if c not in self.at.values()][:1], "assumed")
            if role not in self.at:
                raise not_ratings(self.name, self.table, role)

    def _assume_the_rest(self) -> None:
        """By position, but never the rating in a file whose names are understood."""
        samples, names = self.samples, self.table.names
        # Under a header, a column without a name is row numbers, or spill from overlong rows.
        free = self._without_row_numbers([c for c in self.free(None) if not names or names[c]], 0)
        self._assign("time", [c for c in free if samples[c].timelike][:1], "assumed")
        numeric = [c for c in free if samples[c].numeric and not samples[c].timelike]
        numeric = [c for c in numeric if samples[c].distinct > 1] or numeric
        scaled = [c for c in numeric if samples[c].within(PERCENT)]
        if "named" in (self.evidence["user"], self.evidence["item"]):
            varied = [c for c in scaled if samples[c].distinct > 1]
            if varied and "rating" not in self.evidence:
                sums = [c for c in self.free("other") if self.table.label(c).lower() in SUMS]
                raise self._question("rating", varied + [c for c in sums if samples[c].on_a_scale])
            return
        stars = [c for c in scaled if samples[c].within(STARS)]
        self._assign("rating", stars if stars[:1] == numeric[:1] and stars else scaled, "assumed")
        self._assign(
            "rating", [c for c in numeric if samples[c].numbers.min() <= 1000][:1], "assumed"
        )
        later = [c for c in numeric if c > self.at.get("rating", len(samples)) and c not in stars]
        self._assign("time", [] if names else later[:1], "assumed")

    def _assign(self, role: str, columns: list[int], evidence: Evidence) -> None:
        """Several candidates make a question."""
        if columns and role not in self.evidence:
            if len(columns) > 1:
                raise self._question(role, columns)
            self.at[role], self.evidence[role] = columns[0], evidence

    def _likely_ids(self, free: list[int]) -> list[int]:
        samples = self.samples
        if "rating" not in self.at and samples[free[-1]].within(PERCENT):
            free = free[:-1]
        tidy = [c for c in free if samples[c].whole and not samples[c].gappy]
        varied = [c for c in tidy if samples[c].distinct > FEW_KINDS or len(samples[c].cells) < 40]
        signed = [c for c in varied if self.signs[c].role in ("id", "name")]
        return [c for c in signed if not samples[c].unique][:1] or varied or free

    def _without_row_numbers(self, free: list[int], needed: int) -> list[int]:
        if len(free) <= needed or not (self.samples[free[0]].serial and free[0] == self._first):
            return free
        first, names = self.samples[free[0]], self.table.names
        if names:
            named = self.signs[free[0]].role == "id" or not names[free[0]].strip("#")
            return free[1:] if named or (first.rising and not needed) else free
        rating_is_fourth = len(free) > 3 and self.samples[free[3]].within(PERCENT)
        from_zero = first.numbers.min() in (0, 1) or not first.rising
        return free[1:] if not needed or (from_zero and rating_is_fourth) else free

    @property
    def _first(self) -> int:
        return next(c for c, column in enumerate(self.samples) if any(column.cells))

    def _early_rating(self, free: list[int]) -> list[int]:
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
            return sorted(
                (c for c in likely if not samples[c].unique), key=lambda c: samples[c].distinct
            )[:1]
        stars = [c for c in likely if samples[c].within(STARS) and not samples[c].rising]
        return [stars[0], free[2]] if stars and third.whole else []

    def _question(self, role: str, columns: list[int]) -> AmbiguousInputError:
        answers = {}
        for c in columns[:12]:
            examples = some(list(dict.fromkeys(self.samples[c].filled)), 4)[:60]
            answers[f"{self.table.label(c)} ({examples})"] = {f"{role}_column": str(c + 1)}
        if role == "rating":
            answers["None: these are clicks or purchases"] = {"rating_column": NO_COLUMN}
            if len(columns) > 1:
                answers["All: it is a matrix"] = {"layout": "users-in-rows"}
        elif role == "item" and len(columns) > 1 and self.signs[columns[0]].role is None:
            answers["All: each row lists a user's items"] = {"layout": "lists"}
        return AmbiguousInputError(f"Which column holds the {role}?", answers)


def find_column(table: Table, wanted: str | int, role: str) -> int:
    labels = [table.label(column) for column in range(table.width)]
    text = str(wanted).strip()
    if not text.isdecimal():
        for candidates, name in ((labels, text), ([s.lower() for s in labels], text.lower())):
            if name in candidates:
                return candidates.index(name)
    elif 1 <= int(text) <= len(labels):
        return int(text) - 1
    raise InputError(
        f"There is no column {wanted!r} for the {role}. Give a number from 1, or one of: "
        f"{some(labels, 12)}."
    )


def not_ratings(name: str, table: Table, lacking: str = "user") -> InputError:
    labels = some([table.label(column) for column in range(table.width)], 8)
    return InputError(
        f"{name} does not look like ratings by many people: no column for the {lacking} was found "
        f"among {labels}. If there is one, name it (--{lacking}-column). The ratings of one person "
        "are not enough to compare, and a list of titles is added as the items file (--items)."
    )
