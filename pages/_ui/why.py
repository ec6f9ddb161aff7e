"""The explanation of one item: why it is listed, its likely rating, and then the arithmetic."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
import streamlit as st

from cf_core.explanation import Explanation
from cf_core.models.parts import ByPrediction
from cf_core.models.registry import Spec
from cf_core.text import counted
from pages._analysis import entries, receipts
from pages._analysis.entries import Who
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import bars, table
from pages._ui.widgets import busy, controlled, download_csv, heading, picker

TERMS = {
    "label": "From",
    "rating": "Rating",
    "similarity": "Similarity",
    "weight": "Weight",
    "value": "Adds",
}


def draw(
    session: Session,
    who: Who,
    item: str | None,
    lists: Mapping[Spec, pd.DataFrame],
    ranged: bool,
    choose: Callable[[str], None] | None,
) -> None:
    """From the first model that lists the item. Without `choose`, there are no controls yet."""
    if item is not None:
        ranks = {
            spec: list(listed["rank"][listed["item"] == item]) for spec, listed in lists.items()
        }
        spec = next((spec for spec in lists if ranks[spec]), next(iter(lists)))
        st.subheader(for_markdown(session.label("item", item)), anchor=False)
        with busy("Adding up the terms"):
            receipt = session.data.view(entries.receipt, session.model(spec), who, item)
        _why_listed(session, who, spec, receipt, ranks[spec])
        if not session.ratings.implicit:
            _likely(session, who, item, list(lists), ranged)
        if choose:
            _arithmetic(session, spec, receipt)
    if choose:
        picker(session, "Ask about another title", "item", choose)


def _why_listed(
    session: Session, who: Who, spec: Spec, receipt: Explanation, ranks: list[int]
) -> None:
    name = f"{spec.side}-based" if spec.side else "combined"
    they = "you" if isinstance(who, tuple) else "they"
    lifting = receipts.backers(receipt, session.ratings.implicit)
    verb = "chose" if session.ratings.implicit else "liked"
    user = entries.user_of(who)
    taken = (
        user
        if isinstance(user, dict)
        else session.ratings.item_ids[
            session.ratings.by_user.line(session.ratings.code("user", user))[0]
        ]
    )
    if receipt.item in taken:
        st.markdown(f"**Not on the list:** {they} have it already. What follows leaves that out.")
    elif not ranks:
        st.markdown(f"**Not in the top 10.** {for_markdown(receipt.score_sentence)}")
    elif lifting.empty:
        st.markdown(
            f"**Number {ranks[0]} on the {name} list.** {for_markdown(receipt.score_sentence)}"
        )
    else:
        because = f"{they} {verb} titles that go with it"
        if spec.side == "user":
            people = counted(len(lifting), "person").replace("persons", "people")
            because = f"{people} with a similar taste {verb} it"
        elif spec.side is None:
            because = "of similar titles and similar people"
        st.markdown(
            f"**Number {ranks[0]} on the {name} list**, because {because}. These weigh most:"
        )
        most = lifting.groupby("side").head(4 // lifting["side"].nunique())
        bars(receipts.backer_steps(most), "What lifts it most")
        if receipt.rising:
            st.markdown(receipt.rising)


def _likely(session: Session, who: Who, item: str, specs: list[Spec], ranged: bool) -> None:
    lines = [f"**What would {'you' if isinstance(who, tuple) else 'they'} give it?**"]
    for spec in specs:
        (rating,) = session.data.view(entries.likely, session.model(spec), who, (item,), ranged)
        lines.append(f"{heading(spec)}: {for_markdown(rating)}")
    st.markdown("  \n".join(lines))
    if ranged:
        st.caption(
            entries.why_no_range(session.model())
            or "The real rating falls in such a range 8 times in 10."
        )


def _arithmetic(session: Session, spec: Spec, receipt: Explanation) -> None:
    state = st.session_state
    is_open = state.get("arithmetic open", False)
    keep = partial(state.__setitem__, "arithmetic open")
    folded = controlled(
        st.expander, "The arithmetic", "arithmetic", is_open, keep, icon=":material/calculate:"
    )
    if not folded.open:
        return
    with folded:
        if len(receipt.terms):
            st.markdown(f"{heading(spec)}. {for_markdown(receipt.sentence)}")
            bars(
                receipts.waterfall(receipt.terms, "Predicted rating", 4),
                "The steps to the prediction",
            )
        if not isinstance(session.model(spec).list_maker_, ByPrediction):
            st.markdown(
                "The list goes by a score of its own, which also asks how likely a title is to be "
                "picked at all."
            )
            steps = receipts.waterfall(
                receipt.score_terms, "List score", 3, not session.ratings.implicit
            )
            bars(steps, "The steps to the list score")
        times = "how far its rating was from the usual"
        if session.ratings.implicit:
            times = "how much that choice counts, which is about 1"
        st.markdown(f"**Every term.** A neighbor adds its weight times {times}.")
        terms = receipt.terms if len(receipt.terms) else receipt.score_terms.drop(columns="rating")
        shown = terms.filter(list(TERMS)).dropna(axis="columns", how="all").rename(columns=TERMS)
        digits = 3 if len(receipt.terms) else 5  # A list score's terms are many and small.
        table(shown, "Every term", {"Rating": "g", "": f".{digits}f"}, height=320)
        everything = receipt.table()
        if session.ratings.implicit:
            everything = everything.rename(columns={"rating": "count"})
        download_csv("Download the terms", everything, "terms.csv")
