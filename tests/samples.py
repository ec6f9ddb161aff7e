"""Ratings for tests to work on."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import cf_core as cf
from cf_core.cli.commands import main
from cf_core.models.registry import METHODS

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
SIDED_METHODS = {name: method for name, method in METHODS.items() if method.template.side}
EVERY_MODEL = [f"{side}:{method}" for method in SIDED_METHODS for side in ("item", "user")]


def typed(text):
    """From `a: x5 y1; b: x5`, in which user a gave x a 5 and y a 1."""
    rows = [
        (user.strip(), rating[0], float(rating[1:]))
        for user, ratings in (part.split(":") for part in text.split(";"))
        for rating in ratings.split()
    ]
    return cf.Ratings.from_columns(*zip(*rows, strict=True))


def random_matrix(seed, users=14, items=11, filled=0.55, step=0.5, lowest=1, highest=5):
    """NaN where unrated; every row and column has a rating, and both ends of the scale occur."""
    random = np.random.default_rng(seed)
    tastes = random.normal(size=(users, 2)) @ random.normal(size=(2, items))
    shares = (0.6 + 0.15 * tastes + random.normal(0, 0.15, tastes.shape)).clip(0, 1)
    matrix = lowest + shares * (highest - lowest)
    matrix = np.round(matrix / step) * step if step else matrix
    rated = random.random(matrix.shape) < filled
    for n in range(max(users, items)):
        rated[n % users, n % items] = True
    matrix[0, 0], matrix[1, 1] = lowest, highest
    return np.where(rated, matrix, np.nan)


def from_matrix(matrix, kind="explicit"):
    users, items = np.nonzero(~np.isnan(matrix))
    return cf.Ratings.from_columns(users, items, matrix[users, items], kind=kind)


def all_pairs(matrix):
    return np.divmod(np.arange(matrix.size), matrix.shape[1])


def read_text(text, **options):
    return cf.read_ratings(
        io.BytesIO(text if isinstance(text, bytes) else text.encode()), **options
    )


def triples(ratings):
    return {(u, i): r for u, i, r, *_ in ratings.to_frame().itertuples(index=False)}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def log(seed, users, items, count, fashion=0.0):
    """Dated ratings with repeats. With `fashion`, that share goes to the few items of the day."""
    random = np.random.default_rng(seed)
    user, when = random.integers(users, size=count), np.sort(random.random(count))
    by_taste = (user % 3 + 3 * random.integers(items // 3, size=count)) % items
    of_the_day = (when * items / 2 + random.integers(items // 10, size=count)).astype(int)
    item = np.where(random.random(count) < fashion, of_the_day, by_taste)
    rating = np.round(4 + random.normal(0, 0.5, users)[user] + random.normal(0, 0.7, count))
    columns = {"user": user.astype(str), "item": item.astype(str), "rating": rating.clip(1, 5)}
    return pd.DataFrame(columns).assign(time=(1.7e9 + 3e7 * when).round())


def noise(seed, users, items, count):
    random = np.random.default_rng(seed)
    columns = (random.integers(top, size=count) for top in (users, items, 5))
    return cf.Ratings.from_columns(*columns)


def numbers_in(text):
    return [float(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]
