"""Follows a plan and never guesses: from a table to ratings, and what it dropped."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import call
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from cf_core.caching import cached_large
from cf_core.data import Floats, Ints, Mask, Ratings, Sparse
from cf_core.data.account import Account, Listing, Sheet
from cf_core.data.events import sorted_events
from cf_core.errors import InputError
from cf_core.parallel import each
from cf_core.reading.cells import NOT_RATED, TICKS, number, opinions
from cf_core.reading.plan import FACTS, LARGEST_RATING, MATRICES, NONE, ROLES, Plan
from cf_core.reading.sources import require_within_limits
from cf_core.reading.table import Coded, Table
from cf_core.text import counted, some

MOST_LISTED = 10_000  # Dropped rows are all counted, but nobody reads a longer list of them.
# Reasons for skipping an entry that other code looks for.
NO_USER = "no user"
NO_ITEM = "no item"
UNREADABLE = "blank or unreadable rating"
BETWEEN_ITEMS = re.compile(r"\s*[,;|]\s*")  # In a cell that holds a basket.
QUESTION = re.compile(r"\b(rate|rating|how|like|score)\b.*[ \[]", re.IGNORECASE)  # In a survey.


@dataclass(frozen=True, eq=False)
class Entries:
    """A user, an item and a value for each entry, from these `rows` (None: one from each).

    `faults` mark the entries that cannot be used, by reason. The first reason that fits counts.
    """

    users: Coded
    items: Coded
    values: Floats
    faults: dict[str, Mask]
    rows: Ints | None = None

    def usable(self) -> Mask:
        return ~np.logical_or.reduce([np.zeros(len(self.values), bool), *self.faults.values()])

    def checked(self) -> Entries:
        """With the faults that any layout can have, and without those that no entry has."""
        faults = self.faults | {
            NO_USER: self.users.equals(""),
            NO_ITEM: self.items.equals(""),
            UNREADABLE: ~((self.values < LARGEST_RATING) & (self.values > -LARGEST_RATING)),
        }
        return replace(self, faults={why: mask for why, mask in faults.items() if mask.any()})


def apply(sheet: Table, plan: Plan, name: str) -> Ratings:
    """The ratings in a sheet, with an account of how they were read."""
    table = sheet.below(plan.header)
    found = entries(table, plan)
    values = found.values
    faults = found.faults | {f"{m:g}, meaning not rated": values == m for m in unrated(plan)}
    if plan.scale and plan.kind == "explicit":
        faults["a rating outside the scale"] = (values < plan.scale[0]) | (values > plan.scale[1])
    found = replace(found, faults=faults)
    keep = found.usable()
    skipped = _skipped(table, found, keep)
    if not keep.any():
        raise InputError(f"{name} has no ratings that can be used. {skipped.note}")

    kept: slice | Ints = slice(None) if keep.all() else np.flatnonzero(keep)  # A slice is no copy.
    rows = kept if found.rows is None else found.rows[kept]
    users, items = found.users.take(kept), found.items.take(kept)
    shown = marked(sheet, plan)
    remarks = _remarks(table, plan, shown, found)
    times = None
    if columns := table.find(plan.time_column):
        times = table.times(*columns, dates=plan.dates)[rows]
        if np.isnan(times).all():
            times = None
            remarks.append("Nothing in the time column could be read as a time.")
    events, followed = sorted_events(users, items, values[kept], times)
    ratings = Ratings.from_events(events, plan.kind or "explicit")
    if cancelled := len(events) - len(followed) - len(ratings):
        remarks.append(f"Left out {counted(cancelled, 'pair')} that returns cancel.")

    facts = {
        fact: commonest(users if fact == "name" else items, table.texts(*columns).take(rows))[0]
        for fact in ("name", *FACTS)
        if (columns := table.find(plan.column(fact)))
    }
    if plan.layout in MATRICES and (asked := shared_question(items.texts.tolist())):
        titles = items.texts.str.removeprefix(asked).str.strip("[]?:- ")
        facts["title"] = pd.Series(titles, items.texts)

    repeats = followed if isinstance(kept, slice) else kept[followed]
    account = Account(
        name,
        plan=plan.options(),
        sheet=shown,
        files=sheet.files,
        remarks=(
            *sheet.remarks,
            *remarks,
            *_lookalikes(ratings.user_ids),
            *_lookalikes(ratings.item_ids),
        ),
        skipped=skipped,
        repeated=_repeated(table, found, repeats, ratings.implicit),
    )
    scale = ratings.scale if ratings.implicit else plan.scale or ratings.scale
    return replace(ratings.with_facts(facts), scale=scale, account=account)


def account_of(ratings: Ratings) -> Account:
    return ratings.account or Account("ratings")


def noting(ratings: Ratings, *remarks: str, **fields: Any) -> Ratings:
    """With more remarks in the account, and other values for its fields."""
    account = account_of(ratings)
    return replace(ratings, account=replace(account, remarks=account.remarks + remarks, **fields))


def unrated(plan: Plan) -> list[float]:
    """The values that mean "not rated"."""
    marks = [0.0] if plan.zeros == "missing" or plan.kind == "implicit" else []
    return marks if plan.missing in (None, NONE) else [*marks, number(str(plan.missing))]


def entries(table: Table, plan: Plan) -> Entries:
    if plan.layout in (*MATRICES, "lists"):
        return _from_grid(table, plan)
    # These are suggested from the entries and don't change them, so the entries are found once.
    return _from_rows(table, replace(plan, kind=None, scale=None, zeros=None, missing=None))


def ignored_rows(table: Table, plan: Plan) -> Mask:
    """Each is a row's number, a user's or an item's name, or `column=text`."""
    ignored = np.zeros(len(table), dtype=bool)
    sides = [columns for c in (plan.user_column, plan.item_column) if (columns := table.find(c))]

    def rows_of(entry: str) -> Mask:
        if entry.isdecimal() and 1 <= int(entry) <= len(table) + table.skip:
            return np.arange(len(table)) == int(entry) - 1 - table.skip
        named = [table.texts(*columns).equals(entry) for columns in sides]
        if np.any(named):
            return np.any(named, axis=0)
        column, is_pair, text = entry.partition("=")
        if is_pair and (columns := table.find(column)):
            return table.texts(*columns).equals(text)
        if "," not in entry:
            raise InputError(f"There is no row {entry!r} to ignore. Give its number or its name.")
        return np.any([rows_of(part.strip()) for part in entry.split(",")], axis=0)

    for entry in set(plan.ignore_rows or ()) - {NONE}:
        ignored |= rows_of(entry)
    return ignored


