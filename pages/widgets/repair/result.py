"""What a repair found."""

from functools import partial
from pathlib import Path

import streamlit as st

from otherwise.engine.repairing.figures import frontier_figure, paths_figure
from otherwise.engine.repairing.job import zipped
from otherwise.engine.repairing.results import DATASET, PATCH, Repair
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say


def show_repair(repair: Repair, folder: Path) -> None:
    say(repair.headline, "answer" if repair.offered else "plain")
    for sentence in repair.details[:1]:
        say(sentence, "quiet")
    arms = {"The agent": repair.before} | ({"With the patch": repair.after} if repair.after else {})
    beside = [path for paths in repair.paths for path in paths]
    for column, title, paths in zip(st.columns(2, gap="large"), arms, repair.paths, strict=False):
        with column:
            st.markdown(f"**{title},** in the first {len(paths)} of them")
            draw(paths_figure(paths, repair.view, beside), f"repair.{title}")
            say(
                f"In all: {', '.join(f'{n} {ending}' for ending, n in arms[title].endings.items())}.", "quiet"
            )
    if not repair.frontier:
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(
            f"**Failures against change,** in {repair.frontier[0].rate.episodes} other {repair.things}"
        )
        draw(frontier_figure(repair), "repair.frontier")
        st.caption("A filled point is the chosen patch. Lines, and ranges in brackets, are 95% intervals.")
    if repair.offered:
        with right:
            st.markdown("**The patch in rules**")
            st.text(repair.details[1])
            if repair.summary_rules:
                st.code("\n".join(repair.summary_rules), language=None, wrap_lines=True)
            download = partial(st.download_button, on_click="ignore", icon=":material/download:")
            with st.container(horizontal=True):
                download("The patch, as ONNX", (folder / PATCH).read_bytes, PATCH, type="primary")
                download(
                    f"Its {repair.things}, for Minari", partial(zipped, folder / DATASET), f"{DATASET}.zip"
                )
