"""What a world's page has open in one browser tab, and its address."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st

from otherwise.engine.agent import Agent
from otherwise.engine.episode import Episode, Receipt, Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.readers import File
from otherwise.engine.worlds import BUILT_IN
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.visit import Visit

UPLOAD = "upload"  # all that the address says of one
DROPPED = "A reload drops an upload, which is kept nowhere. This is a sample; upload your files again."


@dataclass(frozen=True)
class Story:
    title: str
    text: str  # sets the scene; the engine gives the answer
    sample: str
    choices: Mapping[str, Any] = field(default_factory=dict)  # fields of the form


@dataclass(frozen=True)
class Page:
    world: str
    samples: Mapping[str, str]  # the names of files in assets/samples/WORLD, without their ending, and titles
    formats: str
    stories: Sequence[Story]  # the first is the page as it opens
    new_visit: Callable[[Episode, Receipt | None, str], Visit]
    agent_of: Callable[[str], Agent] | None = None  # that made each sample


@dataclass(eq=False)
class Desk:
    sample: str | None = None  # None until the page is first opened
    episode: int = 0
    files: list[File] = field(default_factory=list)
    handed: Recording | Explanation | None = None  # by another page
    agent: Agent | None = None  # that flew what is handed over
    story: int | None = None  # during a talk; 0 is the user's own view
    own_view: bool = False  # whether the talk began with one
    pending: dict[str, Any] = field(default_factory=dict)  # for the form of the next visit that is shown
    notice: str | None = None
    visit: Visit | None = None
    samples: dict[str, Recording] = field(default_factory=dict)
    _visits: WeakKeyDictionary[Any, dict[Any, Visit]] = field(default_factory=WeakKeyDictionary)

    @property
    def uploaded(self) -> bool:
        """Whether the page shows the user's own recording, and no sample."""
        return bool(self.files or self.handed) and not self.story

    def put(self, files: Sequence[File] = (), handed: Recording | Explanation | None = None) -> None:
        self.files, self.handed, self.episode, self.notice = list(files), handed, 0, None

    def arrive(self, page: Page) -> None:
        """Reads the address, once."""
        if self.sample is None:
            asked = st.query_params.to_dict()
            named = [name for name, title in page.samples.items() if asked.get("sample") in (name, title)]
            self.sample = [*named, *page.samples][0]
            # An address can take a sample's agent away, but name none.
            self.pending = {
                name: text for name, text in asked.items() if name != "agent" or not text
            } | self.pending
            self.episode = int(number) if (number := asked.get("episode", "")[:9]).isdecimal() else 0
            self.story = next(
                (n for n in range(1, len(page.stories) + 1) if asked.get("story") == str(n)), None
            )
            self.notice = DROPPED if UPLOAD in asked else None

    def open(self, page: Page, source: Recording | Explanation) -> Visit:
        """The same visit for as long as its source is loaded."""
        episodes = source.episodes if isinstance(source, Recording) else (source.episode,)
        number = self.episode if self.episode < len(episodes) and not self.story else 0
        visits, story = self._visits.setdefault(source, {}), self.story and page.stories[self.story - 1]
        if (key := (number, self.story or None)) not in visits:
            title = (
                episodes[number].name
                if self.uploaded
                else f"Sample: {page.samples[story.sample if story else str(self.sample)]}"
            )
            title += f", episode {number} of 0 to {len(episodes) - 1}" * (len(episodes) > 1)
            visits[key] = page.new_visit(episodes[number], source.receipt, title)
            if page.agent_of and not self.uploaded:
                visits[key].come_with(page.agent_of(story.sample if story else str(self.sample)))
            if isinstance(source, Explanation):
                visits[key].reopen(source)
            if self.agent:
                visits[key].agent, self.pending, self.agent = self.agent, {"agent": self.agent.name}, None
            if story:
                visits[key].form = visits[key].form.reading(story.choices)[0]
        visit = visits[key]
        if self.visit and self.visit is not visit and self.visit in visits.values() and not self.story:
            visit.follow(self.visit)
        if self.pending:
            visit.form, wrong = visit.form.reading(self.pending)
            self.pending = {}
            self.notice = (
                f"The address's {', '.join(wrong)} made no sense, and is left out." if wrong else self.notice
            )
        if not self.story:
            self.visit, self.episode = visit, number
        with st.empty():  # holds its place, so that what follows is not drawn anew
            if self.notice:
                say(self.notice, "warning")
        self.notice = None
        return visit

    def write_address(self, page: Page) -> None:
        if self.story:
            wanted = {"story": str(self.story)}
        elif self.uploaded or self.visit is None:
            wanted = {UPLOAD: "1"} if self.uploaded else {}
        else:
            wanted = {"sample": str(self.sample)} if self.sample != next(iter(page.samples)) else {}
            wanted |= {"episode": str(self.episode)} if self.episode else {}
            wanted |= self.visit.form.address(self.visit.usual)
        if st.query_params.to_dict() != wanted:
            st.query_params.from_dict(wanted)


def desk_of(world: str) -> Desk:
    return st.session_state.setdefault(f"{world}.desk", Desk())


def hand_over(source: Recording | Explanation) -> None:
    """Open a recording or an explanation on its world's page."""
    desk_of(source.world).put(handed=source)
    st.switch_page(f"pages/{source.world}.py")


def use_policy(world: str, name: str) -> None:
    """Open the world's page, on a question that this policy answers."""
    if world not in BUILT_IN and (files := st.session_state.get(f"train.{world}.files")):
        desk_of(world).put(files)  # it serves only the environment that it practised in
    desk_of(world).pending = {"policy": name, "question": "window"}
    st.switch_page(f"pages/{world}.py")
