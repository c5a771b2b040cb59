"""Talks: the presentation switch, prepared stories, and an address that restores a sample's question.

A page's choices are the widgets with the keys `WORLD.NAME`. Their first values come from `Talk.choices`, so
they take no `value=`, and they set `persist_state="session"`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import BaseModel, ValidationError

from otherwise.pages.widgets.loader import uploaded

UPLOADS = ("files", "handed")  # where the loader keeps what is no sample


@dataclass(frozen=True)
class Story:
    title: str
    text: str  # sets the scene; the engine gives the answer
    sample: str
    choices: Mapping[str, Any] = field(default_factory=dict)  # those that differ from the defaults


@dataclass(frozen=True)
class Talk:
    world: str
    choices: type[BaseModel]  # each one's default, and the range that an address may ask for
    stories: Sequence[Story]  # the first is the page as it opens

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return dict(self.choices())

    def open(self) -> bool:
        """Before the page's first widget. Draws the switch or the stepper, and says whether a talk is on."""
        if self._key("arrived") not in st.session_state:
            st.session_state[self._key("arrived")] = True
            self._read_address()
        for name, value in self.defaults.items():
            st.session_state.setdefault(self._key(name), value)
        presenting = self._key("story") in st.session_state
        st.html(Path(__file__).with_name("talk.css"))
        with st.container(key="talk" if presenting else "present"):
            if presenting:
                self._stepper(st.session_state[self._key("story")])
            else:
                about = "Large type, no sidebar, and a few stories to step through with the arrow keys."
                st.button(
                    "Present", icon=":material/co_present:", on_click=self._begin, help=about, size="medium"
                )
        return presenting

    def write_address(self) -> None:
        """After the page's widgets. Of an upload, nothing goes into the address."""
        wanted = {}
        if story := st.session_state.get(self._key("story")):
            wanted["story"] = str(story)
        elif not uploaded(self.world):
            wanted = {name: _spelt(value) for name, value in self._changed().items()}
        for name in (*self.defaults, "story"):
            if name not in wanted:
                st.query_params.pop(name, None)
            elif st.query_params.get(name) != wanted[name]:
                st.query_params[name] = wanted[name]

    def choose(self, choices: Mapping[str, Any]) -> None:
        """Before their widgets: set these choices, and the others to their defaults."""
        for name, default in self.defaults.items():
            st.session_state[self._key(name)] = checked(self.choices, name, choices.get(name, default))

    def _read_address(self) -> None:
        texts = {name: st.query_params[name] for name in self.defaults if name in st.query_params}
        pairs = {
            name: text.split(":") for name, text in texts.items() if isinstance(self.defaults[name], tuple)
        }
        self.choose(texts | pairs)
        if (story := st.query_params.get("story", "")) in [str(n + 1) for n in range(len(self.stories))]:
            self._go(int(story))

    def _stepper(self, number: int) -> None:
        """Story 0 is the user's own view, where they had one."""
        first, last = int(self._key("own") not in st.session_state), len(self.stories)
        story = self.stories[number - 1] if number else Story("What would have gone better?", "", "")
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(f'<h1 class="story">{escape(story.title)}</h1><p class="story">{escape(story.text)}</p>')
            st.button(
                "Back", on_click=self._go, args=(number - 1,), disabled=number == first, shortcut="Left"
            )
            st.text(f"{number} / {last}" if number else "Yours")
            st.button(
                "Next", on_click=self._go, args=(number + 1,), disabled=number == last, shortcut="Right"
            )
            st.button("Leave", on_click=self._leave, type="tertiary", shortcut="Esc")

    def _begin(self) -> None:
        if uploaded(self.world) or self._changed() or st.session_state["sample"] != self.stories[0].sample:
            own = {key: st.session_state[key] for key in self._view() if key in st.session_state}
            st.session_state.update({self._key("own"): own, self._key("story"): 0})
        else:
            self._go(1)

    def _go(self, number: int) -> None:
        if not 0 <= number <= len(self.stories):  # a key that is held down outruns the buttons
            return
        view = st.session_state.get(self._key("own"))
        if number:
            story = self.stories[number - 1]
            choices = {**self.defaults, **story.choices}
            view = {"sample": story.sample} | {self._key(name): value for name, value in choices.items()}
        if view is None:
            return
        for name in UPLOADS:
            st.session_state.pop(self._key(name), None)
        st.session_state.update(view | {self._key("story"): number})

    def _leave(self) -> None:
        """Back to the user's own view; without one, the story stays, to be played with."""
        self._go(0)
        for name in ("story", "own"):
            st.session_state.pop(self._key(name), None)

    def _view(self) -> list[str]:
        return ["sample", *map(self._key, (*self.defaults, *UPLOADS))]

    def _changed(self) -> dict[str, Any]:
        values = {name: st.session_state.get(self._key(name)) for name in self.defaults}
        return {name: value for name, value in values.items() if value not in (None, self.defaults[name])}

    def _key(self, name: str) -> str:
        return f"{self.world}.{name}"


def checked(choices: type[BaseModel], name: str, value: Any) -> Any:
    """The value as its widget takes it, or the default where the widget would not."""
    try:
        return getattr(choices.model_validate({name: value}), name)
    except ValidationError:
        return choices.model_fields[name].default


def _spelt(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ":".join(map(_spelt, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
