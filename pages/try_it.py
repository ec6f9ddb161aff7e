"""What would I get?"""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.figures.map import including, similarity_map
from pages._analysis import code, entries
from pages._analysis.catalog import most_telling, rating_steps
from pages._ui import rules, shell
from pages._ui.lists import Lists
from pages._ui.markdown import for_markdown
from pages._ui.session import Trying
from pages._ui.widgets import (
    busy,
    controlled,
    download_csv,
    explained,
    map_chart,
    picker,
    show_code,
)

ON_OFFER = 3

session = shell.enter()
ratings, trying = session.ratings, session.private.trying
lowest, highest = ratings.scale
if (tap := session.tapped()).get("user"):
    shell.open_user(session, tap, tested=False)


def rate(item: str, value: Any) -> None:
    trying.before, trying.explained = dict(trying.ratings), None
    if value is None or value is False:
        trying.ratings.pop(item, None)
    else:
        trying.ratings[item] = float(value + 1 if ratings.in_stars else value)


def usable(given: dict[str, float]) -> dict[str, float]:
    """Other minimums or another reading can take an item, or a part of the scale, away."""
    return {
        i: r
        for i, r in given.items()
        if i in ratings.item_ids and (ratings.implicit or lowest <= r <= highest)
    }


def offer(item: str) -> None:
    trying.skipped.discard(item)
    trying.offered = list(dict.fromkeys([item, *trying.offered]))[:ON_OFFER]


def control(item: str, value: float | None) -> Any:
    """Gives the row that it stands in."""
    label = for_markdown(session.label("item", item))
    draw = partial(
        controlled, label=label, name=f"rate {session.data.key} {item}", keep=partial(rate, item)
    )
    if ratings.in_stars or ratings.implicit:
        st.markdown(label)
    row = st.container(
        horizontal=True,
        horizontal_alignment="distribute",
        vertical_alignment="center",
        gap="xxsmall",
    )
    if ratings.implicit:
        tick = f"I would {ratings.words.choose} it"
        draw(lambda _, **options: row.checkbox(tick, **options), current=value is not None)
    elif ratings.in_stars:
        draw(
            lambda _, **options: row.feedback("stars", **options),
            current=None if value is None else max(round(value), 1) - 1,
        )
    else:
        steps = {*session.data.view(rating_steps, ratings), lowest if value is None else value}
        options = sorted(steps, reverse=True)
        draw(
            row.selectbox,
            current=value,
            options=options,
            index=None,
            format_func="{:g}".format,
            placeholder="Not rated",
        )
    return row


mine = usable(trying.ratings)
trying.offered = [
    i for i in trying.offered if i in ratings.item_ids and i not in {*mine, *trying.skipped}
]
st.title("What would you get?", anchor=False)
with busy("Choosing well-known items"):
    while len(trying.offered) < ON_OFFER:
        if (item := most_telling(ratings, [*mine, *trying.offered], trying.skipped)) is None:
            break
        trying.offered.append(item)

ask = f"Tick what you would {ratings.words.choose}" if ratings.implicit else "Rate what you know"
st.markdown(f"**{ask}.**" + " These say most about a taste." * bool(trying.offered))
with st.container(horizontal=True, gap="xsmall"):
    for item in trying.offered:
        key = f"offer {ratings.code('item', item)}"
        with st.container(border=True, gap="xxsmall", key=key, width=215):
            skip = partial(trying.skipped.add, item)
            control(item, None).button("Skip", f"skip {item}", on_click=skip, type="tertiary")
    picker(session, "Or find one", "item", offer, width=160)
    in_force = rules.draw(session)

before = tuple(sorted(usable(trying.before).items())) if mine else None
trying.explained = tap.get("item", trying.explained)
chosen = trying.explained if trying.explained in ratings.item_ids else None
models = {
    spec: (session.data if spec.trainable else session.private_data()).model(spec)
    for spec in session.pair
}
lists = Lists(session, models, tuple(sorted(mine.items())), in_force, before=before)
item = lists.draw_explained(chosen, partial(setattr, trying, "explained"))

if mine:
    st.subheader(f"Your {ratings.noun}s", anchor=False)
    with st.container(horizontal=True):
        for rated, value in mine.items():
            with st.container(border=True, gap="xxsmall", width=250):
                control(rated, value)
    with st.container(horizontal=True):
        st.button(
            "Start again",
            on_click=setattr,
            args=(session.private, "trying", Trying()),
            icon=":material/undo:",
        )
        titles = [session.label("item", rated) for rated in mine]
        columns = {
            "user": "me",
            "item": list(mine),
            "title": titles,
            ratings.noun: list(mine.values()),
        }
        download_csv(
            f"My {ratings.noun}s",
            pd.DataFrame(columns).iloc[:, : 3 if ratings.implicit else 4],
            "mine.csv",
        )
    st.subheader("Where you are on the map", anchor=False)
    with explained(), busy("Laying out the map"):
        listed = list(entries.top_ten(models[session.pair[0]], lists.who, in_force))
        found = including(session.model(session.spec("item")), [*mine, *listed])
        marks = {f"Your {ratings.noun}s": list(mine), "Your list": listed}
        map_chart(similarity_map(found, marks, height=520))
show_code(code.lists_code(ratings, models, lists.who, item, in_force))
