"""What would I get?"""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.models.spec import Spec
from pages._analysis import code
from pages._analysis.catalog import rating_steps, starter_items
from pages._ui import shell
from pages._ui.lists import genre_filter, receipts, top_lists
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, controlled, download_csv, picker, show_code

lab = shell.enter()
ratings, workspace = lab.ratings, lab.workspace
kept, added = lab.private.ratings, lab.private.added
lowest, highest = ratings.scale
in_stars = ratings.in_stars


def rate(item: str, value: Any) -> None:
    lab.choices.item = None  # The receipts follow the new list.
    if value is None or value is False:
        kept.pop(item, None)
    else:
        kept[item] = float(value + 1 if in_stars else value)


def stars(_label: str, **options: Any) -> None:
    st.feedback("stars", **options)


def clear() -> None:
    kept.clear()
    added.clear()


st.title("What would you get?", anchor=False)
st.markdown(
    "Tick a few that you would choose."
    if ratings.implicit
    else "Rate a few that you know. Both sides answer at once."
)

with busy("Choosing well-known items"):
    starters = workspace.view(starter_items, workspace.model(Spec.of("item:knn")), 6)
    steps = workspace.view(rating_steps, ratings)
mine = {
    i: r
    for i, r in kept.items()
    if i in ratings.item_ids and (ratings.implicit or lowest <= r <= highest)
}
cards = [item for item in dict.fromkeys([*starters, *added, *mine]) if item in ratings.item_ids]
for index, item in enumerate(cards):
    if index % 3 == 0:
        row = st.columns(3)
    label, value = for_markdown(ratings.labels("item")[ratings.code("item", item)]), mine.get(item)
    control = partial(
        controlled, label=label, name=f"rate {workspace.key} {item}", keep=partial(rate, item)
    )
    with row[index % 3], st.container(border=True, height="stretch", gap="xxsmall"):
        if ratings.implicit:
            control(st.checkbox, current=value is not None)
        elif in_stars:
            st.markdown(label)
            control(stars, current=None if value is None else max(round(value), 1) - 1)
        else:
            options = sorted({*steps, lowest if value is None else value}, reverse=True)
            control(
                st.selectbox,
                current=value,
                options=options,
                index=None,
                format_func="{:g}".format,
                placeholder="Not rated",
            )

with st.container(horizontal=True, vertical_alignment="bottom"):
    picker(
        "Add another",
        ratings,
        "item",
        None,
        added.append,
        placeholder="Type to search",
        width=380,
    )
    genre = genre_filter(lab)
    if mine:
        st.button("Clear", on_click=clear, icon=":material/delete:")
        titles = [ratings.titles[ratings.code("item", item)] for item in mine]
        download_csv(
            "My ratings",
            pd.DataFrame(
                {"user": "me", "item": list(mine), "title": titles, "rating": list(mine.values())}
            ),
            "my-ratings.csv",
        )

if not mine:
    st.caption("Until you begin, this is what anyone with no history gets.")
lists = top_lists(lab, mine, genre)
item = receipts(lab, mine, lists)
show_code(code.lists_code(ratings, str(lab.spec()), mine, item, genre))
