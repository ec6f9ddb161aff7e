"""Which settings are best, and how much do they matter?"""

import pandas as pd
import streamlit as st

from cf_core.models.methods import METHODS
from cf_core.models.settings import SETTINGS
from cf_core.models.spec import Spec
from pages._analysis import code
from pages._analysis import curves as figures
from pages._analysis.settings import in_words
from pages._ui import shell
from pages._ui.widgets import busy, chart, download_csv, show_code, side_heading

lab = shell.enter()
implicit = lab.ratings.implicit
st.title("Which settings are best?", anchor=False)
with busy("Setting aside validation ratings"):
    experiment = lab.experiment()
    tuner = experiment.tuner()
st.markdown(
    f"Settings are tried on {len(tuner.holdout.actual):,} set-aside ratings of the training part "
    "(validation). "
    "**The test ratings play no part**, so the verdict on Compare stays honest."
)
summary = st.container()

# Learned weights have no k or similarity to choose, so those panels show nearest neighbors.
formula = "knn" if lab.choices.method == "learned" else lab.choices.method
panels = (
    {"ridge": "learned", "k": formula}
    if lab.choices.method == "learned"
    else {"k": formula, "shrinkage": formula}
)
for_lists = {"list_ridge": "learned", "list_k": "knn"}
if implicit:
    panels = for_lists
elif METHODS[lab.choices.method].role == "main":
    panels |= for_lists
tables = []
columns = [column for _ in range(len(panels) // 2) for column in st.columns(2)]
for column, (setting, method) in zip(columns, panels.items(), strict=True):
    with column, st.container(border=True, height="stretch"):
        st.subheader(f"{METHODS[method].label}: {SETTINGS[setting].label.lower()}", anchor=False)
        with busy("Trying each value"):
            curves = {side: tuner.curve(lab.spec(side, method), setting) for side in lab.sides}
        chart(figures.curves(curves, tuner.metric_of(setting)), setting, caption=True)
        tables += [
            pd.DataFrame(
                {"model": c.name, "setting": setting, "value": c.index, "score": c.to_numpy()}
            )
            for c in curves.values()
        ]

with summary:
    with busy("Searching for the best settings"):
        best = {side: tuner.best(Spec(METHODS[lab.choices.method], side)) for side in lab.sides}
        scores = {
            side: (tuner.score(lab.spec(side)), tuner.score(best[side])) for side in lab.sides
        }
    for column, (side, (now, tuned)) in zip(st.columns(2), scores.items(), strict=True):
        with column, st.container(border=True, height="stretch", gap="xsmall"):
            st.metric(
                f"{side_heading(side)}: best {tuner.metric.label.lower()} ({tuner.metric.term})",
                f"{tuned:.4f}",
                f"{tuned - now:+.4f}" if abs(tuned - now) >= 5e-5 else None,
                delta_color="normal" if implicit else "inverse",
                delta_description="against the settings in use"
                if abs(tuned - now) >= 5e-5
                else "the same as now",
            )
            st.caption(in_words(best[side]))
    applied = all(lab.spec(side) == spec for side, spec in best.items())
    st.button(
        "The best settings are in use" if applied else "Apply the best settings everywhere",
        on_click=lab.keep,
        args=tuple(best.values()),
        type="primary",
        icon=":material/check:",
        disabled=applied,
    )

if not implicit:
    with st.container(border=True):
        st.subheader(
            f"{METHODS[formula].label}, {lab.side}-based: similarity × center", anchor=False
        )
        with busy("Trying every combination"):
            grid = tuner.grid(lab.spec(method=formula))
        chart(figures.grid(grid, lab.side), "grid", caption=True)
        st.caption("Validation RMSE, each at its best k and damping. Lower is better.")

download_csv("Download the curves", pd.concat(tables), "curves.csv")
show_code(
    code.tuning_code(experiment, [str(lab.spec(side)) for side in lab.sides], next(iter(panels)))
)
