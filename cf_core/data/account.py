"""The record of how a file was read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

Evidence = Literal["stated", "named", "assumed"]
ROLES = ("user", "item", "rating", "time")
NO_COLUMN = "none"


@dataclass(frozen=True)
class Decision:
    """A reading option's `value`: stated by the user, named in the file, or only assumed."""

    option: str
    value: Any
    evidence: Evidence
    note: str = ""


@dataclass(frozen=True)
class Plan:
    """Everything that was decided about a file, in order."""

    decisions: tuple[Decision, ...] = ()

    def __getitem__(self, option: str) -> Decision:
        found = (decision for decision in reversed(self.decisions) if decision.option == option)
        return next(found, Decision(option, None, "named"))

    @property
    def roles(self) -> dict[str, int]:
        """For a long table, each role's column, counted from 1."""
        columns = {role: self[f"{role}_column"].value for role in ROLES}
        return {role: number for role, number in columns.items() if isinstance(number, int)}

    @property
    def swap(self) -> dict[str, str]:
        """The options that exchange users and items."""
        if roles := self.roles:
            return {"user_column": str(roles["item"]), "item_column": str(roles["user"])}
        layouts = {"users-in-rows": "items-in-rows", "items-in-rows": "users-in-rows"}
        other = layouts.get(self["layout"].value)
        return {"layout": other} if other else {}

    @property
    def sides_assumed(self) -> bool:
        """Whether it is only a guess which are the users and which the items."""
        options = ("user_column", "item_column") if self.roles else ("layout",)
        return bool(self.swap) and all(self[option].evidence == "assumed" for option in options)

    @property
    def settled(self) -> bool:
        """Whether names, or the user, settled all that a person could check at a glance."""
        options = ("layout", "user_column", "item_column", "rating_column", "kind", "oddity")
        return all(self[option].evidence != "assumed" for option in options)


@dataclass(frozen=True, eq=False)
class Listing:
    """How many rows something befell, and the first of them: `line`, `reason` and `row`."""

    count: int = 0
    rows: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["line", "reason", "row"])
    )
    note: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    """`options` are those given, and `columns` the file's own names, or empty ones.

    `repeatable` says whether reading `name` with `options` gives exactly these ratings again.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    plan: Plan = Plan()
    columns: tuple[str, ...] = ()
    first_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    skipped: Listing = field(default_factory=Listing)
    repeated: Listing = field(default_factory=Listing)
    built_in: bool = False
    repeatable: bool = True

    @property
    def notes(self) -> list[str]:
        notes = [decision.note for decision in self.plan.decisions]
        return list(filter(None, [*notes, self.skipped.note, self.repeated.note]))

    @property
    def skipped_rows(self) -> pd.DataFrame:
        return self.skipped.rows

    @property
    def repeated_rows(self) -> pd.DataFrame:
        return self.repeated.rows

    def without_folders(self) -> "Account":
        """For showing to others, who need not know where the files lie."""
        name = Path(self.name).resolve().name
        options = self.options
        decisions = self.plan.decisions
        if path := options.get("items"):
            options = options | {"items": Path(path).name}
            decisions = tuple(
                replace(d, note=d.note.replace(path, options["items"])) for d in decisions
            )
        return replace(self, name=name, options=options, plan=Plan(decisions))

    def __repr__(self) -> str:
        return "\n".join([self.name, *self.notes])
