"""The agent that rules follow and that may take over after the window: the shipped one, or the user's."""

import streamlit as st

from otherwise.engine import File, InputError, load_agent
from otherwise.engine.agent import Agent
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander.pilots import fly
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.loader import hand_over

FLIGHTS = 10


def agent_panel(settings: dict) -> Agent:
    st.file_uploader(
        "Your own agent",
        key="lander.agent.uploader",
        on_change=_read,
        help="A Stable-Baselines3 zip of PPO, SAC or TD3. Only its weights are read; nothing is unpickled.",
    )
    name, agent = st.session_state.get("lander.agent", ("The shipped PPO agent", shipped_agent("lander")))
    if refusal := st.session_state.get("lander.agent.refusal"):
        say(refusal, "error")
    st.text(f"In use: {name}")
    seed = st.number_input("First seed", 0, 2**31, key="lander.agent.seed", persist_state="session")
    if st.button(f"Fly it {FLIGHTS} times", icon=":material/rocket_launch:", width="stretch"):
        wind = settings.get("wind_power", 0), settings.get("turbulence_power", 0)
        world = settings.get("gravity", -10.0), wind if any(wind) else None
        with working("Flying"):
            flights = tuple(fly(agent, n, *world, f"{name}, seed {n}") for n in range(seed, seed + FLIGHTS))
        totals = {"episodes": FLIGHTS, "steps": sum(flight.steps for flight in flights)}
        hand_over(Recording(flights, Receipt("Flown here", totals, {"Agent": name})))
    return agent


def _read() -> None:
    upload = st.session_state["lander.agent.uploader"]
    st.session_state.pop("lander.agent.refusal", None)
    if upload is None:
        st.session_state.pop("lander.agent", None)
        return
    try:
        st.session_state["lander.agent"] = (
            upload.name,
            load_agent(File(upload.name, upload.getvalue()), "lander"),
        )
    except InputError as error:
        st.session_state["lander.agent.refusal"] = str(error)
