"""Accuracy: `mf` beside Surprise's SVD and implicit's ALS, and `combined` beside myFM."""

import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, eye, hstack
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import cf_core as cf
from benchmarks.generate import open_set
from benchmarks.measuring import isolated, print_table, typical
from cf_core.data import SIDES, Side
from cf_core.data.catalog import genre_shares, has_content, years
from cf_core.data.holdout import Holdout
from cf_core.data.splitting import Fold
from cf_core.models.lists.score import weights
from cf_core.models.queries import Queries
from cf_core.models.registry import warm_up

SVD_SETTINGS = [
    {"n_factors": 150, "n_epochs": epochs, "reg_all": penalty, "random_state": 0}
    for epochs, penalty in product((20, 50, 100), (0.05, 0.1, 0.2))
]
ALS_SETTINGS = [
    {"factors": 128, "regularization": penalty, "alpha": alpha, "random_state": 0}
    for penalty, alpha in product((3, 10, 30, 100, 300), (2, 5, 15))
]


def svd_error(train: cf.Ratings, test: cf.Ratings, settings: dict[str, Any]) -> float:
    from surprise import SVD, Dataset, Reader

    data = Dataset.load_from_df(train.to_frame().iloc[:, :3], Reader(rating_scale=train.scale))
    model = SVD(**settings).fit(data.build_full_trainset())
    guesses = [model.predict(*pair).est for pair in test.to_frame().iloc[:, :2].to_numpy()]
    return float(np.sqrt(np.mean((guesses - test.values) ** 2)))


def als_quality(experiment: cf.Experiment, settings: dict[str, Any]) -> float:
    from implicit.als import AlternatingLeastSquares

    train = experiment.folds[0].train
    rated, liked = csr_matrix(train.matrix), csr_matrix(train.matrix)
    rated.data[:] = 1
    liked.data = weights(train).of(train.values).clip(min=0)
    liked.eliminate_zeros()
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(**settings)
        model.fit(liked, show_progress=False)
    items = model.recommend(np.arange(train.n_users), rated, N=10)[0]
    lists = pd.DataFrame(
        {
            "user": train.user_ids.repeat(10),
            "item": train.item_ids[items.ravel()],
            "rank": np.tile(np.arange(1, 11), train.n_users),
        }
    )
    return experiment.result(cf.outside("ALS", lists=lists)).ndcg or 0.0


def _figures(data: str) -> list[object]:
    """Each peer's settings are picked on a validation tenth of the training part."""
    warnings.simplefilter("ignore")
    train, test = cf.split(open_set(data), by="random")
    inner, checked = cf.split(train, 0.1, by="random")
    trial = cf.Experiment(inner, checked)
    final = cf.Experiment(train, test)
    ours = final.result("mf")
    als = als_quality(final, max(ALS_SETTINGS, key=lambda each: als_quality(trial, each)))
    errors = ["", ""]
    if ours.rmse is not None:
        best = min(SVD_SETTINGS, key=lambda each: svd_error(inner, checked, each))
        errors = [f"{ours.rmse:.4f}", f"{svd_error(train, test, best):.4f}"]
    return [Path(data).name, *errors, f"{ours.ndcg:.4f}", f"{als:.4f}"]


def mf(sets: list[str]) -> None:
    rows: Iterator[list[object]] = (isolated(_figures, data) for data in sets)
    headings = ["data", "`mf` RMSE", "Surprise's SVD", "`mf` nDCG@10", "implicit's ALS"]
    print_table("`mf` beside tuned peers", headings, rows)


def _myfm(data: str) -> tuple[float, float]:
    """With who-rated-what features on both sides, and genres and years where known; no times."""
    from myfm import MyFMRegressor, RelationBlock

    train, test = cf.split(open_set(data), by="random")
    started = perf_counter()
    held = Holdout(Fold(train, test), test.user_ids)
    blocks = {side: _block(train, side) for side in SIDES}
    codes = [
        {"user": train.users, "item": train.items},
        {
            "user": held.users % (train.n_users + 1),
            "item": Queries.of(held).catalog_items % blocks["item"][0].shape[0],
        },
    ]
    relations = [
        [RelationBlock(part[s].tolist(), csr_matrix(hstack(blocks[s]))) for s in SIDES]
        for part in codes
    ]
    groups = [piece.shape[1] for side in SIDES for piece in blocks[side]]
    model = MyFMRegressor(rank=16 if len(train) < 500_000 else 32)
    with redirect_stderr(StringIO()):
        model.fit(
            None,
            train.values,
            X_rel=relations[0],
            n_iter=200,
            n_kept_samples=190,
            group_shapes=groups,
        )
    predictions = model.predict(None, relations[1]).clip(*train.scale)
    return perf_counter() - started, float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def _block(train: cf.Ratings, side: Side) -> list[Any]:
    """One side's groups of features, with lines for the ids that have no rating too."""
    height = 1 + len(train.all_items if side == "item" else train.user_ids)
    rows = train.by(side)
    marks = rows.with_data(np.repeat(rows.counts**-0.5, rows.counts)).padded(height).to_scipy()
    pieces = [eye(height, rows.height), marks]
    if side == "item" and has_content(train):
        dated = OneHotEncoder().fit_transform(np.nan_to_num(years(train))[:, None])
        pieces += [csr_matrix(genre_shares(train).to_numpy(dtype=float)), dated]
    return [piece for piece in pieces if piece.shape[1]]


def _combined(data: str) -> tuple[float, float]:
    warm_up()
    train, test = cf.split(open_set(data), by="random")
    pairs = test.to_frame()

    def job() -> Any:
        return cf.model("combined").fit(replace(train)).predict(pairs["user"], pairs["item"])

    seconds, predictions = typical(job)
    return seconds, float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def combined(sets: list[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for data in sets:
            ours, theirs = isolated(_combined, data), isolated(_myfm, data)
            cells = (f"{error:.4f} in {seconds:.3g} s" for seconds, error in (ours, theirs))
            yield [Path(data).name, *cells, f"{theirs[0] / ours[0]:.0f}×"]

    print_table(
        "`combined`, fit and predict: RMSE and time", ["data", "CF Lab", "myFM", "lead"], rows()
    )
