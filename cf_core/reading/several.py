"""Several files, or ratings and further files, as one set under one plan."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import hash as fingerprint

from cf_core.data import Ratings
from cf_core.data.account import Listing
from cf_core.data.events import Events, sorted_events
from cf_core.errors import InputError
from cf_core.parallel import report
from cf_core.reading.apply import account_of
from cf_core.reading.formats import in_memory, open_table
from cf_core.reading.plan import FACTS, NONE, Plan
from cf_core.reading.sources import File, name_of, open_source, require_within_limits
from cf_core.reading.suggest import find_header, usual_scale
from cf_core.reading.table import Table
from cf_core.text import some

FORM = ("encoding", "separator", "sheet", "header")  # What may differ between files of one set


def open_together(
    sources: Sequence[Any], form: Plan, earlier: Ratings | None = None
) -> tuple[Table, File | None]:
    """One table, and any file of titles. Files that `earlier` has, or that repeat, are left out."""
    parts: list[Any] = []
    titles = None
    for source in sources:
        found, beside = ([source], None) if in_memory(source) else open_source(source)
        parts, titles = parts + found, titles or beside
    if len(parts) == 1 and not earlier:
        return open_table(parts[0], form)[0], titles
    tables, remarks, files = [], [], dict[str, str]()
    known = account_of(earlier).files if earlier else {}
    for done, part in enumerate(parts):
        report("Reading", 0.4 * done / len(parts))
        name, digest = name_of(part), fingerprint(part) if in_memory(part) else part.digest
        if twin := known.get(digest) or files.get(digest):
            remarks.append(f"{name} was added already (as {twin}), so it is not counted twice.")
        elif isinstance(part, File) and (not part.data or part.data.isspace()):
            remarks.append(f"{name} is empty.")
        else:
            sheet = open_table(part, form)[0]
            tables.append((name, sheet.below(find_header(sheet, form.header, name))))
            files[digest] = sheet.files.get(digest, name)
    if len(tables) > 1:
        remarks.append(
            f"Read {len(tables):,} files as one. Line numbers run on through their rows."
        )
    headings = account_of(earlier).sheet.names if earlier else ()
    table = _stacked(tables, headings) if tables else Table([])
    return replace(table, files=files, remarks=tuple(remarks)), titles


def _stacked(tables: list[tuple[str, Table]], headings: Sequence[str]) -> Table:
    """Under the `headings`, or else the first table's. Their order may differ."""
    first_name, first = tables[0]
    wanted = list(headings or _headings(first))
    if any(wanted):  # Cells past the last heading tell of a broken row, so they must stay.
        wanted += [""] * (max(table.width for _, table in tables) - len(wanted))
    columns: list[list[Any]] = [[] for _ in wanted]
    for name, table in tables:
        own = _headings(table)
        if sorted(filter(None, own)) != sorted(filter(None, wanted)) or (
            not any(own) and len(own) != len(wanted)
        ):
            raise InputError(
                f"{name} does not go with {'the data so far' if headings else first_name}: it has "
                f"the columns {_listed(own)}, and not {_listed(wanted)}."
            )
        places = dict(zip(_keys(own), range(len(own)), strict=True))
        for pieces, key in zip(columns, _keys(wanted), strict=True):
            piece = table.column(places[key]) if key in places else pa.repeat("", len(table))
            pieces += getattr(piece, "chunks", [piece])
    require_within_limits(first_name, rows=sum(len(table) for _, table in tables))
    for pieces in columns:
        if len({piece.type for piece in pieces}) > 1:
            pieces[:] = [piece.cast(pa.string()) for piece in pieces]
    joined = [pa.chunked_array(pieces or [[]]) for pieces in columns]
    names = wanted if any(wanted) else None
    return Table(joined, names, form=first.form, fields=first.fields, from_python=first.from_python)


def _headings(table: Table) -> list[str]:
    return table.names or [""] * table.width


def _keys(headings: list[str]) -> Iterator[tuple[str, int]]:
    return ((name, headings[:at].count(name)) for at, name in enumerate(headings))


def _listed(headings: list[str]) -> str:
    return (
        some(list(filter(None, headings)), 12)
        if any(headings)
        else f"1 to {len(headings)}, with no names"
    )


