"""`rescue`: the smallest change over a whole flight that brings the lander to rest on the pad."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Answer, Explanation, unanswered
from otherwise.engine.question import Question
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.stopwatch import timed
from otherwise.engine.worlds import Source
from otherwise.engine.worlds.lander import commands, words
from otherwise.engine.worlds.lander.rescue.search import find_rescue
from otherwise.engine.worlds.lander.rescue.sorties import Sortie, Sorties
from otherwise.engine.worlds.lander.rescue.workshop import Workshop
from otherwise.engine.worlds.lander.world import LanderWorld, lander_world
from otherwise.engine.worlds.rulebook import Rulebook

OTHER_NOISES = 20


def rescue(
    source: Source,
    rules: Sequence[str] | str = (),
    *,
    agent: Agent | None = None,
    max_distance: float | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Explanation:
    """Rules and limits hold from the first step. The counterfactual goes on past the recording as needed.

    `progress` is told the share that is done, and may raise to cancel. Other keywords are the settings.
    """
    world, agent = lander_world(source, "A rescue").under(settings), agent or shipped_agent("lander")
    rules = (rules,) if isinstance(rules, str) else tuple(rules)
    question = Question(None, rules, max_distance, settings=settings)
    question.check(world.episode.name, world.steps)
    if agent.world != "lander":
        raise InputError(f"{world.episode.name}: is a lander recording, but the agent is for {agent.world}.")
    rulebook = Rulebook(rules, world.signals, agent)
    return timed(lambda: _rescue(world, question, rulebook, progress or (lambda share: None)))


def _rescue(
    world: LanderWorld, question: Question, rulebook: Rulebook, progress: Callable[[float], None]
) -> Explanation:
    original = world.recorded(world.steps)
    window = 0, len(original["actions"])

    def none_found(reason: str) -> Explanation:
        nothing = unanswered(world.episode, question, window, original, reason)
        flight = world.record.flight
        details = world.record.details(flight, flight, flight) | {"sentence": ""}
        return replace(
            nothing, answer=replace(nothing.answer, summary=world.record.caveat or "", details=details)
        )

    sorties = Sorties(world.record, world.settings, rulebook, world.episode.actions.astype(np.float64))
    try:
        world.check_rescuable(sorties.allowed)
    except Unanswerable as reason:
        return none_found(str(reason))
    find_rescue(sorties, progress)
    if sorties.best is None:
        why = words.held_back(world.record.flight, sorties.unchanged.flight)
        return none_found(" ".join(["No rescue was found within your rules and limits.", *why]))
    answer = _answer(world, sorties, sorties.best)
    progress(1.0)
    if question.max_distance is not None and answer.distance > question.max_distance:
        least = f"the smallest found takes {answer.distance:.3g}"
        return none_found(f"No rescue was found within a distance of {question.max_distance:g}: {least}.")
    return Explanation(world.episode, question, window, original, answer, (answer,))


def _answer(world: LanderWorld, sorties: Sorties, sortie: Sortie) -> Answer:
    record, flight, tail = world.record, sortie.flight, world.record.rescued(sortie.flight)
    share = sorties.share_saved_under_other_noise(sortie, OTHER_NOISES)
    # Where rules or limits alter the flight before that step, it is no point of the recording's.
    latest, ruled = sorties.latest_start, sorties.unchanged.flight
    as_recorded = np.array_equal(ruled.states[: latest + 1], record.flight.states[: latest + 1])
    no_return = latest if as_recorded and not sorties.unchanged.saved else None
    sentence = words.rescued(
        sorties.recorded, record.flight, flight, ruled, no_return, round(share * OTHER_NOISES), OTHER_NOISES
    )
    details = record.details(flight, record.flight, flight)
    details |= {"sentence": sentence, "point_of_no_return": no_return, "success_under_other_noise": share}
    return Answer(
        gain=float(tail["rewards"].sum() - world.recorded(world.steps)["rewards"].sum()),
        distance=commands.distance(flight.actions, sorties.recorded),
        safe=True,
        tail=tail,
        governed=tuple(sorties.rulebook.first_holding(flight.observations.astype(np.float64)).tolist()),
        summary=" ".join(filter(None, [sentence, record.caveat])),
        details=details,
    )


def rehearse_rescue(source: Source) -> None:
    """Runs the kernels of a rescue and of a reconstruction once, with no effort."""
    world = lander_world(source, "A rescue")
    sorties = Sorties(world.record, world.settings, Rulebook((), world.signals), world.record.flight.actions)
    workshop = Workshop(sorties, sorties.unchanged, 0)
    workshop.redraft(1)
    workshop.anneal(1, 0.0)
    LanderWorld(replace(world.episode, seed=None))
