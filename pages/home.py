"""The home page. Its pictures are answers that the engine gave to two samples; `make assets` redraws them."""

from pathlib import Path

import streamlit as st

from otherwise.engine.files import ASSETS
from otherwise.pages.widgets.frame import open_page

WORLDS = (
    (
        "glucose",
        "Insulin dosing",
        "Which dose, at what time, would have kept the day in range, without causing a low?",
        "missed-bolus.svg",
        "Glucose after a missed bolus rises far above the target range. With the bolus, it stays lower.",
    ),
    (
        "lander",
        "Lunar Lander",
        "Why did it crash, and what was the least that would have saved it?",
        "rescue.gif",
        "A lander crashes. Beside it, the same flight with a few steps changed lands on the pad.",
    ),
)
TOOLS = (
    ("gym", "Any environment", "precision_manufacturing", "Your own Gymnasium task and agent."),
    ("train", "Train a policy", "model_training", "On your own patients, gravities and rules."),
    ("audit", "Audit many episodes", "fact_check", "Find where a change would have mattered most."),
    ("repair", "Repair an agent", "build", "Train a small patch that mends its failures."),
    ("preferences", "Recover preferences", "balance", "Learn what a record of choices was aiming for."),
)

open_page()
st.html(Path(__file__).with_name("widgets") / "home.css")
with st.container(key="home"):
    st.title("Otherwise", anchor=False)
    st.html(
        '<p class="question">What is the smallest change that would have gone better, within my rules?</p>'
    )
    for column, (page, title, question, picture, alt) in zip(
        st.columns(2, gap="medium"), WORLDS, strict=True
    ):
        with column.container(key=f"card-{page}", border=True, gap="xsmall"):
            st.image(ASSETS / "showcase" / picture, width="stretch", alt=alt)
            st.page_link(
                f"pages/{page}.py", label=title, icon=":material/arrow_forward:", icon_position="right"
            )
            st.text(question)
    for column, (page, title, icon, about) in zip(st.columns(len(TOOLS), gap="medium"), TOOLS, strict=True):
        with column.container(key=f"tool-{page}", gap=None):
            st.page_link(f"pages/{page}.py", label=title, icon=f":material/{icon}:")
            st.caption(about)
    st.caption("Each page has a sample to try. What you upload stays on this computer.")
