"""What is in my ratings, and were they read correctly?"""

from typing import Any

import streamlit as st

from cf_core.errors import without_flags
from cf_core.figures import data as figures
from cf_core.reading.datasets import DATA_SETS, local_copy
from cf_core.reporting import recipe
from cf_core.reporting.summary import health
from pages._analysis import overview
from pages._ui import shell, upload
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, choice, download_csv, explained, show_code
from pages._ui.workspace import UPLOAD, open_shared

lab = shell.enter()
ratings, data = lab.ratings, lab.choices.data
account = ratings.account

st.title("Data", anchor=False)
upload.uploader()
with st.container(horizontal=True):
    upload.template_button()
    missing = {n: s for n, s in DATA_SETS.items() if s.megabytes and not local_copy(n)}
    with st.popover("More MovieLens sets", icon=":material/cloud_download:", disabled=not missing):
        st.caption("From GroupLens, for research and non-commercial use.")
        wanted = [
            n for n, s in missing.items() if st.button(f"Download {s.label} ({s.megabytes} MB)")
        ]
for name in wanted:
    with explained():
        with busy("Downloading"):
            open_shared(name)
        lab.visit.choose_data(name)
        st.rerun()

st.header(
    for_markdown(
        DATA_SETS[data].label.split(" (")[0] if data in DATA_SETS else getattr(account, "name", "")
    ),
    anchor=False,
)
with st.container(horizontal=True):
    st.metric("Pairs" if ratings.implicit else "Ratings", f"{len(ratings):,}", border=True)
    st.metric("Users", f"{ratings.n_users:,}", border=True)
    st.metric("Items", f"{ratings.n_items:,}", border=True)
    st.metric(
        "Filled",
        f"{ratings.density * 100:.3g}%",
        border=True,
        help="Density: the share of all user and item pairs that have a rating.",
    )

if account and not account.built_in:
    with st.container(border=True):
        st.subheader("How the file was read", anchor=False)
        st.markdown("\n".join(f"- {for_markdown(without_flags(note))}" for note in account.notes))
        st.dataframe(
            account.first_rows, hide_index=True, row_height=28, alt="The first rows as found"
        )
        for label, count, rows in (
            ("Skipped", account.skipped, account.skipped_rows),
            ("Repeated", account.repeated, account.repeated_rows),
        ):
            if count:
                with st.expander(f"{label} rows: {count:,}"):
                    st.dataframe(
                        rows.rename(columns=str.capitalize), hide_index=True, alt=f"{label} rows"
                    )
                    if count > len(rows):
                        st.caption(f"The first {len(rows):,} are listed.")
                    download_csv("Download them", rows, f"{label.lower()}-rows.csv")
        if data == UPLOAD and lab.visit.draft and not lab.visit.problem:
            with st.expander("Change how it is read, or add titles", key="read options"):
                upload.options_form(lab.visit.draft, account.columns)
                upload.items_uploader()

if ratings.implicit and ratings.scale[0] < ratings.scale[1]:
    st.caption(
        "Counts matter in lists, but gently: 1,000 plays weigh about 1.8 times as much as one."
    )

with busy("Summing up"), st.container(border=True):
    st.subheader("Health check", anchor=False)
    st.markdown("\n".join(f"- {line}" for line in lab.workspace.view(health, ratings)))
    with st.container(horizontal=True):
        for side in ("user", "item"):
            choice(
                st.number_input,
                f"Fewest ratings per {side}",
                f"min_per_{side}",
                min_value=1,
                max_value=10**6,
                width=200,
                help=f"Leaves out {side}s with fewer, on every page.",
            )

panels: dict[str, tuple[Any, ...]] = {
    "What people give": (figures.distribution, ratings),
    "Who rated what": (overview.sparse_matrix, ratings),
    **{f"Ratings per {side}": (overview.long_tail, ratings, side) for side in lab.sides},
}
for column, (title, call) in zip([*st.columns(2), *st.columns(2)], panels.items(), strict=True):
    with column, busy("Drawing"):
        st.subheader(title, anchor=False)
        chart(lab.workspace.view(*call), title, caption=True)

st.subheader("A few of the ratings", anchor=False)
st.dataframe(
    overview.preview(ratings).rename(columns=str.capitalize),
    hide_index=True,
    height=250,
    alt="A sample of the ratings",
)
show_code(recipe.code(ratings, "print(ratings, ratings.account, ratings.to_frame(), sep='\\n')"))
