"""Uploads that outlast a visit to another page, which Streamlit's own uploader does not."""

from collections.abc import Callable, Sequence

import streamlit as st

from otherwise.engine.readers import File
from otherwise.pages.widgets.frame import literal

MOST_LISTED = 4


def upload_box(
    label: str, key: str, add: Callable[[list[File]], None], help: str, several: bool = True
) -> None:
    """It is emptied after each upload: `add` keeps the files."""
    turn = f"{key}.uploads"
    box = f"{key}.uploader.{st.session_state.setdefault(turn, 0)}"

    def take() -> None:
        uploads = st.session_state[box] if several else [st.session_state[box]]
        add([File(upload.name, upload.getvalue()) for upload in uploads if upload])
        st.session_state[turn] += 1

    st.file_uploader(label, accept_multiple_files=several, key=box, on_change=take, help=help)


def file_chips(files: Sequence[File], key: str, put: Callable[[list[File]], None]) -> None:
    """The last few files, each a button that removes it."""
    with st.container(key=f"files-{key}", horizontal=True, gap="xxsmall"):
        for number, file in enumerate(files[-MOST_LISTED:]):
            st.button(
                literal(file.name),
                f"{key}.file.{st.session_state[f'{key}.uploads']}.{number}",
                on_click=put,
                args=([other for other in files if other is not file],),
                icon=":material/close:",
                icon_position="right",
            )
        if len(files) > MOST_LISTED:
            st.caption(f"and {len(files) - MOST_LISTED} more")
            st.button("Remove all", f"{key}.none", on_click=put, args=([],))


def kept_uploads(label: str, key: str, help: str, several: bool = True) -> list[File]:
    """The files so far, in this tab's session. A new one replaces an older one of its name."""
    files: list[File] = st.session_state.setdefault(f"{key}.files", [])

    def put(others: list[File]) -> None:
        st.session_state[f"{key}.files"] = others

    def add(new: list[File]) -> None:
        put([old for old in files if several and all(old.name != file.name for file in new)] + new)

    upload_box(label, key, add, f"{help} Nothing leaves this computer.", several)
    file_chips(files, key, put)
    return files
