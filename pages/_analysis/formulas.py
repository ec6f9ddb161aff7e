"""Each formula in words and in symbols."""

from cf_core.models.base import Model
from cf_core.models.similarity import MEASURES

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
LISTS = (
    "The more that two have in common, the more alike they are. What nearly everyone has, and "
    "someone who has nearly everything, count for less.",
    "Each neighbor adds its weight, and popularity adds a little for everyone. A list has the "
    "highest scores first.",
)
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
    if model.train_.implicit:
        return LISTS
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


CENTERS = {"none": "{0}", "mean": r"({0}-\bar {0})", "other mean": "({0}-m)", "bias": "({0}-b_{0})"}
AVERAGES = {
    "none": ("", "r"),
    "mean": (r"\text{own mean} +", r"(r-\bar r)"),
    "bias": (r"\text{usual} +", "(r-b)"),
    "zscore": (r"\text{own mean} + \sigma_\text{own}", r"(r-\bar r)/\sigma"),
}


def formula_in_symbols(model: Model) -> tuple[str, str]:
    """The same two in LaTeX. x and y are two rows' ratings, and r is a neighbor's."""
    settings = model.settings_
    measure = (
        settings.get("list_similarity", "cosine")
        if model.train_.implicit
        else settings.get("similarity")
    )
    guess = r"\text{guess} = \text{usual} + \sum w\,(r-b)"
    if measure is None:
        alike = r"\tfrac12\,(\cos(x-b_x,\ y-b_y) + \cos(\text{who rated}))"
    elif measure == "jaccard":
        alike = r"\frac{\text{both}}{\text{either}}"
    elif measure == "msd":
        alike = r"\frac{1}{1 + \sum (x-y)^2 / n}"
    else:
        center = CENTERS["mean" if measure == "pearson" else MEASURES[measure].center]
        x, y, prior = (
            center.format("x"),
            center.format("y"),
            "+c" * bool(model.similarities().prior),
        )
        alike = rf"\frac{{\sum {x}\,{y}}}{{\sqrt{{\sum {x}^2{prior}}}\ \sqrt{{\sum {y}^2{prior}}}}}"
    if model.similarities().space.shrinkage:
        alike += r"\cdot\frac{n-1}{n-1+h}"
    if model.train_.implicit:
        guess = r"\text{score} = \text{popularity} + \sum w"
    elif measure:
        (start, term), damping = AVERAGES[settings["center"]], "+d" * bool(settings["damping"])
        guess = rf"\text{{guess}} = {start} \frac{{\sum s\cdot {term}}}{{\sum s{damping}}}"
    return f"s = {alike}", guess


SYMBOLS = {
    r"\bar": "a bar means an average",
    "-m)": "m is the mean that adjusts it",
    "-b": "b is the usual rating",
    "+c": "c is a little caution",
    "+h": "h is the shrinkage",
    "+d": "d is the damping",
    "n-1": "n counts the shared ratings",
    r"\sigma": "σ is a spread",
    r"\sum w": "w is a neighbor's weight",
    r"\sum s": "s is a neighbor's similarity and r its rating",
}


def legend(symbols: str) -> str:
    meanings = [meaning for symbol, meaning in SYMBOLS.items() if symbol in symbols]
    return f"Here {'; '.join(meanings)}." if meanings else ""
