"""The Preferences page's first tab: who the segments are, and where they differ."""

import streamlit as st

from otherwise.engine.preferences import summary
from otherwise.engine.preferences.figures import situation_figure
from otherwise.engine.preferences.recovery import Preferences
from otherwise.engine.preferences.styles import Style, situations
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, say_all

CARDS_A_ROW = 3


def show_styles(found: Preferences, styles: list[Style]) -> None:
    across = 2 if len(styles) == 4 else min(len(styles), CARDS_A_ROW)
    for segment, style in enumerate(styles):
        if segment % across == 0:
            cards = st.columns(across, border=True)
        with cards[segment % across]:
            say(summary.title(styles, segment), "answer")
            st.text(style.sentence)
            if style.results:
                st.markdown("  \n".join(f"{name}: **{share:.0%}**" for name, share in style.results.items()))
            say(summary.membership(found, style, segment), "quiet")
    notes = [summary.why_so_many(found)] + [summary.ASSOCIATIONS] * (
        bool(found.panel.results) and len(styles) > 1
    )
    say_all([(" ".join(notes), "quiet")])

    if differences := situations(found):
        st.markdown("**Where they differ most**")
        names = [summary.title(styles, segment) for segment in range(len(styles))]
        for number, situation in enumerate(differences):
            st.text(situation.question)
            draw(situation_figure(situation, names), f"situation.{number}")
        periods = found.panel.bins.PERIODS if found.panel.bins else "choices"
        st.caption(f"Counted in each segment's own {periods}, with 95% intervals.")
