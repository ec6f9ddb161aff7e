"""Shows how a file was read, or why it could not be, with every decision as a control."""

import encodings
import pkgutil
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.data.account import NO_COLUMN, ROLES, Account, Plan
from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.delimited import SEPARATORS
from cf_core.reading.encoding import SCRIPTS
from cf_core.reading.formats import open_table
from cf_core.reading.options import CHOICES, Options
from cf_core.reporting.summary import examples, shape
from pages._ui import tables, upload
from pages._ui.markdown import for_markdown
from pages._ui.visit import Draft, Visit
from pages._ui.widgets import controlled, download_csv

AUTOMATIC = "Automatic"
LAYOUTS = [
    "One entry a row",
    "Matrix, users in rows",
    "Matrix, items in rows",
    "A list in each row",
]
WORDS = {
    "kind": ("Values are", ["Scores", "Counts or clicks"]),
    "zeros": ("Zero is", ["A score", "Nothing"]),
    "dates": ("01/02 is", ["1 February", "January 2"]),
}
ROLE_WORDS = {"user": "Users", "item": "Items", "rating": "Values", "time": "Times"}
ENCODINGS = ["utf-8", "utf-16", *SCRIPTS]
ENCODINGS += sorted(
    {codec.name for codec in pkgutil.iter_modules(encodings.__path__)} - {*ENCODINGS}
)


def draft_panel(you: Visit, draft: Draft) -> None:
    with st.container(border=True):
        st.subheader(for_markdown(draft.file.name), anchor=False)
        account = draft.reading and draft.reading.account
        if draft.reading and account:
            _ask_to_accept(you, draft.reading, account)
            _marked_rows(account.first_rows, account.plan)
            _form(you, draft, account.first_rows, account.plan)
            _notes(account)
        elif draft.problem:
            _show_problem(you, draft.problem)
            rows = pd.DataFrame()
            with suppress(InputError):
                form = {n: draft.options.get(n) for n in ("encoding", "separator", "sheet")}
                rows = open_table(draft.file, Options(**form))[0].first_rows()
                _marked_rows(rows, Plan())
            _form(you, draft, rows, Plan())


def account_panel(ratings: Ratings, account: Account) -> None:
    st.markdown(for_markdown(examples(ratings)))
    _marked_rows(account.first_rows, account.plan)
    _notes(account)
    for label, listing in {"Skipped": account.skipped, "Repeated": account.repeated}.items():
        if listing.count:
            with st.expander(f"{label} rows: {listing.count:,}"):
                table = listing.rows.rename(columns=str.capitalize)
                tables.table(table, f"{label} rows", {"": ".12g"}, height=300)
                if listing.count > len(table):
                    st.caption(f"The download has the first {len(table):,}.")
                download_csv("Download them", listing.rows, f"{label.lower()}-rows.csv")


def _ask_to_accept(you: Visit, ratings: Ratings, account: Account) -> None:
    st.markdown(f"**Is this right?** {for_markdown(examples(ratings))}")
    st.caption(
        f"{len(ratings):,} {ratings.noun}s of {shape(ratings)}. Nothing changes until you accept."
    )
    with st.container(horizontal=True):
        st.button(
            "Use it", on_click=upload.accept, args=(you,), type="primary", icon=":material/check:"
        )
        if swap := account.plan.swap:
            change = partial(upload.change_options, you, swap)
            st.button("Swap users and items", on_click=change, icon=":material/swap_horiz:")
        st.button("Never mind", on_click=upload.give_up, args=(you,), type="tertiary")


def _show_problem(you: Visit, problem: InputError) -> None:
    answers = problem.answers if isinstance(problem, AmbiguousInputError) else {}
    (st.warning if answers else st.error)(for_markdown(problem.plain))
    with st.container(horizontal=True):
        for number, (label, options) in enumerate(answers.items()):
            answer = partial(upload.change_options, you, options, review=False)
            st.button(for_markdown(label), f"answer {number}", on_click=answer, wrap=True)
        st.button("Never mind", on_click=upload.give_up, args=(you,), type="tertiary")
    st.caption("The data that was loaded is still in use.")


