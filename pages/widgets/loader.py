"""Picking a sample or uploading a recording. What a tab loads stays in that tab's session."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from otherwise.engine import load, reopen
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.engine.readers import File
from otherwise.engine.saved import is_explanation
from otherwise.pages.widgets.columns import load_asking
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.memory import kept


def uploaded(world: str) -> bool:
    """Whether the page shows the user's own recording, and no sample."""
    return bool(st.session_state.get(f"{world}.files")) or f"{world}.handed" in st.session_state


def source_picker(world: str, samples: Mapping[str, str], formats: str) -> None:
    """`samples` maps the names of files in assets/samples/WORLD, without their ending, to titles."""

    def keep_uploads() -> None:
        uploads = st.session_state[f"{world}.uploader.{generation}"]
        st.session_state[f"{world}.files"] = [File(upload.name, upload.getvalue()) for upload in uploads]

    def drop_uploads() -> None:
        st.session_state[f"{world}.generation"] = generation + 1
        for name in ("files", "handed"):
            st.session_state.pop(f"{world}.{name}", None)

    generation = st.session_state.get(f"{world}.generation", 0)
    if uploaded(world):
        st.button("Back to the samples", on_click=drop_uploads, icon=":material/arrow_back:", width="stretch")
    else:
        _sample_picker(world, samples)
    if uploaded(world) or st.session_state["sample"] == next(iter(samples)):
        st.query_params.pop("sample", None)
    elif st.query_params.get("sample") != st.session_state["sample"]:
        st.query_params["sample"] = st.session_state["sample"]
    st.file_uploader(
        "Your own recording",
        accept_multiple_files=True,
        key=f"{world}.uploader.{generation}",
        on_change=keep_uploads,
        help=f"{formats} A saved explanation reopens too. Nothing leaves this computer.",
    )


def _sample_picker(world: str, samples: Mapping[str, str]) -> None:
    """An address names a sample by its file or its title. Each page remembers its own."""
    if st.session_state.get("sample") not in samples:
        asked = st.query_params.get("sample", st.session_state.get(f"{world}.last_sample"))
        named = (name for name, title in samples.items() if asked in (name, title))
        st.session_state["sample"] = next(named, next(iter(samples)))
    st.selectbox("Sample", samples, format_func=samples.__getitem__, key="sample")
    st.session_state[f"{world}.last_sample"] = st.session_state["sample"]


def hand_over(source: Recording | Explanation) -> None:
    """Open a recording or an explanation on its world's page."""
    st.session_state.pop(f"{source.world}.files", None)
    st.session_state[f"{source.world}.handed"] = source
    st.switch_page(f"pages/{source.world}.py")


def loaded(world: str) -> Recording | Explanation:
    """What `source_picker` chose, as the same object on every rerun. Draws any question that it raises."""
    files = st.session_state.get(f"{world}.files")
    source: Recording | Explanation | None
    with working("Reading"):
        if files and is_explanation(files[-1]):
            source = kept(f"{world}.reopened", files[-1], lambda: reopen(files[-1]))
        elif files:
            source = load_asking(files, f"{world}.upload")
        elif (source := st.session_state.get(f"{world}.handed")) is None:
            path = ASSETS / "samples" / world / f"{st.session_state['sample']}.csv"
            source = kept(f"{world}.sample", path, lambda: load(path))
    if source is None:
        st.stop()
    if source.world != world:
        say(f"This is a {source.world} recording.", "warning")
        if st.button(f"Open it on the {source.world} page", type="primary"):
            st.session_state.pop(f"{world}.files")
            hand_over(source)
        st.stop()
    return source


def show_receipt(receipt: Receipt) -> None:
    facts = {"Format": receipt.format, **receipt.labelled_totals, **receipt.facts}
    st.dataframe(pd.DataFrame(facts.items(), columns=["What", "Read"]), hide_index=True, height="content")
    if receipt.left_out:
        st.dataframe(pd.DataFrame(receipt.left_out, columns=["Left out", "Why"]), hide_index=True)
