"""What to ask of the flight: a rescue, the best change in a window, or the user's own change."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question, Window
from otherwise.engine.survey import survey
from otherwise.engine.worlds.lander.figures import survey_figure
from otherwise.pages.widgets.controls import policy_picker
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.lander.rule import command_slider
from otherwise.pages.widgets.lander.visit import LanderVisit

KINDS = {"rescue": "Rescue", "window": "Improve", "own": "My own"}
KINDS_HELP = (
    "**Rescue**: with its agent, a hold or two that land it under other noise too. "
    "With none, the smallest change that lands this very flight.\n\n"
    "**Improve**: the change in a window that gains most for its size, over the whole flight.\n\n"
    "**My own**: override an engine yourself."
)
AFTER = {
    "usual": "Its agent, or else a follower",
    "follower": "A pilot follows the recorded path",
    "recorded": "The recorded actions go on",
    "agent": "The agent flies",
    "autopilot": "The autopilot flies",
}


def kind_panel(visit: LanderVisit) -> None:
    kinds, usual = visit.kinds()
    bound = visit.bound(
        "kind", visit.kind(), lambda kind: visit.choose(question="usual" if kind == usual else kind)
    )
    st.segmented_control(
        "Question",
        kinds,
        format_func=KINDS.__getitem__,
        required=True,
        width="stretch",
        help=KINDS_HELP,
        **bound,
    )


def change_panel(visit: LanderVisit) -> None:
    form = visit.form
    if visit.kind() == "window":
        why = "The trained policy's own answer, without the search that refines it."
        st.toggle("The TD3 policy alone", help=why, **visit.bound("policy_only"))
        policy_picker(visit)
    elif visit.kind() == "own":
        bound = visit.bound("own_engine", then=lambda engine: visit.choose(own_engine=engine, changes=()))
        st.segmented_control(
            "Override",
            ("main", "side", "both"),
            format_func=str.capitalize,
            required=True,
            width="stretch",
            **bound,
        )
        for part in ("main", "side"):
            if form.own_engine in (part, "both"):
                command_slider(visit, f"{part.title()} engine", f"own_{part}", changes=())
    if visit.kind() != "rescue":
        bound = visit.bound(
            "after",
            form.after if form.after in AFTER else "usual",
            lambda after: visit.choose(after=None if after == "usual" else after),
        )
        st.selectbox("After the window", AFTER, format_func=AFTER.__getitem__, **bound)


def window_panel(visit: LanderVisit, window: Window) -> None:
    """`window` is the one on screen, whoever chose it."""
    steps = visit.world().steps

    def dragged(span: Window) -> None:
        start = min(span[0], steps - 1)
        visit.choose(window=(start, max(span[1], start + 1)), changes=())

    if visit.kind() != "rescue":
        shown = tuple(min(max(end, 0), steps) for end in sorted(window))
        st.slider("Window (steps)", 0, steps, **visit.bound("span", shown, dragged))
    if visit.kind() == "window":
        st.toggle(
            "Find the window for me",
            help="The bars show how much a change could gain in a window that starts there. Click one.",
            **visit.bound(
                "find", visit.form.window is None, lambda find: visit.choose(window=None if find else window)
            ),
        )


def strip_panel(visit: LanderVisit, explanation: Explanation) -> None:
    if visit.kind() == "window":
        asked = Question(**explanation.question.model_dump(include={"rules", "settings", "after"}))
        agent = visit.agent if visit.agent and explanation.question.agent == visit.agent.name else None
        strip = visit.kept(
            "survey",
            (asked, agent),
            lambda: explanation.strip or survey(visit.world(), asked, agent),
        )
        draw(
            survey_figure(strip, explanation.window),
            "lander.strip",
            lambda _, bar: visit.choose(window=strip.windows[bar]),
        )
