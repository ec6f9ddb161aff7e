"""Keeps users' text as text in charts and in spreadsheets."""

import html
import re
from typing import Any

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def mid_sentence(text: str) -> str:
    return text[0].lower() + text[1:]


def for_plotly(text: str, longest: int = 80) -> str:
    """Plotly reads HTML in ticks and hover text. A long title loses its year, then its end."""
    if len(text) > longest:
        text = re.sub(r"(?<=.{4}) \(.*\)$", "", text)
    if len(text) > longest:
        tail = 0 if " " in text else longest // 3  # Long ids often differ only at the end.
        text = f"{text[: longest - tail - 1].rstrip()}…{text[len(text) - tail :]}"
    return html.escape(text, quote=False)


def for_spreadsheet(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    runs = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if runs and not NUMBER.fullmatch(cell) else cell


def to_csv(table: pd.DataFrame, verbatim: tuple[str, ...] = ()) -> str:
    """CSV that is safe to open in a spreadsheet, apart from any `verbatim` columns."""
    safe = table.rename(columns=for_spreadsheet)
    for name, column in safe.items():
        if name not in verbatim and not pd.api.types.is_numeric_dtype(column):
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            safe[name] = np.array([for_spreadsheet(cell) for cell in distinct], dtype=object)[codes]
    return str(safe.to_csv(index=False, lineterminator="\n", float_format="%.10g"))


def some(values: list[object], most: int = 5) -> str:
    return ", ".join(map(str, values[:most])) + (", …" if len(values) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
