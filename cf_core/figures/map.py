"""The items or users on a plane, with similar ones together.

t-SNE lays out the heatmap's rows, with its groups. Each other row then goes beside the most similar
of the better-known ones, and joins its group: t-SNE itself would take 20 seconds for them all.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Side
from cf_core.errors import InputError
from cf_core.figures.style import GRAY, GROUP_COLORS, MARK, figure
from cf_core.models.base import Model
from cf_core.models.inspection import heatmap, profiles
from cf_core.parallel import one_blas_thread
from cf_core.text import for_plotly, shortened

MAP_ROWS = 2500
ROOM = 0.55  # Points are pushed this far apart, as a share of an even spacing.


@dataclass(frozen=True, eq=False)
class Map:
    """`points` has each `label`, `x`, `y`, `count` and `group` by id, the best known first."""

    side: Side
    points: pd.DataFrame
    groups: list[str]


@cached
def layout(model: Model) -> Map:
    from sklearn.manifold import TSNE  # Slow to import, and only the map needs it.

    train, block = model.train_, heatmap(model)
    if len(block.ids) < 4 or not np.tril(block.similarity, -1).any():
        raise InputError(f"A map needs at least 4 {block.side}s, some of which are similar.")
    perplexity = min(20, (len(block.ids) - 1) / 3)
    projection = TSNE(perplexity=perplexity, init="random", max_iter=400, random_state=0)
    # On a busy machine, its threads take several times the work.
    with one_blas_thread(), threadpool_limits(1, "openmp"):
        places = projection.fit_transform(profiles(block.similarity))
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0)
    groups = np.repeat(range(len(block.groups)), [len(group.rows) for group in block.groups])
    codes = train.ids(block.side).get_indexer(block.ids)
    points = _joined(
        model, _points(model, codes, places, groups), train.most_rated(block.side)[:MAP_ROWS]
    )
    points[["x", "y"]] = _spread(points[["x", "y"]].to_numpy(copy=True))
    points = points.sort_values("count", ascending=False, kind="stable")
    return Map(block.side, points, [group.members[0] for group in block.groups])


def including(model: Model, ids: Iterable[str]) -> Map:
    """The `layout`, with these too as far as they are similar to anything on it."""
    base = layout(model)
    codes = pd.unique(model.train_.ids(base.side).get_indexer(list(ids)))
    return Map(base.side, _joined(model, base.points, codes), base.groups)


def _joined(model: Model, points: pd.DataFrame, codes: Ints) -> pd.DataFrame:
    """Each new one goes beside the most similar earlier one."""
    similarities = model.similarities()
    placed = model.train_.ids(similarities.side).get_indexer(points.index)
    codes = np.r_[placed, codes[~np.isin(codes, placed)]]
    if not (new := len(codes) - len(placed)):
        return points
    places = np.r_[
        points[["x", "y"]].to_numpy(), np.random.default_rng(0).normal(0, 0.012, (new, 2))
    ]
    groups = np.r_[points["group"], np.full(new, -1)]
    for at, row in enumerate(similarities.between(codes[-new:], codes)[0], len(placed)):
        row[groups < 0] = 0
        if row.max() > 0:
            groups[at] = groups[row.argmax()]
            places[at] += places[row.argmax()]
    return _points(model, codes, places, groups)[groups >= 0]


def _spread(places: Floats) -> Floats:
    room = ROOM / np.sqrt(max(len(places), 1000))
    for _ in range(40):
        first, second = KDTree(places).query_pairs(room, output_type="ndarray").T
        apart = places[first] - places[second]
        push = apart * (room / np.hypot(*apart.T).clip(1e-9) - 1)[:, None] / 4
        np.add.at(places, first, push)
        np.subtract.at(places, second, push)
    return places


def _points(model: Model, codes: Ints, places: Floats, groups: Ints) -> pd.DataFrame:
    train, side = model.train_, model.similarities().side
    columns = {
        "label": train.labels(side)[codes],
        "x": places[:, 0],
        "y": places[:, 1],
        "count": train.by(side).counts[codes],
        "group": groups,
    }
    return pd.DataFrame(columns, train.ids(side)[codes])


def similarity_map(
    found: Map, marks: Mapping[str, Sequence[str]], linked: bool = False, height: int = 640
) -> go.Figure:
    """`marks` are up to two named lists of ids. With `linked`, lines lead from the first to all.

    The last trace holds every name, the marked ones first. The browser shows those that fit.
    """
    points, traces = found.points, list[dict[str, Any]]()
    marked = [points.loc[[name for name in ids if name in points.index]] for ids in marks.values()]
    for group, rows in points.groupby("group"):
        size = 4 + 10 * np.sqrt(rows["count"] / points["count"].max())
        traces.append(
            _dots(rows, found.side, f"Like {shortened([found.groups[group]], 24)[0]}")
            | {"marker": {"color": GROUP_COLORS[group], "opacity": 0.55, "size": size.round()}}
        )
    if linked and len(marked[0]):
        start = marked[0].iloc[0]
        ends = {c: [v for end in marked[1][c] for v in (start[c], end, None)] for c in "xy"}
        look = {"mode": "lines", "line": {"color": MARK, "width": 1.2}, "hoverinfo": "skip"}
        traces.append(ends | look | {"showlegend": False})
    for name, rows, symbol in zip(marks, marked, ("star", "circle-open"), strict=False):
        ring = {"symbol": symbol, "size": 14, "color": MARK, "line": {"width": 2, "color": MARK}}
        traces.append(_dots(rows, found.side, name) | {"marker": ring, "legendrank": 1})
    named = pd.concat([*marked, points]).drop_duplicates("label")
    whole = {c: [round(points[c].min() - 0.04, 2), round(points[c].max() + 0.04, 2)] for c in "xy"}
    names: dict[str, Any] = {c: named[c].round(4).tolist() for c in "xy"} | {"whole": whole}
    names["text"] = [for_plotly(label) for label in shortened(list(named["label"]), 30)]
    look = {"mode": "text", "textposition": "top center", "textfont": {"size": 11, "color": GRAY}}
    traces.append(look | {"x": [], "meta": names, "hoverinfo": "skip", "showlegend": False})
    across, up = ({"visible": False, "range": whole[c]} for c in "xy")
    alt = f"Map of {len(points):,} {found.side}s, on which similar ones lie together."
    return figure(traces, alt, height, xaxis=across, yaxis=up, showlegend=True)


def _dots(rows: pd.DataFrame, side: Side, name: str) -> dict[str, Any]:
    return {
        "mode": "markers",
        "name": for_plotly(name),
        "x": rows["x"],
        "y": rows["y"],
        "text": [for_plotly(label) for label in rows["label"]],
        "customdata": [[None, each] if side == "item" else [each] for each in rows.index],
        "hovertemplate": "%{text}<extra></extra>",
    }
