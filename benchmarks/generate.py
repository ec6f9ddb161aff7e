"""Seeded ratings with long tails like MovieLens's, and some awkward shapes."""

from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from cf_core.data import Ints, Ratings
from cf_core.reading import read_ratings
from cf_core.reading.datasets import DATA_SETS, load

SIZES = {
    "1M": (1_000_000, 6_000, 3_700),
    "wide": (1_000_000, 100_000, 173_000),
    "10M": (10_000_000, 70_000, 10_700),
    "32M": (32_000_000, 200_000, 85_000),
}
SHAPES = ("one-item-for-all", "one-user-rated-all", "two-ratings-each", "same-five-items", "dense")
TASTES = 8


def csv_path(name: str) -> Path:
    """A path as it is; a built-in set, or one of `SIZES` or `SHAPES` as a file."""
    if Path(name).exists():
        return Path(name)
    path = Path(gettempdir()) / "cf-lab-bench" / f"{name}.csv"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        frame = load(name).to_frame() if name in DATA_SETS else generate(name)
        csv.write_csv(
            pa.Table.from_pandas(frame),
            path.with_suffix(".part"),
            csv.WriteOptions(quoting_style="none"),
        )
        path.with_suffix(".part").rename(path)
    return path


def open_set(name: str) -> Ratings:
    """As `csv_path`, but a built-in set keeps its titles and genres."""
    return load(name) if name in DATA_SETS else read_ratings(csv_path(name))


def generate(name: str, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    if name.endswith("-shuffled"):
        return generate(name.removesuffix("-shuffled"), seed).sample(
            frac=1, random_state=seed, ignore_index=True
        )
    if name in SIZES:
        users, items = _long_tailed(*SIZES[name], random)
    elif name == "two-ratings-each":
        users = np.arange(1_000_000) // 2
        items = random.zipf(1.2, 1_000_000) % 20_000
    elif name == "same-five-items":
        users, items = np.divmod(np.arange(350_000), 5)
    elif name == "dense":
        users, items = np.divmod(np.arange(9_000_000), 3000)
    else:
        users, items = _long_tailed(1_000_000, 50_000, 50_000, random)
        every, one = np.arange(50_000), np.full(50_000, 50_000)
        extra = (every, one) if name == "one-item-for-all" else (one, every)
        users, items = np.r_[users, extra[0]], np.r_[items, extra[1]]
    ratings = 3.55 + random.normal(0, 0.75, len(users))
    for codes in (users, items):
        ratings += random.normal(0, 0.42, int(codes.max()) + 1)[codes]
    for _ in range(TASTES):
        of_users, of_items = (
            random.normal(0, 0.42, int(codes.max()) + 1) for codes in (users, items)
        )
        ratings += of_users[users] * of_items[items]
    columns = {
        "user": users + 1,
        "item": items + 1,
        "rating": (2 * ratings).round().clip(1, 10) / 2,
    }
    return pd.DataFrame(columns).assign(time=random.integers(10**9, 17 * 10**8, len(users)))


def _long_tailed(
    count: int, users: int, items: int, random: np.random.Generator
) -> tuple[Ints, Ints]:
    activity = (0.25 + random.lognormal(0, 1.15, users)).clip(max=40)
    ranks = np.arange(items)
    popularity = random.permutation(
        1 / (ranks + 60) ** 0.6 / (1 + ranks / (2000 + items / 80)) ** 2.2
    )
    pairs = random.integers(users, size=items) * items + ranks  # No item goes unrated.
    while (missing := count - len(pairs)) > 0:
        drawn = int(1.1 * missing) + 1000
        who = np.repeat(np.arange(users), random.multinomial(drawn, activity / activity.sum()))
        more = who * items + random.choice(items, drawn, p=popularity / popularity.sum())
        pairs = np.sort(np.r_[pairs, more])
        pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]]]
    return np.divmod(np.delete(pairs, random.choice(len(pairs), -missing, replace=False)), items)
