"""The saved policies: how each was made, and using or deleting it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from otherwise.engine.counterfactual.library import discard, saved_policies
from otherwise.engine.counterfactual.training_job import practised_on
from otherwise.engine.errors import InputError
from otherwise.engine.jobs import rules_in_words
from otherwise.engine.worlds import WORLDS
from otherwise.pages.widgets.desk import use_policy
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.policies import opened


def show_shelf() -> None:
    saved = [(world, folder) for world in WORLDS for folder in saved_policies(world).values()]
    if saved:
        st.subheader("Saved policies", anchor=False)
    for world, folder in saved:
        with st.container(
            key=(key := f"train.{world}.{folder.name}"),
            border=True,
            horizontal=True,
            vertical_alignment="center",
        ):
            if st.session_state.get(f"{key}.deleting"):
                _confirmation(world, folder.name, key)
            else:
                _entry(world, folder, key)


def _entry(world: str, folder: Path, key: str) -> None:
    try:
        training = opened(folder).training
    except InputError as error:
        say(str(error), "error")
    else:
        st.text(f"{folder.name}\n{_described(world, training)}", width="stretch")
        if st.button("Use", key=f"{key}.use"):
            use_policy(world, folder.name)
        with st.popover("Settings"):
            st.caption("Its folder, for `otherwise explain --policy`:")
            st.code(str(folder), language=None)
            st.code(json.dumps(training, indent=1), language="json", height=260)
    st.button("Delete", key=f"{key}.deleting")


def _confirmation(world: str, name: str, key: str) -> None:
    """It takes the entry's place for one run, so no second click can land on another that deletes."""
    st.text(f"{name}\nA deleted policy cannot be brought back.", width="stretch")
    st.button("Delete for good", key=f"{key}.delete", type="primary", on_click=discard, args=(world, name))
    st.button("Keep it", key=f"{key}.keep")


def _described(world: str, training: Mapping[str, Any]) -> str:
    parts = [
        world.capitalize(),
        practised_on(training.get("own_episodes", 0), training.get("subjects", ())),
        "Random rules" if training.get("rules") is None else rules_in_words(training["rules"]),
        "Our settings" if training.get("credit") == "dense" else "The paper's settings",
        f"{training.get('rounds')} rounds",
        f"Seed {training.get('seed')}",
    ]
    if score := training.get("held_out"):
        parts.append(f"Success rate {score['success_rate']:.0%}")
    return " · ".join(parts)
