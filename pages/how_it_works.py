"""The steps of a first course on a small matrix: ratings, similarities, the guess, the error."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cf_core.errors import InputError
from pages._analysis import cross, lesson, receipts
from pages._analysis.formulas import formula_in_symbols, formula_in_words, legend
from pages._ui import shell, why
from pages._ui.dataset import UPLOAD
from pages._ui.grid import Grid
from pages._ui.markdown import for_markdown
from pages._ui.tables import bars, table
from pages._ui.widgets import controlled, folded, heading

STEPS = 4

session = shell.enter()
choices, spec = session.choices, session.specs[0]
base, original = lesson.sheet(session.ratings)
words, is_example = base.words, base is lesson.example()
edits = choices.example if is_example else choices.edits
matrix, shown = lesson.edited(original, edits), choices.step or STEPS
if tap := session.tapped():
    choices.cell = [str(tap.get("user")), str(tap.get("item"))]
match choices.cell:
    case [user, item] if user in matrix.index and item in matrix.columns:
        cell = user, item
    case _:
        cell = lesson.first_gap(original)
grid = Grid(base, matrix, cell)


def change(value: str | bool) -> None:
    text = "1" * value if isinstance(value, bool) else value
    try:
        lesson.rating_from(text)
    except InputError as error:
        st.toast(for_markdown(error))
        return
    where = f"{matrix.index.get_loc(cell[0])},{matrix.columns.get_loc(cell[1])},"
    edits[:] = [*(edit for edit in edits if not edit.startswith(where)), where + text.strip()]


def step(number: int, title: str) -> list[DeltaGenerator]:
    st.header(f"{number}. {title}", anchor=False)
    return st.columns([5, 6], gap="medium")


def show_matrix() -> DeltaGenerator:
    left, right = step(1, "A table with gaps")
    with left:
        replace(grid, means=True).draw("The matrix")
    source = f"Your {base.noun}s" if base is session.ratings else f"A corner of your {base.noun}s"
    right.markdown(
        f"{'An example' if is_example else source}: {matrix.notna().to_numpy().sum()} of "
        f"{matrix.size} cells are known. **Tap a cell** to guess it, or to change it."
    )
    names = (
        base.labels("user")[base.code("user", cell[0])],
        base.labels("item")[base.code("item", cell[1])],
    )
    value, key = matrix.loc[cell], f"cell {cell}"
    if base.implicit:
        label = for_markdown(f" {words.chose} ".join(names))
        controlled(right.checkbox, label, key, not np.isnan(value), change)
    else:
        label, text = (
            for_markdown("What {} gave {}".format(*names)),
            f"{value:.10g}".replace("nan", ""),
        )
        controlled(right.text_input, label, key, text, change, placeholder="None", width=260)
    if edits:
        right.button("Start again", on_click=edits.clear, icon=":material/undo:", type="tertiary")
    if choices.data == UPLOAD and not is_example:
        right.caption("An upload never travels in a link, and neither do changes to it.")
    return right


def show_similarities(worked: lesson.Lesson) -> None:
    left, right = step(2, f"Which {words.of(worked.side)}s are alike")
    neighbors = worked.neighbors()
    with left:
        alike = {worked.side: neighbors["similarity"]}
        replace(grid, lit=worked.compared(), bars=alike, means=True).draw("The cells compared")
    symbols = formula_in_symbols(worked.model)[0]
    right.latex(symbols)
    right.markdown(
        f"{for_markdown(worked.name(worked.side, worked.target))} (x) is compared with each other "
        f"{words.of(worked.side)} (y), on the lit cells. {formula_in_words(worked.model)[0]} "
        + legend(symbols)
    )
    headings = {
        "name": words.of(worked.side).capitalize(),
        "sum": "Similarity",
        "role": "As a neighbor",
    }
    table(neighbors[list(headings)].rename(columns=headings), "Each similarity, worked out")


def show_guess(worked: lesson.Lesson) -> None:
    left, right = step(3, "The guess")
    with left:
        specs = [spec, session.both_sides[1 if spec.side else 0]]
        models = {own: own.build().fit(worked.ratings) for own in specs}
        arms = cross.weights(model.explain(*cell) for model in models.values())
        replace(grid, lit=cross.lit(matrix, *cell, arms), bars=arms).draw("The row and the column")
        st.markdown(why.guesses(models, *cell, {}))
    with right:
        st.latex(symbols := formula_in_symbols(worked.model)[1])
        st.markdown(f"{formula_in_words(worked.model)[1]} {legend(symbols)}")
        if average := worked.average():
            st.code(average, None, wrap_lines=True)
        terms, total = worked.receipt.terms, "Predicted rating"
        if base.implicit:
            terms, total = worked.receipt.score_terms, "List score"
        bars(receipts.waterfall(terms, total, lesson.MOST_BY_HAND, not base.implicit), "The steps")
        st.caption("Numbers are printed rounded, so a calculator may differ in the last digit.")


def show_error(worked: lesson.Lesson) -> None:
    left, right = step(4, "How far off is it?")
    if not (tested := worked.tested()):
        right.markdown(f"There are too few {base.noun}s to hide any.")
        return
    with left:
        form = "no. {:.0f}" if base.implicit else "{:.2f}"
        lit = cross.lit(matrix, *cell, {})
        for hidden in tested:
            lit.loc[hidden] = worked.side
        guesses = {hidden: form.format(guess) for hidden, guess in tested.items()}
        replace(grid, cell=None, lit=lit, guesses=guesses).draw("Hidden cells and their guesses")
    if base.implicit:
        right.latex(r"\text{hit rate} = \frac{\text{lists with something hidden}}{\text{lists}}")
        hits = sum(place == 1 for place in tested.values())
        numbers = f"With lists of one: {hits} ÷ {len(tested)} = {hits / len(tested):.0%}"
    else:
        right.latex(r"\text{RMSE} = \sqrt{\sum (\text{true} - \text{guess})^2 / n}")
        numbers = worked.error(tested)
    right.markdown(
        "We hide the lit cells, and guess them from the rest. Compare does this at scale."
    )
    right.code(numbers, None, wrap_lines=True)
    if (panel := folded(session, "filled", "The whole predicted matrix", "grid_on")).open:
        with panel:
            filled = {gap: f"{guess:.2f}" for gap, guess in worked.filled().items()}
            replace(grid, cell=None, guesses=filled).draw("The matrix with every prediction")


st.title("How does it work?", anchor=False)
controlled(
    st.toggle,
    "One step at a time",
    "step",
    bool(choices.step),
    lambda on: setattr(choices, "step", int(on)),
)
beside_matrix = show_matrix()
worked = lesson.Lesson(base, matrix, spec, *cell)
if shown >= 3:
    guess = f"{worked.receipt.score:.3f}" if base.implicit else f"{worked.receipt.prediction:.2f}"
    beside_matrix.metric(
        heading(spec), guess, border=True, delta_description=spec.method.label, width=260
    )
for show in (show_similarities, show_guess, show_error)[: shown - 1]:
    show(worked)
if shown < STEPS:
    st.button("Next step", on_click=partial(setattr, choices, "step", shown + 1), type="primary")
