"""The record of how a file was read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Listing:
    """How many rows something befell, and the first of them: `line`, `reason` and `row`."""

    count: int = 0
    rows: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["line", "reason", "row"])
    )
    note: str = ""
    reasons: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def joined(parts: list[Listing]) -> Listing:
        rows = pd.concat([part.rows for part in parts if len(part.rows)] or [parts[0].rows])
        note = " ".join(part.note for part in parts if part.note)
        return Listing(sum(part.count for part in parts), rows, note)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Some `cells` of a file, and the roles of its `rows` and `columns`.

    All are numbered from 1. With `has_names`, the `names` are no row of the file, as in Parquet.
    """

    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    names: tuple[str, ...] = ()
    rows: dict[int, str] = field(default_factory=dict)
    columns: dict[int, str] = field(default_factory=dict)
    has_names: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    """`options` are those that were given, and the `plan` has all that were followed.

    `by_position` says that no name told users from items. `repeatable` says whether reading `name`
    with `options` gives exactly these ratings again. `parts` are the sources, if several were
    given, and `files` has the name of each file that was read by its digest.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, Any] = field(default_factory=dict)
    sheet: Sheet = field(default_factory=Sheet)
    titles: Sheet | None = None
    remarks: tuple[str, ...] = ()
    skipped: Listing = field(default_factory=Listing)
    repeated: Listing = field(default_factory=Listing)
    by_position: bool = False
    built_in: bool = False
    repeatable: bool = True
    parts: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        return list(filter(None, [*self.remarks, self.skipped.note, self.repeated.note]))

    @property
    def skipped_rows(self) -> pd.DataFrame:
        return self.skipped.rows

    @property
    def repeated_rows(self) -> pd.DataFrame:
        return self.repeated.rows

    @property
    def swap(self) -> dict[str, Any]:
        """The options that exchange users and items."""
        turned = {"users-in-rows": "items-in-rows", "items-in-rows": "users-in-rows"}
        layout = self.plan.get("layout", "")
        options = {"layout": turned.get(layout, layout), **side_columns(self.plan, swapped=True)}
        return options if layout in ("long", *turned) else {}

    def without_folders(self) -> Account:
        """For showing to others, who need not know where the files lie."""
        options = {n: Path(v).name if n == "items" else v for n, v in self.options.items()}
        parts = tuple(Path(part).name for part in self.parts)
        return replace(self, name=Path(self.name).resolve().name, options=options, parts=parts)

    def __repr__(self) -> str:
        return "\n".join([self.name, *self.notes])


def side_columns(plan: dict[str, Any], swapped: bool = False) -> dict[str, Any]:
    """The options that say where the users and the items are."""
    users, items = plan.get("user_column"), plan.get("item_column")
    if swapped:
        users, items = items, users
    return {"user_column": users, "item_column": items}
