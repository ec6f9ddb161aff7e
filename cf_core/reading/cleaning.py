"""From entries to ratings: which entries are skipped or repeated, and the list of them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.data.account import Decision, Listing, Plan
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.events import sorted_events
from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.cells import Coded
from cf_core.reading.entries import CROWD, Entries
from cf_core.reading.meaning import interpret
from cf_core.reading.options import Options
from cf_core.reading.table import Table
from cf_core.text import counted, some

LARGEST_RATING = 1e12
MOST_LISTED = 10_000
WHOLE = re.compile(r"(0|-?[1-9]\d*)(\.0)?|")


def clean(
    entries: Entries, table: Table, options: Options, name: str
) -> tuple[Ratings, list[Decision], Listing, Listing]:
    """The ratings, what was decided about them, and the rows that were skipped and repeated."""
    users, user_ids = _one_spelling(entries.users)
    items, item_ids = _one_spelling(entries.items)
    values = np.ones(len(users)) if entries.values is None else entries.values
    no_user, no_item = (user_ids == "")[users], (item_ids == "")[items]
    empty = no_user & no_item & (np.isnan(values) | (entries.values is None))
    faults = entries.faults | {
        "no user": no_user,
        "no item": no_item,
        "blank or unreadable rating": ~((values < LARGEST_RATING) & (values > -LARGEST_RATING)),
    }
    faulty = np.logical_or.reduce(list(faults.values()))
    judged = ~empty
    if Plan(entries.decisions)["user_column"].evidence != "assumed" and not faulty.all():
        # Most of a shop's sales may be to walk-ins.
        judged &= ~(no_user | faults.get(CROWD, False))
    if 2 * np.count_nonzero(faulty & judged) > np.count_nonzero(judged) or faulty.all():
        raise _mostly_unusable(faults, judged, entries, table, name)
    seen = pd.Series(values[~faulty] if faulty.any() else values).value_counts().sort_index()
    meaning = interpret(seen, entries, options)
    kind, decisions = meaning.kind, meaning.decisions
    unrated = {f"{mark:g}, meaning not rated": values == mark for mark in meaning.unrated}
    if entries.rows is not None:  # In a matrix, "not rated" is the normal state of a cell.
        empty = np.logical_or.reduce([empty, *unrated.values()])
    faults |= unrated
    if options.scale and kind == "explicit":
        lowest, highest = options.scale
        faults["a rating outside the scale"] = (values < lowest) | (values > highest)
    keep = ~np.logical_or.reduce(list(faults.values()))
    skipped = _skipped(faults, ~keep & ~empty, entries, table)
    if not keep.any():
        raise InputError(f"{name} has no ratings left. {skipped.note}")
    kept: slice | Ints = slice(None) if keep.all() else np.flatnonzero(keep)

    def assembled(times: Floats | None) -> tuple[Ratings, Ints]:
        times = None if times is None else times[kept]
        events, followed = sorted_events(
            (users[kept], user_ids), (items[kept], item_ids), values[kept], times
        )
        return Ratings.from_events(events, kind), followed

    readings = [assembled(times) for times in entries.times] or [assembled(None)]
    ratings, replaced = readings[0]
    if problem := _time_problem([reading for reading, _ in readings]):
        ratings = replace(ratings, times=None, log=None)
        decisions.append(Decision("dates", None, "assumed", problem))
    if cancelled := np.count_nonzero(keep) - len(replaced) - len(ratings):
        note = f"Left out {counted(int(cancelled), 'pair')} that returns cancel."
        decisions.append(Decision("returns", True, "assumed", note))
    if kind == "explicit":
        ratings = replace(ratings, scale=options.scale or ratings.scale)
        note = f"Scale: {ratings.scale[0]:g} to {ratings.scale[1]:g}."
        decisions.append(
            Decision("scale", ratings.scale, "stated" if options.scale else "assumed", note)
        )
    decisions += _lookalikes(ratings.user_ids) + _lookalikes(ratings.item_ids)
    replaced = replaced if isinstance(kept, slice) else kept[replaced]
    return ratings, decisions, skipped, _repeated(replaced, kind, entries, table)


def _one_spelling(ids: Coded) -> Coded:
    """Where all ids are whole numbers and only some end in .0, a spreadsheet has been at them."""
    codes, texts = ids
    ends = texts.str.endswith(".0")
    mixed = ends.any() and not ends[texts != ""].all() and all(map(WHOLE.fullmatch, texts))
    return (codes, texts.str.removesuffix(".0")) if mixed else ids


def _lookalikes(ids: pd.Index) -> list[Decision]:
    """Ids stay as written, but "ada" beside "Ada" is worth a look."""
    if len(ids) > MOST_LISTED:
        return []
    plain = ids.str.normalize("NFKC").str.casefold().str.rstrip(".")
    twins = ids[plain.duplicated(keep=False)][plain[plain.duplicated(keep=False)].argsort()]
    note = f"These differ only in how they are typed, and were kept apart: {some(list(twins), 6)}."
    return [Decision("oddity", list(twins), "assumed", note)] if len(twins) else []


def _time_problem(readings: list[Ratings]) -> str:
    """Dates such as 01/02/2024 have two readings. Neither is picked without asking."""
    if readings[0].times is not None and np.isnan(readings[0].times).all():
        return "Nothing in the time column could be read as a time."
    if len(readings) == 1:
        return ""
    if np.array_equal(readings[0].values, readings[1].values):
        return "The dates could be day first or month first; say which (--dates) to use them."
    raise AmbiguousInputError(
        "Some pairs are rated twice, and the dates can be read in two ways. Is 01/02 the 1st of "
        "February or January 2nd?",
        {"Day first": {"dates": "day-first"}, "Month first": {"dates": "month-first"}},
    )


def _listing(which: Ints, reasons: object, entries: Entries, table: Table) -> pd.DataFrame:
    if entries.rows is None:
        rows = which
        texts = [" | ".join(row)[:200] for row in table.cells(which, 12)]
    else:
        (users, user_ids), (items, item_ids) = entries.users, entries.items
        rows = entries.rows[which]
        texts = list(user_ids[users[which]] + " | " + item_ids[items[which]])
    return pd.DataFrame({"line": table.lines(rows), "reason": reasons, "row": texts})


def _skipped(faults: dict[str, Mask], skipped: Mask, entries: Entries, table: Table) -> Listing:
    if not (count := int(np.count_nonzero(skipped))):
        return Listing()
    which = np.flatnonzero(skipped)[:MOST_LISTED]
    reasons = np.select([mask[which] for mask in faults.values()], list(faults), "")
    rows = _listing(which, reasons, entries, table)
    causes = "; ".join(
        f"{np.count_nonzero(faults[reason] & skipped):,} for {reason} (line {some(list(lines))})"
        for reason, lines in rows.groupby("reason", sort=False)["line"].unique().items()
    )
    return Listing(count, rows, f"Skipped {counted(count, 'row')}: {causes}.")


def _repeated(which: Ints, kind: str, entries: Entries, table: Table) -> Listing:
    if not len(which):
        return Listing()
    outcome = "added to the same pair" if kind == "implicit" else "replaced by a later rating"
    rows = _listing(which[:MOST_LISTED], outcome, entries, table)
    lines = some(list(rows["line"].unique()))
    note = f"{counted(len(which), 'repeated row')} {outcome} (line {lines})."
    return Listing(len(which), rows, note)


def _mostly_unusable(
    faults: dict[str, Mask], filled: Mask, entries: Entries, table: Table, name: str
) -> InputError:
    reason = max(faults, key=lambda fault: np.count_nonzero(faults[fault] & filled))
    which = np.flatnonzero(faults[reason] & filled)[:1]
    if not len(which):
        return InputError(f"{name} has no ratings: its rows are empty.")
    line, _, row = _listing(which, reason, entries, table).iloc[0]
    return InputError(
        f"Most rows of {name} hold no ratings ({reason}), for example line {line}: {row}. "
        "Each needs a user and an item, and any ratings must be numbers on one scale. Check the "
        "separator and the columns (--rating-column)."
    )
