"""Item- or user-based: which is better on these ratings, does it matter, and what to do?"""

import streamlit as st

from cf_core.figures.comparison import bars
from cf_core.reporting import answers
from pages._ui import compare_details, compare_top, shell, split_controls
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, notes, stages, when_asked

MOST_FOR_RIVALS = 500_000

session = shell.enter()
trial = split_controls.trial_or_stop(session)
with_lists = compare_details.lists_are_quick(session, session.pair)

headline, advice = st.empty(), st.container(key="advice").empty()
compare_top.data_warnings(session)
left, right = st.columns(2, gap="large")
worth = right.empty()
picture = right.empty()
waiting = right.container()
with left, busy("Testing both sides"):
    comparison = trial.compare(session.pair, lists=False)
with left:
    compare_top.scores(session, comparison)
    compare_top.example(session, comparison)
remarks = st.container(gap="xxsmall")
with waiting:
    with_rivals = when_asked(
        session,
        "Add matrix factorization (slow on this much data)",
        len(session.ratings) <= MOST_FOR_RIVALS,
    )

# The answer on ratings comes first. Lists, and then each rival, follow as they are ready.
for stage in stages(trial, session.pair, 4 if with_rivals else 2):
    with waiting, busy(compare_top.STAGES[stage]):
        if stage >= 1:
            comparison = trial.compare(session.pair, lists=with_lists)
        rivals = [answers.MF, session.combined][: max(stage - 1, 0)]
        further = answers.lead_of_mf(comparison) if stage >= 2 else ""
        further = further or (
            answers.gain_of_both(comparison, session.combined) if stage >= 3 else ""
        )
        gains = answers.worth(comparison, with_mf=stage >= 2)
        overview = bars(comparison, [*comparison.pair, *reversed(rivals)])
    headline.title(answers.headline(comparison), anchor=False)
    if stage or not with_lists or session.ratings.implicit:
        advice.markdown(f"**{answers.advice(comparison)}** {answers.stakes(comparison)} {further}")
    lines = [answers.hit_rate(comparison), *(f"- **{rival}:** {text}." for rival, text in gains)]
    worth.markdown("\n".join(lines) if gains else for_markdown(comparison.verdict.detail))
    if gains:
        with picture:
            chart(overview, f"overview {stage}")

with remarks:
    notes(comparison.notes)
compare_details.draw(session, trial, comparison)
