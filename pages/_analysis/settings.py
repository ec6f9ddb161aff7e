"""The models' settings in words."""

from cf_core.models.settings import SETTINGS, as_text
from cf_core.models.spec import Spec

HELP = {
    "similarity": "How two items, or two users, are compared.",
    "center": "What is taken off each rating first.",
    "k": "The most neighbors that count.",
    "shrinkage": "Distrust of similarities with a small overlap.",
    "min_overlap": "Shared ratings that a neighbor needs.",
    "damping": "Pulls thinly supported predictions to the center.",
    "clip": "Keeps predictions on the scale.",
    "genres": "Lets genres and years count, if they help.",
    "times": "Lets the times of ratings count, if they help.",
    "ridge": "Higher values make the learned weights smaller.",
    "caution": "Distrust of items or users with few ratings.",
    "traits": "How much a taste for the good or the popular counts.",
    "reg_user": "Pulls user biases toward 0.",
    "reg_item": "Pulls item biases toward 0.",
}
HELP |= {name: HELP[name.removeprefix("list_")] for name in SETTINGS if name.startswith("list_")}
HELP["novelty"] = "How far lists lean away from bestsellers."


def in_words(spec: Spec) -> str:
    pairs = (f"{SETTINGS[name].label}: {as_text(value)}" for name, value in spec.settings)
    return " · ".join(pairs) or "The defaults"
