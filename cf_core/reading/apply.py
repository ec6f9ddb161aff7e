"""Follows a plan and never guesses: from a table to ratings, and what it dropped."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Mask, Ratings, Sparse
from cf_core.data.account import Account, Listing, Sheet
from cf_core.data.events import sorted_events
from cf_core.errors import InputError
from cf_core.parallel import each
from cf_core.reading import cells
from cf_core.reading.cells import NOT_RATED, TICKS, Coded
from cf_core.reading.plan import MATRICES, NONE, Plan
from cf_core.reading.sources import require_within_limits
from cf_core.reading.table import Table
from cf_core.text import counted, some

LARGEST_RATING = 1e12
MOST_LISTED = 10_000
ROLES = ("user", "item", "rating", "time", "name", "title", "genres", "year")
IGNORED, NO_USER, UNREADABLE = "being ignored", "no user", "blank or unreadable rating"
BETWEEN_ITEMS = re.compile(r"\s*[,;|]\s*")
QUESTION = re.compile(r"\b(rate|rating|how|like|score)\b.*[ \[]", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Entries:
    """A user, an item and a value for each entry, from these `rows` (None: one from each).

    `faults` mark the entries that cannot be used, by reason.
    """

    users: Coded
    items: Coded
    values: Floats
    rows: Ints | None = None
    faults: dict[str, Mask] = field(default_factory=dict)

    def usable(self) -> Mask:
        return ~np.logical_or.reduce([np.zeros(len(self.values), bool), *self.faults.values()])

    def of_rows(self, column: np.ndarray) -> np.ndarray:
        return column if self.rows is None else column[self.rows]


def apply(sheet: Table, plan: Plan, name: str) -> Ratings:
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
    kept: slice | Ints = slice(None) if keep.all() else np.flatnonzero(keep)
    users, items = ((codes[kept], ids) for codes, ids in (found.users, found.items))
    times = None
    if table.find(plan.time_column):
        times = found.of_rows(cells.times(table, plan.time_column, plan.dates))[kept]
        times = None if np.isnan(times).all() else times
    events, followed = sorted_events(users, items, values[kept], times)
    ratings = Ratings.from_events(events, plan.kind or "explicit")
    facts = {
        fact: commonest(users if fact == "name" else items, (found.of_rows(codes)[kept], texts))[0]
        for fact in ROLES[4:]
        if (columns := table.find(plan.column(fact)))
        for codes, texts in [cells.texts(table, *columns)]
    }
    if plan.layout in MATRICES and (asked := shared_question(items[1].tolist())):
        facts["title"] = pd.Series(items[1].str.removeprefix(asked).str.strip("[]?:- "), items[1])
    outcome = "added to the same pair" if ratings.implicit else "replaced by a later rating"
    again = followed if isinstance(kept, slice) else kept[followed]
    repeats = _listing(table, found, again[:MOST_LISTED], outcome)
    where = some(list(repeats["line"].unique()))
    note = f"{counted(len(again), 'repeated row')} {outcome} (line {where})." * bool(len(again))
    shown = marked(sheet, plan)
    remarks = _remarks(table, plan, shown)
    if plan.layout in MATRICES:
        lines = (
            ids[np.bincount(codes, minlength=len(ids)) == 0]
            for codes, ids in (found.users, found.items)
        )
        if unused := [
            label for labels in lines for label in labels if label and not label.isdecimal()
        ]:
            remarks.append(f"Left out, as they have no ratings: {some(unused, 12)}.")
    if cancelled := len(events) - len(followed) - len(ratings):
        remarks.append(f"Left out {counted(cancelled, 'pair')} that returns cancel.")
    if times is None and table.find(plan.time_column):
        remarks.append("Nothing in the time column could be read as a time.")
    account = Account(
        name,
        plan=plan.options(),
        sheet=shown,
        remarks=(*remarks, *_lookalikes(ratings.user_ids), *_lookalikes(ratings.item_ids)),
        skipped=skipped,
        repeated=Listing(len(again), repeats, note),
    )
    scale = ratings.scale if ratings.implicit else plan.scale or ratings.scale
    return replace(ratings.with_facts(facts), scale=scale, account=account)


def unrated(plan: Plan) -> list[float]:
    zero = plan.zeros == "missing" or plan.kind == "implicit"
    return [0.0] * zero + [cells.number(str(plan.missing))] * (plan.missing not in (None, NONE))


def entries(table: Table, plan: Plan) -> Entries:
    found = _from_grid(table, plan) if plan.layout in (*MATRICES, "lists") else _long(table, plan)
    faults = {
        IGNORED: found.of_rows(ignored_rows(table, plan)),
        **found.faults,
        NO_USER: among(found.users, ""),
        "no item": among(found.items, ""),
        UNREADABLE: ~((found.values < LARGEST_RATING) & (found.values > -LARGEST_RATING)),
    }
    return replace(found, faults={why: mask for why, mask in faults.items() if mask.any()})


def among(column: Coded, text: str) -> Mask:
    return np.isin(column[0], np.flatnonzero(column[1] == text), kind="sort")


def ignored_rows(table: Table, plan: Plan) -> Mask:
    """Each is a row's number, a user's or an item's name, or `column=text`."""
    ignored = np.zeros(len(table), dtype=bool)
    sides = [columns for c in (plan.user_column, plan.item_column) if (columns := table.find(c))]

    def rows_of(entry: str) -> Mask:
        if entry.isdecimal() and 1 <= int(entry) <= len(table) + table.skip:
            return np.arange(len(table)) == int(entry) - 1 - table.skip
        named = [among(cells.texts(table, *columns), entry) for columns in sides]
        if np.any(named):
            return np.any(named, axis=0)
        column, is_pair, text = entry.partition("=")
        if is_pair and (columns := table.find(column)):
            return among(cells.texts(table, *columns), text)
        if "," not in entry:
            raise InputError(f"There is no row {entry!r} to ignore. Give its number or its name.")
        return np.any([rows_of(part.strip()) for part in entry.split(",")], axis=0)

    for entry in set(plan.ignore_rows or ()) - {NONE}:
        ignored |= rows_of(entry)
    return ignored


