"""A comparison for people who know no statistics: a sentence and a picture at a time.

The tour and the report show these. None of them names a user.
"""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from cf_core.data import Ratings
from cf_core.evaluation import studies
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE
from cf_core.figures import similarity
from cf_core.figures.comparison import Bar, bars
from cf_core.figures.data import sparse_matrix
from cf_core.figures.duel import colors
from cf_core.figures.style import GRAY
from cf_core.models.inspection import heatmap
from cf_core.models.learned import Learned
from cf_core.reporting import answers
from cf_core.reporting.summary import no_overlap
from cf_core.text import capitalized, counted, mid_sentence


class Slide(NamedTuple):
    """The `note` is in small print. There is no `chart` where the data is too little for one."""

    title: str
    sentence: str
    chart: go.Figure | None = None
    note: str = ""


def the_data(ratings: Ratings) -> Slide:
    words = ratings.words
    sentence = (
        f"{counted(ratings.n_users, words.user)} and {counted(ratings.n_items, words.item)} make a "
        f"table that is {100 * (1 - ratings.density):.{3 if ratings.density > 1e-3 else 6}g}% "
        "empty, and the job is to guess the rest."
    )
    chart = sparse_matrix(ratings).update_layout(height=470)
    note = f"The stronger the color, the more {words.entry}s there are."
    return Slide("The data", sentence, chart, note)


def what_goes_together(ratings: Ratings, longest: int = 44) -> Slide:
    title, words, block = "What goes together", ratings.words, heatmap(Learned("item").fit(ratings))
    if no_overlap(ratings) or len(block.groups) < 2:
        return Slide(title, no_overlap(ratings) or f"The {words.item}s fall into no clear groups.")
    sentence = (
        f"The {len(block.ids)} best-known {words.item}s fall into {len(block.groups)} groups that "
        f"the same {words.user}s {words.choose}."
    )
    cells = similarity.square(block, block.similarity, "How alike")
    (chart,) = similarity.heatmaps(block, [cells], longest=longest)
    chart.update_xaxes(title=None).update_traces(showscale=False).update_layout(
        height=chart.layout.height - 90, margin_t=8
    )
    return Slide(
        title,
        sentence,
        chart,
        f"Rows and columns are the same {words.item}s. Strong color means two are alike.",
    )


def whether_it_works(board: Comparison) -> Slide:
    """By the lists if they can be judged, since those are what people see."""
    title, ratings = "Does it work?", board.experiment.ratings
    if not board.judged:
        return Slide(title, "There is too little data to tell.")
    duel = board.judged[-1]
    place = answers.spoken_of(board, duel)
    results = [*(standing.pair[0] for standing in duel.standings), duel.yardstick]
    simple = answers.SHORT_WAYS[duel.yardstick.model]
    looks = zip([*duel.names, capitalized(simple)], [*colors(duel), GRAY], results, strict=True)
    if duel.metric is RMSE:
        rows = [Bar(name, r.rmse or 0, f"{r.rmse:.2f}", color) for name, color, r in looks]
        across = f"{ratings.unit.capitalize()} that a guess is typically off. Shorter is better."
        fact = (
            f"{mid_sentence(duel.names[place])} is typically off by {rows[place].text} "
            f"{ratings.unit}, and {simple} by {rows[-1].text}."
        )
    else:
        shares = [(name, round(100 * (r.hit_rate or 0)), color) for name, color, r in looks]
        rows = [Bar(name, share, f"{share} of 100", color) for name, share, color in shares]
        words = ratings.words
        across = f"{words.user.capitalize()}s whose list had something they {words.chose}"
        fact = mid_sentence(answers.hit_rate(board))
    if duel.yardstick.spec in (result.spec for result in duel.pair):
        rows.pop()
    lead = "Yes" if any(standing.won for standing in duel.standings) else "Not clearly"
    sentence = f"{lead}: {fact}"
    note = f"We hid {duel.standing.hidden}, and checked the guesses against that."
    return Slide(title, sentence, bars({"": rows}, across, sentence), note)


def what_to_do(board: Comparison, with_mf: bool = False) -> Slide:
    panels, words = {}, board.experiment.ratings.words
    for duel in board.judged:
        signs = np.sign(studies.by_user(duel)["lead"])
        kinds = zip((1, -1, 0), (*duel.names, "No difference"), (*colors(duel), GRAY), strict=True)
        shares = [(name, round(100 * np.mean(signs == sign)), color) for sign, name, color in kinds]
        question = "Who guesses ratings better?" if duel.metric is RMSE else "Whose list is better?"
        question += "" if duel.winner else " A tie."
        panels[question] = [
            Bar(name, n, f"for {n} of 100", color) for name, n, color in shares if n
        ]
    sentence = f"{answers.advice(board)} {answers.stakes(board)}".strip() or answers.headline(board)
    chart = bars(panels, f"Out of 100 {words.user}s", sentence) if panels else None
    note = f"{answers.headline(board)} {answers.lead_of_mf(board) if with_mf else ''}"
    return Slide("What to do", sentence, chart, note.strip())
