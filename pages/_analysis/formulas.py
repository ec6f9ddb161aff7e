"""Each formula in words."""

from cf_core.models.base import Model

COMPARING = {
    "cosine": (
        "The cosine multiplies the shared ratings, and divides by the root of each one's summed "
        "squares."
    ),
    "centered": "This is the cosine after taking off each one's own average.",
    "residual": (
        "This is the cosine after taking off each user's and item's usual rating, with a little "
        "added to both lengths for caution."
    ),
    "jaccard": ("Jaccard divides the number that both have by the number that either has."),
    "shared_cosine": "This is the cosine over the shared ratings alone.",
    "adjusted": (
        "The adjusted cosine takes each user's average off (user-based, each item's), and uses the "
        "shared ratings alone."
    ),
    "pearson": (
        "Pearson takes off each one's average over the shared ratings, and then takes their cosine."
    ),
    "pearson_overall": (
        "This Pearson takes off each one's average over all their ratings, and then takes the "
        "cosine of the shared ones."
    ),
    "pearson_baseline": (
        "This takes off each user's and item's usual rating, and then takes the cosine of the "
        "shared ratings."
    ),
    "msd": ("This starts from the mean squared difference of the shared ratings."),
}
AVERAGING = {
    "none": (
        "The prediction is the average of the neighbors' ratings, each weighted by its similarity."
    ),
    "mean": (
        "Start from its own average, and add the weighted average of how far each neighbor was "
        "from theirs."
    ),
    "bias": (
        "Start from the user's and the item's usual rating, and add the weighted average of how "
        "far each neighbor was from what was expected."
    ),
    "zscore": (
        "Start from its own average, and add the weighted average of each neighbor's distance from "
        "theirs, rescaled to its own spread."
    ),
}
LEARNED = (
    (
        "The similarity is the average of two cosines: of how far the ratings were from the usual, "
        "and of who rated what."
    ),
    (
        "Neighbors that resemble each other say the same thing twice, so all the weights are "
        "solved for at once. That takes a linear system, not a calculator. Each neighbor then adds "
        "its weight times how far its rating was from the usual."
    ),
)


def formula_in_words(model: Model) -> tuple[str, str]:
    """How it compares two rows, and how it gets from their similarities to a prediction."""
    settings = model.settings_
    if model.side is None:
        return (
            f"{LEARNED[0]} The combined method compares the users in the same way; Learned "
            "weights, user-based, shows that table.",
            f"{LEARNED[1]} It does so on both sides, and adds up the two.",
        )
    if "similarity" not in settings:
        return LEARNED
    comparing = COMPARING[settings["similarity"]]
    if settings["shrinkage"]:
        comparing += " The last factor shrinks a similarity that rests on few shared ratings."
    averaging = AVERAGING[settings["center"]]
    if settings["damping"]:
        averaging += f" The {settings['damping']:g} below the line pulls weak evidence toward 0."
    return comparing, averaging