def ignored_columns(table: Table, plan: Plan) -> list[int]:
    return [column for entry in plan.ignore_columns or () for column in table.find(entry)]


def value_columns(table: Table, plan: Plan) -> Ints:
    """Those of a matrix, or of lists."""
    others = [c for role in ROLES for c in table.find(plan.column(role))]
    return np.setdiff1d(np.arange(table.width), [*others, *ignored_columns(table, plan)])


def _long(table: Table, plan: Plan) -> Entries:
    user, item, rating = (table.find(plan.column(role)) for role in ROLES[:3])
    used = [*user, *item, *rating, *table.find(plan.time_column), *ignored_columns(table, plan)]
    if not (user and item) or len(set(used)) < len(used):
        raise InputError("Choose a column for the user and one for the item, and none twice.")
    if len(rating) > 1:
        raise InputError("Choose one column for the rating.")
    readers: list[Callable[[], Any]] = [
        partial(cells.texts, table, *user),
        partial(cells.texts, table, *item),
    ]
    readers += [partial(cells.numbers, table, *rating) if rating else partial(np.ones, len(table))]
    users, items, values = each(lambda read: read(), readers)
    if plan.fill_down in ("user", "item"):
        codes, texts = users if plan.fill_down == "user" else items
        written = np.where((texts != "")[codes], np.arange(len(codes)), 0)
        filled = codes[np.maximum.accumulate(written)], texts
        users, items = (filled, items) if plan.fill_down == "user" else (users, filled)
    faults = {}
    # A separator inside an unquoted title shifts every later field to the right.
    named = [c + 1 for c, name in enumerate(table.names or []) if name]
    spill = range(max(table.fields or table.width, max(used) + 1, *named), table.width)
    if spill:
        faults["too many fields"] = ~among(cells.texts(table, *spill), "")
    if table.names and (again := among(users, table.names[user[0]])).any():
        faults["the header again"] = again & among(items, table.names[item[0]])
    if plan.layout != "baskets":
        return Entries(users, items, values, faults=faults)
    baskets = [BETWEEN_ITEMS.split(text) for text in items[1]]
    parts, names = pd.factorize(pd.Index([part for basket in baskets for part in basket], object))
    split = Sparse.from_counts(list(map(len, baskets)), parts, parts, len(names)).take(items[0])
    rows = split.owners()
    faults = {why: mask[rows] for why, mask in faults.items()}
    return Entries((users[0][rows], users[1]), (split.indices, names), values[rows], rows, faults)