def free_columns(table: Table, plan: Plan) -> Ints:
    """Those that have no role and are not ignored. In a matrix, or in lists, they hold the data."""
    taken = [*map(plan.column, ROLES), *(plan.ignore_columns or ())]
    return np.setdiff1d(np.arange(table.width), table.find(*taken))


@cached_large
def _from_rows(table: Table, plan: Plan) -> Entries:
    """Those of a long table, or of baskets."""
    user, item, rating = map(table.find, (plan.user_column, plan.item_column, plan.rating_column))
    used = user + item + rating + table.find(plan.time_column, *(plan.ignore_columns or ()))
    if not (user and item) or len(set(used)) < len(used):
        raise InputError("Choose a column for the user and one for the item, and none twice.")
    if len(rating) > 1:
        raise InputError("Choose one column for the rating.")
    readers: tuple[Callable[[], Any], ...] = (
        lambda: table.texts(*user),
        lambda: table.texts(*item),
        lambda: table.numbers(*rating) if rating else np.ones(len(table)),
    )
    users, items, values = each(call, readers)
    if plan.fill_down == "user":
        users = _filled_down(users)
    if plan.fill_down == "item":
        items = _filled_down(items)

    faults = {"being ignored": ignored_rows(table, plan)}
    # A separator inside an unquoted title shifts every later field to the right.
    named = [c + 1 for c, name in enumerate(table.names or []) if name]
    if spill := range(max(table.fields or table.width, max(used) + 1, *named), table.width):
        faults["too many fields"] = ~table.texts(*spill).equals("")
    if table.names and (again := users.equals(table.names[user[0]])).any():
        faults["the header again"] = again & items.equals(table.names[item[0]])
    if plan.layout != "baskets":
        return Entries(users, items, values, faults).checked()

    baskets = [BETWEEN_ITEMS.split(text) for text in items.texts]
    parts, names = pd.factorize(pd.Index(chain.from_iterable(baskets), object))
    split = Sparse.from_counts(list(map(len, baskets)), parts, parts, len(names)).take(items.codes)
    rows = split.owners()
    faults = {why: mask[rows] for why, mask in faults.items()}
    return Entries(
        users.take(rows), Coded(split.indices, names), values[rows], faults, rows
    ).checked()


def _filled_down(column: Coded) -> Coded:
    written = np.where(column.equals(""), 0, np.arange(len(column.codes)))
    return column.take(np.maximum.accumulate(written))


