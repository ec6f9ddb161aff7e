"""The explanation of one item: why it is listed, its likely rating, and then the arithmetic."""

from collections.abc import Collection, Mapping

import streamlit as st

from cf_core.data import Ratings
from cf_core.explanation import Explanation
from cf_core.models.base import Model
from cf_core.models.parts import ByPrediction
from cf_core.models.registry import Spec, short_names
from cf_core.text import mid_sentence
from pages._analysis import entries, receipts
from pages._analysis.entries import Who
from pages._analysis.people import history
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import bars, table
from pages._ui.widgets import busy, download_csv, folded, headings, when_asked

TERMS = {
    "label": "From",
    "rating": "Rating",
    "similarity": "Similarity",
    "weight": "Weight",
    "value": "Adds",
}


MOST_FOR_RANGES = 5_000_000  # Ratings. With more, learning the ranges takes a minute.


def draw(
    session: Session,
    models: Mapping[Spec, Model],
    who: Who,
    item: str,
    lists: Mapping[Spec, Collection[str]],
    ranged: bool,
) -> None:
    """From the first model that lists the item and can explain it."""
    st.subheader(for_markdown(session.label("item", item)), anchor=False)
    train, names = next(iter(models.values())).train_, headings(session.pair)
    if item not in train.item_ids:
        st.markdown("It is not in the training part, so neither model knows it.")
        return
    places = {spec: list(items).index(item) + 1 for spec, items in lists.items() if item in items}
    taken = dict(who) if isinstance(who, tuple) else set(history(train, who)["item"])
    if item in taken:
        st.markdown(f"**On no list:** {_they(who)} have it already. What follows leaves that out.")
    else:
        where = {
            spec: f"number {places[spec]}" if spec in places else "not listed" for spec in names
        }
        st.markdown("  \n".join(f"{names[spec]}: **{where[spec]}**" for spec in names))
    able = [
        spec
        for spec in sorted(models, key=lambda s: s not in places)
        if spec.method.role not in ("yardstick", "unnamed")
    ]
    if able:
        with busy("Adding up the terms"):
            receipt = entries.receipt(models[able[0]], who, item)
        _why_listed(train, who, short_names(*session.pair)[session.pair.index(able[0])], receipt)
    _likely(session, {names[s]: m for s, m in models.items() if m.predictor_}, who, item, ranged)
    if able:
        _arithmetic(session, names[able[0]], models[able[0]], receipt)


def _they(who: Who) -> str:
    return "you" if isinstance(who, tuple) else "they"


def _why_listed(train: Ratings, who: Who, name: str, receipt: Explanation) -> None:
    lifting, words = receipts.backers(receipt, train), train.words
    if lifting.empty:
        st.markdown(for_markdown(f"{name}: {mid_sentence(receipt.score_sentence)}"))
        return
    kinds = {
        "item": f"{words.item}s that {_they(who)} {words.chose}",
        "user": f"similar {words.user}s who {words.chose} it",
    }
    sources = " and ".join(kinds[side] for side in lifting["side"].unique())
    st.markdown(for_markdown(f"{name} goes by {sources}. These weigh most:"))
    most = lifting.groupby("side").head(4 // lifting["side"].nunique())
    bars(receipts.backer_steps(most), "What lifts it most")
    if receipt.rising:
        st.markdown(receipt.rising)


def _likely(
    session: Session, models: Mapping[str, Model], who: Who, item: str, ranged: bool
) -> None:
    if not models:
        return
    slot, quick = st.empty(), len(session.ratings) <= MOST_FOR_RANGES
    ranged = ranged and when_asked(session, "ranges", "Add ranges (slow on this much data)", quick)
    for with_range in dict.fromkeys([False, ranged]):  # The guesses come first.
        with busy("Working out how sure that is" if with_range else "Predicting"):
            lines = [
                f"{name}: {for_markdown(entries.likely(model, who, item, with_range))}"
                for name, model in models.items()
            ]
        slot.markdown("  \n".join([f"**What would {_they(who)} give it?**", *lines]))
    if ranged:
        st.caption(
            entries.why_no_range(next(iter(models.values())))
            or "Such a range holds the real rating 8 times in 10."
        )


def _arithmetic(session: Session, name: str, model: Model, receipt: Explanation) -> None:
    if not (panel := folded(session, "arithmetic", "The arithmetic", "calculate")).open:
        return
    with panel:
        if len(receipt.terms):
            st.markdown(f"{name}. {for_markdown(receipt.sentence)}")
            bars(
                receipts.waterfall(receipt.terms, "Predicted rating", 4),
                "The steps to the prediction",
            )
        if not isinstance(model.list_maker_, ByPrediction):
            st.markdown(
                "The list goes by a score of its own, which also asks how likely it is to be "
                "picked at all."
            )
            steps = receipts.waterfall(
                receipt.score_terms, "List score", 3, not session.ratings.implicit
            )
            bars(steps, "The steps to the list score")
        times = "how far its rating was from the usual"
        if session.ratings.implicit:
            times = "how much that one counts, which is about 1"
        st.markdown(f"**Every term.** A neighbor adds its weight times {times}.")
        terms = receipt.terms if len(receipt.terms) else receipt.score_terms.drop(columns="rating")
        shown = terms.filter(list(TERMS)).dropna(axis="columns", how="all").rename(columns=TERMS)
        digits = 3 if len(receipt.terms) else 5  # A list score's terms are many and small.
        table(shown, "Every term", {"Rating": "g", "": f".{digits}f"}, height=320)
        everything = receipt.table()
        if session.ratings.implicit:
            everything = everything.rename(columns={"rating": "count"})
        download_csv("Download the terms", everything, "terms.csv")
