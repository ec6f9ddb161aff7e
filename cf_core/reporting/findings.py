"""What a comparison's results show, each as a sentence, a table and a picture."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data import Ratings, Side, Texts
from cf_core.errors import InputError, require_choice
from cf_core.evaluation import studies
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE, Result
from cf_core.evaluation.outcomes import Duel, Outcome
from cf_core.figures import comparison as charts
from cf_core.figures import duel as duel_charts
from cf_core.figures.style import GRAY, model_color, titled
from cf_core.models.registry import Spec
from cf_core.reporting.answers import NOTICEABLE, SHORT_WAYS, headline, spoken_of
from cf_core.reporting.verdict import relation, subject
from cf_core.text import Pictured, mid_sentence


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Pictured):
    """`draw` gives the bare chart, for a page that has the title and the sentence beside it."""

    title: str
    table: pd.DataFrame
    sentence: str
    draw: Callable[[], go.Figure]

    def plot(self) -> go.Figure:
        """The chart under its title and its sentence, as a Plotly figure."""
        return titled(self.draw(), self.title, self.sentence)

    def to_dict(self) -> dict[str, object]:
        rows = self.table.astype(object).where(self.table.notna(), None).to_dict("records")
        return {"sentence": self.sentence, "rows": rows}

    def __repr__(self) -> str:
        return f"{self.title}\n{self.sentence}"


def breakdown(comparison: Comparison, by: str, lists: bool = False) -> Finding:
    """A closer look at the two models of the verdict.

    Args:
        comparison: From `compare`.
        by: For who wins where, "activity", "popularity", "genre", "time", "rating" or "neighbors".
            Or else "users", "calibration", "disputes", "differences" or "overlap".
        lists: Whether it is about their lists, even where they predict ratings too.

    Returns:
        A `sentence`, a `table` and, with `plot()`, a picture. For who wins where, the table has
        each `group`, `model`, its `score` (RMSE or nDCG) and `n`.
    """
    require_choice("breakdown", by, [*studies.GROUPINGS, *VIEWS])
    duel = comparison.list_duel if lists or by in ("differences", "overlap") else comparison.duel
    if duel is None:
        raise InputError("This takes two models whose lists were scored.")
    return VIEWS[by](comparison, duel) if by in VIEWS else _by_group(comparison, duel, by)


def findings(comparison: Comparison) -> dict[str, Finding]:
    """Every breakdown that this data allows and that names no user. Lists' start with `list_`."""
    wanted = {by: (by, False) for by in [*studies.GROUPINGS, *VIEWS] if by != "disputes"}
    if comparison.metric is RMSE:
        wanted |= {f"list_{by}": (by, True) for by in studies.GROUPINGS}
    found = {}
    for name, how in wanted.items():
        with suppress(InputError):
            found[name] = breakdown(comparison, *how)
    return {name: finding for name, finding in found.items() if len(finding.table)}


def gaps(board: Comparison, rivals: Sequence[Result | Spec], duels: Sequence[Duel] = ()) -> Finding:
    """The better model's lead on the other, on each of the `rivals` and on the simple way."""
    panels, table = [], []
    for duel in duels or board.duels:
        ahead = spoken_of(board, duel)
        other, own = 1 - ahead, duel.pair[ahead]
        able = [rival for rival in rivals if isinstance(rival, Spec) or rival.has(duel.metric)]
        outcomes = [board.outcome(own, duel.pair[other], duel.metric), duel.standings[ahead]]
        outcomes += [board.outcome(own, rival, duel.metric) for rival in able]
        rows: dict[Spec, charts.Row] = {}
        for outcome in outcomes:
            rival, figures = outcome.pair[1], outcome.lead
            label, color = SHORT_WAYS.get(rival.model, rival.label), model_color(rival.spec)
            if rival.spec == duel.pair[other].spec:
                label, color = duel.names[other], duel_charts.colors(duel)[other]
            if outcome.winner is not rival:  # A color is always the winner's.
                color = duel_charts.colors(duel)[ahead] if outcome.won else GRAY
            if rival.spec != own.spec and rival.spec not in rows:
                rows[rival.spec] = charts.Row(*_lead(outcome, label), color, *figures.tolist())
                table.append((duel.metric.key, own.model, rival.model, *figures))
        title = f"{subject(duel.metric).capitalize()}:\n{mid_sentence(duel.names[ahead])} is…"
        ranked = sorted(rows.values(), key=lambda row: -row.value)
        if ranked:
            panels.append(charts.Panel(title, ranked, "Better →", band=duel.metric.negligible))
    if not panels:
        raise InputError("Name another model to set against it.")
    sentence = headline(board)
    alt = " ".join(
        f"{p.title} {'; '.join(f'{r.finding} {r.label}' for r in p.rows)}." for p in panels
    )
    frame = pd.DataFrame(table, columns=["metric", "model", "against", "lead", "low", "high"])
    return Finding(
        "Who is ahead, and by how much?", frame, sentence, partial(charts.intervals, panels, alt)
    )


