"""Choosing among the counterfactual policies that were trained on the Train page."""

from pathlib import Path

import streamlit as st

from otherwise.engine.counterfactual.library import saved_policies
from otherwise.engine.counterfactual.policy import FILE, Policy, load_policy
from otherwise.engine.errors import InputError
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.memory import kept

CONSULTING = {"lander": {"question": "window"}}  # a page's choices under which it asks the policy


def policy_picker(world: str) -> Policy | None:
    """The chosen policy, or None for the shipped one. Draws nothing until one has been trained."""
    saved = saved_policies(world)
    if not saved:
        return None
    name = st.selectbox(
        "Counterfactual policy",
        ["", *saved],
        format_func=lambda name: name or "The shipped one",
        key=f"{world}.policy",
        help="The search starts from its answers. Yours come from the Train page.",
        persist_state="session",
    )
    if name not in saved:
        return None
    try:
        return opened(saved[name])
    except InputError as error:
        say(f"{error} The shipped policy answers instead.", "error")
        return None


def opened(folder: Path) -> Policy:
    """The same object on every rerun, for as long as its file is unchanged."""
    versions = [path.stat().st_mtime_ns for path in folder.glob(FILE)]
    return kept(f"policy.{folder}", versions, lambda: load_policy(folder))


def use_policy(world: str, name: str) -> None:
    """Open the world's page with this policy chosen."""
    choices = CONSULTING.get(world, {})
    st.session_state.update({f"{world}.{key}": value for key, value in (choices | {"policy": name}).items()})
    st.switch_page(f"pages/{world}.py", query_params=choices)
