"""The items or users on a plane, with similar ones together."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Side
from cf_core.errors import InputError
from cf_core.figures.style import GRAY, SIDE_COLORS, figure
from cf_core.models.base import Model
from cf_core.text import for_plotly
from pages._analysis.catalog import main_genres

MAP_ROWS = 400
GENRE_COLORS = ["#4477AA", "#EE6677", "#228833", "#CCAA22", "#44BBDD", "#AA3377", "#EE8833"]


def layout(model: Model, rows: int = MAP_ROWS) -> pd.DataFrame:
    """The most-rated rows on a plane, similar ones together: t-SNE of their similarities.

    Columns: `id`, `label`, `x`, `y`, `count`, `genre`.
    """
    from sklearn.manifold import TSNE  # Slow to import, and only the map needs it.

    train, side = model.train_, model.similarities().side
    codes = train.most_rated(side)[:rows]
    similarity, _ = model.similarities().between(codes, codes)
    np.fill_diagonal(similarity, 0)
    if len(codes) < 4 or not similarity.any():
        raise InputError(f"A map needs at least 4 {side}s, some of which share ratings.")
    # Without each row's general level, the much-rated rows would be near to everything.
    level = similarity.mean(axis=0)
    closeness = similarity - (level + level[:, None]) / 2
    distances = closeness.max() - closeness
    np.fill_diagonal(distances, 0)
    perplexity = min(15, (len(codes) - 1) / 3)
    projection = TSNE(
        perplexity=perplexity, metric="precomputed", init="random", max_iter=500, random_state=0
    )
    return _points(model, codes, projection.fit_transform(distances))


def place_on_map(model: Model, points: pd.DataFrame, name: Any) -> pd.DataFrame:
    """`points` with one more row, put among its three most similar ones, if it has any."""
    train, side = model.train_, model.similarities().side
    ids, code = train.ids(side), np.array([train.code(side, name)])
    codes = ids.get_indexer(points["id"])
    if code[0] in codes:
        return points
    similarity = model.similarities().between(code, codes)[0][0]
    nearest = np.argsort(-similarity)[:3]
    if similarity.max() <= 0:
        return points
    places = points[["x", "y"]].to_numpy()
    place = np.average(places[nearest], axis=0, weights=similarity[nearest].clip(min=0) ** 2)
    return _points(model, np.r_[codes, code], np.vstack([places, place]))


def _points(model: Model, codes: Ints, places: Floats) -> pd.DataFrame:
    train, side = model.train_, model.similarities().side
    columns = {
        "id": train.ids(side)[codes],
        "label": train.labels(side)[codes],
        "x": places[:, 0],
        "y": places[:, 1],
        "count": train.by(side).counts[codes],
        "genre": main_genres(train, codes) if side == "item" else "Other",
    }
    return pd.DataFrame(columns)


def similarity_map(points: pd.DataFrame, side: Side, marked: str | None = None) -> go.Figure:
    genres = [genre for genre in points["genre"].value_counts().index if genre != "Other"]
    colors = dict(zip(genres, GENRE_COLORS, strict=False)) | {
        "Other": GRAY if genres else SIDE_COLORS[side]
    }
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": for_plotly(genre, 24),
            "x": rows["x"],
            "y": rows["y"],
            "text": rows["label"].map(for_plotly),
            "marker": {
                "color": color,
                "opacity": 0.8,
                "size": 6 + 12 * np.sqrt(rows["count"] / points["count"].max()),
            },
            "hovertemplate": "%{text}<extra></extra>",
        }
        for genre, color in colors.items()
        if len(rows := points[points["genre"] == genre])
    ]
    notes = [
        {
            "x": point.x,
            "y": point.y,
            "text": for_plotly(point.label, 30),
            "showarrow": False,
            "yshift": 14,
            "font": {"size": 11, "color": "white"},
            "bgcolor": "rgba(60,64,72,0.8)",
        }
        for point in _landmarks(points, marked).itertuples()
    ]
    if marked in set(points["id"]):
        notes[0] |= {
            "showarrow": True,
            "yshift": 0,
            "arrowcolor": "#E03131",
            "bgcolor": "#E03131",
        }
    hidden = {"visible": False}
    alt = f"Map of {len(points)} {side}s, on which similar ones lie together."
    return figure(
        traces, alt, 560, xaxis=hidden, yaxis=hidden, annotations=notes, showlegend=bool(genres)
    )


def _landmarks(points: pd.DataFrame, marked: str | None) -> pd.DataFrame:
    """The marked point, then well-known ones whose labels stay clear of each other."""
    points = points.sort_values("id", key=lambda ids: ids != marked, kind="stable")
    places = points[["x", "y"]].to_numpy()
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    chosen = [0]
    for index, place in enumerate(places):
        if len(chosen) < 14 and (np.abs(places[chosen] - place) > [0.55, 0.06]).any(axis=1).all():
            chosen.append(index)
    return points.iloc[chosen]
