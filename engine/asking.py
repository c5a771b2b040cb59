"""`ask`: from an episode and a question of any kind to its explanation."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from otherwise.engine import frontier
from otherwise.engine.agent import Agent
from otherwise.engine.archive import Archive, Progress
from otherwise.engine.arrays import Array
from otherwise.engine.counterfactual.policy import Policy, load_policy, shipped_policy
from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Answer, Arm, Explanation
from otherwise.engine.problem import Problem
from otherwise.engine.question import Question, Window
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.rollout import Rollout, rollout
from otherwise.engine.stopwatch import timed
from otherwise.engine.survey import best_window, survey
from otherwise.engine.validation import checked, expected
from otherwise.engine.world import Source, World, episode_of, loaded, open_world, world_class
from otherwise.engine.worlds import BUILT_IN, world_named

NOTHING = "Nothing better within your rules"


def explain(
    source: Source, window: Window | None = None, rules: Sequence[str] | str = (), **options: Any
) -> Explanation:
    """The frontier of gain against distance in a window, showing its knee or the best within a distance.

    `source` is a path, a recording, an episode, or a world from `open_world`. With no window, the best one is
    found. Keywords are those of `ask`, `load`'s `env`, the fields of `Question` and the world's settings.
    """
    return ask_by_keywords(source, **{**options, "window": window, "rules": rules})


def ask_by_keywords(
    source: Source,
    agent: Any = None,
    policy: Any = None,
    progress: Any = None,
    env: Any = None,
    **options: Any,
) -> Explanation:
    fields = {name: options.pop(name) for name in Question.model_fields.keys() & options.keys()}
    question = checked(Question, {"settings": options} | fields, "The question's")
    return ask(loaded(source, env), question, agent, policy, progress)


def ask(
    source: Source,
    question: Question,
    agent: Any = None,
    policy: Policy | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Explanation:
    """`agent` is anything that `load_agent` takes. `progress` is told the share done, and may raise."""
    source = loaded(source)
    episode = episode_of(source)
    agent = None if agent is None else load_agent(agent, episode.world)
    if isinstance(policy, str | PathLike):
        policy = load_policy(policy)
    policy = policy and expected(policy, Policy, "a policy from `load_policy`, or its folder")
    if policy and policy.world != episode.world:
        raise InputError(
            f"{episode.name}: is a {episode.world} recording, but the policy is for {policy.world}."
        )
    if progress is not None and not callable(progress):
        raise InputError("Give a function as `progress`.")
    # What can be refused without the world is refused first, since a twin takes seconds to fit.
    question = _checked(expected(question, Question, "a Question"), source)
    question = question.but(agent=agent and agent.name, policy=policy and policy.name)
    world = open_world(source)
    explanation = timed(lambda: _ask(world, question, agent, policy, progress or (lambda share: None)))
    return replace(explanation, receipt=source.receipt if isinstance(source, Recording) else None)


def _checked(question: Question, source: Source) -> Question:
    episode = episode_of(source)
    kind = world_class(episode.world)
    question.check(episode.name, episode.acted_steps)
    kind.check_rules(question.rules)
    if question.kind not in kind.kinds:
        raise InputError(
            f"{episode.name}: is a {episode.world} recording, for which there is no {question.kind}."
        )
    if question.after not in (None, *kind.controllers):
        raise InputError(
            f'"{question.after}" cannot go on after the window; choose {" or ".join(kind.controllers)}.'
        )
    return question.but(settings=checked(kind.Settings, question.settings).model_dump(exclude_defaults=True))


def _ask(
    world: World, question: Question, agent: Agent | None, policy: Policy | None, progress: Progress
) -> Explanation:
    strip, window, plan = None, question.window, None
    if question.kind == "whatif":
        plan = world.plan(question.edits)
        touched = np.flatnonzero(~np.isnan(plan).all(axis=1)).tolist() + (
            [window[0], window[1] - 1] if window else []
        )
        window = min(touched, default=0), max(touched, default=world.steps - 1) + 1
    elif question.kind == "rescue":
        window = 0, world.steps
    elif window is None:
        strip = survey(world, question, agent)
        window = best_window(strip)
    explanation = _in_window(world, question, window, plan, agent, policy, progress)
    if strip is None:
        return explanation
    others = [strip.windows[n] for n in np.argsort(-strip.gains) if strip.windows[n] != window]
    for other in others[: world.second_tries * (explanation.examined and not explanation.found)]:
        if (second := _in_window(world, question, other, plan, agent, policy, progress)).found:
            return replace(second, strip=strip)
    return replace(explanation, strip=strip) if explanation.examined else explanation


def _in_window(
    world: World,
    question: Question,
    window: Window,
    plan: Array | None,
    agent: Agent | None,
    policy: Policy | None,
    progress: Progress,
) -> Explanation:
    try:
        problem = world.problem(question, window, agent)
    except Unanswerable as obstacle:
        recorded = world.recorded(question, window[1])
        answer = Answer(0.0, 0.0, True, {name: series[window[0] :] for name, series in recorded.items()})
        return Explanation(
            world.episode, question, window, recorded, answer, (), str(obstacle), examined=False
        )

    if plan is not None:
        original, (answer,) = answers(problem, rollout(problem, plan[None, slice(*window)], exact=True))
        return Explanation(world.episode, question, window, original, answer)
    archive = Archive(problem, progress)
    if policy is None and world.episode.world in BUILT_IN:
        policy = shipped_policy(world.episode.world)
    for solver in world_named(world.episode.world).solvers.solvers(problem, policy):
        solver(archive)
    original, points = _replayed(archive)
    if not points:
        original, (answer,) = answers(problem, _unchanged(problem))
        reason = _reason(answer, archive)
        return Explanation(world.episode, question.but(size=0), window, original, answer, (), reason)
    default = points[frontier.knee_of(points) if question.max_distance is None else -1]
    found = Explanation(world.episode, question.but(size=0), window, original, default, points)
    return found.sized(question.size)


def _unchanged(problem: Problem) -> Rollout:
    """Nobody has anything to react to, unless rules or limits change the recorded actions."""
    controller, problem.controller = problem.controller, None
    played = rollout(problem, problem.unchanged(), exact=True)
    if controller is None or (played.actions[0] == problem.recorded[: played.actions.shape[1]]).all():
        return played
    problem.controller = controller
    return rollout(problem, problem.unchanged(), exact=True)


def _replayed(archive: Archive) -> tuple[Arm, tuple[Answer, ...]]:
    """The archive's plans that are still worth showing once they are replayed exactly."""
    problem = archive.problem
    plans = np.concatenate([frontier.spread(archive, problem.frontier_points), archive.reserve])
    if not len(plans):
        return {}, ()
    played = rollout(problem, np.unique(plans, axis=0), exact=True)
    archive.note_refusals(played)
    original, points = answers(problem, played, frontier.shown(played, problem))
    return original, tuple(replace(point, details={**point.details, **archive.findings}) for point in points)


