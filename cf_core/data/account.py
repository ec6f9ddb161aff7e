"""The account of how a file was read."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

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
    options: dict[str, Any] = field(default_factory=dict)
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
