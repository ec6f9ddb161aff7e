"""Further questions about predicted ratings: what helps them, and how sure they are."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from cf_core.data.content import has_content
from cf_core.errors import InputError
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.outside import Outside
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.figures.ladder import coverage, ladder
from cf_core.models.queries import Queries
from cf_core.reporting.findings import Finding
from cf_core.text import mid_sentence

BOTH, CONTENT = "Both sides", "+ genres and years"
BANDS, FEWEST_IN_A_BAND = 5, 100


def ingredients(board: Scoreboard) -> Finding:
    experiment = board.experiment
    ratings = experiment.ratings
    if ratings.implicit:
        raise InputError("Implicit data has no ratings to predict.")
    content = has_content(ratings)
    models = {
        "Guess the average": "mean",
        "+ usual ratings": "bias",
        "Item-based": "item:learned",
        "User-based": "user:learned",
        BOTH: "combined,genres=false" if content else "combined",
    }
    if content:
        models[CONTENT] = "combined"
    steps = {name: experiment.result(model, lists=False) for name, model in models.items()}
    mf = experiment.result("mf", lists=False)
    better = min(list(steps.values())[2:4], key=lambda r: r.rmse or 0)
    if board.outcome(better, mf, RMSE).gap.outcome == "too few":
        raise InputError("There is too little data to tell what each ingredient is worth.")
    names = {
        BOTH: "Using both sides, not just the better one,",
        CONTENT: "Adding genres and years",
    }
    claims = []
    for (_, before), (name, after) in pairwise([("", better), *list(steps.items())[4:]]):
        gap = board.outcome(after, before, RMSE).gap
        share = f"{abs(gap.difference) / (before.rmse or 1):.1%}"
        effect = {
            0: f"cuts the error by {share}",
            1: f"raises the error by {share}",
            None: "makes no clear difference",
        }
        claims.append(f"{names[name]} {effect[gap.leader]}.")
    rows = [(name, result.model, result.rmse) for name, result in (steps | {mf.label: mf}).items()]
    sentence = " ".join(claims)
    table = pd.DataFrame(rows, columns=["step", "model", "rmse"])
    return Finding("Why not both?", table, sentence, partial(ladder, steps, mf, sentence))


def range_check(board: Scoreboard) -> Finding:
    """Of the better model, in the first fold."""
    experiment, held = board.experiment, board.experiment.holdouts[0]
    ranked = (board.duel.best, *board.pair)
    result = next((r for r in ranked if not isinstance(r.spec.method.template, Outside)), None)
    if result is None or result.estimates is None:
        raise InputError("Ranges take a model that predicts ratings, and can be trained again.")
    ranges = experiment.fitted(result.ran[0], 0).ranges()
    predictions = result.estimates.ratings
    low, high = ranges.around(held.train, Queries.of(held), predictions[: len(held.actual)])
    pairs = pd.DataFrame(
        {"width": high - low, "inside": (low <= held.actual) & (held.actual <= high)}
    )
    bands = np.clip(len(pairs) // FEWEST_IN_A_BAND, 1, BANDS)
    table = pairs.groupby(pairs["width"].rank(method="first") * bands // (len(pairs) + 1)).mean()
    name = mid_sentence(board.duel.names[board.pair.index(result)])
    sentence = (
        f"Each prediction comes with a range that should hold the true rating 8 times in 10. For "
        f"{name} it held {pairs['inside'].mean():.0%} of the hidden ratings"
    )
    if bands > 1:
        narrow, wide = table["inside"].iloc[[0, -1]]
        sentence += f": {narrow:.0%} in the narrowest ranges, and {wide:.0%} in the widest"
    sentence += "."
    draw = partial(coverage, table, result.spec, experiment.ratings.unit, sentence)
    return Finding("How sure is a prediction?", table.reset_index(drop=True), sentence, draw)
