"""Which of two models is better on these ratings, for whom, and what should I do?"""

import streamlit as st

from cf_core.data.splitting import SEED
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE
from cf_core.reporting import answers
from cf_core.reporting.findings import breakdown
from cf_core.reporting.summary import guessed_roles, no_overlap
from pages._ui import compare_tabs, shell, split_controls
from pages._ui.dataset import UPLOAD
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, choice, explained, headings, notes, stages

COMMON = 0.1  # The share of repeats from which it is worth judging them

session = shell.enter()
ratings, pair = session.ratings, session.pair
if (tap := session.tapped()).get("user"):
    shell.open_user(session, tap, tested=True)
trial = split_controls.trial_or_stop(session)


def draw_cards(comparison: Comparison) -> None:
    duel, experiment = comparison.duel, comparison.experiment
    with st.container(horizontal=True, wrap=False):
        for result, name in zip(duel.outcome.pair, headings(pair).values(), strict=True):
            if duel.metric is RMSE:
                figure, unit = f"{result.rmse:.3f}", f"{ratings.unit} off (RMSE). Lower is better."
                meaning = "How far a guess typically lands from the true rating."
            else:
                figure = f"{result.hit_rate or 0:.0%}"
                unit = f"of {ratings.words.user}s got a hit. List quality: {result.ndcg or 0:.3f}."
                meaning = (
                    "A hit is something hidden that was on the list. The verdict goes by list "
                    "quality (nDCG), which also counts how many hits there are, and how high."
                )
            with st.container(border=True, gap=None, height="stretch"):
                st.markdown(name, help=meaning)
                st.metric(name, figure, label_visibility="collapsed")
                st.caption(unit)
    seed = "" if experiment.seed == SEED else f" Seed {experiment.seed}."
    st.markdown(
        f"We hid {duel.outcome.hidden}, and had both guess. {experiment.repeats_note}{seed}"
    )


headline, advice = st.empty(), st.container(key="advice").empty()
if lonely := no_overlap(ratings):
    st.warning(lonely)
if session.choices.data != UPLOAD and (guess := guessed_roles(ratings)):  # An upload was reviewed.
    st.markdown(guess)
left, right = st.columns([4, 5], gap="large")
cards, works, switch, tour, waiting = (left.container() for _ in range(5))

# The answer on ratings comes first, and that on lists once it is ready.
with_lists = compare_tabs.lists_are_quick(session, pair)
only_lists = not all(trial.experiment.fitted(spec, 0).predicts_ratings for spec in pair)
for number, stage in enumerate(stages(trial, pair, 2)):
    with waiting, busy("Testing the lists" if stage else "Testing both"):
        comparison = trial.compare(pair, only_lists or bool(stage and with_lists), pair)
    headline.title(for_markdown(answers.headline(comparison)), anchor=False)
    if number == 0:
        with cards:
            draw_cards(comparison)
        with right, explained():
            dots = breakdown(comparison, "users")
            chart(dots.draw(), "users")
            st.caption(f"{dots.title}. Tap one to see their two lists.")
decision = f"**{for_markdown(answers.advice(comparison))}** {answers.stakes(comparison)}"
advice.markdown(decision)
tour.page_link(shell.path("tour"), label="Take the tour", icon=":material/slideshow:")
works.markdown(for_markdown(answers.hit_rate(comparison) or comparison.verdict.detail))
if comparison.experiment.repeats >= COMMON or comparison.experiment.with_repeats:
    choice(switch.toggle, "Repeats are common: count them, and let lists hold them", "repeats")
notes(comparison.notes)
compare_tabs.draw(session, trial, comparison)
if compare_tabs.with_rivals(session) and answers.MF not in pair:
    with waiting, busy("Training matrix factorization"):
        advice.markdown(f"{decision} {answers.lead_of_mf(comparison)}")