def _from_grid(table: Table, plan: Plan) -> Entries:
    codes, texts = cells.grid(table)
    columns = value_columns(table, plan)
    codes = codes[:, columns]
    used = np.flatnonzero(np.bincount(np.r_[0, codes.data]))
    values, empty = np.ones(len(texts)), np.zeros(len(texts), dtype=bool)
    written = pd.Index([texts[code].lower() for code in used], object)
    ticked = written.isin(TICKS) & (plan.kind == "implicit")
    if plan.layout != "lists":
        values[used] = np.where(ticked, 1, cells.opinions(written.tolist()))
        empty = np.isin(values, unrated(plan))
    empty[used] |= written.isin(NOT_RATED) & ~ticked
    if empty[0]:
        filled = codes.tocoo()
    else:  # The commonest cell is a rating too.
        require_within_limits("The matrix", rows=len(table) * len(columns))
        filled = coo_array(codes.toarray() + 1)
        filled.data -= 1
    rated = ~empty[filled.data]
    rows, places, found = filled.row[rated], filled.col[rated], filled.data[rated]
    require_within_limits("The matrix", rows=len(rows))
    if label := table.find(plan.label_column):
        of_rows, labels = cells.texts(table, *label)
        down = labels[of_rows]
    else:  # Rows without labels are numbered, not counting the empty ones.
        counts = np.bincount(rows, minlength=len(table)) * ~ignored_rows(table, plan)
        down = pd.Index(np.cumsum(counts > 0).astype(str), object)
    if plan.layout == "lists":
        return Entries((rows, down), (found, pd.Index(texts, object)), values[found], rows)
    across = [table.label(c) if table.names else str(n) for n, c in enumerate(columns, 1)]
    sides = [
        (rows, _told_apart(down, rows, np.sin(places + 1.0) * found)),
        (places, _told_apart(pd.Index(across, object), places, np.sin(rows + 1.0) * found)),
    ]
    users, items = sides if plan.layout == "users-in-rows" else sides[::-1]
    return Entries(users, items, values[found], rows)


def _told_apart(labels: pd.Index, lines: Ints, marks: Floats) -> pd.Index:
    """Two lines with one label are two people, or items, unless their `marks` add up alike."""
    if labels[labels != ""].is_unique:
        return labels
    sums = pd.Series(np.bincount(lines, marks, len(labels)).round(6))
    nth = sums[sums != 0].groupby(labels[sums != 0]).transform(lambda own: pd.factorize(own)[0] + 1)
    nth = nth.reindex(sums.index, fill_value=1).astype(int)
    return labels.where(
        (nth == 1) | (labels == ""), labels + " (" + nth.astype(str).to_numpy(object) + ")"
    )


def commonest(owners: Coded, facts: Coded) -> tuple[pd.Series, float]:
    """Each owner's commonest fact, and the share of its further rows that agree with it."""
    filled = ((facts[1] != "")[facts[0]]) & (owners[1] != "")[owners[0]]
    pairs = owners[0][filled].astype(np.int64) * len(facts[1]) + facts[0][filled]
    counts = pd.Series(pairs).value_counts()
    who, what = np.divmod(counts.index.to_numpy(), len(facts[1]))
    first = ~pd.Index(who).duplicated()
    further = len(pairs) - first.sum()
    agreeing = (counts[first].sum() - first.sum()) / further if further else 1.0
    return pd.Series(facts[1][what[first]], owners[1][who[first]]), agreeing


