"""JSON and JSON Lines to a table."""

import io
import json
import re
from ast import literal_eval
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from cf_core.errors import InputError
from cf_core.reading.names import role_of, side_of
from cf_core.reading.sources import CHUNK, require_few_cells
from cf_core.reading.table import Table, texts_of

REMARKS = r"(?:\s|```.*|#.*|//.*)*+"  # What people leave around JSON that they paste or edit.
JSON_START = re.compile(rf'{REMARKS}(\{{\s*["}}]|\[\s*[\[{{\]])'.encode())
BETWEEN = re.compile(rf"{REMARKS}[,\]]?{REMARKS}")
LARGEST_DOCUMENT = 100 * CHUNK
BATCH = 20_000
KEYS = ["outer key", "inner key"]  # Nothing says which of the two is the user.


def read_python(name: str, data: bytes) -> Table:
    """One Python dict in each line, as some older public sets call JSON."""
    records = (literal_eval(line.decode()) for line in io.BytesIO(data) if line.strip())
    try:
        return _from_list(list(islice(records, 2)), records)
    except (ValueError, TypeError, AttributeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f"{name} is Python text, not one record a line. Save it as JSON."
        ) from None


def read_json(name: str, data: bytes) -> Table:
    """A list, or a run of lines, is read a record at a time; any other document whole."""
    start = JSON_START.match(data)
    assert start is not None
    is_list = start[1].startswith(b"[") and not re.match(rb".*\]\s*\n\s*\[", data[: CHUNK // 16])
    if is_list and not re.search(rb"\]" + REMARKS.encode() + rb"\Z", data[-1000:]):
        raise InputError(f"{name} is cut short: its JSON list is never closed. Get it again.")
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
        if records:  # Each key's records say what was rated, or by whom.
            return _from_list([{KEYS[0]: key} | own for key in content for own in content[key]])
        pairs = ([key, inner] for key in content for inner in content[key])
        return replace(Table.from_rows(pairs), names=KEYS)
    if {"user", "item"} <= set(map(role_of, next(iter(content.values())))):
        return _from_list(list(content.values()))
    triples = ([key, *pair] for key, rated in content.items() for pair in rated.items())
    return replace(Table.from_rows(triples), names=[*KEYS, "rating"])


def _from_list(first: list[Any], rest: Iterable[Any] = ()) -> Table:
    everything = chain(first, rest)
    if not (first and isinstance(first[0], dict)):
        return Table.from_rows(everything)
    if any(list(_flat(record)) != [record] for record in first[:2]):
        everything = chain.from_iterable(map(_flat, everything))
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


def _flat(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A nested user or item becomes columns, and a list of them, such as an order's, rows."""
    own: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and side_of(name):
            own |= {name if len(value) == 1 else f"{name} {k}": v for k, v in value.items()}
        else:
            own[name] = value
    lists = {name: value for name, value in own.items() if isinstance(value, list)}
    nested = [name for name, value in lists.items() if value and _sides(value[0])]
    nested += [name for name in lists if side_of(name)]
    if not nested or len(_sides(own.keys() - lists.keys())) == 2:
        yield own
        return
    kind = nested[0].removesuffix("s")
    for line in own.pop(nested[0]):  # In a list of books, a bare text or `id` is the book's.
        named = line if _sides(line) else {kind: line}
        yield from _flat(own | {f"line {k}" if k in own else k: v for k, v in named.items()})


def _sides(names: Any) -> set[str]:
    """Which of the user and the item a record's names have."""
    roles = map(role_of, names) if isinstance(names, dict | set) else ()
    return {"item" if role == "title" else role for role in roles if role} & {"user", "item"}
