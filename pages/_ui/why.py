"""The explanation of one item: the row and the column, both guesses, and then the arithmetic."""

from collections.abc import Collection, Mapping

import numpy as np
import streamlit as st

from cf_core.explanation import Explanation
from cf_core.models.base import Model
from cf_core.models.parts import ByPrediction
from cf_core.models.registry import Spec
from pages._analysis import cross, entries, receipts
from pages._analysis.entries import Who
from pages._ui.grid import Grid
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
    ranged: bool = False,
    hidden: float | None = None,
) -> None:
    """`hidden` is the cell's test rating. Ranges take long at first, so they come with a tap."""
    st.subheader(for_markdown(session.label("item", item)), anchor=False)
    if item not in next(iter(models.values())).train_.item_ids:
        st.markdown("It is not in the training part, so neither model knows it.")
        return
    slot, quick = st.empty(), len(session.ratings) <= MOST_FOR_RANGES
    found = picture(models, who, item, hidden)
    slot.markdown(guesses(models, who, item, lists))
    predicting = [model for model in models.values() if model.predictor_]
    label = "Add ranges (slow on this much data)"
    if ranged and predicting and when_asked(session, "ranges", label, quick):
        with busy("Working out how sure that is"):
            slot.markdown(guesses(models, who, item, lists, ranged=True))
        st.caption(entries.why_no_range(predicting[0]) or "A range holds the rating 8 times in 10.")
    if found and (panel := folded(session, "arithmetic", "The arithmetic", "calculate")).open:
        with panel:
            for spec, receipt in found.items():
                _arithmetic(session, spec, models[spec], receipt)


def _receipts(models: Mapping[Spec, Model], who: Who, item: str) -> dict[Spec, Explanation]:
    able = [spec for spec in models if spec.method.role not in ("yardstick", "unnamed")]
    return {spec: entries.receipt(models[spec], who, item) for spec in able}


def picture(
    models: Mapping[Spec, Model], who: Who, item: str, hidden: float | None
) -> dict[Spec, Explanation]:
    """The row and the column. Gives the receipts of the models that have neighbors."""
    with busy("Finding the neighbors"):
        found, train = _receipts(models, who, item), next(iter(models.values())).train_
    arms = cross.weights(found.values())
    matrix = cross.around(train, who, item, arms)
    cell, said = (matrix.index[0], item), []
    if arms:
        lit = cross.lit(matrix, *cell, arms)
        Grid(train, matrix, cell, lit, arms).draw("The row and the column", "near")
        said.append("The longer a bar, the more that one counts.")
    if any((weights[: cross.MOST_NEIGHBORS] < 0).any() for weights in arms.values()):
        said.append("Purple counts against.")
    if hidden is not None:
        answer = f"they {train.words.chose} it" if train.implicit else f"{hidden:g}"
        said.append(f"**We hid the answer:\N{NO-BREAK SPACE}{answer}.**")
    if not np.isnan(matrix.iat[0, 0]):
        said.append("This cell is known already, and neither side reads it.")
    st.caption(" ".join(said))
    return found


def guesses(
    models: Mapping[Spec, Model],
    who: Who,
    item: str,
    lists: Mapping[Spec, Collection[str]],
    ranged: bool = False,
) -> str:
    """A line for each of the two models: what it reads, its guess, and any place on its list."""
    (first, second), found, lines = models, _receipts(models, who, item), []
    for spec, name in headings((first, second)).items():
        facts = []
        if models[spec].predictor_:
            facts.append(f"**{for_markdown(entries.likely(models[spec], who, item, ranged))}**")
        elif spec in found:
            facts.append(cross.score(found[spec]))
        if lists:
            places = list(lists[spec])
            facts.append(f"number {places.index(item) + 1}" if item in places else "not listed")
        way = cross.reads(found[spec]) if spec in found else ""
        lines.append(f"{name}{f' reads {way}' * bool(way)}: {' · '.join(facts)}")
    return "  \n".join(lines)


def _arithmetic(session: Session, spec: Spec, model: Model, receipt: Explanation) -> None:
    implicit = session.ratings.implicit
    st.markdown(f"**{headings(session.pair)[spec]}.** {for_markdown(receipt.sentence)}")
    if len(receipt.terms):
        bars(
            receipts.waterfall(receipt.terms, "Predicted rating", 4), "The steps to the prediction"
        )
    if not isinstance(model.list_maker_, ByPrediction):
        st.markdown(for_markdown(receipt.score_sentence))
        steps = receipts.waterfall(receipt.score_terms, "List score", 3, not implicit)
        bars(steps, "The steps to the list score")
    times = "how much that one counts, about 1" if implicit else "how far it was from the usual"
    st.caption(f"Every term. A neighbor adds its weight times {times}.")
    terms = receipt.score_terms.drop(columns="rating") if implicit else receipt.terms
    shown = terms.filter(list(TERMS)).dropna(axis="columns", how="all").rename(columns=TERMS)
    name, digits = f"Every term of {spec}", 5 if implicit else 3  # A score's are many and small.
    table(shown, name, {"Rating": "g", "": f".{digits}f"}, height=240)
    everything = receipt.table().rename(columns={"rating": "count"} if implicit else {})
    download_csv("Download the terms", everything, f"terms-{session.pair.index(spec) + 1}.csv")
