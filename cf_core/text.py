"""Keeps users' text as text in charts and in spreadsheets."""

import html
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
NEEDS_QUOTES = re.compile(r'[",\r\n]')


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


def to_csv(table: pd.DataFrame, verbatim: tuple[str, ...] = (), header: bool = True) -> str:
    """CSV that is safe to open in a spreadsheet, apart from any `verbatim` columns.

    Arrow joins the cells, as pandas takes ten times as long on a million rows.
    """
    names = ",".join(_field(for_spreadsheet(name)) for name in table.columns)
    cells = [_fields(column, name in verbatim) for name, column in table.items()]
    rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()
    return "\n".join([names, *rows, ""] if header else [*rows, ""])


def _fields(column: pd.Series, verbatim: bool) -> pa.Array:
    if pd.api.types.is_float_dtype(column):  # To ten digits
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        sizes = np.log10(np.abs(np.where(np.isfinite(numbers) & (numbers != 0), numbers, 1)))
        powers = 10 ** (9 - np.floor(sizes)).clip(0, 22)
        rounded = pa.array((numbers * powers).round() / powers + 0, from_pandas=True)
        return rounded.cast(pa.string())
    codes, distinct = pd.factorize(column)
    texts = [_field(cell if verbatim else for_spreadsheet(cell)) for cell in distinct]
    return pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0))


def _field(cell: object) -> str:
    text = str(cell)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def some(values: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, values[:most])) + (", …" if len(values) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
