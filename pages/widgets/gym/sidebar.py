"""The question, as the sidebar asks it."""

from typing import Any

import streamlit as st

from otherwise.engine import File, InputError, load_agent
from otherwise.engine.episode import Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.wording import figure
from otherwise.pages.widgets.controls import policy_picker, rule_box
from otherwise.pages.widgets.desk import Desk
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.gym.visit import GymVisit

KINDS = {"window": "Explain", "own": "What if"}


def episode_panel(desk: Desk, visit: GymVisit, source: Recording | Explanation) -> None:
    episodes: Any = source.episodes if isinstance(source, Recording) else ()
    if len(episodes) > 1:
        st.selectbox(
            "Episode",
            range(len(episodes)),
            format_func=lambda n: (
                f"{n}: {episodes[n].steps:,} steps, return {figure(episodes[n].rewards.sum())}"
            ),
            **visit.bound("episode", desk.episode, lambda number: setattr(desk, "episode", number)),
        )


def kind_panel(visit: GymVisit) -> None:
    st.segmented_control(
        "Question",
        KINDS,
        format_func=KINDS.__getitem__,
        required=True,
        width="stretch",
        **visit.bound("question"),
    )
    if visit.form.question != "own":
        return
    world, form = visit.world(), visit.form
    part = form.part if form.part in world.parts else world.parts[0]
    if len(world.parts) > 1:
        st.selectbox("Part of the action", world.parts, **visit.bound("part", part, _own(visit, "part")))
    number = int if world.space.discrete else float
    low, high = (number(end[world.parts.index(part)]) for end in (world.space.low, world.space.high))
    held = visit.bound(
        "value", number(min(max(form.value, low), high)), _own(visit, "value"), f".{low}.{high}"
    )
    st.slider("Held through the window at", low, high, **held)


def _own(visit: GymVisit, name: str) -> Any:
    """A saved file's own edits give way to the widgets' once one is moved."""
    return lambda value: visit.choose(**{name: value}, changes=())


def window_panel(visit: GymVisit, window: Window) -> None:
    def moved(ends: Window) -> None:
        start = min(ends[0], steps - 1)
        visit.choose(window=(start, max(ends[1], start + 1)), size=0, changes=())

    steps = visit.episode.steps
    shown = min(window[0], steps), min(window[1], steps)
    st.slider(
        "Window",
        0,
        steps,
        help="Only these steps may change.",
        **visit.bound("window", shown, moved, f".{steps}"),
    )
    if visit.form.window and visit.form.question == "window":
        st.button(
            "Find the best window", on_click=visit.choose, kwargs={"window": None, "size": 0}, width="stretch"
        )


def options_panel(visit: GymVisit) -> None:
    world = visit.world()
    with st.expander("Rules", icon=":material/rule:"):
        example = f"{world.names[0]} > 0.5 -> {world.parts[0]} {world.space.rest[0]:g}"
        rule_box(visit, example, world.names)
    with st.expander("Agent", icon=":material/smart_toy:"):
        _agent(visit)
        policy_picker(visit)
    with st.expander("Failure and search", icon=":material/tune:"):
        st.text_input(
            "It has failed when",
            placeholder="It terminates early",
            help=f"A condition as in a rule, such as `abs({world.names[0]}) > 0.9`. No answer brings one on.",
            **visit.bound(
                "failure", visit.form.failure or "", lambda text: visit.choose(failure=text or None)
            ),
        )
        st.number_input("Or its return is under", value=None, **visit.bound("least_return"))
        st.number_input("Effort of the search", 0.05, 100.0, step=1.0, **visit.bound("effort"))


def names_panel(visit: GymVisit) -> None:
    with st.expander("Names", icon=":material/label:"):
        st.text_input("Of the signals", placeholder="x, speed, ...", **visit.bound("signals"))
        st.text_input("Of the action's parts", placeholder="left, right, ...", **visit.bound("actions"))


def _agent(visit: GymVisit) -> None:
    key = f"gym.agent.{id(visit)}.{visit.form.agent is None}"

    def read() -> None:
        if upload := st.session_state[key]:
            try:
                visit.agent = load_agent(File(upload.name, upload.getvalue()))
            except InputError as error:
                st.session_state["gym.agent.refusal"] = str(error)
            else:
                visit.choose(agent=visit.agent.name)
                visit.forget()  # another may have had the same name

    about = "Stable-Baselines3 or ONNX. It acts on after the window; without it, an imitation does."
    st.file_uploader("The agent that made this recording", key=key, on_change=read, help=about)
    if refusal := st.session_state.pop("gym.agent.refusal", None):
        say(refusal, "error")
    if visit.spare_agent and not visit.agent:
        st.button("Let the agent act again", on_click=setattr, args=(visit, "agent", visit.spare_agent))
