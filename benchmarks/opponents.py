"""Whether `mf` is a real opponent: beside Surprise's SVD and implicit's ALS, both tuned."""

import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import cf_core as cf
from benchmarks.generate import open_set
from benchmarks.measuring import isolated, print_table
from cf_core.models.lists.weights import weights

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
    rated.data[:], liked.data = 1, weights(train).of(train.values).clip(min=0)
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
    train, test = cf.split(open_set(data))
    inner, checked = cf.split(train, 0.1)
    trial, final = cf.Experiment(inner, checked), cf.Experiment(train, test)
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
