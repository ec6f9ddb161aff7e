"""The items or users on a plane, with similar ones together."""

from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.cluster.hierarchy import fcluster, linkage
from threadpoolctl import threadpool_limits

from cf_core.data import Floats, Ints, Side
from cf_core.data.catalog import genre_shares, years
from cf_core.errors import InputError
from cf_core.figures.style import CHIP, MARK, figure
from cf_core.models.base import Model
from cf_core.text import for_plotly

MAP_ROWS = 400  # t-SNE lays out so many within a second.
GROUP_COLORS = ["#4477AA", "#EE6677", "#228833", "#CCAA22", "#44BBDD", "#AA3377", "#EE8833"]


def layout(model: Model, rows: int = MAP_ROWS) -> pd.DataFrame:
    """The most-rated rows on a plane, similar ones together: t-SNE of their similarities.

    Columns: `id`, `label`, `x`, `y`, `count`, and `group`, which names its part of the plane.
    """
    from sklearn.manifold import TSNE  # Slow to import, and only the map needs it.

    train, side = model.train_, model.similarities().side
    codes = train.most_rated(side)[:rows]
    similarity, _ = model.similarities().between(codes, codes)
    np.fill_diagonal(similarity, 0)
    if len(codes) < 4 or not similarity.any():
        raise InputError(f"A map needs at least 4 {side}s, some of which are similar.")
    # Without each row's general level, the much-rated rows would be near to everything.
    level = similarity.mean(axis=0)
    closeness = similarity - (level + level[:, None]) / 2
    distances = closeness.max() - closeness
    np.fill_diagonal(distances, 0)
    perplexity = min(15, (len(codes) - 1) / 3)
    projection = TSNE(
        perplexity=perplexity, metric="precomputed", init="random", max_iter=500, random_state=0
    )
    with threadpool_limits(1):  # On a busy machine its threads take several times the work.
        points = _points(model, codes, projection.fit_transform(distances))
    groups = _groups(points[["x", "y"]].to_numpy())
    names = {group: _group_name(model, codes[groups == group]) for group in np.unique(groups)}
    return points.assign(group=[names[group] for group in groups])


def place_on_map(model: Model, points: pd.DataFrame, name: Any) -> pd.DataFrame:
    """`points` with one more row, put beside its most similar one, if it has any."""
    train, side = model.train_, model.similarities().side
    ids, code = train.ids(side), np.array([train.code(side, name)])
    codes = ids.get_indexer(points["id"])
    if code[0] in codes:
        return points
    similarity = model.similarities().between(code, codes)[0][0]
    if similarity.max() <= 0:
        return points
    # Between several it could land among strangers, as those may lie far apart.
    nearest = points.iloc[similarity.argmax()]
    nudge = 0.006 * np.ptp(points["x"])
    added = _points(model, code, np.array([[nearest["x"] + nudge, nearest["y"] + nudge]]))
    return pd.concat([points, added.assign(group=nearest["group"])], ignore_index=True)


def _groups(places: Floats) -> Ints:
    """About one for each 15 points, or more where that many lie clearly apart."""
    from sklearn.metrics import silhouette_score

    tree = linkage(places, "ward")
    most = min(len(GROUP_COLORS), len(places) // 3)
    fewest = int(np.clip(len(places) // 15, 2, len(GROUP_COLORS)))
    cuts = [fcluster(tree, count, "maxclust") for count in range(fewest, most + 1)]
    cuts = [cut for cut in cuts if cut.max() > 1]
    one_group = np.ones(len(places), dtype=int)
    return max(cuts, key=lambda cut: silhouette_score(places, cut), default=one_group)


def _group_name(model: Model, codes: Ints) -> str:
    """A well-known member with a short name, then any genre and years that stand out."""
    train, side = model.train_, model.similarities().side
    member = min(train.labels(side)[codes[:3]], key=lambda label: max(len(label), 30))
    name = f"Like {member[:60]}"
    if side == "user":
        return name
    marks, traits = genre_shares(train) > 0, []
    inside = marks.iloc[codes].mean()
    overall = marks.iloc[train.most_rated("item")[:MAP_ROWS]].mean()
    if len(inside) and (inside - overall).max() > 0.15:
        traits.append(str((inside - overall).idxmax()))
    if np.isfinite(dated := years(train)[codes]).any():
        first, last = np.nanquantile(dated, [0.2, 0.8])
        traits.append(f"{first:.0f}–{last:.0f}")
    return f"{name}: {', '.join(traits)}" if traits else name


def _points(model: Model, codes: Ints, places: Floats) -> pd.DataFrame:
    train, side = model.train_, model.similarities().side
    columns = {
        "id": train.ids(side)[codes],
        "label": train.labels(side)[codes],
        "x": places[:, 0],
        "y": places[:, 1],
        "count": train.by(side).counts[codes],
    }
    return pd.DataFrame(columns)


def similarity_map(points: pd.DataFrame, side: Side, marked: str | None = None) -> go.Figure:
    colors = dict(zip(points["group"].unique(), GROUP_COLORS, strict=False))
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": for_plotly(group, 200),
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
        for group, color in colors.items()
        if len(rows := points[points["group"] == group])
    ]
    notes = [
        {"x": point.x, "y": point.y, "text": for_plotly(point.label, 30), "yshift": 14, **CHIP}
        for point in _landmarks(points, marked).itertuples()
    ]
    if marked in set(points["id"]):
        title = points.loc[points["id"] == marked, "label"].iloc[0]
        notes[0] |= {
            "text": "<br>".join(map(for_plotly, wrap(title, 30, max_lines=3, placeholder="…"))),
            "showarrow": True,
            "yshift": 0,
            "arrowcolor": MARK,
            "bgcolor": "#C92A2A",
        }
    hidden = {"visible": False}
    alt = f"Map of {len(points)} {side}s, on which similar ones lie together."
    return figure(
        traces, alt, 640, xaxis=hidden, yaxis=hidden, annotations=notes, showlegend=len(colors) > 1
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
