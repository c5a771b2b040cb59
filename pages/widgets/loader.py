"""Picking a sample or uploading a recording. What a tab loads stays in that tab's session."""

import pandas as pd
import streamlit as st

from otherwise.engine import load, reopen
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.engine.readers import File
from otherwise.engine.saved import is_explanation
from otherwise.pages.widgets.desk import Desk, Page, hand_over
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.people import load_asking
from otherwise.pages.widgets.table import show_table
from otherwise.pages.widgets.uploads import file_chips, upload_box
from otherwise.pages.widgets.visit import Visit


def open_visit(page: Page, desk: Desk) -> tuple[Recording | Explanation, Visit]:
    """Draws the sidebar's first part. Until there is something to open, it shows why not and ends the run."""
    if desk.story is None:  # hidden widgets would still cost a talk the time to load their scripts
        with st.sidebar:
            _source_picker(page, desk)
    if desk.uploaded:
        desk.write_address(page)
    source = _loaded(page, desk)
    visit = desk.open(page, source)
    desk.write_address(page)
    return source, visit


def _source_picker(page: Page, desk: Desk) -> None:
    def add_uploads(new: list[File]) -> None:
        recordings = [file for file in desk.files if not is_explanation(file) and file not in new]
        desk.put(
            [file for file in new if is_explanation(file)][-1:] or recordings + new
        )  # a saved file stands alone

    def pick_sample() -> None:
        desk.sample, desk.episode = st.session_state["sample"], 0

    if desk.uploaded:
        st.button("Back to the samples", on_click=desk.put, icon=":material/arrow_back:", width="stretch")
    else:
        if st.session_state.get("sample") != desk.sample:
            st.session_state["sample"] = desk.sample
        st.selectbox(
            "Sample", page.samples, format_func=page.samples.__getitem__, key="sample", on_change=pick_sample
        )
    upload_box(
        "Add to this recording" if desk.files else "Your own recording",
        page.world,
        add_uploads,
        f"{page.formats} A saved explanation reopens too. Nothing leaves this computer.",
    )
    file_chips(desk.files, page.world, desk.put)


def _loaded(page: Page, desk: Desk) -> Recording | Explanation:
    """What the desk holds, as the same object on every rerun. Draws any question that it raises."""
    source: Recording | Explanation | None
    with working("Reading"):
        if not desk.uploaded:
            name = page.stories[desk.story - 1].sample if desk.story else str(desk.sample)
            source = desk.samples[name] = desk.samples.get(name) or load(
                *(ASSETS / "samples" / page.world).glob(f"{name}.*")
            )
        elif desk.files and is_explanation(desk.files[0]):
            source = kept(f"{page.world}.reopened", desk.files[0], lambda: reopen(desk.files[0]))
        else:
            source = desk.handed or load_asking(desk.files, f"{page.world}.upload")
    if not desk.files:  # so that the same files, dropped again, start clean
        for name in ("reopened", "upload"):
            st.session_state.pop(f"{page.world}.{name}", None)
    if source is None:
        st.stop()
    if source.world != page.world:
        say(f"This is a {source.world} recording.", "warning")
        if st.button(f"Open it on the {source.world} page", type="primary"):
            desk.put()
            hand_over(source)
        st.stop()
    return source


def show_receipt(receipt: Receipt) -> None:
    facts = {"Format": receipt.format, **receipt.labelled_totals, **receipt.facts}
    show_table(pd.DataFrame(facts.items(), columns=["What", "Read"]).astype(str), "receipt")
    if receipt.left_out:
        show_table(pd.DataFrame(receipt.left_out, columns=["Left out", "Why"]), "receipt.left-out")
