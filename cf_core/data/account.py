"""The account of how a file was read."""

from dataclasses import dataclass, field

import pandas as pd

from cf_core.reading.options import Options

MOST_LISTED = 10_000


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame({"line": [], "reason": [], "row": []})


@dataclass(eq=False, repr=False)
class Account:
    """Each step of the reader writes down what it decided.

    `roles` maps a role to a column's number. `swap` holds the options that exchange users and items
    if no name settled which is which. The two tables list up to `MOST_LISTED` rows each.
    """

    name: str
    options: Options = field(default_factory=Options)
    built_in: bool = False
    items_name: str | None = None
    notes: list[str] = field(default_factory=list)
    first_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    columns: list[str] = field(default_factory=list)
    roles: dict[str, int] = field(default_factory=dict)
    swap: dict[str, str] = field(default_factory=dict)
    skipped: int = 0
    skipped_rows: pd.DataFrame = field(default_factory=_no_rows)
    repeated: int = 0
    repeated_rows: pd.DataFrame = field(default_factory=_no_rows)
    time_problem: str = ""
    placeholder: float | None = None
    has_header: bool = False
    # Whether reading `name` with `options` gives exactly the ratings that carry this account.
    repeatable: bool = True

    def __repr__(self) -> str:
        return "\n".join([self.name, *self.notes])


def some(values: list[object], most: int = 5) -> str:
    return ", ".join(map(str, values[:most])) + (", …" if len(values) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