def _lead(outcome: Outcome, rival: str) -> tuple[str, str]:
    """Such as "than bestsellers" and "20% better": as `relation`, and with whether it matters."""
    rival, words = mid_sentence(rival), relation(outcome)
    if outcome.winner is None:
        return f"with {rival}", "hard to compare" if outcome.gap.outcome == "too few" else "level"
    if abs(outcome.lead[0]) < NOTICEABLE:
        words = f"a little {'better' if outcome.won else 'worse'} ({abs(outcome.lead[0]):.1%})"
    return f"{'as' if words.endswith('as good') else 'than'} {rival}", words


def _by_group(board: Comparison, duel: Duel, by: str) -> Finding:
    groups, words = studies.by_group(duel, by), board.experiment.ratings.words
    title, phrase = {
        "activity": (f"Number of {words.entry}s per {words.user}", "with a history of {}"),
        "popularity": (
            f"Number of {words.entry}s per {words.item}",
            f"on {words.item}s with {{}} {words.entry}s",
        ),
        "genre": (words.genre.capitalize(), "on {}"),
        "time": ("Time", "in the spans {}"),
        "rating": ("True rating", "on true ratings of {}"),
        "neighbors": ("Neighbors on the side with fewer", "with {} neighbors"),
    }[by]
    table, rows, ahead = [], [], spoken_of(board, duel)
    for label, (first, second, gap) in groups.items():
        table += [
            (label, name, s.overall, len(s.values))
            for name, s in zip(duel.names, (first, second), strict=True)
        ]
        color = GRAY if gap.leader is None else duel_charts.colors(duel)[gap.leader]
        lead = gap.lead(duel.metric, (first.overall + second.overall) / 2) * (-1 if ahead else 1)
        rows.append(charts.Row(label, "", color, lead[0], lead[1:].min(), lead[1:].max()))
    claims = []
    for place, name in enumerate(duel.names):
        won = [label for label, (_, _, gap) in groups.items() if gap.leader == place]
        if won:
            labels = [mid_sentence(label) for label in won] if by == "time" else won
            listed = " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
            where = "in every group" if len(won) == len(groups) else phrase.format(listed)
            claims.append(f"{name} is clearly better {where}.")
    sentence = " ".join(claims) or "Neither is clearly better in any group."
    panel = charts.Panel(
        f"{subject(duel.metric).capitalize()}, by\n{mid_sentence(title)}",
        rows,
        f"{duel.names[ahead]} is better →",
    )
    frame = pd.DataFrame(table, columns=["group", "model", "score", "n"])
    return Finding(title, frame, sentence, partial(charts.intervals, [panel], sentence))


def _users(board: Comparison, duel: Duel) -> Finding:
    table, ratings = studies.by_user(duel), board.experiment.ratings
    if len(table) < studies.SMALLEST_GROUP:
        raise InputError("There is too little data to tell for whom each model is better.")
    (first, second), shares = duel.names, [np.mean(np.sign(table["lead"]) == s) for s in (1, 0, -1)]
    sentence = (
        f"{first} serves {shares[0]:.0%} of {len(table):,} {ratings.words.user}s better, and "
        f"{mid_sentence(second)} {shares[2]:.0%}."
    )

    def draw() -> go.Figure:
        labeled = table.assign(label=_labels(ratings, "user", table["user"]))
        return duel_charts.users(duel, labeled, ratings, sentence)

    frame = pd.DataFrame({"model": [first, "No difference", second], "share": shares})
    return Finding(f"Every {ratings.words.user} is a dot", frame, sentence, draw)


