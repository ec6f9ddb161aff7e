"""Which settings are best, and how much do they matter?"""

import pandas as pd
import streamlit as st

from cf_core.data import Side
from cf_core.figures import tuning as figures
from cf_core.models.registry import Spec
from cf_core.models.settings import SETTINGS, in_words, is_list_setting
from pages._analysis import code
from pages._ui import shell, split_controls
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, download_csv, heading, open_tab, show_code, stages

session = shell.enter()
noun = session.ratings.noun
in_use = dict(zip(session.sides, session.both_sides, strict=True))
st.title("Which settings are best?", anchor=False)
trial = split_controls.trial_or_stop(session)
with busy("Setting some aside for validation"):
    tuner = trial.experiment.tuner()
honesty = f"The test {noun}s play no part, so the verdict on Compare stays honest."
if len(trial.experiment.folds) > 1:
    honesty = (
        "They come from the first fold's training part, which the other folds test on, so Compare "
        "will flatter tuned settings a little."
    )
st.markdown(
    f"Settings are tried on {len(tuner.holdout.actual):,} {noun}s that are set aside from training "
    f"(validation). {honesty}"
)
if session.both_sides[0] not in session.specs:
    st.caption(
        f"The combined method tunes itself. This page is for {session.both_sides[0].method.label}."
    )

space = list(session.both_sides[0].build().search_space(session.ratings.implicit))
settings = {
    "ratings": [name for name in space if not is_list_setting(name)][:2],
    "lists": [name for name in space if is_list_setting(name)][:2],
    "grid": [name for name in space if name == "center"],
}
labels = {"ratings": "Predicted ratings", "lists": "Lists", "grid": "Similarity × center"}
name, tab = open_tab(session, {name: label for name, label in labels.items() if settings[name]})
shown, metric = settings[name], tuner.metric_of(settings[name][0])


def draw_curve(setting: str, specs: dict[Side, Spec], proposed: bool) -> pd.DataFrame:
    with busy("Trying each value"):
        curves = {side: figures.marked_curve(tuner, spec, setting) for side, spec in specs.items()}
    st.subheader(SETTINGS[setting].label, anchor=False)
    chart(figures.curves(curves, metric, proposed), f"{setting} {proposed}", caption=True)
    return pd.concat(
        curve.scores.rename("score")
        .rename_axis("value")
        .reset_index()
        .assign(model=curve.scores.name, setting=setting)
        for curve in curves.values()
    )


def draw_proposals(best: dict[Side, Spec]) -> None:
    for column, side in zip(st.columns(2, border=True), session.sides, strict=True):
        now, tuned = (tuner.score(spec, metric) for spec in (in_use[side], best[side]))
        column.metric(
            f"{heading(best[side])}: {metric.label.lower()} ({metric.term})",
            f"{tuned:.4f}",
            None if best[side] == in_use[side] else f"{tuned - now:+.4f}",
            delta_color="normal" if metric.higher_is_better else "inverse",
            delta_description="no change gains more than noise"
            if best[side] == in_use[side]
            else "against the settings in use",
        )
        changes = in_words(
            s for s in best[side].settings if s[1] != tuner.value(in_use[side], s[0])
        )
        column.markdown(
            for_markdown(f"Change to {changes}." if changes else "Keep the settings in use.")
        )
    if best != in_use:
        st.button(
            "Apply these everywhere",
            on_click=session.keep,
            args=tuple(best.values()),
            type="primary",
            icon=":material/check:",
        )


with tab:
    if name == "grid":
        with busy("Trying every combination"):
            grid = tuner.grid(session.spec())
        chart(figures.grid(grid, session.side), "grid", caption=True)
        st.caption(
            f"{session.side.capitalize()}-based validation RMSE, each at its best k and damping. "
            "Lower is better."
        )
    else:
        proposals = st.container()
        columns = st.columns(len(shown), border=True)
        slots = {setting: column.empty() for setting, column in zip(shown, columns, strict=True)}
        # The first curve comes at once. After the search, all pass through the proposed settings.
        for stage in stages(trial, (name, session.both_sides), 2):
            if stage == 0:
                with slots[shown[0]].container():
                    draw_curve(shown[0], in_use, False)
                continue
            with proposals:
                with busy("Searching from the settings in use"):
                    best = {
                        side: tuner.best(
                            spec,
                            lists=name == "lists",
                            keep_written=False,
                            ratings=name == "ratings",
                        )
                        for side, spec in in_use.items()
                    }
                draw_proposals(best)
            tables = []
            for setting, slot in slots.items():
                with slot.container():
                    tables.append(draw_curve(setting, best, True))
        download_csv("Download the curves", pd.concat(tables), "curves.csv")
        show_code(code.tuning_code(trial.experiment, session.both_sides, shown[0], name == "lists"))
