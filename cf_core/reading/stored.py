"""The project file: a zip of Parquet and JSON. docs/projects.md describes it.

Every later release must open each version that was ever written.
"""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from cf_core.data import Ints, Ratings
from cf_core.data.account import Account, Listing, Sheet
from cf_core.data.events import sorted_events
from cf_core.data.splitting import BY_TIME
from cf_core.errors import InputError
from cf_core.reading.apply import account_of
from cf_core.reading.plan import Plan
from cf_core.reading.sources import DAMAGE, File, name_of, require_within_limits

VERSION = 1
SUFFIX = ".cflab"
MANIFEST = "cflab.json"  # The first member, so that the first bytes tell a project.
LONGEST_MANIFEST = 100_000_000


def is_project(source: Any) -> bool:
    if isinstance(source, File) and source.data.startswith(MANIFEST.encode(), 30):
        return True
    return isinstance(source, str | os.PathLike | File) and name_of(source).lower().endswith(SUFFIX)


def write(file: IO[bytes], ratings: Ratings, more: dict[str, Any]) -> None:
    """`more` goes into the manifest. No cell that was ignored or skipped is kept."""
    events, account = ratings.events, account_of(ratings)
    reading = {
        "plan": account.plan,
        "scale_was_stated": "scale" in account.options,
        "headings": account.sheet.names,
        "separate_titles": bool(account.titles),
        "files": account.files,
        "notes": account.notes,
        "skipped": account.skipped.count,
        "repeated": account.repeated.count,
    }
    facts = {"kind": ratings.kind, "scale": ratings.scale, "cut": ratings.cut, "reading": reading}
    columns = {"user": events.users, "item": events.items, "value": events.values}
    tables = {
        "events": columns if events.times is None else columns | {"time": events.times},
        "users": {"id": events.user_ids},
        "items": {"id": events.item_ids},
    }
    if ratings.catalog is not None:
        tables["catalog"] = {"id": ratings.catalog.index, **ratings.catalog}
    if ratings.names is not None:
        tables["names"] = {"id": ratings.names.index, "name": ratings.names}
    with zipfile.ZipFile(file, "w") as archive:
        manifest = {"version": VERSION} | facts | more
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1, default=lambda n: n.tolist()))
        for name, table in tables.items():
            with archive.open(f"{name}.parquet", "w", force_zip64=True) as member:
                arrays = {column: np.asarray(values) for column, values in table.items()}
                parquet.write_table(pa.table(arrays), member, compression="zstd")


@contextmanager
def undamaged(name: str) -> Iterator[None]:
    """Whatever goes wrong in making sense of a project is put down to the file."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file named {name!r}.") from None
    except (
        *DAMAGE,
        OSError,
        pa.ArrowException,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"{name} is damaged, or is no CF Lab project ({error}).") from None


def read(source: Any) -> tuple[Ratings, dict[str, Any]]:
    """The ratings, and the whole manifest."""
    name = name_of(source)
    file = io.BytesIO(source.data) if isinstance(source, File) else Path(source).expanduser()
    with undamaged(name), zipfile.ZipFile(file) as archive:
        require_within_limits(name, sum(member.file_size for member in archive.infolist()))
        with archive.open(MANIFEST) as member:
            manifest = json.loads(member.read(LONGEST_MANIFEST))
        if manifest["version"] > VERSION:
            raise InputError(f"{name} was saved by a newer CF Lab. Update CF Lab to open it.")

        def table(part: str) -> pd.DataFrame | None:
            if f"{part}.parquet" not in archive.namelist():
                return None
            stored = parquet.ParquetFile(pa.BufferReader(archive.read(f"{part}.parquet")))
            groups = map(stored.metadata.row_group, range(stored.num_row_groups))
            require_within_limits(
                name, sum(g.total_byte_size for g in groups), stored.metadata.num_rows
            )
            found = stored.read().to_pandas()
            return (
                found
                if part == "events"
                else found.astype(object).set_index("id").rename_axis(None)
            )

        return _ratings(
            name, manifest, *map(table, ("events", "users", "items", "catalog", "names"))
        ), manifest


def _ratings(name: str, manifest: dict[str, Any], *tables: Any) -> Ratings:
    rows, users, items, catalog, names = tables

    def coded(column: str, ids: pd.DataFrame) -> tuple[Ints, pd.Index]:
        if rows[column].min() < 0:
            raise ValueError("an id is missing")
        return rows[column].to_numpy(), pd.Index(ids.index, object)

    times = rows["time"].to_numpy(float) if "time" in rows else None
    events, _ = sorted_events(
        coded("user", users), coded("item", items), rows["value"].to_numpy(float), times
    )
    reading, (lowest, highest) = manifest["reading"], map(float, manifest["scale"])
    account = Account(
        name,
        options={"scale": (lowest, highest)} if reading["scale_was_stated"] else {},
        plan=Plan.of(reading["plan"]).options(),
        sheet=Sheet(names=tuple(map(str, reading["headings"]))),
        titles=Sheet() if reading["separate_titles"] else None,
        remarks=tuple(map(str, reading["notes"])),
        skipped=Listing(int(reading["skipped"])),
        repeated=Listing(int(reading["repeated"])),
        files=dict(reading["files"]),
    )
    return replace(
        Ratings.from_events(events, manifest["kind"]),
        scale=(lowest, highest),
        cut=manifest["cut"] if manifest["cut"] in ("random", *BY_TIME) else None,
        catalog=None if catalog is None else catalog[["title", "genres", "year"]],
        names=None if names is None else names["name"],
        account=account,
    )
