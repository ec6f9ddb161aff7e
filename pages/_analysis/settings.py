"""The models' settings in words."""

from collections.abc import Mapping
from dataclasses import replace

from cf_core.models.registry import Spec
from cf_core.models.settings import SETTINGS, WORDS, as_text

HELP = {
    "similarity": "How two items, or two users, are compared.",
    "center": "What is taken off each rating first.",
    "k": "The most neighbors that count.",
    "neighborhood": "Many courses pick the k nearest once, and use those with a rating.",
    "shrinkage": "Distrust of similarities with a small overlap.",
    "min_overlap": "Shared ratings that a neighbor needs.",
    "damping": "Pulls thinly supported predictions to the center.",
    "clip": "Keeps predictions on the scale.",
    "genres": "Lets genres and years count, if they help.",
    "times": "Lets a time that is given with a prediction count, if that helps.",
    "ridge": "Higher values make the learned weights smaller.",
    "caution": "Distrust of items or users with few ratings.",
    "traits": "How much a taste for the good or the popular counts.",
    "reg_user": "Pulls user biases toward 0.",
    "reg_item": "Pulls item biases toward 0.",
}
HELP |= {f"list_{name}": text for name, text in HELP.items()}
HELP["trend"] = "How far lists lean toward what is rising. At 0, times play no part."
HELP["half_life"] = "A rating counts half once this share of all ratings has come after it."
HELP["list_liking"] = "How much it counts that an item is liked by people in general."
HELP["novelty"] = "How far lists lean away from bestsellers."


def in_words(spec: Spec) -> str:
    texts = {SETTINGS[name].label: as_text(value) for name, value in spec.settings}
    return (
        ", ".join(f"{label}: {WORDS.get(text, text)}" for label, text in texts.items())
        or "The defaults"
    )


def changes(in_use: Mapping[str, object], new: Spec) -> str:
    changed = tuple((name, value) for name, value in new.settings if value != in_use.get(name))
    return f"Change to {in_words(replace(new, settings=changed))}." if changed else ""
