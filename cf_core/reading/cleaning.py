"""From entries to ratings: what the values mean, and which entries are skipped or repeated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.arrays import Floats, Ints, Mask
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.ratings import Ratings, assemble
from cf_core.reading.account import MOST_LISTED, Account, counted, some
from cf_core.reading.cells import number
from cf_core.reading.entries import Entries
from cf_core.reading.options import NO_COLUMN, Options
from cf_core.reading.table import Table

LARGEST_RATING = 1e12
USUAL_PLACEHOLDERS = (99, 999, 9999, -99, -999, -9999)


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
    kind, unrated = _interpret(values, ~faulty, entries, options, account)
    keep = ~np.logical_or.reduce([faulty, *unrated.values()])
    if entries.rows is not None:  # In a matrix, "not rated" is the normal state of a cell.
        empty |= np.logical_or.reduce(
            [np.zeros_like(keep), *(m for r, m in unrated.items() if "not rated" in r)]
        )
    _list_skipped({**faults, **unrated}, ~keep & ~empty, entries, table, account)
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
    if options.scale and kind == "explicit":
        ratings = replace(ratings, scale=(float(options.scale[0]), float(options.scale[1])))
    if kind == "explicit":
        account.notes.append(f"Scale: {ratings.scale[0]:g} to {ratings.scale[1]:g}.")
    return ratings


def _interpret(
    values: Floats, usable: Mask, entries: Entries, options: Options, account: Account
) -> tuple[str, dict[str, Mask]]:
    """The kind of data, and the entries whose value means that there is no rating."""
    if entries.values is None and options.kind == "explicit":
        raise InputError("Explicit ratings need a rating column. Name it with --rating-column.")
    seen = pd.Series(values if usable.all() else values[usable]).value_counts().sort_index()
    counts_named = options.kind == "implicit" or (entries.counts and options.kind is None)
    unrated: dict[str, Mask] = {}
    if options.missing is not None:
        placeholder = number(str(options.missing))
    else:
        placeholder = (
            np.nan
            if counts_named
            or (
                options.scale
                and options.scale[1] >= seen.index[-1]
                and options.scale[0] <= seen.index[0]
            )
            else _placeholder(seen)
        )
    if placeholder in seen.index:
        unrated[f"{placeholder:g} means not rated"] = values == placeholder
        seen = seen.drop(placeholder)
        account.notes.append(
            f"{placeholder:g} was taken to mean “not rated”."
            + f" To keep it, use --missing {NO_COLUMN}." * (options.missing is None)
        )
    if options.zeros == "missing" or (
        options.scale and not options.scale[0] <= 0 <= options.scale[1]
    ):
        unrated["0 means not rated"] = values == 0
        if 0 in seen.index:
            account.notes.append("0 was taken to mean “not rated”.")
            seen = seen.drop(0.0)
    why = "" if options.kind else _why_implicit(seen, entries, options)
    kind = options.kind or ("implicit" if why else "explicit")
    if kind == "implicit":
        account.notes.append(f"Read as implicit data (clicks, purchases or plays){why}.")
        if entries.values is not None and len(seen) > 1:
            unrated["0 means not rated"] = values == 0
            unrated["a negative count"] = values < 0
    elif options.scale:
        unrated["outside the scale"] = (values < options.scale[0]) | (values > options.scale[1])
    elif len(seen) > 3 and (stray := _far_outside(seen)) is not None:
        account.notes.append(
            f"The rating {stray:g} lies far outside the others. If it is a slip, set the scale."
        )
    if kind == "explicit" and options.zeros is None and 0 in seen.index and len(seen) > 2:
        gapless = entries.full_matrix and not unrated.keys() - {"outside the scale"}
        if gapless or 2 * seen[0.0] > seen.sum():
            raise AmbiguousInputError(
                f"{seen[0.0] / seen.sum():.0%} of the values are 0. Is zero a score, or does it "
                "mean “not rated”?",
                "Answer with --zeros score or --zeros missing.",
                {
                    "Zero means not rated": {"zeros": "missing"},
                    "Zero is a score": {"zeros": "score"},
                },
            )
    return kind, unrated


def _far_outside(seen: pd.Series) -> float | None:
    values = seen.index.to_numpy()
    for end, neighbor, rest in ((-1, -2, values[:-1]), (0, 1, values[1:])):
        gap = abs(values[end] - values[neighbor])
        if gap >= 10 and gap > 2 * np.ptp(rest):
            return float(values[end])
    return None


def _placeholder(seen: pd.Series) -> float:
    """A value that stands for "not rated", given how often each value is `seen`; or NaN."""
    if len(seen) < 3:
        return np.nan
    if len(seen) > 3 and seen.index[0] == -1 and seen.index[1] >= 0.5:
        return -1.0
    stray = _far_outside(seen)
    if stray is None:
        return np.nan
    frequent = len(seen) > 3 and seen[stray] >= max(3, 0.01 * seen.sum())
    return stray if frequent or stray in USUAL_PLACEHOLDERS else np.nan


def _why_implicit(seen: pd.Series, entries: Entries, options: Options) -> str:
    if entries.values is None:
        return ", as there is no rating column"
    if options.scale or seen.empty:
        return ""
    if entries.counts:
        return ", as the column's name says that it holds counts"
    if len(seen) == 1:
        return ", as every value is the same"
    seen = seen[seen.index != 0]
    values = seen.index.to_numpy()
    median = values[np.searchsorted(seen.cumsum(), seen.sum() / 2)]
    whole = (values % 1 == 0).all() and values[0] > 0
    has_tail = len(values) > 3 and values[-1] > max(100, 4 * median) and values[-2] > 10
    return ", as the values are whole numbers with a long tail" if whole and has_tail else ""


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
            f"{reason} (line {some(group['line'].tolist())})"
            for reason, group in rows.groupby("reason", sort=False)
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
