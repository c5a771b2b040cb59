"""The agent that rules follow and that may take over after the window: the shipped one, or the user's."""

import streamlit as st

from otherwise.engine import File, InputError, load_agent
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander.pilots import fly
from otherwise.pages.widgets.desk import Desk, hand_over
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.lander.visit import LanderVisit

FLIGHTS = 10


def agent_panel(desk: Desk, visit: LanderVisit) -> None:
    key = f"lander.agent.{id(visit)}.{visit.form.agent is None}"

    def read() -> None:
        if upload := st.session_state[key]:
            try:
                visit.agent = load_agent(File(upload.name, upload.getvalue()), "lander")
            except InputError as error:
                st.session_state["lander.agent.refusal"] = str(error)
            else:
                visit.choose(agent=visit.agent.name)
                visit.forget()  # another may have had the same name

    about = "A Stable-Baselines3 zip of PPO, SAC or TD3. Only its weights are read; nothing is unpickled."
    st.file_uploader("Your own agent", key=key, on_change=read, help=about)
    if refusal := st.session_state.pop("lander.agent.refusal", None):
        say(refusal, "error")
    own, form = visit.agent if visit.form.agent else None, visit.form
    name = own.name if own else "The shipped PPO agent"
    st.text(f"In use: {name}")
    seed = st.number_input("First seed", 0, 2**31, key="lander.agent.seed", persist_state="session")
    if st.button(f"Fly it {FLIGHTS} times", icon=":material/rocket_launch:", width="stretch"):
        wind = form.wind_power or 0, form.turbulence_power or 0
        agent, world = own or shipped_agent("lander"), (form.gravity or -10.0, wind if any(wind) else None)
        with working("Flying"):
            flights = tuple(fly(agent, n, *world, f"{name}, seed {n}") for n in range(seed, seed + FLIGHTS))
        totals = {"episodes": FLIGHTS, "steps": sum(flight.steps for flight in flights)}
        desk.agent = own
        hand_over(Recording(flights, Receipt("Flown here", totals, {"Agent": str(name)})))
