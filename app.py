"""Navigation and theme."""

import streamlit as st

st.set_page_config(page_title="Otherwise", page_icon="🔀", layout="wide")
st.session_state["navigated"] = True
st.navigation(
    [
        st.Page("pages/home.py", title="Home", default=True),
        st.Page("pages/glucose.py", title="Glucose"),
        st.Page("pages/lander.py", title="Lander"),
        st.Page("pages/gym.py", title="Any environment"),
        st.Page("pages/train.py", title="Train"),
        st.Page("pages/audit.py", title="Audit"),
        st.Page("pages/repair.py", title="Repair"),
        st.Page("pages/preferences.py", title="Preferences"),
    ],
    position="top",
).run()
