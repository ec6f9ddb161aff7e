"""What does this user get from each of two models, and why?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from cf_core.errors import InputError
from cf_core.models.registry import short_names
from cf_core.text import counted, shortened
from pages._analysis import code, entries, people
from pages._ui import rules, shell
from pages._ui.lists import Lists, novelty_slider
from pages._ui.markdown import for_markdown
from pages._ui.tables import table
from pages._ui.widgets import busy, choice, download_csv, explained, open_tab, picker, show_code

MOST_FOR_ALL_PREDICTIONS = 2_000_000  # With more ratings, the download would time out.

session = shell.enter()
ratings, pair, choices = session.ratings, session.pair, session.choices
words, brought = ratings.words, not all(spec.trainable for spec in pair)
verb = words.chose if ratings.implicit else "rated"
tap = session.tapped()
choices.user, choices.item = tap.get("user") or choices.user, tap.get("item", choices.item)


def choose(user: str) -> None:
    choices.user, choices.item = user, None  # The explanation follows the new list.


def disputed() -> str:
    return people.most_disputed_user(session.trial().compare(pair, True, pair).duels[-1])


examples: dict[str, Callable[[], str]] = {
    "A typical one": partial(people.typical_user, ratings),
    "The shortest history": partial(people.thinnest_user, ratings),
    "Where the two differ most": disputed,
}
title, favorites = st.empty(), st.empty()
with st.container(horizontal=True, vertical_alignment="top"):
    picker(session, f"Another {words.user}", "user", choose, width=190)
    in_force = rules.draw(session)
    with st.container(width="content", gap=None):
        st.space(28)
        jump = st.menu_button("Examples", list(examples), icon=":material/person_search:")
    with st.container(width="content", gap=None):
        st.space(36)
        hint = "Trains on the test's training part, to see what the lists find of the hidden part."
        if not brought:
            choice(st.toggle, "Check the hits", "tested", help=hint)
with explained(), busy("Looking"):
    if jump:
        choose(examples[jump]())

# A model that was brought as a file has answers for the test split alone.
tested, user = choices.tested or brought, session.chosen("user", people.typical_user(ratings))
title.title(f"What does {for_markdown(session.label('user', user))} get?", anchor=False)
train, hidden = ratings, None
if tested:
    with busy("Setting some aside for the test"):
        experiment = session.trial().experiment
    models = {spec: experiment.fitted(spec, 0) for spec in pair}
    train, hidden = experiment.folds[0].train, people.hidden_ratings(experiment, user)
else:
    models = {spec: session.model(spec) for spec in pair}
is_known = user in train.user_ids
history = people.history(train, user) if is_known else people.liked(train, user)
said = f"They {verb} {counted(len(history), words.item)}{' in the training part' * tested}."
if best := " · ".join(shortened(list(people.liked(train, user)["title"].head(3)), 36)):
    said += f" {'Among them' if ratings.implicit else 'Their favorites'}: {best}"
favorites.markdown(for_markdown(said))

lists = Lists(session, models, user if is_known else (), in_force, hidden)
item = lists.draw_explained(session.chosen("item", "") or None, partial(session.choose, "item"))

labels = {"history": f"What they {verb}", "hidden": "Hidden ones", "export": "Novelty and files"}
name, tab = open_tab(session, labels)
shown = {
    "title": words.item.capitalize(),
    "rating": "Count" if ratings.implicit else "Their rating",
}
with tab, explained():
    if name == "history":
        table(
            history.reindex(columns=list(shown)).rename(columns=shown), "Their history", height=320
        )
    elif name == "hidden":
        with busy("Predicting the hidden ones"):
            guessed = people.held_out(session.trial().experiment, pair, user)
        if guessed.empty:
            raise InputError(f"None of their {ratings.noun}s fell in the test part.")
        st.caption("From models that were trained without these.")
        formats = {shown["rating"]: "g", "": ".2f"}
        shown |= dict(zip(map(str, pair), short_names(*pair), strict=True))
        table(
            guessed[list(shown)].rename(columns=shown),
            "Hidden ones and the guesses",
            formats,
            height=400,
        )
    else:
        novelty_slider(session)
        if pair[0].trainable and (model := session.model(pair[0])).makes_lists:
            everyone = partial(
                model.recommend_all,
                10,
                len(ratings) <= MOST_FOR_ALL_PREDICTIONS,
                **in_force._asdict(),
            )
            own = partial(entries.list_to_download, model, user, in_force)
            st.caption(for_markdown(f"From {pair[0].label}, trained on all {ratings.noun}s."))
            with st.container(horizontal=True):
                download_csv(f"This {words.user}'s list", own, "list.csv")
                download_csv(f"Every {words.user}'s list", everyone, "all-lists.csv")
show_code(
    code.lists_code(ratings, models, lists.who, item, in_force, experiment if tested else None)
)