def answers(
    problem: Problem, played: Rollout, chosen: Sequence[int] = (0,)
) -> tuple[Arm, tuple[Answer, ...]]:
    """The recording's arm, and these candidates of an exact rollout."""
    original, tails = problem.arms(played.trace, played.actions, chosen)

    def answer(index: int, tail: Arm) -> Answer:
        steps, governed = len(tail["actions"]), played.governed[index]
        details = problem.details(played.trace, played.actions, governed, index)
        return Answer(
            float(played.gain[index]),
            float(played.distance[index]),
            details.pop("safe"),
            tail,
            tuple(governed[:steps].tolist()),
            played.conflicts(index, problem, steps),
            details,
        )

    return original, tuple(map(answer, chosen, tails))


def _reason(forced: Answer, archive: Archive) -> str:
    """Why nothing better was found, given what rules and limits do by themselves."""
    problem, budget = archive.problem, archive.problem.question.budget
    if problem.question.kind == "explain":
        if not forced.safe:
            return f"{NOTHING}: the rules themselves force a change that is not safe."
        if forced.distance > budget:
            return (
                f"Nothing better within a distance of {budget:g}: the rules alone take {forced.distance:.3g}."
            )
        if forced.gain <= -problem.least_gain:
            return f"{NOTHING}: they force harm that no other change makes up for."
        if all(rule >= 0 for rule in forced.governed[: problem.steps]):
            return f"{NOTHING}: they govern every step of the window."
    if budget < (least := archive.distance[archive.gain >= problem.least_gain].min(initial=np.inf)) < np.inf:
        return f"Nothing better within a distance of {budget:g}: the least that helps takes {least:.3g}."
    return problem.reason(archive.refused) or f"{NOTHING}: no change in this window gains enough to matter."
