"""`explain`: from an episode and a question to the smallest change that would have gone better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.counterfactual import frontier
from otherwise.engine.counterfactual.policy import Policy, shipped_policy
from otherwise.engine.counterfactual.survey import best_window, survey
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Answer, Explanation, unanswered
from otherwise.engine.question import Question, Window
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.stopwatch import timed
from otherwise.engine.worlds import Source, episode_of, open_world, world_class
from otherwise.engine.worlds.protocol import World
from otherwise.engine.worlds.rulebook import Dynamics, Rulebook
from otherwise.engine.worlds.settings import checked
from otherwise.engine.worlds.trials import Trials


def explain(
    source: Source,
    window: Window | None = None,
    rules: Sequence[str] | str = (),
    *,
    within: Window | None = None,
    max_distance: float | None = None,
    max_edits: int | None = None,
    policy_only: bool = False,
    policy: Policy | None = None,
    agent: Agent | None = None,
    **settings: Any,
) -> Explanation:
    """The frontier of gain against distance in a window, showing its knee or the best within a distance.

    `source` is a recording, an episode, or a world from `open_world`. With no window, the best one is found,
    `within` a span of steps if one is given. `policy` replaces the shipped counterfactual policy, `agent` the
    one that `-> policy` follows. Other keywords are the world's settings.
    """
    episode = episode_of(source)
    name, rules = episode.world, (rules,) if isinstance(rules, str) else tuple(rules)
    question = Question(window, rules, max_distance, max_edits, policy_only, settings, within)
    # What can be refused without the world is refused first, since a twin takes seconds to fit.
    question.check(episode.name, episode.acted_steps)
    checked(world_class(name).Settings, settings)
    policy, agent = policy or shipped_policy(name), agent or shipped_agent(name)
    for what, theirs in (("policy", policy.world), ("agent", agent.world)):
        if theirs != name:
            raise InputError(f"{episode.name}: is a {name} recording, but the {what} is for {theirs}.")
    rulebook = Rulebook(rules, world_class(name).signals, agent)
    world = open_world(source).under(settings)
    return timed(lambda: _explain(world, question, rulebook, policy))


def _explain(world: World, question: Question, rulebook: Rulebook, policy: Policy) -> Explanation:
    strip, window = None, question.window
    if window is None:
        strip = survey(world, rulebook, question.max_distance, world.windows(question.within))
        window = best_window(strip)
    window = int(window[0]), int(window[1])
    try:
        scene = world.scene(window)
    except Unanswerable as reason:
        return unanswered(world.episode, question, window, world.recorded(window[1]), str(reason))
    dynamics, budget = Dynamics(scene, rulebook), question.max_distance

    trials = Trials(dynamics)
    policy.consult(trials, budget)
    # The policy's own knee and end are replayed too, so that refinement can never show less than they do.
    fallback = frontier.spread(trials, budget, points=1)
    if not question.policy_only:
        trials.attempt(scene.probes())
        scene.search(trials, budget)
    if question.max_edits is not None:
        trials, fallback = scene.simplify(trials, question.max_edits, budget), fallback[:0]
    answers = frontier.replay(
        dynamics, np.concatenate([frontier.spread(trials, budget, scene.frontier_points), fallback]), budget
    )

    if answers:
        answer = answers[frontier.knee_of(answers) if budget is None else -1]
    else:
        answer = scene.answer(dynamics.play(dynamics.unchanged(), exact=True), 0)
    explanation = Explanation(world.episode, question, window, scene.original(), answer, answers, strip=strip)
    return explanation if answers else replace(explanation, reason=_reason(answer, trials, question))


def _reason(forced: Answer, trials: Trials, question: Question) -> str:
    """Why nothing better was found, given what the rules do by themselves."""
    scene, budget = trials.dynamics.scene, question.max_distance
    if not forced.safe:
        return "Nothing better within your rules: the rules themselves force a change that is not safe."
    if budget is not None and forced.distance > budget:
        return f"Nothing better within a distance of {budget:g}: the rules alone take {forced.distance:.3g}."
    if forced.gain <= -scene.least_gain:
        return "Nothing better within your rules: they force harm that no other change makes up for."
    if all(rule >= 0 for rule in forced.governed[: scene.steps]):
        return "Nothing better within your rules: they govern every step of the window."
    if budget is not None and np.any(trials.gain >= scene.least_gain):
        return f"Nothing better within a distance of {budget:g}: only larger changes help."
    if trials.tempting:
        return f"Nothing better within your rules: the changes that help would {scene.danger}."
    return "Nothing better within your rules: no change in this window gains enough to matter."