def _marked_rows(rows: pd.DataFrame, plan: Plan) -> None:
    roles = {number: f"{number}: {ROLE_WORDS[role]}" for role, number in plan.roles.items()}
    marked = list(roles.values())
    if plan["matrix columns"].value:
        label, rated = plan["matrix columns"].value
        by_user = plan["layout"].value == "users-in-rows"
        roles = {c + 1: f"{c + 1}: {'Item' if by_user else 'User'}" for c in rated}
        if label is not None:
            roles[label + 1] = f"{label + 1}: {'Users' if by_user else 'Items'}"
            marked = [roles[label + 1]]
    table = rows.rename(columns=lambda number: roles.get(number, str(number)))
    alt = "The top of the file, with the roles marked"
    tables.table(table.rename_axis("Row").reset_index(), alt, marked=marked, sheet=True)


def _notes(account: Account) -> None:
    st.caption("  \n".join(for_markdown(InputError(note).plain) for note in account.notes))


def _form(you: Visit, draft: Draft, rows: pd.DataFrame, plan: Plan) -> None:
    def select(label: str, name: str, labels: dict[str, str], keep: Any = None) -> None:
        value = str(draft.options.get(name) or plan[name].value or AUTOMATIC)
        labels = {AUTOMATIC: AUTOMATIC, **labels}
        labels.setdefault(value, value)
        offer: dict[str, Any] = {"options": list(labels), "format_func": labels.get, "width": 170}
        controlled(
            st.selectbox, label, f"read {name}", value, keep or partial(change, name), **offer
        )

    def change(name: str, value: str) -> None:
        upload.change_options(you, {name: None if value in (AUTOMATIC, "") else value})

    def change_role(name: str, value: str) -> None:
        """Whichever role had that column takes this one's, so choosing the other side swaps."""
        now = {
            f"{r}_column": str(draft.options.get(f"{r}_column") or plan.roles.get(r, ""))
            for r in ROLES
        }
        displaced = {other: now[name] or None for other in now if now[other] == value != NO_COLUMN}
        upload.change_options(you, displaced | {name: None if value == AUTOMATIC else value})

    header = plan["header"].value if isinstance(plan["header"].value, int) else 1
    names = rows.loc[header] if header in rows.index else pd.Series(dtype=str)
    columns = {str(number): f"{number}: {text[:30]}" for number, text in names.items()}
    with st.container(horizontal=True):
        if plan.roles or not plan.decisions:
            for role, word in ROLE_WORDS.items():
                none = {NO_COLUMN: "None"} if role in ("rating", "time") else {}
                select(
                    word, f"{role}_column", columns | none, partial(change_role, f"{role}_column")
                )
        select("Header row", "header", {"no": "None"} | {str(n): f"Row {n}" for n in rows.index})
        select("Layout", "layout", dict(zip(CHOICES["layout"], LAYOUTS, strict=True)))
    with st.expander("More options"), st.container(horizontal=True):
        for name, (label, words) in WORDS.items():
            select(label, name, dict(zip(CHOICES[name], words, strict=True)))
        select("Encoding", "encoding", {name: name for name in ENCODINGS})
        select("Titles", "title_column", plan["titles"].value or columns)
        hints = {
            "separator": ("Separator", f"One character, or {', '.join(SEPARATORS)}"),
            "missing": ("Stands for nothing", "Such as 99, or none"),
            "scale": ("Scale", "Such as 1 to 5"),
            "sheet": ("Workbook sheet", AUTOMATIC),
        }
        for name, (label, hint) in hints.items():
            value = draft.options.get(name, "")
            text = value if isinstance(value, str) else "{:g} to {:g}".format(*value)
            keep = partial(change, name)
            controlled(
                st.text_input, label, f"read {name}", text, keep, placeholder=hint, width=170
            )
