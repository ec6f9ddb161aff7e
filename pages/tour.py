"""The whole story in six slides, for people who know no statistics."""

import json
from html import escape

import streamlit as st

from cf_core.reporting import slides
from cf_core.reporting.slides import Slide
from cf_core.text import shortened
from pages._analysis import people
from pages._ui import compare_tabs, shell, split_controls, why
from pages._ui.lists import Lists
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, explained

SLIDES = 6

session = shell.enter()
ratings, words, pair = session.ratings, session.ratings.words, session.pair
number = session.choices.slide = min(
    int(session.tapped().get("slide", session.choices.slide)), SLIDES
)


def step(to: int, text: str, key: str) -> str:
    tap, off = escape(json.dumps({"slide": to})), "" if 1 <= to <= SLIDES else "disabled"
    return f'<button data-tap="{tap}" data-key="{key}" {off}>{text}</button>'


def show(slide: Slide) -> None:
    st.markdown(f":primary[**{slide.title}**]")
    st.title(for_markdown(slide.sentence), anchor=False)
    if slide.chart:
        chart(slide.chart, f"slide {number}", tools={})
    if slide.note:
        st.caption(for_markdown(slide.note))


def show_one_person(title: str) -> None:
    experiment = split_controls.trial_or_stop(session).experiment
    sides = {spec: experiment.fitted(spec, 0) for spec in session.both_sides}
    if not (case := people.typical_case(sides[session.spec()], experiment.holdouts[0])):
        show(Slide(title, "There is too little data for an example."))
        return
    user, item = case
    hidden, name = people.hidden_ratings(experiment, user), session.label("user", user)
    if number == 3:
        (title_of_item,) = shortened([session.label("item", item)], 40)
        sentence = (
            f"Will {name} {words.choose} “{title_of_item}”? Item-based asks whether "
            f"they {words.chose} similar {words.item}s; user-based, whether similar "
            f"{words.user}s {words.chose} this one."
        )
        show(Slide(title, sentence))
        st.markdown(why.guesses(sides, user, item, {}))
        why.picture(sides, user, item, hidden[item])
    else:
        show(Slide(title, f"Each way gives {name} a list of ten {words.item}s."))
        Lists(
            session,
            {spec: experiment.fitted(spec, 0) for spec in pair},
            user,
            session.rules._replace(genre=None),
            hidden,
        ).draw()
    st.caption(f"This {words.user} was picked as typical, for their history and for their list.")


with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
    back, on = step(number - 1, "← Back", "ArrowLeft"), step(number + 1, "Next →", "ArrowRight")
    st.html(f'<div class="cf-steps">{back}{number} of {SLIDES}{on}</div>', width="content")
    st.page_link(shell.path("compare"), label="Close", icon=":material/close:")
with st.container(key="slide", gap="xsmall"), explained(), busy("Preparing the slide"):
    if number == 1:
        show(slides.the_data(ratings))
    elif number == 2:
        train = split_controls.trial_or_stop(session).experiment.folds[0].train
        show(session.data.view(slides.what_goes_together, train, session.longest_label))
    elif number <= 4:
        show_one_person("How a guess is made" if number == 3 else "One person's lists")
    else:
        quick = compare_tabs.lists_are_quick(session, pair)
        board = split_controls.trial_or_stop(session).compare(pair, quick, pair)
        show(slides.whether_it_works(board) if number == 5 else slides.what_to_do(board))
