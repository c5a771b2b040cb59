"""Choosing among the counterfactual policies that were trained on the Train page."""

import streamlit as st

from otherwise.engine.counterfactual.policy import Policy


def policy_picker(world: str) -> Policy | None:
    """The chosen policy, or None for the shipped one."""
    return st.session_state.get(f"{world}.policy")
