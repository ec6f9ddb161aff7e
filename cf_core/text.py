"""How results reach people: users' text stays text in charts and spreadsheets."""

import html
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
NEEDS_QUOTES = re.compile(r'[",\r\n]')


def mid_sentence(text: str) -> str:
    """Names such as SVD keep their capitals."""
    return text if re.match(r"\w+?[A-Z\d]|Surprise", text) else text[0].lower() + text[1:]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def for_plotly(text: str, longest: int = 80) -> str:
    """Plotly reads HTML in ticks and hover text."""
    return html.escape(shortened([text], longest)[0] if len(text) > longest else text, quote=False)


def shortened(texts: Sequence[str], longest: int) -> list[str]:
    """Long titles lose their year, then their end; but never so that two look the same."""
    plain = [re.sub(r"(?<=.{2}) \(.*\)$", "", t) if len(t) > longest else t for t in texts]
    cut = [_cut(text, longest) for text in plain]
    for short in {short for short, count in Counter(cut).items() if count > 1}:
        twins = [n for n in range(len(texts)) if cut[n] == short]
        sources = plain if len({plain[n] for n in twins}) == len(twins) else texts
        shared = commonprefix([sources[n] for n in twins])  # noqa: RUF071
        start = shared.rfind(" ") + 1 or len(shared)
        lead = _cut(shared, longest // 3 + 1).rstrip("… ")
        for n in twins:
            cut[n] = f"{lead}… {_cut(sources[n][start:], longest - len(lead))}"
    counts = Counter(cut)
    return [short if counts[short] == 1 else text for short, text in zip(cut, texts, strict=True)]


def _cut(text: str, longest: int) -> str:
    """At the end of a word, if one is near."""
    if len(text) <= longest:
        return text
    space = text.rfind(" ", longest // 2, longest)
    return text[: space if space > 0 else longest - 1].rstrip(" :,-") + "…"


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


class Pictured(ABC):
    """A result that shows its picture in a notebook."""

    @abstractmethod
    def plot(self) -> Any:
        """Its Plotly figure."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {**self.plot()._repr_mimebundle_(), "text/plain": repr(self)}
