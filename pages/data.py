"""What is in my data, and was it read correctly?"""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.data import SIDES
from cf_core.figures import data as figures
from cf_core.reading.datasets import DATA_SETS, local_copy
from cf_core.reading.stored import is_project
from cf_core.reporting import reproduce
from cf_core.reporting.summary import health
from pages._analysis.lesson import fits_by_hand
from pages._ui import downloads, link, review, shell, tables, upload
from pages._ui.dataset import UPLOAD
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, choice, download, show_code

session = shell.enter()
ratings, data = session.ratings, session.choices.data
account, nouns = ratings.account, f"{ratings.noun}s"

st.title("Data", anchor=False)
upload.file_box(
    "Upload your own files, or a saved project",
    "data file",
    partial(upload.start, session),
    accept_multiple_files=True,
    help="CSV or other delimited text, Excel, Parquet or JSON, also zipped; one entry a row or a "
    "matrix. Several files become one set. It stays in memory only, for this browser.",
)
with st.container():  # Always there, or an open menu below would pass its state to another.
    if session.draft:
        upload.read(session.draft)
        review.draft_panel(session, session.draft)
with st.container(horizontal=True):
    download("Template file", upload.TEMPLATE, "template.csv", mime="text/csv")
    missing = {n: s for n, s in DATA_SETS.items() if s.megabytes and not local_copy(n)}
    with st.popover("More MovieLens sets", icon=":material/cloud_download:", disabled=not missing):
        st.caption("From GroupLens, for research and non-commercial use.")
        for name, offered in missing.items():
            st.button(
                f"Download {offered.label} ({offered.megabytes} MB)",
                on_click=downloads.start,
                args=(name,),
            )

title = DATA_SETS[data].label if data in DATA_SETS else account.name if account else ""
st.header(f"In use: {for_markdown(title)}", anchor=False)
with st.container(horizontal=True, vertical_alignment="center"):
    hint = "One file with the data, the models, the rules and your choices. Upload it to go on."
    download("Save the project", link.as_project(session), "project.cflab", help=hint)
    if (
        data == UPLOAD
        and session.upload
        and (source := session.upload.source)
        and not session.draft
    ):
        with st.popover("Add more", icon=":material/add:"):
            more = partial(upload.add_more, session, source)
            upload.file_box(
                "Files with the same headings", "more", more, accept_multiple_files=True
            )
        if not is_project(source.file):
            reopen = partial(upload.edit, session, source, {})
            st.button("Change how it is read", on_click=reopen, icon=":material/edit:")
        review.titles_button(session, source)
        st.button("Remove", on_click=session.set_upload, args=(None,), icon=":material/delete:")
if fits_by_hand(ratings) and st.button(
    "Work through it by hand", type="primary", icon=":material/calculate:"
):
    st.switch_page(shell.path("how_it_works"))
with st.container(horizontal=True):
    st.metric(nouns.capitalize(), f"{len(ratings):,}", border=True)
    st.metric(f"{ratings.words.user.capitalize()}s", f"{ratings.n_users:,}", border=True)
    st.metric(f"{ratings.words.item.capitalize()}s", f"{ratings.n_items:,}", border=True)
    meaning = f"Density: the share of all pairs of a user and an item that have a {ratings.noun}."
    st.metric("Filled", f"{ratings.density * 100:.3g}%", border=True, help=meaning)
if ratings.implicit and ratings.scale[0] < ratings.scale[1]:
    st.caption(
        "Counts matter in lists, but gently: a count of 1,000 weighs about 1.8 times a count of 1."
    )

if account and not account.built_in and not session.draft:
    with st.container(border=True):
        st.subheader("How the file was read", anchor=False)
        review.account_panel(account)

with busy("Summing up"), st.container(border=True):
    st.subheader("Health check", anchor=False)
    st.markdown("\n".join(f"- {line}" for line in session.data.view(health, ratings)))
    with st.container(horizontal=True):
        for side in reversed(SIDES):
            choice(
                st.number_input,
                f"Fewest {nouns} per {ratings.words.of(side)}",
                f"min_per_{side}",
                min_value=1,
                max_value=10**6,
                width=200,
                help=f"Leaves out {side}s with fewer, on every page.",
            )

panels: dict[str, tuple[Any, ...]] = {
    "How often" if ratings.implicit else "What people give": (figures.distribution, ratings),
    "Who has what": (figures.sparse_matrix, ratings),
    **{
        f"{nouns.capitalize()} per {ratings.words.of(s)}": (figures.long_tail, ratings, s)
        for s in SIDES
    },
}
for column, (title, call) in zip([*st.columns(2), *st.columns(2)], panels.items(), strict=True):
    with column, busy("Drawing"):
        st.subheader(title, anchor=False)
        chart(session.data.view(*call), title, caption=True)

st.subheader(f"A few of the {nouns}", anchor=False)
sample = figures.preview(ratings).rename(columns=str.capitalize)
tables.table(sample, f"A sample of the {nouns}", {"": ".12g"}, height=300)
show_code(reproduce.code(ratings, "print(ratings, ratings.account, ratings.to_frame(), sep='\\n')"))
