"""Reads ratings as people really save them, or asks.

`formats` turns the source into a table, `suggest` completes the `Plan`, and `apply` follows it.
Where `suggest` meets a choice, each answer is tried, and the readings that differ are offered.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from joblib import hash as fingerprint
from scipy import sparse

from cf_core.data import Ratings
from cf_core.data.account import Account
from cf_core.data.times import are_dates
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.parallel import report
from cf_core.reading.apply import UNREADABLE, apply
from cf_core.reading.formats import in_memory, open_table
from cf_core.reading.names import side_of
from cf_core.reading.pairs import open_like
from cf_core.reading.plan import NONE, Plan
from cf_core.reading.sources import held, name_of
from cf_core.reading.suggest import suggest
from cf_core.reading.suggest.columns import not_ratings
from cf_core.reading.titles import with_titles
from cf_core.text import counted, some

MOST_ANSWERS = 12
FEWEST_TO_JUDGE = 10
Options = dict[str, Any]
Read = Callable[[Options], Ratings]


def read_ratings(
    source: Any, *, items: Any = None, like: Ratings | None = None, **options: Any
) -> Ratings:
    """Ratings from a path (file, folder or archive), an open file, a DataFrame or a matrix.

    `items` is a file of titles, and `options` are the fields of `Plan`. A test file is read `like`
    its training ratings. The result's `account` has the whole plan and what it dropped. A file that
    can be read in several ways raises `AmbiguousInputError`, with the options for each.
    """
    stated = Plan.of(options)
    read = _reader(held(source), held(items), like, stated)
    try:
        ratings = read({})
    except AmbiguousInputError as doubt:
        ratings = read(_only_answer(read, doubt))
    finally:
        del read
        pa.default_memory_pool().release_unused()
    return filtered(ratings, stated.min_per_user or 1, stated.min_per_item or 1)


def filtered(ratings: Ratings, per_user: int, per_item: int) -> Ratings:
    """Without the users and items that have too few ratings."""
    if max(per_user, per_item) <= 1:
        return ratings
    kept, account = ratings.at_least(per_user, per_item), ratings.account or Account("ratings")
    least = {"min_per_user": per_user, "min_per_item": per_item}
    least = {name: max(n, account.options.get(name, 1)) for name, n in least.items() if n > 1}
    dropped = counted(len(ratings) - len(kept), ratings.noun)
    note = f"Left out {dropped} of users and items that have too few."
    options, plan = account.options | least, account.plan | least
    return _noting(kept, note, options=options, plan=plan, repeatable=account.repeatable)


def _reader(source: Any, items: Any, like: Ratings | None, given: Plan) -> Read:
    """Reads with further options, and opens the file only once for the same form."""
    name, more = name_of(source), {} if items is None else {"items": name_of(items)}
    opened = lru_cache(1)(partial(open_table, source))

    def read(answers: Options) -> Ratings:
        report("Reading", 0.0)
        plan = stated = replace(given, **answers)
        if like is None:
            form = Plan(plan.encoding, plan.separator, plan.sheet, layout=given.layout)
            sheet, beside = opened(form)
        else:
            (sheet, plan), beside = open_like(source, stated, like), None
        catalog = beside if items is None else items
        if catalog is not None:
            plan = replace(plan, title_column=NONE, genres_column=NONE, year_column=NONE)
        if sparse.issparse(source):  # It has been turned the right way, and listed entry by entry.
            plan = replace(plan, layout="long")
        report("Reading", 0.4)
        plan = suggest(sheet, plan, name, scaled=like is None)
        report("Reading", 0.7)
        ratings = apply(sheet, plan, name)
        ratings = _noting(
            ratings, options=stated.options() | more, repeatable=not in_memory(source)
        )
        if like is None and not (given.user_column or given.item_column or given.layout):
            ratings = _checked(ratings, stated)
        try:
            return ratings if catalog is None else with_titles(ratings, catalog, stated)
        except InputError as error:
            if more or isinstance(error, AmbiguousInputError):
                raise
            return _noting(ratings, f"No titles: {error}")  # Nobody asked for these titles.

    return read


def _checked(ratings: Ratings, stated: Plan) -> Ratings:
    """Whether what was suggested looks like ratings, once it has been read whole."""
    account = ratings.account or Account("")
    name, users, judged = (
        account.name,
        some(ratings.examples("user")),
        len(ratings) >= FEWEST_TO_JUDGE,
    )
    named = {
        role for c, role in account.sheet.columns.items() if side_of(account.sheet.names[c - 1])
    }
    if account.skipped.reasons.get(UNREADABLE, 0) > len(ratings) and not stated.rating_column:
        raise InputError(
            f"Most of {name} holds no ratings. {account.skipped.note} Ratings must be numbers on "
            "one scale. Check the separator and the columns (--rating-column)."
        )
    is_list = judged or ratings.implicit or ratings.n_items == len(ratings) > 2
    if ratings.n_users == len(ratings) and is_list and not {"user", "item"} <= named:
        raise not_ratings(name, f"none of the users ({users}) has two")
    if account.plan["layout"] != "long" or stated.user_column:
        return ratings
    as_read = {"As it is": {n: account.plan[n] for n in ("user_column", "item_column")}}
    repeats = account.repeated.count / (len(ratings) + account.repeated.count)
    may_repeat = (ratings.implicit or ratings.times is not None) and (named or ratings.n_users > 5)
    if judged and ratings.n_users == 1:
        raise AmbiguousInputError(f"All of {name} is by one person ({users}). Is it?", as_read)
    if judged and repeats > 0.4 and not may_repeat:
        raise AmbiguousInputError(
            f"Do {repeats:.0%} of the rows repeat a user and an item?", as_read
        )
    return _noting(ratings, by_position=not named)


def _noting(ratings: Ratings, *remarks: str, **facts: Any) -> Ratings:
    account = ratings.account or Account("ratings")
    return replace(ratings, account=replace(account, remarks=account.remarks + remarks, **facts))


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
            yield Reading(
                (doubt,),
                f"{label}: {_preview(ratings)}",
                options,
                str(fingerprint((texts, arrays))),
            )


def _preview(ratings: Ratings) -> str:
    values = (
        ""
        if ratings.values.max() == ratings.values.min()
        else f" from {ratings.values.min():g} to {ratings.values.max():g}"
    )
    sides = (
        f"{counted(len(ratings.ids(side)), side)} ({some(ratings.examples(side))})"
        for side in ("user", "item")
    )
    text = f"{counted(len(ratings), ratings.noun)}{values}, {' and '.join(sides)}"
    if ratings.times is None or not are_dates(ratings.times):
        return text
    return f"{text}, up to {np.datetime64(int(np.nanmax(ratings.times)), 's').astype('M8[D]')}"
