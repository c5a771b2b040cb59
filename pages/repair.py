"""Train a small patch on an agent that fails, and see the same episodes before and after."""

import streamlit as st

from otherwise.engine.repairing.job import KIND, folder_of, repair_of
from otherwise.pages.widgets.frame import open_page, say
from otherwise.pages.widgets.repair.order import order_form
from otherwise.pages.widgets.repair.result import show_repair
from otherwise.pages.widgets.runs import show_runs

open_page()
st.subheader("Repair an agent", anchor=False)
order_form()

if (job := show_runs(KIND)) is None:
    st.write(
        "A patch sits between an agent and its controls, and steps in only where the agent would fail. Give "
        "a recording and the agent that made it, or try the sample: a PPO agent that can miss the pad."
    )
elif job.state == "running":
    say("This takes up to three minutes. It goes on if you leave the page.", "quiet")
elif job.state == "done" and (repair := repair_of(job)):
    show_repair(repair, folder_of(job))
