"""Train a counterfactual policy in the background, watch it learn, and keep it for the other pages."""

import streamlit as st

from otherwise.engine.counterfactual.sampler import check_world
from otherwise.engine.counterfactual.training_job import KIND, start_training, taken_from
from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError
from otherwise.pages.widgets.frame import open_page, say
from otherwise.pages.widgets.people import episodes_asking
from otherwise.pages.widgets.runs import select_run, show_runs
from otherwise.pages.widgets.train.curves import show_training
from otherwise.pages.widgets.train.order import Order, order_form
from otherwise.pages.widgets.train.shelf import show_shelf


def own_episodes(order: Order) -> tuple[Episode, ...]:
    episodes = episodes_asking(order.files, "train.upload") if order.files else ()
    if not (count := len(episodes)):
        return ()
    check_world(order.world, episodes)
    taken = f", of which {used} are used" if (used := len(taken_from(order.world, episodes))) < count else ""
    st.sidebar.caption(f"Read {count:,} episode{'s' * (count > 1)}{taken}. A quarter is held out.")
    return episodes


open_page()
st.subheader("Train a counterfactual policy", anchor=False)
with st.sidebar:
    order = order_form()

with st.container():
    try:
        episodes = own_episodes(order)
        waiting = order.files is not None and not episodes
        if st.sidebar.button("Train", type="primary", width="stretch", disabled=waiting):
            if order.lacks_rules:
                raise InputError('Type your rules under "Mine", or choose "None" to train under no rules.')
            select_run(KIND, start_training(order.world, order.name, order.recipe, episodes))
    except InputError as error:
        say(str(error), "error")

show_training(show_runs(KIND))
show_shelf()
