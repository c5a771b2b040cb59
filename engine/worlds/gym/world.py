"""An episode of any Gymnasium environment, bound to that environment.

Signals, actions and rewards are the environment's own, as its outermost wrapper shows them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from otherwise.engine.agent import Agent, Spaces
from otherwise.engine.arrays import Array
from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Arm, Explanation, Strip
from otherwise.engine.question import Question, Window
from otherwise.engine.recognition import recognised, replaying
from otherwise.engine.rollout import rollout
from otherwise.engine.rulebook import Rulebook, Signal
from otherwise.engine.rules import Fixed, parse_rule
from otherwise.engine.simulator import Controller
from otherwise.engine.validation import checked
from otherwise.engine.world import World
from otherwise.engine.worlds.gym.copies import REWARD, Start, play
from otherwise.engine.worlds.gym.episode import GymEpisode, Run
from otherwise.engine.worlds.gym.fortune import Fortune
from otherwise.engine.worlds.gym.imitation import Imitation
from otherwise.engine.worlds.gym.making import factory_of, made
from otherwise.engine.worlds.gym.names import part_names, signal_names
from otherwise.engine.worlds.gym.outcome import Judge, rows_of
from otherwise.engine.worlds.gym.problem import Effort, GymProblem
from otherwise.engine.worlds.gym.record import MOST_STEPS, Record
from otherwise.engine.worlds.gym.settings import Settings
from otherwise.engine.worlds.gym.simulator import Trace
from otherwise.engine.worlds.gym.spaces import Actions, sizes

WINDOW_STEPS = 20
MOST_WINDOWS = 12
PROBES = 10
SHORTFALL = 0.25  # under the dataset's median: a low return, where the environment names no threshold


class GymWorld(World):
    Settings, controllers, threadsafe = Settings, ("recorded", "imitation", "agent"), False
    second_tries = 2

    def __init__(self, episode: Episode) -> None:
        assert isinstance(episode, GymEpisode)
        if episode.steps > MOST_STEPS:
            raise InputError(f"{episode.name}: has {episode.steps:,} steps; the most is {MOST_STEPS:,}.")
        env = made(factory := factory_of(episode), episode.name)
        self.space = Actions.of(env.action_space, episode.actions, episode.single_precision, episode.name)
        signals = sum(sizes(env.observation_space).values())
        recorded, own = (
            (episode.observations.shape[1], episode.actions.shape[1]),
            (signals, len(self.space.low)),
        )
        if recorded != own:
            raise InputError(
                "{}: has {} signals and actions of {} parts, but the environment has {} and {}.".format(
                    episode.name, *recorded, *own
                )
            )
        self.names, self.parts = (
            signal_names(env, episode.signals, signals),
            part_names(env, episode.parts, own[1]),
        )
        self.signals = {name: Signal(column=n) for n, name in enumerate(self.names)}
        self.signals |= {f"obs{n}": Signal(column=n) for n in range(signals)}
        self._spec, self._penalises = env.spec, ".box2d." in type(env.unwrapped).__module__
        env.close()
        run = Run(episode.seed, episode.options, episode.actions, episode.rewards)
        self.actions, self._start = episode.actions, Start(factory, self.space, (), run)
        self.episode = episode
        self._agent: tuple[Any, Any] = None, None

    @cached_property
    def _record(self) -> Record | Unanswerable:
        limit = self._spec and self._spec.max_episode_steps
        try:
            record = Record(self.episode, self._start, self.names, self.parts, limit or None)
            record.trunk.at(0)
        except Unanswerable as refusal:
            return refusal
        earlier = tuple(record.replay.start.earlier)  # all that a saved file needs of the other episodes
        self.episode = replace(self.episode, runs=earlier, position=len(earlier))
        return record

    @property
    def record(self) -> Record:
        """Raises Unanswerable if the recording does not replay."""
        if isinstance(self._record, Unanswerable):
            raise self._record
        return self._record

    @classmethod
    def check_rules(cls, rules: Sequence[str]) -> None:
        """Signals differ from one environment to the next, so only the grammar can be checked so early."""
        for rule in rules:
            parse_rule(rule)

    def rulebook(self, rules: Sequence[str]) -> Rulebook:  # type: ignore[override]
        return Rulebook(rules, self.signals, self.prescribe)

    def prescribe(self, action: Fixed) -> Array:  # type: ignore[override]
        if action.part not in ("", *self.parts):
            raise InputError(f'"{action.part}" is no part of the action; choose {" or ".join(self.parts)}.')
        parts = [action.part] if action.part else self.parts
        if len(action.values) != len(parts) or any(value.unit for value in action.values):
            raise InputError(f"give one plain number for each of {', '.join(parts)}, or name one part.")
        values = np.full(len(self.parts), np.nan)
        for part, value in zip(parts, action.values, strict=True):
            values[self.parts.index(part)] = self._in_range(part, value.number)
        return values

    def _in_range(self, part: str, value: float) -> float:
        low, high = (end[self.parts.index(part)] for end in (self.space.low, self.space.high))
        if not low <= np.float32(value) <= high or (self.space.discrete and value % 1):
            whole = "a whole number " * self.space.discrete
            raise InputError(f"{part} must be {whole}between {low:g} and {high:g}, not {value:g}.")
        return value

    def judge(self, question: Question, episodes: Sequence[GymEpisode] = ()) -> Judge:
        """Unless the user says what return is low, a low one counts only where no episode fails otherwise."""
        settings = checked(Settings, question.settings)
        condition = self.rulebook([f"{settings.failure} -> recorded"]) if settings.failure else None
        judge = Judge(condition, settings.least_return, self._penalises)
        recorded = (rows_of(e.observations, e.rewards, e.terminated) for e in episodes or [self.episode])
        if condition or judge.least_return is not None or any(judge.ending(r) == "failed" for r in recorded):
            return judge
        usual, solved = self.episode.usual_return, self._spec.reward_threshold if self._spec else None
        return replace(judge, least_return=usual - SHORTFALL * abs(usual) if solved is None else solved)

    def problem(self, question: Question, window: Window, agent: Agent | None = None) -> GymProblem:
        rulebook, judge = self.rulebook(question.rules), self.judge(question)
        for edit in question.edits:
            if edit.value is not None:
                self._in_range(edit.part, edit.value)
        if not agent and (
            question.after == "agent" or any(rule.action == "policy" for rule in rulebook.rules)
        ):
            raise InputError("This question needs the agent: give it with --agent.")
        problem = GymProblem(question, window, rulebook, self._acting(agent), self.record, judge)
        problem.after = question.after or (
            "agent" if agent else "imitation" if self._imitation.fits else "recorded"
        )
        if problem.after == "imitation" and self.space.discrete:
            raise InputError("Discrete actions cannot be imitated: give the agent, with --agent.")
        if problem.after != "recorded":
            problem.controller = problem.agent if problem.after == "agent" else self._acting(None)
        if problem.settings.luck:
            problem.fortune = partial(self.fortune(question, agent).details, window)
        return problem

    def fortune(self, question: Question, agent: Agent | None) -> Fortune:
        if agent is None:
            raise InputError("Only the agent can show what was luck: give it with --agent.")
        judge, own, rulebook = self.judge(question), self.recognised(agent), self.rulebook(())

        def problem_at(window: Window, seed: int) -> GymProblem:
            problem = GymProblem(Question(), window, rulebook, own.controller(seed), self.record, judge)
            problem.controller = problem.agent
            return problem

        return Fortune(problem_at)

    @cached_property
    def _imitation(self) -> Imitation:
        return Imitation(self.record)

    def recognised(self, agent: Agent) -> Agent:
        """As it acted in this episode. Raises InputError for one that did not make it."""
        if self._agent[0] is not agent:
            space, count = self.space, len(self.names)
            spaces = Spaces(range(count, count + 1), len(self.parts), space.low, space.high, space.choices)
            self._agent = (
                agent,
                recognised(agent.fitted("gym", spaces), self.record.observations, self.actions),
            )
        return self._agent[1]

    def _acting(self, agent: Agent | None) -> Controller:
        own = (self.recognised(agent) if agent else self._imitation).controller()
        return replaying(
            lambda step, seen: self.space.nearest(own(step, seen)), self.record.observations, self.actions
        )

    def recorded(self, question: Question, stop: int) -> Arm:
        return {name: getattr(self.episode, name) for name in ("actions", "observations", "rewards")}

    def windows(self, question: Question) -> Sequence[Window]:
        """As many as can be tried: along the episode, and closer together before a failure or its end."""
        first, stop = question.within or (0, self.steps)
        if isinstance(self._record, Unanswerable) or min(stop, self.steps) - first <= WINDOW_STEPS:
            return [(first, min(first + WINDOW_STEPS, stop, self.steps))]
        failure, effort = self.judge(question).failure(self.record.rows), Effort.of(self.record, question)
        end = min(stop, self.steps if failure is None else failure + 1)
        last = max(end - WINDOW_STEPS, first)
        played = min(WINDOW_STEPS + effort.lookahead, self.steps)
        count = int(np.clip(0.6 * effort.search // (PROBES * played), 2, MOST_WINDOWS))
        back = (last - first) * np.linspace(0, 1, count) ** 2
        return [(start, start + WINDOW_STEPS) for start in np.unique(last - back.astype(int)).tolist()]

    def survey(self, question: Question, agent: Agent | None) -> Strip | None:
        """By the probes' gains soon after each window, which count for less where much is still to come.

        A change may pay at first and bring a fall later, so the leaders are played to the end.
        """
        if isinstance(self._record, Unanswerable):
            return None
        windows, gains, ease, leaders = tuple(self.windows(question)), [], [], []
        problems = [self.problem(question, window, agent) for window in windows]
        for problem in problems:
            problem.spread()
            played = rollout(problem, problem.project(problem.probes()))
            gain = np.where(played.allowed, played.gain, 0)
            seen = min(problem.reach / min(self.steps - problem.start, problem.horizon), 1)
            gains.append(max(gain.max(), 0) * np.sqrt(seen))
            # Where no probe gains, a window near the end is best, since it is cheap to search.
            ease.append(problem.least_gain * np.sqrt(seen))
            leaders.append(played.plans[np.argsort(-gain)[:2]])
        unsure = {n for n, problem in enumerate(problems) if problem.reach < problem.horizon}
        while (best := int(np.argmax(np.add(gains, ease)))) in unsure and gains[best]:
            played = rollout(problems[best], leaders[best], exact=True)
            gains[best] = min(gains[best], np.max(played.gain, where=played.allowed, initial=0))
            unsure.remove(best)
        return Strip(windows, np.add(gains, ease))

    def differences(self, explanation: Explanation) -> list[Array]:
        """Both arms are played from the reset, each in an environment of its own."""
        if isinstance(self._record, Unanswerable):
            raise InputError(f"{self.episode.name}: {self._record}")
        found, (start, stop) = [], explanation.window
        for arm in (explanation.original, explanation.counterfactual):
            claimed = np.column_stack([arm["observations"], arm["rewards"]])
            env, first = self.record.replay.start.reached()
            rows = play(env, self.space, actions := np.nan_to_num(arm["actions"]).reshape(len(claimed), -1))
            stock = np.column_stack([np.vstack([first, rows[:-1, :REWARD]]), rows[:, REWARD]])
            found.append(claimed - stock if claimed.shape == stock.shape else np.array(np.nan))
        whole = len(explanation.original["actions"]) == self.steps
        over = rows[-1, REWARD + 1 :].any() or len(rows) == len(self.record.plan)
        if not (whole and over and len(rows) > start):
            return [np.array(np.nan)]
        problem = self.problem(
            Question(settings=explanation.question.settings | {"luck": False}), (start, stop)
        )
        tail = np.zeros((1, len(problem.recorded), rows.shape[1]))
        tail[0, : len(rows) - start] = rows[start:]
        done = np.vstack([actions[start:], problem.recorded[len(actions) - start :]])
        score = problem.score(Trace(tail, np.array([len(rows) - start])), done[None])
        found += [explanation.original["actions"].reshape(self.actions.shape) - self.actions]
        return [*found, score.gain - explanation.gain, score.distance - explanation.distance]
