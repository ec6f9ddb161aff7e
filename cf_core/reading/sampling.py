"""What a column looks like, judged from some of its cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.reading.cells import CLOCK, NOT_RATED, looks_like_date, opinion
from cf_core.reading.table import Table

SAMPLE_CELLS = 3000
STARS, PERCENT = 10, 100  # The tops of the usual scales.


@dataclass(frozen=True)
class Sample:
    """Some cells of one column."""

    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in NOT_RATED]

    @cached_property
    def numbers(self) -> Floats:
        values = np.array([opinion(cell) for cell in self.filled], dtype=float)
        return values[np.isfinite(values)]

    @property
    def words(self) -> list[str]:
        """The distinct cells that are filled, and yet no numbers."""
        return [cell for cell in dict.fromkeys(self.filled) if np.isnan(opinion(cell))]

    @property
    def numeric(self) -> bool:
        return 2 * len(self.numbers) > len(self.filled)

    @property
    def worded(self) -> bool:
        """Text throughout, as against a stray word among numbers."""
        return len(self.filled) >= min(len(self.cells), 3) and not len(self.numbers)

    @property
    def wordy(self) -> bool:
        return bool(self.filled) and not self.numeric

    @property
    def on_a_scale(self) -> bool:
        return self.numeric and self.within(PERCENT)

    @property
    def serial(self) -> bool:
        """Whole numbers that hardly repeat, as row numbers and ids of rows are."""
        return self.numeric and self.whole and self.unique

    @property
    def rising(self) -> bool:
        return bool((np.diff(self.numbers) > 0).all())

    @property
    def dated(self) -> bool:
        """Dates in words or with marks, which cannot be ids."""
        return not self.numeric and self.timelike

    @property
    def whole(self) -> bool:
        return bool((self.numbers % 1 == 0).all())

    @property
    def unique(self) -> bool:
        return self.distinct >= 0.9 * len(self.cells)

    @property
    def distinct(self) -> int:
        return len(set(self.filled))

    @property
    def gappy(self) -> bool:
        return len(self.filled) < 0.9 * len(self.cells)

    @property
    def top(self) -> float:
        return float(self.numbers.max(initial=0))

    @property
    def clocklike(self) -> bool:
        """Times of day without a date."""
        return 2 * sum(bool(CLOCK.fullmatch(cell)) for cell in self.filled) > len(self.filled)

    @cached_property
    def timelike(self) -> bool:
        if self.numeric:
            return bool(np.median(self.numbers) > 1e7)
        return 2 * sum(map(looks_like_date, self.filled)) > len(self.filled)

    def within(self, bound: float) -> bool:
        """Numbers up to `bound` in size, but for the odd slip or total."""
        strays = int(np.count_nonzero(np.abs(self.numbers) > bound))
        return (self.numeric or not self.filled) and 25 * strays <= len(self.numbers)


def sample(table: Table, skip: int = 0) -> list[Sample]:
    """Each column at the first rows and at rows spread over the rest, less any empty rows."""
    count = max(SAMPLE_CELLS // max(table.width, 1) // 2, 10)
    spread = np.linspace(skip, max(len(table) - 1, skip), count).astype(int)
    rows = [row for row in table.cells(np.union1d(skip + np.arange(count), spread)) if any(row)]
    return [Sample([row[column] for row in rows]) for column in range(table.width)]