def _calibration(_: Comparison, duel: Duel) -> Finding:
    table = studies.guesses(duel)
    table = table[
        table.groupby("group", observed=True)["actual"].transform("size") >= studies.SMALLEST_GROUP
    ]
    groups = table.groupby("group", observed=True)
    if len(groups) < 2:
        raise InputError("There is too little data to tell how guesses follow the true ratings.")
    frames, spans = [], []
    for name, column in zip(duel.names, ("first", "second"), strict=True):
        guessed = groups[column]
        figures = {
            "actual": groups["actual"].mean(),
            "predicted": guessed.mean(),
            "low": guessed.quantile(0.25),
            "high": guessed.quantile(0.75),
        }
        frames.append(pd.DataFrame(figures).assign(n=guessed.size(), model=name))
        least, most = guessed.mean().iloc[[0, -1]]
        spans.append(f"from {least:.1f} to {most:.1f} for {mid_sentence(name)}")
    low, high = groups["actual"].mean().iloc[[0, -1]]
    sentence = (
        f"As true ratings rise from {low:.3g} to {high:.3g}, the average guess goes "
        f"{', and '.join(spans)}."
    )
    draw = partial(duel_charts.guesses, duel, table, sentence)
    return Finding(
        "The guesses for each true rating", pd.concat(frames, ignore_index=True), sentence, draw
    )


def _disputes(board: Comparison, duel: Duel) -> Finding:
    table, ratings = studies.disputes(duel).drop(columns="group"), board.experiment.ratings
    if table.empty:
        raise InputError("The two agree on every hidden rating.")
    table = table.assign(
        title=_labels(ratings, "item", table["item"]), label=_labels(ratings, "user", table["user"])
    )
    first, second = ((table[column] - table["actual"]).abs() for column in ("first", "second"))
    sentence = (
        f"These {len(table)} are the extremes, not typical. {duel.names[0]} is closer on "
        f"{(first < second).sum()}, and {mid_sentence(duel.names[1])} on {(second < first).sum()}."
    )
    return Finding(
        "Where they disagree most",
        table,
        sentence,
        partial(duel_charts.disputes, duel, table, sentence),
    )


def _differences(board: Comparison, duel: Duel) -> Finding:
    listed, item = studies.times_listed(duel), board.experiment.ratings.words.item
    more = (listed["first"] - listed["second"]).sort_values(ascending=False, kind="stable")
    table = listed.loc[[*more.index[more > 0][:4], *more.index[more < 0][-4:]]]
    if duel not in board.judged or table.empty:
        raise InputError("There is too little data to tell where the lists differ, or they do not.")
    shared, length = studies.shared_items(*duel.outcome.pair), board.experiment.top
    sentence = f"The two lists share {shared:.1f} of {length} {item}s. These differ most."
    draw = partial(duel_charts.differences, duel, table, sentence)
    return Finding("What each lists more often", table.reset_index(names="item"), sentence, draw)


def _overlap(board: Comparison, duel: Duel) -> Finding:
    results = [result for result in board.everything if result.gains]
    if duel not in board.judged or len(results) < 2:
        raise InputError("There is too little data to tell how far the lists overlap.")
    labels, top = [result.label for result in results], board.experiment.top
    shared = pd.DataFrame(
        [[studies.shared_items(a, b) for b in results] for a in results], labels, labels
    )
    sides = [
        f"{studies.shared_items(a, b):.1f} under {mid_sentence(a.spec.method_label)}"
        for a, b in combinations(results, 2)
        if a.spec.method_label == b.spec.method_label and a.spec.side != b.spec.side
    ]
    first, second = duel.names
    sentence = (
        f"{first} and {mid_sentence(second)} share {studies.shared_items(*duel.pair):.1f} of {top}."
    )
    if sides:
        sentence = f"Of {top} places, item- and user-based share {', and '.join(sides)}."
    draw = partial(charts.overlap, shared, top, sentence)
    return Finding(
        "How far do the lists overlap?", shared.reset_index(names="model"), sentence, draw
    )


def _labels(ratings: Ratings, side: Side, ids: pd.Series) -> Texts:
    """An id that only a test file has goes by itself."""
    codes = ratings.ids(side).get_indexer(ids)
    return np.where(codes >= 0, ratings.labels(side)[codes], ids)


VIEWS: dict[str, Callable[[Comparison, Duel], Finding]] = {
    "users": _users,
    "calibration": _calibration,
    "disputes": _disputes,
    "differences": _differences,
    "overlap": _overlap,
}
