"""Keeps users' text as text wherever Streamlit reads Markdown."""

import re


def for_markdown(text: object) -> str:
    """Escapes the marks, and breaks up what Streamlit would turn into a link, icon or arrow."""
    flat = " ".join(str(text).split())
    # A word joiner is invisible, but keeps ":smile:", "www.", "a@b.c" and "->" from being seen.
    joined = re.sub(r"(:(?=\S)|@|(?<=www)(?=\.)|[-<>~](?=[->=]\s))", "\\1\u2060", flat)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)
