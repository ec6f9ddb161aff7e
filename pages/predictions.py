"""What does this user get, from each side, and why?"""

import streamlit as st

from cf_core.errors import InputError
from cf_core.models.spec import SIDE_LABELS
from pages._analysis import code, people
from pages._ui import shell
from pages._ui.lists import genre_filter, item_table, receipts, top_lists
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, download_csv, explained, number_column, picker, show_code

lab = shell.enter()
ratings = lab.ratings

st.title("What does this user get?", anchor=False)
controls = st.container(horizontal=True, vertical_alignment="bottom")
user_slot, genre_slot = controls.container(width=220), controls.container(width="content")
jump = controls.menu_button(
    "Worth a look",
    ["A typical user", "The user with the fewest ratings", "Where the sides disagree most"],
    icon=":material/person_search:",
)


def choose(user: str) -> None:
    lab.choices.user, lab.choices.item = user, None  # The receipts follow the new user's list.


with explained(), busy("Looking"):
    if jump == "A typical user":
        choose(people.typical_user(ratings))
    elif jump == "The user with the fewest ratings":
        choose(people.thinnest_user(ratings))
    elif jump:
        choose(people.most_disputed_user(lab.experiment(), [str(lab.spec(s)) for s in lab.sides]))
user = lab.chosen("user", people.typical_user(ratings))
with user_slot:
    picker("User", ratings, "user", user, choose)
with genre_slot:
    genre = genre_filter(lab)

rated = people.history(ratings, user)
verb = "chose" if ratings.implicit else "rated"
st.markdown(
    for_markdown(
        f"They {verb} {len(rated):,} of {ratings.n_items:,} items, with these at the top: "
        f"{' · '.join(rated['title'].head(3))}"
    )
)

lists = top_lists(lab, user, genre)
item = receipts(lab, user, lists)

given = number_column("Count" if ratings.implicit else "Rating", 0 if ratings.implicit else 1)
left, right = st.columns(2)
with left:
    st.header(f"What they {verb}", anchor=False)
    st.caption("Everything that the lists above are built on.")
    item_table(
        rated,
        f"history {user}",
        "The user's ratings",
        {"title": "Title", "rating": given},
        height=300,
    )
with right:
    st.header("Held out for the test", anchor=False)
    try:
        with busy("Predicting the held-out ratings"):
            held_out = people.held_out(
                lab.experiment(), [lab.spec(side) for side in lab.sides], user
            )
    except InputError as error:
        st.info(for_markdown(error))
    else:
        if held_out.empty:
            st.info("None of this user's ratings fell in the test part.")
        else:
            st.caption(
                "Where each side listed it, without having seen it."
                if ratings.implicit
                else "Predicted without seeing them, so a little apart from the receipts."
            )
            sides = {
                str(lab.spec(side)): number_column(SIDE_LABELS[side], 0 if ratings.implicit else 2)
                for side in lab.sides
            }
            columns = {
                "title": st.column_config.TextColumn("Title", width=190),
                "rating": given,
                **sides,
            }
            item_table(
                held_out,
                f"held out {user}",
                "Held-out ratings against both predictions",
                columns,
                height=300,
            )

with st.container(horizontal=True):
    download_csv(
        f"This user's {lab.side}-based list",
        lists[lab.side].assign(user=user)[["user", *lists[lab.side]]],
        "list.csv",
    )
    download_csv("Every user's list", lab.model().recommend_all, "all-lists.csv")
show_code(code.lists_code(ratings, str(lab.spec()), user, item, genre))
