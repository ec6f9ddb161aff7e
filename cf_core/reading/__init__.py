"""Reads ratings as people really save them, or asks.

`formats` turns the source into a table, `suggest` completes the `Plan`, and `apply` follows it.
Where `suggest` meets a choice, each answer is tried, and the readings that differ are offered.
A second file, of test ratings, pairs, predictions or lists, is read by the plan of the first.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import hash as fingerprint
from scipy import sparse

from cf_core.data import SIDES, Ratings
from cf_core.data.account import side_columns
from cf_core.data.times import are_dates
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.parallel import report
from cf_core.reading import stored
from cf_core.reading.apply import UNREADABLE, account_of, apply, entries, noting
from cf_core.reading.cells import role_of, side_of
from cf_core.reading.formats import in_memory, open_table
from cf_core.reading.plan import MAIN_ROLES, MATRICES, NONE, Plan
from cf_core.reading.several import first_known, joined, open_together, plan_for_more
from cf_core.reading.sources import held, name_of
from cf_core.reading.suggest import begin, suggest
from cf_core.reading.suggest.columns import Suggestion, not_ratings
from cf_core.reading.table import Table
from cf_core.reading.titles import OPTIONS, with_titles
from cf_core.text import counted, some

type Options = dict[str, Any]
type Read = Callable[[Options], Ratings]

MOST_ANSWERS = 12  # Each costs a read, and nobody compares more.
STILL_OPEN = {"scale", "min_per_user", "min_per_item"}  # Once ratings have been read
FEWEST_TO_JUDGE = 10  # Fewer ratings are an exercise, which may have any shape.

# What other tools call the column of values in the files that they write.
VALUE_NAMES = {
    "prediction": re.compile(r"(?<![a-z])(pred|estimat|est$|forecast)|hat$", re.IGNORECASE),
    "rank": re.compile(r"rank|position|place", re.IGNORECASE),
}


def read_ratings(
    source: Any, *, items: Any = None, like: Ratings | None = None, **options: Any
) -> Ratings:
    """Ratings from a file or from Python. What is stated is obeyed, and the rest is suggested.

    Args:
        source: A path (file, folder or archive), an open file, a DataFrame or a matrix;
            a project; or a list of any of these and of `Ratings`, which are read as one set.
        items: A file of titles. By default, any that lies beside the ratings in a folder or a zip.
        like: For a test file, the training ratings, whose plan it follows.
        **options: The fields of `Plan`, such as `user_column=2` or `scale=(1, 5)`.

    Returns:
        The ratings. Their `account` has the whole plan, and the rows that were dropped.

    Raises:
        AmbiguousInputError: If there are several readings. Its `answers` have the options for each.
        InputError: If there is none.
    """
    stated = Plan.of(options)
    sources = list(map(held, source if isinstance(source, list | tuple) else [source]))
    if not sources:
        raise InputError("Give at least one file.")
    sources = [stored.read(each)[0] if stored.is_project(each) else each for each in sources]
    has_sets = any(isinstance(each, Ratings) for each in sources)
    read = (
        _adder(sources, held(items), stated)
        if has_sets
        else _reader(sources, held(items), like, stated)
    )
    try:
        ratings = read({})
    except AmbiguousInputError as doubt:
        ratings = read(_only_answer(read, doubt))
    finally:
        del read  # It holds the table, whose memory Arrow would keep.
        pa.default_memory_pool().release_unused()
    if len(sources) > 1:
        names = [account_of(s).name if isinstance(s, Ratings) else name_of(s) for s in sources]
        ratings = noting(ratings, name=name_of(names), parts=tuple(names))
    return filtered(ratings, stated.min_per_user or 1, stated.min_per_item or 1)


def filtered(ratings: Ratings, per_user: int, per_item: int) -> Ratings:
    """Without the users and items that have too few ratings."""
    if max(per_user, per_item) <= 1:
        return ratings
    kept, account = ratings.at_least(per_user, per_item), account_of(ratings)
    least = {"min_per_user": per_user, "min_per_item": per_item}
    least = {name: max(n, account.options.get(name, 1)) for name, n in least.items() if n > 1}
    dropped = counted(len(ratings) - len(kept), ratings.noun)
    return noting(
        kept,
        f"Left out {dropped} of users and items that have too few.",
        options=account.options | least,
        plan=account.plan | least,
        repeatable=account.repeatable,
        files=account.files,
    )


def _adder(sources: list[Any], items: Any, given: Plan) -> Read:
    """Reads any files by the plan of the ratings among the `sources`, and joins them all."""
    sets = [each for each in sources if isinstance(each, Ratings)]
    files = [each for each in sources if not isinstance(each, Ratings)]
    about_titles = set() if items is None else set(OPTIONS.values())
    if not files and (extra := given.options().keys() - about_titles - STILL_OPEN):
        raise InputError(
            f"These ratings have been read already, so {some(sorted(extra))} cannot change."
        )

    def read(answers: Options) -> Ratings:
        stated = replace(given, **answers)
        scale, parts = stated.scale or account_of(sets[0]).options.get("scale"), sets
        remarks: tuple[str, ...] = ()
        beside = None
        if files:
            earlier = joined(sets, scale) if len(sets) > 1 else sets[0]
            plan, name = plan_for_more(earlier, stated), name_of(files)
            sheet, beside = open_together(files, plan, earlier)
            remarks = sheet.remarks
            if sheet.width:
                new = apply(sheet, suggest(sheet, replace(plan, header="no"), name, False), name)
                parts = [new, earlier] if sources[0] is files[0] else [earlier, new]
        if len(parts) == 1 and items is None and not (remarks or stated.scale):
            return parts[0]
        ratings = noting(
            joined(parts, scale),
            options=stated.options() | ({"scale": scale} if scale else {}) | _items_option(items),
            repeatable=all(account_of(s).repeatable for s in sets)
            and not any(map(in_memory, files)),
        )
        ratings = noting(ratings, *(r for r in remarks if r not in account_of(ratings).remarks))
        if items is None and beside is None:
            return ratings
        titled = with_titles(ratings, beside if items is None else items, stated)
        return replace(titled, catalog=first_known([titled.catalog, ratings.catalog]))

    return read


def _items_option(items: Any) -> Options:
    return {} if items is None else {"items": name_of(items)}


def _reader(sources: list[Any], items: Any, like: Ratings | None, given: Plan) -> Read:
    """Reads with further options, and opens the files only once for the same form."""
    name, source = name_of(sources), sources[0]
    more = _items_option(items)
    opened = lru_cache(1)(partial(open_together, sources))

    def read(answers: Options) -> Ratings:
        report("Reading", 0.0)
        plan = stated = replace(given, **answers)
        beside = None
        if like is None:
            form = Plan(plan.encoding, plan.separator, plan.sheet, given.header, given.layout)
            sheet, beside = opened(form)
        else:
            sheet, plan = _open_like(sources, stated, like)
        catalog = beside if items is None else items
        if catalog is not None:
            plan = replace(plan, title_column=NONE, genres_column=NONE, year_column=NONE)
        if sparse.issparse(source):  # It has been turned the right way, and listed entry by entry.
            plan = replace(plan, layout="long")
        report("Reading", 0.4)
        plan = suggest(sheet, plan, name, scaled=like is None)
        report("Reading", 0.7)
        ratings = apply(sheet, plan, name)
        ratings = noting(
            ratings, options=stated.options() | more, repeatable=not any(map(in_memory, sources))
        )
        if like is None and not (given.user_column or given.item_column or given.layout):
            ratings = _checked(ratings, stated)
        try:
            return ratings if catalog is None else with_titles(ratings, catalog, stated)
        except InputError as error:
            if more or isinstance(error, AmbiguousInputError):
                raise
            return noting(ratings, f"No titles: {error}")  # Nobody asked for these titles.

    return read


def _checked(ratings: Ratings, stated: Plan) -> Ratings:
    """Whether what was suggested looks like ratings, once it has been read whole."""
    account = account_of(ratings)
    name, sheet = account.name, account.sheet
    if account.skipped.reasons.get(UNREADABLE, 0) > len(ratings) and not stated.rating_column:
        raise InputError(
            f"Most of {name} holds no ratings. {account.skipped.note} Ratings must be numbers on "
            "one scale. Check the separator and the columns (--rating-column)."
        )
    users = some(ratings.examples("user"))
    judged = len(ratings) >= FEWEST_TO_JUDGE
    named = {role for c, role in sheet.columns.items() if side_of(sheet.names[c - 1])}
    is_list = judged or ratings.implicit or ratings.n_items == len(ratings) > 2
    if ratings.n_users == len(ratings) and is_list and not named.issuperset(SIDES):
        raise not_ratings(name, f"none of the users ({users}) has two")
    if account.plan["layout"] != "long" or stated.user_column:
        return ratings
    as_read = {"As it is": side_columns(account.plan)}
    repeats = account.repeated.count / (len(ratings) + account.repeated.count)
    may_repeat = (ratings.implicit or ratings.times is not None) and (named or ratings.n_users > 5)
    if judged and ratings.n_users == 1:
        raise AmbiguousInputError(f"All of {name} is by one person ({users}). Is it?", as_read)
    if judged and repeats > 0.4 and not may_repeat:
        raise AmbiguousInputError(
            f"Do {repeats:.0%} of the rows repeat a user and an item?", as_read
        )
    return noting(ratings, by_position=not named)


class Reading(NamedTuple):
    """Where some answers lead. `result` is the same for two readings only if all they give is."""

    doubts: tuple[AmbiguousInputError, ...]
    label: str
    options: Options
    result: str


def _only_answer(read: Read, doubt: AmbiguousInputError) -> Options:
    """The options of the one reading that works. If several do, they are put as a question."""
    errors: list[InputError] = []
    found: dict[str, Reading] = {}
    for reading in _readings(read, doubt, {}, errors):
        found.setdefault(reading.result, reading)
    if not found:
        raise errors[0] from None
    doubts = [doubt for reading in found.values() for doubt in reading.doubts]
    if len(found) == 1 and all(len(doubt.answers) > 1 for doubt in doubts):
        return next(iter(found.values())).options
    question = " ".join(list(dict.fromkeys(doubt.question for doubt in doubts))[:3])
    answers = {reading.label: reading.options for reading in found.values()}
    raise AmbiguousInputError(question, answers) from None


def _readings(
    read: Read, doubt: AmbiguousInputError, so_far: Options, errors: list[InputError]
) -> Iterator[Reading]:
    """Tries each answer, and those to any further question. Failures are added to `errors`."""
    for label, answer in doubt.answers.items():
        options = so_far | answer
        try:
            ratings = read(options)
        except AmbiguousInputError as further:
            most = max(MOST_ANSWERS // len(doubt.answers), 2)
            for found in islice(_readings(read, further, options, errors), most):
                yield found._replace(doubts=(doubt, *found.doubts), label=f"{label}. {found.label}")
        except InputError as error:
            errors.append(error)
        else:
            texts = "\n".join([*ratings.user_ids, *ratings.item_ids, *ratings.titles, ratings.kind])
            arrays = ratings.users, ratings.items, ratings.values, ratings.times, ratings.scale
            result = fingerprint((texts, arrays))
            yield Reading((doubt,), f"{label}: {_preview(ratings)}", options, result)


def _preview(ratings: Ratings) -> str:
    """What an answer gives, in a line."""
    text = counted(len(ratings), ratings.noun)
    if np.ptp(ratings.values):
        text += f" from {ratings.values.min():g} to {ratings.values.max():g}"
    text += ", " + " and ".join(
        f"{counted(len(ratings.ids(side)), side)} ({some(ratings.examples(side))})"
        for side in SIDES
    )
    if ratings.times is not None and are_dates(ratings.times):
        text += f", up to {np.datetime64(int(np.nanmax(ratings.times)), 's').astype('M8[D]')}"
    return text


def _open_like(sources: list[Any], stated: Plan, like: Ratings) -> tuple[Table, Plan]:
    """With what was decided for `like`. Its columns carry over unless this file has other names."""
    earlier = account_of(like)
    before, names = Plan(**earlier.plan), earlier.sheet.names
    try:
        sheet = open_together(sources, stated)[0]
    except AmbiguousInputError:
        sheet = open_together(
            sources, stated.otherwise(encoding=before.encoding, sheet=before.sheet)
        )[0]
    stated = stated.otherwise(sheet=sheet.form.get("sheet"))
    if sheet.form.get("encoding", "").startswith("utf"):
        stated = stated.otherwise(encoding=sheet.form["encoding"])
    if given := {n: earlier.plan[n] for n in ("encoding", "separator") if n in earlier.options}:
        with suppress(InputError):  # What had to be stated for one file may not fit the other.
            tried = open_together(sources, stated.otherwise(**given))[0]
            sheet = tried if tried.width > 1 else sheet

    first = sheet.cells(np.arange(1), 10)[0] if len(sheet) else []
    if sheet.width < 10 and all(any(cell in like.ids(side) for cell in first) for side in SIDES):
        stated = stated.otherwise(header="no")
    table = begin(sheet, stated, name_of(sources)).table
    plan = stated.otherwise(zeros=before.zeros, missing=before.missing, dates=before.dates)
    plan = plan.otherwise(kind=like.kind, scale=earlier.options.get("scale"))
    if before.layout in MATRICES and table.width > 4:
        return sheet, plan.otherwise(layout=before.layout)
    if before.layout != "long":
        return sheet, plan

    same = table.width == len(names) and tuple(table.names or names) == names
    for role in MAIN_ROLES:
        own = [c for c, its in earlier.sheet.columns.items() if its == role]
        labels = [names[c - 1] for c in own]
        if same or (role in SIDES and not (table.names or any(names)) and max(own) <= 2):
            plan = plan.otherwise(**{f"{role}_column": "+".join(map(str, own)) or NONE})
        elif own and all(label and label in (table.names or ()) for label in labels):
            plan = plan.otherwise(**{f"{role}_column": "+".join(labels)})
    return sheet, plan


def read_pairs(source: Any, like: Ratings, values: str | None = None) -> pd.DataFrame:
    """The `user`, the `item` and any `time` of every row, in the file's order.

    With `values`, also the `prediction` or the `rank`; `attrs` then has that column's own `name`.
    """
    source, name = held(source), name_of(source)
    try:
        sheet, plan = _open_like([source], Plan(), like)
        plan = replace(plan, layout="long", rating_column=NONE, kind=None, ignore_rows=NONE)
        plan = suggest(sheet, plan.otherwise(fill_down=NONE), name)
    except AmbiguousInputError as doubt:
        raise InputError(
            f"{name} is unclear. {doubt.plain} Save it in UTF-8, with the columns user and item, "
            "and any dates as 2024-03-01."
        ) from None
    table = sheet.below(plan.header)
    found = entries(table, plan)
    pairs = pd.DataFrame({"user": found.users.decoded(), "item": found.items.decoded()})
    blank = (pairs == "").to_numpy()
    if (halves := np.flatnonzero(blank.sum(axis=1) == 1)).size:
        raise InputError(f"Line {table.lines(halves)[0]} of {name} lacks a user or an item.")
    if values:
        column = _column_of(values, Suggestion(table, plan, name))
        pairs[values] = table.numbers(column)
        pairs.attrs["name"] = table.label(column)
    if columns := table.find(plan.time_column):
        pairs["time"] = table.times(*columns, dates=plan.dates)
    return pairs[~blank.all(axis=1)].reset_index(drop=True)


def _column_of(values: str, guess: Suggestion) -> int:
    """Never by position: the true rating often stands before the prediction."""
    table, others = guess.table, guess.free(None, "rating", "count", "other", "item")
    numeric = [c for c in others if c.numeric and (c.label or not table.names)]
    for found in (
        [c for c in others if c.label.lower() == values],
        [c for c in numeric if VALUE_NAMES[values].search(c.label)],
        [c for c in numeric if c.label.lower() != "rating"] or numeric,
    ):
        if len(found) == 1:
            return found[0].position
    labels = some([table.label(c) for c in range(table.width)], 12)
    raise InputError(
        f"It is not clear which column of {guess.name} holds the {values}: it has {labels}. "
        f"Call that column “{values}”."
    )


def read_items(source: Any, like: Ratings) -> list[str]:
    """The item ids in a file: those of the column that has the most known ones."""
    table = open_table(held(source), Plan(), of_titles=True)[0]
    columns = [table.texts(column).decoded().unique() for column in range(table.width)]
    ids = max(columns, key=lambda texts: texts.isin(like.all_items).sum())
    if not ids.isin(like.all_items).any():
        raise InputError(
            f"{name_of(source)} has no {like.words.item}'s id, such as {like.item_ids[0]!r}."
        )
    is_heading = not table.names and ids[0] not in like.all_items and role_of(ids[0])
    return list(filter(None, ids[bool(is_heading) :]))
