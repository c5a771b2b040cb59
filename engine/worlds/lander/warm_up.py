"""Runs each lander kernel once: those of a window, of a rescue and of a reconstruction."""

from dataclasses import replace

import numpy as np

from otherwise.engine.asking import explain
from otherwise.engine.files import ASSETS
from otherwise.engine.question import Question
from otherwise.engine.world import episode_of
from otherwise.engine.worlds.lander.problem import RescueProblem
from otherwise.engine.worlds.lander.solvers.rescue.candidates import Candidates
from otherwise.engine.worlds.lander.solvers.rescue.local_search import LocalSearch
from otherwise.engine.worlds.lander.whole import Onward
from otherwise.engine.worlds.lander.world import LanderWorld


def run() -> None:
    world = LanderWorld(episode_of(ASSETS / "samples" / "lander" / "crash.csv"))
    explain(world, (60, 80), goal="paper")
    onward = Onward(world.problem(Question(), (60, 80)), world.record, np.array([60]), pool=[])
    onward.fly(np.empty((1, 0, 2)))
    problem = world.problem(Question(kind="rescue"), (0, world.steps))
    assert isinstance(problem, RescueProblem)
    search = LocalSearch(candidates := Candidates(problem), candidates.unchanged, 0)
    search.redraft(1)
    search.anneal(1, 0.0)
    LanderWorld(replace(world.episode, seed=None))
