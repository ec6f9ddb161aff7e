"""JSON and JSON Lines to a table."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from cf_core.errors import InputError
from cf_core.reading.names import role_of
from cf_core.reading.sources import CHUNK, require_few_cells
from cf_core.reading.table import Table, texts_of

REMARKS = r"(?:\s|```.*|#.*|//.*)*+"  # What people leave around JSON that they paste or edit.
JSON_START = re.compile(rf'{REMARKS}(\{{\s*["}}]|\[\s*[\[{{\]])'.encode())
BETWEEN = re.compile(rf"{REMARKS}[,\]]?{REMARKS}")
LARGEST_DOCUMENT = 100 * CHUNK
BATCH = 20_000


def read_json(name: str, data: bytes) -> Table:
    """A list, or a run of lines, is read a record at a time; any other document whole."""
    start = JSON_START.match(data)
    assert start is not None
    is_list = start[1].startswith(b"[") and not re.match(rb".*\]\s*\n\s*\[", data[: CHUNK // 16])
    try:
        documents = _documents(name, data, start.start(1) + is_list)
        first = list(islice(documents, 2))
        if len(first) == 1 and not is_list:
            return _from_document(first[0])
        return _from_list(first, documents)
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is not a JSON table of ratings: {error}") from None


def _documents(name: str, data: bytes, start: int) -> Iterator[Any]:
    stream, decode = io.BytesIO(data), json.JSONDecoder().raw_decode
    stream.seek(start)
    reader, text, at = io.TextIOWrapper(stream, "utf-8"), "", 0
    while True:
        more = reader.read(max(4 * CHUNK, len(text) - at))
        text, at = text[at:] + more, 0
        try:
            while (begin := BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
                document, at = decode(text, begin)
                yield document
        except json.JSONDecodeError:
            if not more:
                raise
            if len(text) - at > LARGEST_DOCUMENT:
                raise InputError(
                    f"{name} is damaged, or is one JSON object past the limit of 100 MB. Save it "
                    "as JSON Lines or CSV."
                ) from None
        if not more:
            return


def _from_document(content: dict[str, Any]) -> Table:
    lists = [value for value in content.values() if isinstance(value, list)]
    records = [value for value in lists if value and isinstance(value[0], dict)]
    if {"columns", "data"} <= content.keys():
        return Table.from_rows([content["columns"], *content["data"]])
    if len(records) == 1 or "data" in content:
        return _from_list(content.get("data") or records[0])
    if not any(isinstance(value, list | dict) for value in content.values()):
        return _from_list([content])
    if {role_of(key) for key in content} >= {"user", "item"}:
        columns = (c.values() if isinstance(c, dict) else c for c in content.values())
        return Table.from_rows([list(content), *zip(*columns, strict=True)])
    if lists:
        return _from_list(
            [{"user": user, "item": item} for user in content for item in content[user]]
        )
    if {"user", "item"} <= set(map(role_of, next(iter(content.values())))):
        return _from_list(list(content.values()))
    triples = ([user, *pair] for user, rated in content.items() for pair in rated.items())
    return Table.from_rows([["user", "item", "rating"], *triples])


def _from_list(first: list[Any], rest: Iterable[Any] = ()) -> Table:
    everything = chain(first, rest)
    if not (first and isinstance(first[0], dict)):
        return Table.from_rows(everything)
    chunks: dict[str, list[pa.Array]] = {}
    rows = 0
    while batch := list(islice(everything, BATCH)):
        names = dict.fromkeys(chain(chunks, chain.from_iterable(batch)))
        require_few_cells("The JSON", rows + len(batch), len(names))
        for name in names:
            earlier = chunks.setdefault(name, [pa.nulls(rows, pa.string())])
            earlier.append(texts_of(record.get(name) for record in batch))
        rows += len(batch)
    return Table([pa.chunked_array(parts) for parts in chunks.values()], list(chunks))