def plan_for_more(earlier: Ratings, stated: Plan) -> Plan:
    """That of the `earlier` ratings, less what was about their own file. The scale comes later."""
    account = account_of(earlier)
    own = (*FORM, "scale", "ignore_rows", "min_per_user", "min_per_item")
    plan = {n: v for n, v in account.plan.items() if n not in own and not n.startswith("items_")}
    if account.titles:  # These columns were those of the file of titles.
        plan |= {f"{fact}_column": NONE for fact in FACTS}
    sides = [plan[name] for name in ("user_column", "item_column") if plan.get(name, NONE) != NONE]
    ignored = [
        rule
        for entry in account.plan.get("ignore_rows", ())
        if not entry.isdecimal() and entry != NONE
        for rule in ([entry] if "=" in entry else [f"{column}={entry}" for column in sides])
    ]
    plan |= {"ignore_rows": ignored or None, "scale": account.options.get("scale")}
    return stated.otherwise(**plan | {"kind": earlier.kind})


def joined(sets: Sequence[Ratings], scale: tuple[float, float] | None) -> Ratings:
    """All their events, as if read at once. Of two titles for an item, the earlier one stays."""
    first, parts, remarks = sets[0], [], []
    files: dict[str, str] = {}
    for ratings in sets:
        account, events = account_of(ratings), ratings.events
        if ratings.kind != first.kind:
            raise InputError(
                f"{account.name} is {ratings.kind} data, and the rest is {first.kind}."
            )
        own = account.files
        own = own or {fingerprint([getattr(events, f.name) for f in fields(Events)]): account.name}
        if own.keys() <= files.keys():
            remarks.append(f"{account.name} was added already, so it is not counted twice.")
        elif shared := [name for digest, name in own.items() if digest in files]:
            raise InputError(f"{account.name} has some of the same files ({some(shared)}).")
        else:
            parts.append(ratings)
            files |= own
    whole = _all_events(parts)
    if not whole.implicit:
        whole = replace(whole, scale=_scale(whole, scale))
    accounts = [account_of(part) for part in parts]
    account = replace(
        accounts[0],
        files=files,
        remarks=tuple(dict.fromkeys([*(r for a in accounts for r in a.remarks), *remarks])),
        skipped=Listing.joined([account.skipped for account in accounts]),
        repeated=Listing.joined([account.repeated for account in accounts]),
        built_in=False,
    )
    return replace(
        whole,
        catalog=first_known([part.catalog for part in parts]),
        names=first_known([part.names for part in parts]),
        account=account,
    )


def _all_events(parts: list[Ratings]) -> Ratings:
    logs = [part.events for part in parts]

    def coded(codes: list[Any], ids: list[pd.Index]) -> tuple[Any, pd.Index]:
        starts = np.cumsum([0, *map(len, ids[:-1])], dtype=np.int32)
        shifted = [own + start for own, start in zip(codes, starts, strict=True)]
        return np.concatenate(shifted), ids[0].append(ids[1:])

    users = coded([log.users for log in logs], [log.user_ids for log in logs])
    items = coded([log.items for log in logs], [log.item_ids for log in logs])
    times = np.concatenate(
        [np.full(len(log), np.nan) if log.times is None else log.times for log in logs]
    )
    values = np.concatenate([log.values for log in logs])
    events, _ = sorted_events(users, items, values, None if np.isnan(times).all() else times)
    return Ratings.from_events(events, parts[0].kind)


def _scale(whole: Ratings, stated: tuple[float, float] | None) -> tuple[float, float]:
    seen = pd.Series(whole.events.values).value_counts().sort_index()
    if stated and not stated[0] <= seen.index[0] <= seen.index[-1] <= stated[1]:
        raise InputError("Some ratings lie outside the scale of {:g} to {:g}.".format(*stated))
    return stated or usual_scale(seen) or whole.scale


def first_known(facts: list[Any]) -> Any:
    known = [each for each in facts if each is not None]
    if not known:
        return None
    every = pd.concat(known)
    return every.where(every != "").groupby(level=0, sort=False).first().fillna("").astype(object)
