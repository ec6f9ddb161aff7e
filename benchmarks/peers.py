"""The same work in CF Lab and in other libraries: same split, same threads, same run.

Each contender is given the ratings in its own format before the clock starts, and returns the job
to time. A rating job returns the predictions for the test pairs.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.metrics import root_mean_squared_error

import cf_core as cf
from benchmarks.generate import csv_path
from benchmarks.measuring import isolated, peak_gb, print_table, typical
from cf_core.models.lists.score import weights
from cf_core.parallel import THREADS

Job = Callable[[], Any]
K = 40
# On a validation tenth of the training part of `movies`, the best of 11 settings had 100 epochs.
# This one is a little worse in half the time, so it is the harder one to outrun.
TUNED_SVD = {"n_factors": 150, "n_epochs": 50, "lr_all": 0.005, "reg_all": 0.1, "random_state": 0}


def ours(method: str, train: cf.Ratings, test: pd.DataFrame, side: str) -> Job:
    from cf_core.models.registry import warm_up

    warm_up()
    # `replace` drops whatever an earlier run has cached on the ratings.
    return lambda: (
        cf.model(f"{side}:{method}").fit(replace(train)).predict(test["user"], test["item"])
    )


def surprise(method: str, train: cf.Ratings, test: pd.DataFrame, side: str) -> Job:
    from surprise import SVD, Dataset, KNNBaseline, Reader

    frame = train.to_frame()[["user", "item", "rating"]]
    trainset = Dataset.load_from_df(frame, Reader(rating_scale=train.scale)).build_full_trainset()
    pairs = list(zip(test["user"], test["item"], strict=True))
    similarity = {"name": "pearson_baseline", "user_based": side == "user"}

    def job() -> list[float]:
        model = (
            SVD(**TUNED_SVD)
            if method == "svd"
            else KNNBaseline(K, sim_options=similarity, verbose=False)
        )
        model.fit(trainset)
        return [model.predict(*pair).est for pair in pairs]

    return job


def cornac(train: cf.Ratings, test: pd.DataFrame, side: str) -> Job:
    from cornac.data import Dataset
    from cornac.models import ItemKNN, UserKNN

    data = Dataset.from_uir(list(train.to_frame().iloc[:, :3].itertuples(index=False)))
    pairs = [
        (data.uid_map.get(u), data.iid_map.get(i))
        for u, i in zip(test["user"], test["item"], strict=True)
    ]

    def job() -> list[float]:
        make = ItemKNN if side == "item" else UserKNN
        model = make(k=K, mean_centered=True, num_threads=THREADS, verbose=False).fit(data)
        return [train.mean if None in pair else float(model.rate(*pair)) for pair in pairs]

    return job


def lenskit(train: cf.Ratings, test: pd.DataFrame, side: str) -> Job:
    from lenskit import batch
    from lenskit.data import ItemListCollection, from_interactions_df
    from lenskit.knn import ItemKNNScorer, UserKNNScorer
    from lenskit.pipeline import predict_pipeline

    logging.disable(logging.WARNING)
    ids = {"user": "user_id", "item": "item_id"}

    def numbered(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.iloc[:, :3].astype(dict.fromkeys(ids, int)).rename(columns=ids)

    data = from_interactions_df(numbered(train.to_frame()))
    pairs = numbered(test).iloc[:, :2]
    asked = ItemListCollection.from_df(pairs, "user_id")

    def job() -> Any:
        pipeline = predict_pipeline(
            (ItemKNNScorer if side == "item" else UserKNNScorer)(max_nbrs=K)
        )
        pipeline.train(data)
        scored = batch.predict(pipeline, asked, n_jobs=1).to_df()
        return pairs.merge(scored, how="left")["score"].clip(*train.scale)

    return job


def our_search(train: cf.Ratings, lists: bool) -> Job:
    from cf_core.models.registry import warm_up

    warm_up()
    if lists:
        return lambda: cf.model("item:knn").fit(replace(train)).recommend_all(10, predictions=False)
    return lambda: cf.model("item:knn,similarity=cosine").fit(replace(train)).neighbor_matrix(100)


def _matrix(train: cf.Ratings, lists: bool) -> csr_matrix:
    matrix = csr_matrix(train.matrix)
    matrix.data = weights(train).of(train.values) if lists else matrix.data
    return matrix


def implicit(train: cf.Ratings, lists: bool) -> Job:
    from implicit.nearest_neighbours import CosineRecommender

    matrix = _matrix(train, lists)

    def job() -> Any:
        model = CosineRecommender(K=K if lists else 100, num_threads=THREADS)
        model.fit(matrix, show_progress=False)
        return model.recommend(np.arange(train.n_users), matrix, N=10) if lists else model

    return job


def similaripy(train: cf.Ratings, lists: bool) -> Job:
    from similaripy import cosine, dot_product

    matrix = _matrix(train, lists).astype(np.float32)
    options = {"verbose": False, "num_threads": THREADS, "format_output": "csr"}

    def job() -> Any:
        links = cosine(matrix.T, k=K if lists else 100, **options)
        return dot_product(matrix, links.T, k=10, filter_cols=matrix, **options) if lists else links

    return job


KNN_CONTENDERS: dict[str, Callable[..., Job]] = {
    "CF Lab": partial(ours, "knn"),
    "Surprise": partial(surprise, "knn"),
    "Cornac": cornac,
    "LensKit": lenskit,
}
SEARCH_CONTENDERS = {"CF Lab": our_search, "implicit": implicit, "similaripy": similaripy}


def _rate(contender: Callable[..., Job], data: str, side: str) -> tuple[float, float, float]:
    warnings.simplefilter("ignore")
    train, test = cf.split(cf.read_ratings(csv_path(data)), by="random")
    seconds, predicted = typical(contender(train, test.to_frame(), side))
    return seconds, root_mean_squared_error(test.values, predicted), peak_gb()


def _search(contender: Callable[..., Job], data: str, lists: bool) -> float:
    warnings.simplefilter("ignore")
    return typical(contender(cf.read_ratings(csv_path(data)), lists))[0]


def _cell(seconds: float, error: float, memory: float) -> str:
    return f"{seconds:.3g} s, {error:.4f}, {memory:.2f} GB"


def knn(sets: list[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for data in sets:
            for side in ("item", "user"):
                results = [
                    isolated(_rate, contender, data, side) for contender in KNN_CONTENDERS.values()
                ]
                lead = min(seconds for seconds, *_ in results[1:]) / results[0][0]
                yield [data, side, *(_cell(*result) for result in results), f"{lead:.0f}×"]

    headings = ["data", "side", *KNN_CONTENDERS, "lead over the fastest"]
    print_table("`knn`, fit and predict: time, RMSE, peak memory", headings, rows())


def _from_frame(name: str, data: str, side: str) -> float:
    """The clock also runs while a contender turns the ratings into its own format."""
    warnings.simplefilter("ignore")
    train, test = cf.split(cf.read_ratings(csv_path(data)), by="random")
    frame, pairs = (
        part.to_frame().iloc[:, :3].astype({"user": int, "item": int}) for part in (train, test)
    )

    def job() -> Any:
        if name != "CF Lab":
            return KNN_CONTENDERS[name](train, pairs.astype({"user": str, "item": str}), side)()
        return (
            cf.model(f"{side}:knn")
            .fit(cf.read_ratings(frame))
            .predict(pairs["user"], pairs["item"])
        )

    job()  # Imports and compiles.
    return typical(job)[0]


def from_frame(sets: list[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for data, side in product(sets, ("item", "user")):
            times = [isolated(_from_frame, name, data, side) for name in KNN_CONTENDERS]
            yield [data, side, *times, f"{min(times[1:]) / times[0]:.0f}×"]

    headings = ["data", "side", *KNN_CONTENDERS, "lead over the fastest"]
    print_table("`knn`, from a DataFrame to predictions, in seconds", headings, rows())


def learned(sets: list[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for data in sets:
            svd = isolated(_rate, partial(surprise, "svd"), data, "item")
            for side in ("item", "user"):
                result = isolated(_rate, partial(ours, "learned"), data, side)
                yield [data, side, _cell(*result), _cell(*svd), f"{svd[0] / result[0]:.1f}×"]

    headings = ["data", "side", "CF Lab", "Surprise's SVD", "lead"]
    print_table("`learned`, fit and predict: time, RMSE, peak memory", headings, rows())


def search(sets: list[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for data in sets:
            for lists, work in enumerate(
                ("top 100 neighbors of every item", "top 10 for every user")
            ):
                times = [
                    isolated(_search, contender, data, bool(lists))
                    for contender in SEARCH_CONTENDERS.values()
                ]
                yield [data, work, *times, f"{min(times[1:]) / times[0]:.1f}×"]

    print_table(
        "Neighbors and lists, in seconds", ["data", "work", *SEARCH_CONTENDERS, "lead"], rows()
    )
