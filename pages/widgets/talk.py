"""Talks: the presentation switch, and stepping through prepared stories."""

from html import escape
from pathlib import Path

import streamlit as st

from otherwise.pages.widgets.desk import Desk, Page, Story

_clicker = st.components.v2.component("clicker", js=Path(__file__).with_suffix(".js").read_text("utf-8"))

OWN_VIEW = Story("What would have gone better?", "", "")


def talk_switch(page: Page, desk: Desk) -> bool:
    """Draws the switch or the stepper, and says whether a talk is on."""
    st.html(Path(__file__).with_name("talk.css"))
    with st.container(key="present" if desk.story is None else "talk"):
        if desk.story is None:
            about = "Large type, no sidebar, and a few stories to step through with the arrow keys."
            st.button(
                "Present",
                icon=":material/co_present:",
                on_click=_begin,
                args=(page, desk),
                help=about,
                size="medium",
            )
        else:
            _stepper(page, desk, desk.story)
    return desk.story is not None


def _begin(page: Page, desk: Desk) -> None:
    changed = desk.visit is not None and desk.visit.form != desk.visit.usual
    desk.own_view = desk.uploaded or changed or desk.sample != page.stories[0].sample
    desk.story = int(not desk.own_view)


def _stepper(page: Page, desk: Desk, number: int) -> None:
    first, last = int(not desk.own_view), len(page.stories)
    story = page.stories[number - 1] if number else OWN_VIEW

    def go(step: int) -> None:
        desk.story = min(
            max((desk.story or 0) + step, first), last
        )  # a key that is held down outruns the buttons

    def leave() -> None:
        """Back to the user's own view; without one, the story stays, to be played with."""
        if not desk.own_view:
            desk.sample, desk.pending = story.sample, dict(story.choices)
        desk.story = None

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(f'<h1 class="story">{escape(story.title)}</h1><p class="story">{escape(story.text)}</p>')
        st.button("Back", "talk-back", on_click=go, args=(-1,), disabled=number == first, shortcut="Left")
        st.text(f"{number} / {last}" if number else "Yours")
        st.button("Next", "talk-next", on_click=go, args=(1,), disabled=number == last, shortcut="Right")
        st.button("Leave", on_click=leave, type="tertiary", shortcut="Esc")
    _clicker(key="clicker")