def _from_grid(table: Table, plan: Plan) -> Entries:
    """Those of a matrix, or of lists."""
    codes, texts = table.grid()
    columns = free_columns(table, plan)
    codes = codes[:, columns]
    used = np.flatnonzero(np.bincount(np.r_[0, codes.data]))
    values, empty = np.ones(len(texts)), np.zeros(len(texts), dtype=bool)
    written = pd.Index([texts[code].lower() for code in used], object)
    ticked = written.isin(TICKS) & (plan.kind == "implicit")
    if plan.layout != "lists":
        values[used] = np.where(ticked, 1, opinions(written.tolist()))
        empty = np.isin(values, unrated(plan))
    empty[used] |= written.isin(NOT_RATED) & ~ticked

    if empty[0]:
        filled = codes.tocoo()
    else:  # The commonest cell, which is not stored, is a rating too.
        require_within_limits("The matrix", rows=len(table) * len(columns))
        filled = coo_array(codes.toarray() + 1)
        filled.data -= 1
    rated = ~empty[filled.data]
    rows, places, cells = filled.row[rated], filled.col[rated], filled.data[rated]
    require_within_limits("The matrix", rows=len(rows))

    ignored = ignored_rows(table, plan)
    if label := table.find(plan.label_column):
        down = table.texts(*label).decoded()
    else:  # Rows without labels are numbered, not counting the empty ones.
        has_entries = np.bincount(rows, minlength=len(table)) > 0
        down = pd.Index(np.cumsum(has_entries & ~ignored).astype(str), object)
    if plan.layout == "lists":
        users, items = Coded(rows, down), Coded(cells, pd.Index(texts, object))
    else:
        across = [table.label(c) if table.names else str(n) for n, c in enumerate(columns, 1)]
        users = _told_apart(down, rows, places, cells)
        items = _told_apart(pd.Index(across, object), places, rows, cells)
    if plan.layout == "items-in-rows":
        users, items = items, users
    return Entries(users, items, values[cells], {"being ignored": ignored[rows]}, rows).checked()


def _told_apart(labels: pd.Index, lines: Ints, places: Ints, cells: Ints) -> Coded:
    """Two lines with one label are two people, or items, unless they have the same cells."""
    if labels[labels != ""].is_unique:
        return Coded(lines, labels)
    checksums = np.bincount(lines, np.sin(places + 1.0) * cells).round(6)
    names = labels.tolist()
    seen: dict[str, dict[float, int]] = {}
    for line in np.flatnonzero(checksums):
        namesakes = seen.setdefault(names[line], {})
        nth = namesakes.setdefault(checksums[line], len(namesakes) + 1)
        if names[line] and nth > 1:
            names[line] += f" ({nth})"
    return Coded(lines, pd.Index(names, object))


