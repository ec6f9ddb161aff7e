"""The roles in a table with one rating in each row, and the rows that are none."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cf_core.data import SIDES
from cf_core.data.account import side_columns
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.parallel import each
from cf_core.reading.apply import BETWEEN_ITEMS
from cf_core.reading.cells import NOT_RATED, is_summary
from cf_core.reading.plan import FACTS, NONE
from cf_core.reading.suggest.columns import (
    CLOCK,
    DATE,
    PERCENT,
    STARS,
    Cells,
    Suggestion,
    not_ratings,
)
from cf_core.reading.table import Coded

# A column of events is told by the first; those of the second kind are no sign of interest.
EVENT = re.compile(r"view|click|cart|purchase|buy|like|play|transaction", re.IGNORECASE)
UNDOING = re.compile(r"dislike|unlike|remove|thumbs.?down", re.IGNORECASE)
NO_RATING = {"Every row is a click or a purchase": {"rating_column": NONE}}


def suggest(guess: Suggestion) -> None:
    times = [c for c in guess.free("time") if not c.mostly(CLOCK)]
    plain = [c for c in times if c.firm and c.word == c.label.lower()]
    if times := [c for c in times if c.timelike] or plain:
        guess.choose("time", sorted(times, key=lambda c: not c.firm)[:1])
    _sides(guess)
    _rating(guess)
    guess.choose("time", [c for c in guess.free(None) if c.timelike][:1])
    _facts(guess)
    _rows(guess)
    guess.settle(layout="long")


def _sides(guess: Suggestion) -> None:
    named = {"user": guess.at("user") or _users(guess), "item": guess.at("item") or _items(guess)}
    by_position = not any(named.values())
    if by_position and not guess.free("rating", "count"):
        _rating_by_position(guess)
    for side in sorted(named, key=lambda side: not named[side]):
        if not (found := named[side] or _unnamed(guess, side, by_position)):
            raise not_ratings(guess.name, f"no column for the {side} was found")
        guess.choose(side, found)
    stated = guess.stated.user_column or guess.stated.item_column
    lead = guess.at("user")[0].titled - guess.at("item")[0].titled
    if lead > (0.12 if by_position else 0.6) and not stated:
        plan = guess.plan.options()
        raise AmbiguousInputError(
            "The users look like titles or products. Which are the people?",
            {
                "The other way round": side_columns(plan, swapped=True),
                "As it is": side_columns(plan),
            },
        )


def _users(guess: Suggestion) -> list[Cells]:
    """An id before a name. A weak word, such as Email, competes with a bare Name."""
    firm = [c for c in guess.free("user") if c.firm]
    weak = guess.free("user", "first name")
    if weak and guess.free("item", "title"):
        weak += guess.free("name")
    return _distinct(guess, [c for c in firm if c.is_id] or firm or weak)


def _items(guess: Suggestion) -> list[Cells]:
    """An id before a title, unless it does not tell the title: a band, or a line of an order."""
    found = [c for c in guess.free("item", "title") if c.firm] or guess.free("item", "title")
    ids = [c for c in found if c.role == "item" and (c.is_id or c.numeric or c.word == "item")]
    rivals = [c for c in found if ids and c not in ids]
    rivals = [c for c in rivals if ids[0].within(PERCENT) or c.word not in ("title", ids[0].word)]
    return _distinct(guess, ids or found) + [c for c in rivals if not guess.tells(ids[:1], c)]


def _distinct(guess: Suggestion, columns: list[Cells]) -> list[Cells]:
    """Two full columns that say the same do not compete."""
    return columns[:1] + [
        c
        for c in columns[1:]
        if columns[0].gappy or not (guess.tells(columns[:1], c) and guess.tells([c], columns[0]))
    ]


def _unclaimed(guess: Suggestion) -> list[Cells]:
    """The columns that could be ids or values, less one that numbers the rows."""
    free = [c for c in guess.free(None, "id", "name", "genres") if not c.mostly(DATE)]
    first = guess.columns[0]
    if guess.table.names:
        numbers_rows = first.unique and (first.role == "id" or first.label in ("", "#"))
    else:
        fourth_is_rating = any(c.within(PERCENT) for c in guess.columns[3:4])
        numbers_rows = first.rising and first.numbers[0] in (0, 1) and fourth_is_rating
    return [c for c in free if not (numbers_rows and c is first)]


def _rating_by_position(guess: Suggestion) -> None:
    """User, item, rating and time, as everyone writes them, unless the values rule that out."""
    if len(free := _unclaimed(guess)) < 3:
        return
    later = [c for c in free[2:] if c.numeric and not c.timelike]
    later = [c for c in later if c.distinct > 1] or later
    early = [c for c in free[:2] if c.within(PERCENT) and not c.rising]
    scaled = [c for c in early if not c.whole and free[2].whole]
    scaled = scaled or [c for c in later if c.within(PERCENT)]
    if scaled or free[2].timelike:
        guess.choose("rating", scaled)
    else:  # Large whole numbers may be more ids.
        stars = [c for c in early if c.within(STARS)][-1:]
        perhaps_ids = later and later[0].whole and np.median(later[0].numbers) > 1000
        guess.choose("rating", stars + later[:1] or early[-1:], **NO_RATING if perhaps_ids else {})


def _unnamed(guess: Suggestion, side: str, by_position: bool) -> list[Cells]:
    """The columns whose values could be ids. Without customers, each order stands for one."""
    free = _unclaimed(guess)
    prose = [c for c in free if c.unique and c.worded and len(c.cells) >= 40]
    ids = [c for c in free if c.whole and c not in prose] or free
    if by_position:  # A name beside an id is no further candidate.
        rivals = [c for c in ids[1:] if c.varied and not (c.within(PERCENT) or c.timelike)]
        users = guess.at("user")
        if side == "item" and rivals and guess.tells(users, ids[0]) and not users[0].unique:
            ids = ids[1:]
        asked = side == "item" or (guess.table.names and len(rivals) > 1)
        return ids[:1] + [c for c in rivals if asked and not guess.tells(ids[:1], c)]
    has_values = guess.free("rating", "count") or guess.at("rating")
    if side == "user" and guess.free("genres") and not has_values:
        return []  # A list of titles
    varied = [c for c in ids if c.varied and not c.gappy]
    signed = [c for c in varied if c.role in ("id", "name") and not c.unique]
    orders = [c for c in guess.free("order") if side == "user" and not c.unique]
    return _distinct(guess, signed) or varied or orders or ids


def _rating(guess: Suggestion) -> None:
    """A firm name settles it. So does the only number beside the ids, if no name is understood."""
    named = [c for c in guess.free("rating") if c.firm]
    ratings = [c for c in named if c.numeric]
    ratings = [c for c in ratings if c.label.lower() == "rating"] or ratings
    counts = [c for c in guess.free("count") if c.numeric]
    weak = [c for c in guess.free("rating") if c.within(PERCENT) and not c.firm]
    unnamed = [c for c in _unclaimed(guess) if not c.role and c.numeric and not c.timelike]
    maybe = counts + weak + [c for c in unnamed if c.distinct > 1]
    understood = any(c.role for c in guess.at("user") + guess.at("item"))
    if ratings and 2 * len(ratings[0].filled) < len(ratings[0].cells):
        guess.choose("rating", ratings + counts, **NO_RATING)  # An event log with a few rated rows
    elif ratings:
        guess.choose("rating", ratings)
    elif any(c.firm for c in counts):
        guess.choose("rating", [c for c in counts if c.firm] + weak)
    elif maybe and not (named or guess.plan.kind) and (understood or not maybe[0].within(PERCENT)):
        counting = {"rating_column": str(maybe[0].position + 1), "kind": "implicit"}
        label = f"Counts in {guess.table.label(maybe[0].position)}"
        guess.choose("rating", maybe, **{label: counting} if maybe[0].whole else {}, **NO_RATING)
    guess.choose("rating", named[:1] or maybe)
    guess.called = next((c.role for c in guess.at("rating") if c.firm or c.role == "count"), None)
    if guess.plan.kind == "explicit" and not guess.at("rating"):
        raise InputError("Explicit ratings need a rating column. Name it (--rating-column).")


def _facts(guess: Suggestion) -> None:
    """Columns that stay the same for an item, or a user. A band's name is no song's title."""
    item = guess.at("item")[0]
    names = [c for c in guess.free("user", "name", "first name") if c.worded and c.word != "email"]
    guess.choose("name", [c for c in names if guess.tells(guess.at("user"), c)][:1])
    titles = [c for c in guess.free("title", "item", "name") if c.worded]
    titles = [c for c in titles if c.word == item.word or c.word not in ("artist", "album")]
    if item.role == "title" or " " in "".join(item.filled[:20]):  # It is readable as it is.
        titles = [c for c in titles if c.role == "title" and c.firm]
    titles.sort(key=lambda c: c.word == "description")
    for fact in FACTS:
        found = titles if fact == "title" else guess.free(fact)
        guess.choose(fact, [c for c in found[:2] if guess.tells(guess.at("item"), c)][:1])


def _rows(guess: Suggestion) -> None:
    """The rows that are not simply one rating each."""
    items, users = each(lambda side: guess.texts(*guess.at(side)), SIDES)
    for side, own, others in (("user", users, items), ("item", items, users)):
        guess.ignore("rows", [f"{guess.plan.column(side)}={t}" for t in _totals(own, others)])
        if _is_written_once(own):
            guess.settle(fill_down=side)
    if guess.called == "count" or not guess.at("rating"):
        for c in guess.free(None, "rating", "other", "order"):
            if c.distinct <= 12 and EVENT.search(" ".join(c.filled)):
                events = filter(UNDOING.search, guess.texts(c).texts)
                guess.ignore("rows", [f"{c.position + 1}={event}" for event in events])
        if _are_baskets(items.texts[:2000]):
            guess.settle(layout="baskets")
    _walk_ins(guess, users)


def _totals(own: Coded, others: Coded) -> Iterator[str]:
    """Ids such as Total that go with nearly all of the others, as a film of that name would not."""
    if len(own.texts) < 500:  # Only a sheet that is kept by hand has them.
        for name in filter(is_summary, own.texts):
            if len(set(others.codes[own.equals(name)])) >= max(0.8 * len(set(others.codes)), 3):
                yield name


def _is_written_once(ids: Coded) -> bool:
    """Whether each id stands in the first of its rows alone, as in merged cells."""
    if not ids.take(slice(500)).equals("").any():
        return False
    written = np.flatnonzero(~ids.equals(""))
    once_each = len(written) > 1 and pd.Index(ids.codes[written]).is_unique
    return bool(once_each and written[0] == 0 and np.median(np.diff(written)) >= 2)


def _walk_ins(guess: Suggestion, users: Coded) -> None:
    """A user who far outnumbers all others, and has no proper name, is a crowd."""
    spread = users.codes[:: len(users.codes) // 500_000 + 1]
    counts = np.bincount(spread, minlength=len(users.texts))
    counts[users.texts == ""] = 0
    if counts.max() > max(50, 5 * np.sort(np.r_[0, counts])[-2]):
        busiest = users.texts[counts.argmax()]
        crowd = [f"{guess.plan.user_column}={busiest}"]
        if busiest.lower() in ("guest", "anonymous", "unknown"):
            guess.ignore("rows", crowd)
        elif busiest.lower() in {*NOT_RATED, "-1"}:
            guess.doubt([f"the user {busiest}"], ignore_rows=crowd)


def _are_baskets(cells: pd.Index) -> bool:
    """The same parts come first and later. Those of "Shirt, red" and "Matrix, The" do not."""
    baskets = [BETWEEN_ITEMS.split(text) for text in cells]
    first, later = {parts[0] for parts in baskets}, {p for parts in baskets for p in parts[1:]}
    several = sum(len(parts) > 1 for parts in baskets)
    return several >= max(5, 0.2 * len(baskets)) and 2 * len(first & later) > len(later)
