"""A flight of Gymnasium's continuous LunarLander, bound to Box2D.

Actions are [main, side] in [-1, 1]. The main engine fires over 0, from half to full power; the left engine
under -0.5 and the right one over 0.5. Signals and rewards are Gymnasium's.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from otherwise.engine.agent import Agent, Spaces
from otherwise.engine.arrays import Array
from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Arm, Explanation, Strip
from otherwise.engine.question import Question, Window
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.rulebook import Signal
from otherwise.engine.rules import Fixed
from otherwise.engine.validation import checked
from otherwise.engine.world import World
from otherwise.engine.worlds.lander.crew import CONTROLLERS, Crew
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch, gusts_from
from otherwise.engine.worlds.lander.physics import SIGNALS, TIME_LIMIT
from otherwise.engine.worlds.lander.pilots import follower
from otherwise.engine.worlds.lander.problem import LanderProblem, RescueProblem
from otherwise.engine.worlds.lander.rebuild import rebuild, wind_of
from otherwise.engine.worlds.lander.record import EXACT, Record
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.solvers import onward
from otherwise.engine.worlds.lander.whole import FlightProblem, HoldProblem

SPACES = Spaces(range(8, 9), 2, -1.0, 1.0)
WINDOW_STEPS = 20
MAX_STEPS = 10_000
LARGEST_SIGNAL = 1000
MOST_WINDOWS = 40
LARGEST_ERROR = 0.25  # a flight that is rebuilt worse than this, in the air, is not Gymnasium's lander
ANGLE = Signal({"rad": 1.0, "deg": np.pi / 180}, implausible=(np.pi, np.inf))


class LanderWorld(World):
    Settings, parts, kinds = Settings, ("main", "side"), ("explain", "whatif", "rescue")
    signals = {name: Signal() for name in SIGNALS} | {"angle": ANGLE}
    controllers = CONTROLLERS

    def __init__(self, episode: Episode, launch: Launch | None = None) -> None:
        assert isinstance(episode, LanderEpisode)
        if episode.steps > MAX_STEPS:
            raise InputError(f"{episode.name}: has {episode.steps:,} steps; the most is {MAX_STEPS:,}.")
        if len(absurd := np.argwhere(np.abs(episode.observations) > LARGEST_SIGNAL)):
            step, signal = absurd[0]
            raise InputError(f"{episode.name}, step {step}: {SIGNALS[signal]} is far beyond any lander's.")
        self.episode, self.actions = episode, episode.actions.astype(np.float64)
        self.record = rebuild(episode) if launch is None else Record.of(episode, launch)
        self._elsewhere = lru_cache(maxsize=2)(self._flown_again)

    @classmethod
    def launched(cls, launch: Launch, actions: NDArray, name: str = "flight") -> Self:
        """The flight that these actions make from a given start, under given noise."""
        flight = Lander(launch).play(actions).flight()
        return cls(LanderEpisode(name, None, launch.gravity, *flight.series), launch)

    @staticmethod
    def prescribe(action: Fixed) -> Array:
        numbers = np.array([value.number for value in action.values])
        if action.part or len(numbers) != 2 or any(value.unit for value in action.values):
            raise InputError('the lander takes two plain numbers, main and side, as in "-> 0, 0".')
        if np.abs(numbers).max() > 1:
            raise InputError("main and side must be between -1 and 1.")
        return numbers

    def record_under(self, question: Question, agent: Agent | None = None) -> Record:
        """In another world it is flown again: by its agent or, with none, along the recorded path."""
        return self._record(question, Crew.of(self.episode, question, agent))

    def record_of(self, explanation: Explanation) -> Record:
        """The flight that it was measured against, whoever flew that."""
        if (launch := self._launch(*checked(Settings, explanation.question.settings).elsewhere)) is None:
            return self.record
        flight = Lander(launch).play(np.nan_to_num(explanation.original["actions"])).flight()
        return self.record.flown(launch, flight)

    def _record(self, question: Question, crew: Crew) -> Record:
        if not any(value is not None for value in checked(Settings, question.settings).elsewhere):
            return self.record
        pilot = "recorded" if _replays(question) else crew.agent if crew.flew else "follower"
        return self._elsewhere(Settings(**question.settings).elsewhere, pilot)

    def _launch(self, gravity: float | None, power: float | None, turbulence: float | None) -> Launch | None:
        """None for the recording's own world."""
        launch, stated = self.record.launch, wind_of(self.episode)
        usual = stated or (0.0, 0.0)
        wind = usual[0] if power is None else power, usual[1] if turbulence is None else turbulence
        # A rebuilt flight may have met a wind that its log does not state.
        unstated = stated is None and launch.gusts is not None
        same_wind = (power, turbulence) == (None, None) or (wind == usual and not unstated)
        gravity, steps = gravity or launch.gravity, len(launch.noise)
        if same_wind and gravity == launch.gravity:
            return None
        if launch.bodies is None:
            return Launch.seeded(launch.seed, gravity, stated if same_wind else wind, steps)
        return replace(
            launch, gravity=gravity, gusts=launch.gusts if same_wind else gusts_from(0, 0, steps) * wind
        )

    def _flown_again(self, elsewhere: tuple, pilot: Agent | str) -> Record:
        if (launch := self._launch(*elsewhere)) is None:
            return self.record
        if pilot == "recorded":
            return self.record.flown(launch, Lander(launch).play(self.episode.actions).flight())
        act = (
            pilot.controller()
            if isinstance(pilot, Agent)
            else follower(self.episode.observations, self.actions)
        )
        stop = self.steps if self.record.ending == "unfinished" else max(self.steps, TIME_LIMIT)
        lander = Lander(launch).follow(lambda step, seen: act(step, seen[None].astype(np.float64))[0], stop)
        return self.record.flown(launch, lander.flight())

    def problem(self, question: Question, window: Window, agent: Agent | None = None) -> LanderProblem:
        crew = Crew.of(self.episode, question, agent)
        return self._problem(question, window, crew, self._record(question, crew))

    def _problem(self, question: Question, window: Window, crew: Crew, record: Record) -> LanderProblem:
        if any(not -1 <= (edit.value or 0) <= 1 for edit in question.edits):
            raise InputError("The commands main and side must be between -1 and 1.")
        rulebook = self.rulebook(question.rules)
        _check_rebuilt(record, 0 if question.kind == "rescue" else window[1])
        if question.kind != "rescue":
            kind = LanderProblem if question.settings.get("goal") == "paper" else FlightProblem
            return kind(question, window, rulebook, crew, record)
        given = record.flight.actions if record.elsewhere and not _replays(question) else self.actions
        problem = (HoldProblem if crew.steered else RescueProblem)(question, rulebook, crew, record, given)
        problem.needless = self._needless(problem)
        return problem

    def survey(self, question: Question, agent: Agent | None) -> Strip | None:
        if question.settings.get("goal") == "paper":
            return None
        crew, windows = Crew.of(self.episode, question, agent), tuple(self.windows(question, agent))
        record, problems, gains = self._record(question, crew), {}, np.full(len(windows), np.nan)
        for number, window in enumerate(windows):
            with suppress(Unanswerable):
                problems[number] = cast(FlightProblem, self._problem(question, window, crew, record))
        if problems:
            gains[list(problems)] = onward.survey(list(problems.values()))
        return Strip(windows, gains)

    def _needless(self, problem: RescueProblem) -> str | None:
        """Why there is nothing to rescue: a landing that is allowed as it is."""
        record, settings = problem.record, problem.settings
        lands, rebuilt = settings.accepts(record.flight), not (record.elsewhere or record.exact)
        recorded_landing = outcome(self.episode) == "landed"
        if rebuilt and lands and not recorded_landing:
            return "The rebuilt flight lands where the recording does not. Record the seed to rescue it."
        cut_short = np.array_equal(problem.held.throttles[: record.flight.steps], record.flight.throttles)
        if cut_short and problem.controller and not lands and settings.accepts(problem.held):
            return "Nothing to rescue: the recording is cut short, and the agent goes on to land."
        allowed = np.array_equal(problem.held.throttles, record.flight.throttles)
        if allowed and (lands or (rebuilt and recorded_landing and settings.touchdown_speed is None)):
            return "Nothing to rescue: this flight already comes to rest on the pad."
        return None

    def recorded(self, question: Question, stop: int) -> Arm:
        if (record := self.record_under(question)).exact or record.elsewhere:
            return record.arm()
        return {
            name: getattr(self.episode, name).astype(np.float64)
            for name in ("actions", "observations", "rewards")
        }

    def windows(self, question: Question, agent: Agent | None = None) -> Sequence[Window]:
        """In free flight: one that reaches a crash gains most by putting it off for a step."""
        flight = self.record_under(question, agent).flight
        first, stop = question.within or (0, min(flight.steps, self.steps))
        last = min(flight.free_steps, stop) - WINDOW_STEPS
        if last < first:
            return [(first, min(first + WINDOW_STEPS, stop))]
        if question.settings.get("touchdown_speed") and flight.touchdown is not None:
            return [(last, last + WINDOW_STEPS)]  # earlier ones gain more, by slowing it far from the ground
        stride = 5 * ((last - first) // (5 * MOST_WINDOWS) + 1)
        return [(start, start + WINDOW_STEPS) for start in range(first, last + 1, stride)]

    def differences(self, explanation: Explanation) -> list[Array]:
        """Without a seed there is no stock replay, and they are those from the rebuilt flight."""
        question, (start, stop) = explanation.question, explanation.window
        record, actions = self.record_of(explanation), explanation.counterfactual["actions"]
        found = [
            np.column_stack([arm["observations"], arm["rewards"]])
            - self._stock(record.launch, np.nan_to_num(arm["actions"]))
            for arm in (explanation.original, explanation.counterfactual)
        ]
        replayed = not record.elsewhere or _replays(question)
        shared = min(len(explanation.original["actions"]), self.steps) * replayed
        found += [explanation.original["actions"][:shared] - self.actions[:shared], 0 * actions]
        if explanation.examined:
            crew = Crew("follower", shipped_agent("lander"), False)  # anyone: the actions are given
            problem = self._problem(question, (start, stop), crew, record)
            done = np.concatenate([actions[start:], problem.recorded[len(actions) - start :]])
            score = problem.score([Lander(record.launch).play(np.nan_to_num(actions)).flight()], done[None])
            found += [score.gain - explanation.gain, score.distance - explanation.distance]
        return found

    @property
    def tolerance(self) -> float:
        """A rebuilt flight is off by its own error."""
        return EXACT + max(np.abs(self.record.misses).max(), np.abs(self.record.reward_misses).max())

    @staticmethod
    def _stock(launch: Launch, actions: Array) -> Array:
        """steps x [signals, reward], and zeros once the flight is over."""
        rows = np.zeros((len(actions), 9))
        if launch.bodies is not None:
            flight = Lander(launch).play(actions).flight()
            rows[: flight.steps] = np.column_stack([flight.observations, flight.rewards])
            return rows
        wind: dict[str, Any] = dict(zip(("wind_power", "turbulence_power"), launch.wind or (), strict=False))
        env = gymnasium.make(
            "LunarLander-v3", continuous=True, gravity=launch.gravity, enable_wind=bool(wind), **wind
        )
        observation, _ = env.reset(seed=launch.seed)
        for row, action in zip(rows, actions.astype(np.float32), strict=True):
            row[:8] = observation
            observation, row[8], over, _, _ = env.step(action)
            if over:
                break
        return rows


def _replays(question: Question) -> bool:
    """Whether, in another world, the recorded actions are flown again with nobody to react."""
    return question.after == "recorded" or question.settings.get("goal") == "paper"


def _check_rebuilt(record: Record, stop: int) -> None:
    """Raises Unanswerable unless the flight, as far as this step, can be flown again."""
    if record.error_in_flight > LARGEST_ERROR:
        raise Unanswerable(
            "These observations do not follow from these actions in Gymnasium's lander: "
            f"the best reconstruction is off by {record.error_in_flight:.2g}."
        )
    if stop > record.flight.steps and record.elsewhere:
        raise Unanswerable(f"In this world the flight is over after {record.flight.steps} steps.")
    astray = np.abs(record.misses[:stop, [0, 1, 4]]).max(initial=0) > LARGEST_ERROR
    ends_otherwise = np.abs(record.reward_misses[:stop]).max(initial=0) > 50
    if stop > record.flight.steps or astray or ends_otherwise:
        raise Unanswerable("This flight cannot be rebuilt to its end. Choose a window before the touchdown.")
