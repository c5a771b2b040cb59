"""The agent that flew the recording, which flies on after a change and which rules may follow."""

from dataclasses import replace

import streamlit as st

from otherwise.engine import File, InputError, load_agent
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.worlds.lander.pilots import fly
from otherwise.engine.worlds.lander.samples import sample_agent
from otherwise.pages.widgets.desk import Desk, hand_over
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.lander.visit import LanderVisit
from otherwise.pages.widgets.uploads import upload_box

FLIGHTS = 10
ABOUT = "A Stable-Baselines3 zip, an ONNX model or plain arrays. Nothing in it is unpickled or run."
STATISTICS = "If it was trained under VecNormalize: obs_mean and obs_var, in a .npz or .json file."


def agent_panel(desk: Desk, visit: LanderVisit) -> None:
    def take(source: object, normalisation: File | None = None) -> None:
        try:
            visit.agent = load_agent(source, "lander", normalisation)
        except InputError as error:
            st.session_state["lander.agent.refusal"] = str(error)
        else:
            visit.choose(agent=visit.agent.name)
            visit.forget()  # another may have had the same name

    own, form = visit.agent if visit.form.agent else None, visit.form
    upload_box("Your own agent", "lander.agent", lambda files: take(*files), ABOUT, several=False)
    if own and own is not visit.sample_agent:
        upload_box("Its statistics", "lander.statistics", lambda files: take(own, *files), STATISTICS, False)
    if refusal := st.session_state.pop("lander.agent.refusal", None):
        say(refusal, "error")
    if own and "normalisation" in own.unstated:
        say("It was trained under VecNormalize, and may fly badly without its statistics.", "warning")
    agent = own or sample_agent("ppo-agent")
    st.text(f"In use: {agent.name}" + " (it did not fly this)" * (visit.flier() is None))
    seed = st.number_input("First seed", 0, 2**31, key="lander.agent.seed", persist_state="session")
    if st.button(f"Fly it {FLIGHTS} times", icon=":material/rocket_launch:", width="stretch"):
        wind = form.wind_power or 0, form.turbulence_power or 0
        agent, world = visit.flier() or agent, (form.gravity or -10.0, wind if any(wind) else None)
        with working("Flying"):
            flights = tuple(
                fly(agent, n, *world, f"{agent.name}, seed {n}") for n in range(seed, seed + FLIGHTS)
            )
        totals = {"episodes": FLIGHTS, "steps": sum(flight.steps for flight in flights)}
        desk.agent = replace(agent, draws=None)
        hand_over(Recording(flights, Receipt("Flown here", totals, {"Agent": str(agent.name)})))