def commonest(owners: Coded, facts: Coded) -> tuple[pd.Series, float]:
    """Each owner's commonest fact, and the share of its further rows that agree with it."""
    filled = ~(owners.equals("") | facts.equals(""))
    pairs = owners.codes[filled].astype(np.int64) * len(facts.texts) + facts.codes[filled]
    counts = pd.Series(pairs).value_counts()
    best = counts[~(counts.index // len(facts.texts)).duplicated()]
    who, what = np.divmod(best.index, len(facts.texts))
    further = len(pairs) - len(best)
    agreeing = (best.sum() - len(best)) / further if further else 1.0
    return pd.Series(facts.texts[what], owners.texts[who]), agreeing


def shared_question(labels: list[str]) -> str:
    """What "Please rate Alien" and "Please rate Heat" open with."""
    opening = commonprefix(labels) if len(labels) > 3 else ""  # noqa: RUF071
    return opening[: found.end()] if (found := QUESTION.search(opening)) else ""


def marked(sheet: Table, plan: Plan) -> Sheet:
    """The first, the last and some ignored lines, with the role that the plan gives each."""
    table = sheet.below(plan.header)
    ignored = np.flatnonzero(ignored_rows(table, plan)) + table.skip
    every = range(len(sheet))
    picked = np.unique(np.array([*every[:10], *ignored[:6], *every[-2:]], int))
    shown = pd.DataFrame(sheet.cells(picked), picked + 1, np.arange(sheet.width) + 1, dtype=object)
    if sheet.width > 50:
        shown = shown.iloc[:, np.r_[:46, -4:0]]
    rows = {
        row: "header" if str(row) in str(plan.header).split("+") else "ignored"
        for row in shown.index
        if row <= table.skip or row - 1 in ignored
    }
    columns = {c + 1: role for role in ROLES for c in table.find(plan.column(role))}
    if plan.layout in (*MATRICES, "lists"):
        role = "item" if plan.layout == "lists" else "rating"
        columns |= dict.fromkeys((free_columns(table, plan) + 1).tolist(), role)
    names = tuple(table.names or [""] * table.width)
    return Sheet(shown, names, rows, columns, has_names=bool(sheet.names))


def _remarks(table: Table, plan: Plan, sheet: Sheet, found: Entries) -> list[str]:
    """The plan in words."""
    lines = []
    if plan.separator:
        lines.append(f"Read as {plan.separator}-separated text in {plan.encoding}.")
    if plan.sheet:
        lines.append(f"Read the sheet {plan.sheet!r} of a workbook.")
    if plan.layout in MATRICES:
        lines.append(f"Layout: a matrix with {plan.layout.replace('-in-', ' in the ')}.")
    elif plan.layout == "lists":
        lines.append("Layout: a list of items in each row.")
    else:
        roles = (f"{role} = {table.label(c - 1)}" for c, role in sorted(sheet.columns.items()))
        lines.append(f"Columns: {', '.join(roles)}.")
    if plan.fill_down in ("user", "item"):
        lines.append(f"A blank {plan.fill_down} is the one above it, as in merged cells.")
    unused = [c for c in range(table.width) if c + 1 not in sheet.columns]
    if names := [table.label(c) for c in unused if not table.names or table.names[c]]:
        lines.append(f"Ignored: {some(names, 12)}.")
    if plan.kind == "implicit":
        lines.append("Read as implicit data (clicks, purchases or plays).")
    else:
        lines += [f"{mark:g} means “not rated”." for mark in unrated(plan)]
        if plan.scale:
            lines.append("Scale: {:g} to {:g}.".format(*plan.scale))
    if plan.layout in MATRICES and (empty := _unused(found.users) + _unused(found.items)):
        lines.append(f"Left out, as they have no ratings: {some(empty, 12)}.")
    return lines


def _unused(lines: Coded) -> list[str]:
    """The names, as against numbers, of a matrix's empty lines."""
    return [label for label in lines.texts.delete(lines.codes) if label and not label.isdecimal()]


def _lookalikes(ids: pd.Index) -> Iterator[str]:
    """Ids stay as written, but "ada" beside "Ada" is worth a look."""
    if len(ids) <= MOST_LISTED:
        twins = ids[ids.str.casefold().duplicated(keep=False)]
        if listed := some(sorted(twins, key=str.casefold), 6):
            yield f"These differ only in capitals, and were kept apart: {listed}."


def _listed(table: Table, found: Entries, which: Ints, reasons: object) -> pd.DataFrame:
    """The line, the reason and the text of some entries."""
    if found.rows is None:
        texts = [" | ".join(row)[:200] for row in table.cells(which, 12)]
    else:
        texts = list(found.users.take(which).decoded() + " | " + found.items.take(which).decoded())
        which = found.rows[which]
    return pd.DataFrame({"line": table.lines(which), "reason": reasons, "row": texts})


def _repeated(table: Table, found: Entries, which: Ints, summed: bool) -> Listing:
    if not len(which):
        return Listing()
    outcome = "added to the same pair" if summed else "replaced by a later rating"
    rows = _listed(table, found, which[:MOST_LISTED], outcome)
    note = f"{counted(len(which), 'repeated row')} {outcome} (line {some(rows['line'].unique())})."
    return Listing(len(which), rows, note)


def _skipped(table: Table, found: Entries, keep: Mask) -> Listing:
    """Rows with neither a user nor an item are only gaps."""
    faults = found.faults
    gaps = faults.get(NO_USER, False) & faults.get(NO_ITEM, False)
    which = np.flatnonzero(~(keep | gaps))
    if not len(which):
        return Listing()
    reasons = np.select([mask[which] for mask in faults.values()], range(len(faults)))
    counts = dict(zip(faults, np.bincount(reasons, minlength=len(faults)).tolist(), strict=True))
    rows = _listed(table, found, which[:MOST_LISTED], np.take(list(faults), reasons[:MOST_LISTED]))
    causes = "; ".join(
        f"{counts[reason]:,} for {reason} (line {some(lines.unique())})"
        for reason, lines in rows.groupby("reason", sort=False)["line"]
    )
    noun = "row" if found.rows is None else "cell"
    return Listing(len(which), rows, f"Skipped {counted(len(which), noun)}: {causes}.", counts)
