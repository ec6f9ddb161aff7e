"""From entries to ratings: which entries are skipped or repeated, and the list of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.data.account import MOST_LISTED, Account
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings, assemble
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.entries import Entries
from cf_core.reading.meaning import interpret
from cf_core.reading.options import Options
from cf_core.reading.table import Table
from cf_core.text import counted, some

LARGEST_RATING = 1e12


def clean(entries: Entries, table: Table, options: Options, account: Account) -> Ratings:
    (users, user_ids), (items, item_ids) = entries.users, entries.items
    values = np.ones(len(users)) if entries.values is None else entries.values
    no_user, no_item = (user_ids == "")[users], (item_ids == "")[items]
    empty = no_user & no_item & (np.isnan(values) | (entries.values is None))
    faults = {
        **entries.faults,
        "no user": no_user,
        "no item": no_item,
        "blank or unreadable rating": ~((values < LARGEST_RATING) & (values > -LARGEST_RATING)),
    }
    faulty = np.logical_or.reduce(list(faults.values()))
    if 2 * np.count_nonzero(faulty & ~empty) > np.count_nonzero(~empty) or faulty.all():
        raise _mostly_unusable(faults, ~empty, entries, table, account)
    meaning = interpret(values, ~faulty, entries, options, account)
    kind, reasons = meaning.kind, faults | meaning.unrated | meaning.invalid
    keep = ~np.logical_or.reduce([faulty, *meaning.unrated.values(), *meaning.invalid.values()])
    if entries.rows is not None:  # In a matrix, "not rated" is the normal state of a cell.
        empty = np.logical_or.reduce([empty, *meaning.unrated.values()])
    _list_skipped(reasons, ~keep & ~empty, entries, table, account)
    if not keep.any():
        raise InputError(f"{account.name} has no ratings left: {account.notes[-1]}")
    kept: slice | Ints = slice(None) if keep.all() else np.flatnonzero(keep)

    def assembled(times: Floats | None) -> tuple[Ratings, Ints]:
        times = None if times is None else times[kept]
        return assemble((users[kept], user_ids), (items[kept], item_ids), values[kept], times, kind)

    readings = [assembled(times) for times in entries.times] or [assembled(None)]
    ratings, replaced = _one_reading(readings, account), readings[0][1]
    _list_repeats(
        replaced if isinstance(kept, slice) else kept[replaced], kind, entries, table, account
    )
    if kind == "implicit" and (returned := ratings.values <= 0).any() and (values < 0).any():
        ratings = ratings.subset(~returned)
        ratings = replace(ratings, scale=(float(ratings.values.min()), ratings.scale[1]))
        account.notes.append(
            f"Left out {counted(int(returned.sum()), 'pair')} that returns cancel."
        )
    if options.scale and kind == "explicit":
        ratings = replace(ratings, scale=(float(options.scale[0]), float(options.scale[1])))
    if kind == "explicit":
        account.notes.append(f"Scale: {ratings.scale[0]:g} to {ratings.scale[1]:g}.")
    return ratings


def _one_reading(readings: list[tuple[Ratings, Ints]], account: Account) -> Ratings:
    """Dates such as 01/02/2024 have two readings. Neither is picked without asking."""
    first = readings[0][0]
    if first.times is not None and np.isnan(first.times).all():
        account.time_problem = "Nothing in the time column could be read as a time."
    elif len(readings) == 1:
        return first
    elif np.array_equal(first.values, readings[1][0].values):
        account.time_problem = (
            "The dates could be day first or month first; say which (--dates) to use them."
        )
    else:
        raise AmbiguousInputError(
            "Some pairs are rated twice, and the dates can be read in two ways. Is 01/02 the 1st "
            "of February or January 2nd?",
            "Answer with --dates day-first or --dates month-first.",
            {"Day first": {"dates": "day-first"}, "Month first": {"dates": "month-first"}},
        )
    account.notes.append(account.time_problem)
    return replace(first, times=None)


def _listing(which: Ints, reasons: object, entries: Entries, table: Table) -> pd.DataFrame:
    if entries.rows is None:
        rows, texts = which, [" | ".join(row[:12])[:200] for row in table.cells(which)]
    else:
        (users, user_ids), (items, item_ids) = entries.users, entries.items
        rows, texts = (
            entries.rows[which],
            list(user_ids[users[which]] + " | " + item_ids[items[which]]),
        )
    return pd.DataFrame({"line": table.lines(rows), "reason": reasons, "row": texts})


def _reasons(faults: dict[str, Mask], which: Ints) -> object:
    return np.select([mask[which] for mask in faults.values()], list(faults), "")


def _list_skipped(
    faults: dict[str, Mask], skipped: Mask, entries: Entries, table: Table, account: Account
) -> None:
    account.skipped = int(np.count_nonzero(skipped))
    if account.skipped:
        which = np.flatnonzero(skipped)[:MOST_LISTED]
        rows = account.skipped_rows = _listing(which, _reasons(faults, which), entries, table)
        causes = "; ".join(
            f"{np.count_nonzero(faults[reason] & skipped):,} for {reason} (line "
            f"{some(list(lines))})"
            for reason, lines in rows.groupby("reason", sort=False)["line"]
        )
        account.notes.append(f"Skipped {counted(account.skipped, 'row')}: {causes}.")


def _list_repeats(which: Ints, kind: str, entries: Entries, table: Table, account: Account) -> None:
    account.repeated = len(which)
    if len(which):
        outcome = "added to the same pair" if kind == "implicit" else "replaced by a later rating"
        account.repeated_rows = _listing(which[:MOST_LISTED], outcome, entries, table)
        lines = some(account.repeated_rows["line"].tolist())
        account.notes.append(f"{counted(len(which), 'repeated row')} {outcome} (line {lines}).")


def _mostly_unusable(
    faults: dict[str, Mask], filled: Mask, entries: Entries, table: Table, account: Account
) -> InputError:
    reason = max(faults, key=lambda name: np.count_nonzero(faults[name] & filled))
    which = np.flatnonzero(faults[reason] & filled)[:1]
    if not len(which):
        return InputError(f"{account.name} has no ratings: its rows are empty.")
    line, _, row = _listing(which, reason, entries, table).iloc[0]
    return InputError(
        f"Most rows of {account.name} cannot be used ({reason}), for example line {line}: {row}. "
        "Ratings must be numbers. Check the separator and the columns (--rating-column)."
    )
