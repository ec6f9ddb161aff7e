"""What each column looks like, from its name and some of its cells, and the plan so far."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cf_core.caching import cached
from cf_core.data import Floats
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.apply import commonest, free_columns
from cf_core.reading.cells import NOT_RATED, opinion, read_name
from cf_core.reading.plan import NONE, Plan
from cf_core.reading.table import Coded, Table
from cf_core.text import some

SAMPLE_CELLS = 2000  # Enough to tell ids from ratings, at the same cost for any file.
STARS = 10  # The top of the usual small scales,
PERCENT = 100  # and of the largest.
PLACEHOLDERS = (99, 999, 9999, -99, -999, -9999)  # What surveys write for "no answer".
WIDE = 7  # This many columns on one scale are not one rating with a few facts about it.
CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?", re.IGNORECASE)
DATE = re.compile(
    r"\d{1,4}([./-])\d{1,2}\1\d{1,4}(?!\d)|(\w{3,9},? )?(\d{1,2}[ -])?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -](\d{1,2},? )?\d{2,4}\b",
    re.IGNORECASE,
)
# What titles and product codes have, and people's names do not.
TITLE = re.compile(
    r"\((18|19|20)\d\d\)$|^(The|An?|Les|Der|Die|Das) | (of|the|and|in|to) |\w: \w|, The\b|\w[!?]$"
    r"|^B0[0-9A-Z]{8}$|^97[89]\d{10}$"  # Amazon's codes, and ISBNs
)


@dataclass(frozen=True, eq=False)
class Cells:
    """Some cells of the column at a `position`, and what `names.read_name` makes of its label."""

    cells: list[str]
    position: int = 0
    label: str = ""
    role: str | None = None
    firm: bool = False
    word: str = ""
    is_id: bool = False

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in NOT_RATED]

    @cached_property
    def numbers(self) -> Floats:
        values = np.array([opinion(cell) for cell in self.filled], dtype=float)
        return values[np.isfinite(values)]

    @property
    def numeric(self) -> bool:
        return 2 * len(self.numbers) > len(self.filled)

    @property
    def worded(self) -> bool:
        return bool(self.filled) and not self.numeric and not self.mostly(DATE)

    @property
    def whole(self) -> bool:
        return not (self.numbers % 1).any()

    @property
    def distinct(self) -> int:
        return len(set(self.filled))

    @property
    def unique(self) -> bool:
        return self.distinct >= 0.9 * len(self.cells)

    @property
    def rising(self) -> bool:
        """As row numbers are."""
        return self.numeric and self.whole and self.unique and all(np.diff(self.numbers) > 0)

    @property
    def gappy(self) -> bool:
        return len(self.filled) < 0.9 * len(self.cells)

    @property
    def varied(self) -> bool:
        """As ids are. Five values or fewer, in many rows, are a category."""
        return self.whole and (len(self.cells) < 40 or self.distinct > 5)

    @property
    def timelike(self) -> bool:
        return bool(np.median(self.numbers) > 1e7) if self.numeric else self.mostly(DATE)

    @property
    def titled(self) -> float:
        """Titles have years and small words, and differ in length; names have one word or two."""
        labels = list(dict.fromkeys(self.filled))[:100] or [""]
        marked = np.mean([bool(TITLE.search(text)) for text in labels])
        several = np.mean([bool(re.search(r"\w\w \w*[^\W\d]{2}", text)) for text in labels])
        mixed = min(several, 1 - several) / 2 if len(labels) > 5 else 0
        return float(max(marked, mixed))

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        first = self.filled[:40]
        return 2 * sum(bool(pattern.match(cell)) for cell in first) > len(first)

    def within(self, bound: float) -> bool:
        """Numbers up to `bound` in size, but for the odd slip or total."""
        return self.numeric and bool(np.mean(np.abs(self.numbers) > bound) <= 0.04)


@cached
def sample(table: Table) -> list[Cells]:
    """Each column at the first rows and at rows spread over the rest, less any empty rows."""
    count = max(SAMPLE_CELLS // max(table.width, 1) // 2, 15)
    spread = np.linspace(0, max(len(table) - 1, 0), count).astype(int)
    rows = [row for row in table.cells(np.union1d(np.arange(count), spread)) if any(row)]
    return [
        Cells([row[c] for row in rows], c, label, *read_name(label))
        for c, label in enumerate(table.names or [""] * table.width)
    ]


class Suggestion:
    """A `plan` that grows from what was `stated`. `called` is a name's word for the values."""

    def __init__(self, table: Table, stated: Plan, name: str) -> None:
        self.table = table
        self.plan = self.stated = stated
        self.name = name
        self.columns = sample(table)
        self.called: str | None = None

    def settle(self, **options: Any) -> None:
        self.plan = self.plan.otherwise(**options)

    def at(self, role: str) -> list[Cells]:
        return [self.columns[c] for c in self.table.find(self.plan.column(role))]

    def free(self, *roles: str | None) -> list[Cells]:
        """The filled columns without a role yet, whose names suggest one of these."""
        free = [self.columns[c] for c in free_columns(self.table, self.plan)]
        return [column for column in free if column.role in roles and any(column.cells)]

    def texts(self, *columns: Cells) -> Coded:
        return self.table.texts(*(column.position for column in columns))

    def tells(self, first: list[Cells], second: Cells) -> bool:
        """Whether rows that agree in the first columns mostly agree in the second."""
        return commonest(self.texts(*first), self.texts(second))[1] > 0.6

    def choose(self, role: str, columns: list[Cells], **others: dict[str, Any]) -> None:
        """One candidate settles a role, and several make a question."""
        if self.plan.column(role) is not None:
            return
        option = f"{role}_column"
        answers = {
            f"{role.capitalize()}s in {self.table.label(c.position)}": {option: self._spelled(c)}
            for c in columns[:5]
        } | others
        if len(answers) > 1:
            raise AmbiguousInputError(f"Which column holds the {role}?", answers)
        self.settle(**next(iter(answers.values()), {option: NONE}))

    def ignore(self, axis: str, plain: list[Any]) -> None:
        """Adds to what is stated, unless that says `none`."""
        option = f"ignore_{axis}"
        given = getattr(self.plan, option) or ()
        if plain and NONE not in given:
            self.plan = Plan.of(self.plan.options() | {option: (*given, *plain)})

    def doubt(self, names: list[str], **lines: list[Any]) -> None:
        """Asks whether to ignore some rows or columns, unless such have been stated."""
        asked = [name for name in lines if lines[name] and name not in self.stated.options()]
        if asked:
            without = {name: tuple(map(str, lines[name])) for name in asked}
            keeping = {name: (NONE, *self.plan.options().get(name, ())) for name in asked}
            raise AmbiguousInputError(
                f"Should {some(names)} be left out?",
                {f"Without {some(names)}": without, f"With {some(names)}": keeping},
            )

    def _spelled(self, column: Cells) -> str:
        """By number. A first name goes with the last name, and a date with the time of day."""
        partners = self.free("last name") if column.role == "first name" else []
        partners += [c for c in self.free("time") if column.mostly(DATE) and c.mostly(CLOCK)]
        return "+".join(str(c.position + 1) for c in [column, *partners[:1]])


def not_ratings(name: str, why: str) -> InputError:
    return InputError(
        f"{name} does not look like ratings by many people: {why}. The ratings of one person are "
        "not enough to compare, and a list of titles is added as the items file (--items). "
        "Otherwise, name the columns (--user-column, --item-column) or the layout (--layout)."
    )
