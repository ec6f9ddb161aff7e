"""What does this user get, from each side, and why?"""

from functools import partial

import streamlit as st

from cf_core.data.catalog import items_in_genre
from cf_core.models.registry import SIDE_LABELS
from cf_core.text import shortened
from pages._analysis import code, entries, people
from pages._ui import shell
from pages._ui.lists import Lists, genre_filter, novelty_slider
from pages._ui.markdown import for_markdown
from pages._ui.tables import table
from pages._ui.widgets import busy, download_csv, explained, open_tab, picker, show_code

MOST_FOR_ALL_PREDICTIONS = 2_000_000

session = shell.enter()
ratings, model = session.ratings, session.model()
verb = "chose" if ratings.implicit else "rated"


def choose(user: str) -> None:
    session.choices.user, session.choices.item = user, None  # The explanation follows the new list.


title, favorites = st.empty(), st.empty()
controls = st.container(horizontal=True)
with controls:
    picker(session, "Another user", "user", choose, width=240)
    genre = genre_filter(session)
    with st.container(width="content", gap=None):
        st.space(28)
        jump = st.menu_button(
            "Example users",
            [
                "A typical user",
                "The user with the shortest history",
                "Where the sides disagree most",
            ],
            icon=":material/person_search:",
        )
with explained(), busy("Looking"):
    if jump == "A typical user":
        choose(people.typical_user(ratings))
    elif jump == "The user with the shortest history":
        choose(people.thinnest_user(ratings))
    elif jump:
        choose(people.most_disputed_user(session.trial().experiment, session.pair))

user = session.chosen("user", people.typical_user(ratings))
history = people.history(ratings, user)
title.title(f"What does {for_markdown(session.label('user', user))} get?", anchor=False)
best = " · ".join(shortened(list(history["title"].head(3)), 36))
first = "Their favorites" if history["rating"].nunique() > 1 else "Among them"
favorites.markdown(for_markdown(f"They {verb} {len(history):,} titles. {first}: {best}"))

lists = Lists(
    session, user, genre, session.chosen("item", "") or None, partial(session.choose, "item")
)
item = lists.draw(*st.container(key="lists").columns([4, 3], gap="medium"))

name, tab = open_tab(
    session,
    {
        "history": f"What they {verb}",
        "hidden": "Hidden ones",
        "export": "Novelty and files",
    },
)
given = "Count" if ratings.implicit else "Their rating"
with tab, explained():
    if name == "history":
        columns = {"title": "Title", "rating": given}
        table(history[list(columns)].rename(columns=columns), "The user's history", height=320)
    elif name == "hidden":
        with busy("Predicting the hidden ones"):
            hidden = people.held_out(session.trial().experiment, session.specs, user)
        guesses = {
            str(spec): SIDE_LABELS[spec.side] if spec.side else "Both sides"
            for spec in session.specs
        }
        if ratings.implicit:
            hidden = hidden.assign(
                **{column: hidden[column].map(people.place) for column in guesses}
            )
        if hidden.empty:
            st.info(f"None of this user's {ratings.noun}s fell in the test part.")
        else:
            st.caption("From models that were trained without these, unlike the list above.")
            columns = {"title": "Title", "rating": given, **guesses}
            table(
                hidden[list(columns)].rename(columns=columns),
                "Hidden titles and the guesses",
                {given: "g", "": ".2f"},
                height=400,
            )
    else:
        novelty_slider(session)
        among = None if genre is None else items_in_genre(ratings, genre)
        everyone = partial(model.recommend_all, 10, len(ratings) <= MOST_FOR_ALL_PREDICTIONS, among)
        own = partial(entries.list_to_download, model, user, among)
        with st.container(horizontal=True):
            download_csv("This user's list", own, "list.csv")
            download_csv("Every user's list", everyone, "all-lists.csv")
time = entries.rated_at(model, user, item) if item else None
show_code(code.lists_code(ratings, session.specs, user, item, genre, time))