def shared_question(labels: list[str]) -> str:
    """What "Please rate Alien" and "Please rate Heat" open with."""
    opening = commonprefix(labels) if len(labels) > 3 else ""  # noqa: RUF071
    return opening[: found.end()] if (found := QUESTION.search(opening)) else ""


@cached
def _shown(sheet: Table, ignored: tuple[int, ...]) -> pd.DataFrame:
    rows = np.unique([*range(10), *ignored, *range(len(sheet))[-2:]])
    rows = rows[rows < len(sheet)]
    shown = pd.DataFrame(sheet.cells(rows), rows + 1, np.arange(sheet.width) + 1, dtype=object)
    return shown.iloc[:, np.unique(np.r_[:46, -4:0] % sheet.width)] if sheet.width else shown


def marked(sheet: Table, plan: Plan) -> Sheet:
    """The first, the last and some ignored lines, with the role that the plan gives each."""
    table = sheet.below(plan.header)
    ignored = np.flatnonzero(ignored_rows(table, plan)) + table.skip
    shown = _shown(sheet, tuple(ignored[:6]))
    header = [int(row) for row in str(plan.header).split("+") if row.isdecimal()]
    rows = {
        row: "header" if row in header else "ignored"
        for row in shown.index
        if row <= table.skip or row - 1 in ignored
    }
    columns = {c + 1: role for role in ROLES for c in table.find(plan.column(role))}
    if plan.layout in (*MATRICES, "lists"):
        role = "item" if plan.layout == "lists" else "rating"
        columns |= dict.fromkeys((value_columns(table, plan) + 1).tolist(), role)
    names = tuple(table.names or [""] * table.width)
    return Sheet(shown, names, rows, columns, has_names=bool(sheet.names))


def _remarks(table: Table, plan: Plan, sheet: Sheet) -> list[str]:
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
        return [*lines, "Read as implicit data (clicks, purchases or plays)."]
    lines += [f"{mark:g} means “not rated”." for mark in unrated(plan)]
    return lines + (["Scale: {:g} to {:g}.".format(*plan.scale)] if plan.scale else [])


def _lookalikes(ids: pd.Index) -> list[str]:
    """Ids stay as written, but "ada" beside "Ada" is worth a look."""
    names = ids.tolist() if len(ids) <= MOST_LISTED else []
    twins = ids[: len(names)][pd.Index([n.casefold() for n in names], object).duplicated(False)]
    listed = some(sorted(twins, key=str.casefold), 6)
    return [f"These differ only in capitals, and were kept apart: {listed}."] * bool(listed)


def _listing(table: Table, found: Entries, which: Ints, reasons: object) -> pd.DataFrame:
    if found.rows is None:
        texts = [" | ".join(row)[:200] for row in table.cells(which, 12)]
    else:
        (users, user_ids), (items, item_ids) = found.users, found.items
        texts = list(user_ids[users[which]] + " | " + item_ids[items[which]])
    lines = table.lines(which if found.rows is None else found.rows[which])
    return pd.DataFrame({"line": lines, "reason": reasons, "row": texts})


def _skipped(table: Table, found: Entries, keep: Mask) -> Listing:
    """Rows with neither a user nor an item are only gaps."""
    which, faults = np.flatnonzero(~keep), found.faults
    if NO_USER in faults and "no item" in faults:
        which = which[~(faults[NO_USER] & faults["no item"])[which]]
    if not len(which):
        return Listing()
    reasons = np.select([mask[which] for mask in faults.values()], range(len(faults)))
    counts = dict(zip(faults, np.bincount(reasons, minlength=len(faults)).tolist(), strict=True))
    rows = _listing(
        table, found, which[:MOST_LISTED], np.array(list(faults))[reasons[:MOST_LISTED]]
    )
    causes = "; ".join(
        f"{counts[reason]:,} for {reason} (line {some(list(lines))})"
        for reason, lines in rows.groupby("reason", sort=False)["line"].unique().items()
    )
    noun = "row" if found.rows is None else "cell"
    return Listing(len(which), rows, f"Skipped {counted(len(which), noun)}: {causes}.", counts)
