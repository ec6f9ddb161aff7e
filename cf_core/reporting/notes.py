"""What a reader should know before trusting a comparison's figures."""

import numpy as np

from cf_core.data.holdout import FEWEST_TO_VALIDATE, bestsellers
from cf_core.data.ratings import Ratings
from cf_core.evaluation.outside import Outside
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.models.base import Model
from cf_core.models.lists.linear import Linear
from cf_core.text import counted

SHORTCUTS = {
    "nearest users": (
        "On data this large, user-based learned weights are solved among each prediction's {size} "
        "nearest users."
    ),
    "local tail": (
        "List weights are learned together for the {size:,} best-known of {items:,} items, and "
        "among near neighbors for the others."
    ),
    "local lists": "On a catalog this wide, list weights are learned among the {size} nearest.",
}


def notes(board: Scoreboard) -> list[str]:
    lines = _split_notes(board)
    for result in board.results:
        model = board.experiment.fitted(result.spec, 0)
        lines += shortcut_notes(model, result.gains is not None)
        top = board.experiment.top
        if isinstance(model, Outside) and result.gains and (most := model.longest_list()) < top:
            lines.append(
                f"The lists of {result.model} have at most {most} items, and {top} places are "
                f"scored. For a fair test, bring longer lists or score {most}."
            )
    return list(dict.fromkeys(lines + _same_lists(board) + _caveats(board)))


def shortcut_notes(model: Model, lists: bool = True) -> list[str]:
    parts = [model.predictor_, model.list_maker_] if lists else [model.predictor_]
    return [
        SHORTCUTS[shortcut.kind].format(size=shortcut.size, items=model.train_.n_items)
        for part in parts
        if part
        for shortcut in part.shortcuts()
    ]


def _split_notes(board: Scoreboard) -> list[str]:
    experiment, lines = board.experiment, []
    (train, test), noun = experiment.folds[0], experiment.ratings.noun
    if experiment.sampled:
        lines.append(
            f"Scored on a seeded sample of {len(experiment.scored):,} of "
            f"{len(experiment.test_users):,} "
            "test users, the same for every model; the interval allows for that."
        )
    if experiment.test and (leaks := len(experiment.ratings.events) - len(train.events)):
        lines.append(
            f"{leaks:,} test {noun}s were also in the training data, and were taken out of it."
        )
    elif (
        not experiment.test
        and experiment.cut != "random"
        and (untimed := len(experiment.ratings.events) - len(train.events) - len(test.events))
    ):
        lines.append(f"{untimed:,} {noun}s have no time, so they were left out.")
    if board.tune and len(train) < FEWEST_TO_VALIDATE:
        lines.append(f"Nothing was tuned: that takes {FEWEST_TO_VALIDATE} training {noun}s.")
    unknown = np.mean(np.concatenate([(h.users < 0) | (h.items < 0) for h in experiment.holdouts]))
    if unknown > 0.25:
        lines.append(
            f"{unknown:.0%} of the test {noun}s have a user or an item that is not in the training "
            "part, so no model has neighbors for them."
        )
    return lines


def _same_lists(board: Scoreboard) -> list[str]:
    """Equal list figures would otherwise suggest that a setting was tried on lists."""
    makers: dict[object, list[str]] = {}
    for result in board.results:
        maker = board.experiment.fitted(result.spec, 0).list_maker_
        if result.gains and not result.tuned and isinstance(maker, Linear):
            makers.setdefault(maker, []).append(result.model)
    return [
        f"{' and '.join(models)} make the same lists: "
        "only novelty and the list_ settings act on those."
        for models in makers.values()
        if len(set(models)) > 1
    ]


def bestseller_sentence(share: float, ratings: Ratings) -> str:
    titles = counted(len(bestsellers(ratings)), "best-known title")
    return f"{share:.0%} of the slots go to the {titles}."


def _caveats(board: Scoreboard) -> list[str]:
    pulled = [result for result in board.results if result.spec.method.caveat == "pulled to zero"]
    worse = [result for result in pulled if (result.rmse or 0) > (board["mean"].rmse or 0)]
    if not worse:
        return []
    sides = " and ".join(dict.fromkeys(f"{result.spec.side}-based" for result in worse))
    note = f"{worse[0].spec.method.label} does worse than guessing the average ({sides})."
    if (settings := worse[0].settings[0])["damping"] and settings["center"] == "none":
        note += (
            f" It divides by the sum of the similarities plus {settings['damping']:g}, which pulls "
            "a prediction toward 0 whenever few or weak neighbors support it."
        )
    elif worse[0].fallbacks and settings["center"] == "none":
        note += f" It predicts 0 for the {worse[0].fallbacks:,} ratings that have no neighbor."
    return [note]
