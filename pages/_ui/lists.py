"""Both sides' lists and receipts, for a known user or a newcomer."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.data.genres import items_in_genre
from cf_core.data.ratings import Side
from cf_core.explanation import Explanation
from cf_core.models.base import Model
from cf_core.models.lists.simple import ByPrediction
from cf_core.reporting.notes import bestseller_sentence, shortcut_notes
from pages._analysis.people import bestseller_share
from pages._analysis.settings import HELP
from pages._analysis.waterfalls import prediction_waterfall, score_waterfall
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.visit import visit
from pages._ui.widgets import (
    busy,
    chart,
    choice,
    controlled,
    download_csv,
    notes,
    number_column,
    picker,
    side_heading,
)

EVERY_GENRE = "All genres"


def genre_filter(lab: Lab) -> str | None:
    choices = lab.workspace.genres()
    if not choices:
        return None
    choice(
        st.selectbox,
        "Genre",
        "genre",
        options=[None, *choices],
        format_func=lambda genre: genre or EVERY_GENRE,
        placeholder=EVERY_GENRE,
        width=200,
    )
    return lab.choices.genre


def top_lists(lab: Lab, user: Any, genre: str | None) -> dict[Side, pd.DataFrame]:
    """Draws the lists next to each other. Selecting a row sets the item to explain."""
    ratings = lab.ratings
    with busy("Making the lists"):
        lists = {s: lab.workspace.view(_list, lab.model(s), _key(user), genre) for s in lab.sides}
    if lists[lab.side].empty:
        st.info("There is nothing left to recommend: every item here is rated already.")
        return lists
    filled = any((table["source"] == "popular").any() for table in lists.values())
    agreed = set(lists["item"]["item"]) & set(lists["user"]["item"])
    for column, (side, table) in zip(st.columns(2), lists.items(), strict=True):
        marks = [
            " · ".join(["✓"] * (row.item in agreed) + ["popular"] * (row.source == "popular"))
            for row in table.itertuples()
        ]
        with column:
            st.subheader(side_heading(side), anchor=False)
            item_table(
                table.assign(mark=marks),
                f"{side} list {hash((_key(user), genre, lab.spec(side)))}",
                f"The {side}-based top 10",
                {
                    "mark": st.column_config.TextColumn(
                        "", width=90 if filled else 28, pinned=True
                    ),
                    "title": st.column_config.TextColumn("Title", width=200),
                    **(
                        {}
                        if ratings.implicit
                        else {
                            "prediction": number_column(
                                "Predicted",
                                width=72,
                                help="The rating that they would probably give.",
                            )
                        }
                    ),
                    "score": number_column(
                        "Score",
                        3,
                        width=55,
                        help="What orders the list: how well the item goes with what they rated.",
                    ),
                },
            )
    st.caption(
        f"Ordered by score. The sides agree on {len(agreed)} of {len(lists[lab.side])} (✓). "
        "Select a title to see why it is there."
        + " “Popular” marks a place filled for lack of evidence."
        * filled
    )
    novelty_slider(lab)
    notes(
        list(dict.fromkeys(note for side in lab.sides for note in shortcut_notes(lab.model(side))))
    )
    return lists


def novelty_slider(lab: Lab) -> None:
    novelty = lab.model().settings_.get("novelty")
    if novelty is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        keep = partial(lab.change, "novelty")
        limits: dict[str, Any] = {"min_value": 0.0, "max_value": 1.0, "step": 0.05, "width": 220}
        controlled(
            st.slider, "Novelty", "novelty", float(novelty), keep, help=HELP["novelty"], **limits
        )
        share = lab.workspace.view(bestseller_share, lab.model())
        st.caption(f"Across users, {bestseller_sentence(share, lab.ratings)}")


def item_table(
    table: pd.DataFrame, key: str, alt: str, columns: dict[str, Any], **options: Any
) -> None:
    """A table in which selecting a cell sets the item to explain."""

    def keep() -> None:
        for row, _ in st.session_state[key].selection.cells:
            visit().choices.item = table["item"].iloc[row]

    st.dataframe(
        table[list(columns)],
        hide_index=True,
        column_config=columns,
        key=key,
        on_select=keep,
        selection_mode="single-cell",
        row_height=30,
        placeholder="",
        alt=alt,
        **options,
    )


def receipts(lab: Lab, user: Any, lists: dict[Side, pd.DataFrame]) -> str:
    """Draws each side's receipt for the chosen item, by default the first on the list."""
    ratings, listed = lab.ratings, lists[lab.side]["item"]
    st.header("Why?", anchor=False)
    first = listed.iloc[0] if len(listed) else ratings.item_ids[0]
    item = lab.chosen("item", first)
    picker("Item to explain", ratings, "item", item, partial(lab.choose, "item"), width=480)
    for column, side in zip(st.columns(2), lab.sides, strict=True):
        with column, st.container(border=True, height="stretch"):
            with busy("Adding up the terms"):
                receipt = lab.workspace.view(_receipt, lab.model(side), _key(user), item)
            st.subheader(side_heading(side), anchor=False)
            if not ratings.implicit:
                st.markdown(for_markdown(receipt.sentence))
                chart(prediction_waterfall(receipt), f"{side} prediction")
            ranks = lists[side]["rank"][lists[side]["item"] == item]
            if len(ranks) or ratings.implicit:
                place = (
                    f"Number {ranks.iloc[0]} on this list." if len(ranks) else "Not on this list."
                )
                st.markdown(f"**{place}** {for_markdown(receipt.score_sentence)}")
                if not isinstance(lab.model(side).list_maker_, ByPrediction):
                    chart(score_waterfall(receipt), f"{side} score")
            with st.expander("Every term", key=f"{side} terms", on_change="rerun") as terms:
                if terms.open:
                    _terms(receipt)
    return item


def _terms(receipt: Explanation) -> None:
    st.caption("A neighbor's term is its weight times its deviation: its rating less the center.")
    table = receipt.score_terms if receipt.terms.empty else receipt.terms
    numbers = ("rating", "similarity", "weight", "deviation", "value")
    columns = {"label": "From"} | {name: number_column(name.capitalize(), 3) for name in numbers}
    st.dataframe(
        table[list(columns)].dropna(axis="columns", how="all"),
        hide_index=True,
        column_config=columns,
        placeholder="",
        alt="Every term",
    )
    download_csv("Download the terms", receipt.table(), f"{receipt.side}-based-terms.csv")


def _key(user: Any) -> Any:
    return tuple(sorted(user.items())) if isinstance(user, dict) else user


def _list(model: Model, key: Any, genre: str | None) -> pd.DataFrame:
    among = None if genre is None else items_in_genre(model.train_, genre)
    return model.recommend(dict(key) if isinstance(key, tuple) else key, among=among)


def _receipt(model: Model, key: Any, item: str) -> Explanation:
    return model.explain(dict(key) if isinstance(key, tuple) else key, item)
