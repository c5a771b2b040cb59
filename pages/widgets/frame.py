"""What every page starts with, and how it shows text that users wrote."""

import re
import runpy
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.files import ROOT
from otherwise.engine.wording import Line, Tone

# A search gives up the interpreter's lock at each of hundreds of kernel calls. By default it would then wait
# 5 ms each time behind another tab's thread.
sys.setswitchinterval(0.0003)


def open_page() -> None:
    # A server's first request, straight to /glucose, runs that file alone: go through app.py instead.
    if "navigated" not in st.session_state:
        runpy.run_path(str(ROOT / "app.py"))
        st.stop()
    st.html(Path(__file__).with_name("frame.css"))


def prepare_simulators() -> None:
    """`otherwise` has done this before the first visit, but `streamlit run` has not."""
    from otherwise.engine.stopwatch import PREPARING
    from otherwise.engine.warm_up import warm_up

    with working(PREPARING):
        warm_up()


def say(text: str, tone: Tone = "info") -> None:
    """A message that stays plain text, whatever a file or a rule put in it."""
    say_all([(text, tone)])


def say_all(lines: Iterable[Line]) -> None:
    """As one element, so that what follows keeps its place however many there are."""
    said = []
    for text, tone in lines:
        unbroken = re.sub(
            r"\b\d[\d.]{0,8} (mg/dL|mmol/L|U/h|U|g|h|min)\b", r"<span>\g<0></span>", escape(text)
        )
        said.append(f'<p class="say {tone}" role="{"alert" if tone == "error" else "status"}">{unbroken}</p>')
    st.html("".join(said))


def literal(text: str) -> str:
    """Users' text in a widget's label, which is Markdown. The joiner keeps addresses from becoming links."""
    return re.sub(r"[!-/:-@[-`{-~]", "\u2060\\\\\\g<0>", " ".join(text.split()))


@contextmanager
def working(message: str = "Working it out") -> Iterator[None]:
    """Around an engine call: a spinner if it takes long, and bad input as one message that ends the run.

    Widgets keep their values through that only with `persist_state="session"`.
    """
    try:
        with st.spinner(f"{message}...", show_time=True):
            yield
    except InputError as error:
        say(str(error), "error")
        st.stop()
