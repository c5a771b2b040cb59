"""A flight of Gymnasium's continuous LunarLander, bound to Box2D.

Actions are [main, side] in [-1, 1]. The main engine fires over 0, from half to full power; the left engine
under -0.5 and the right one over 0.5. Signals and rewards are Gymnasium's.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from otherwise.engine.arrays import Array
from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Arm, Explanation
from otherwise.engine.question import Window
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds import Source
from otherwise.engine.worlds.lander import pilots
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch, gusts_from
from otherwise.engine.worlds.lander.model.course import UNITS
from otherwise.engine.worlds.lander.physics import SIGNALS
from otherwise.engine.worlds.lander.rebuild import rebuild, wind_of
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.window.scene import LanderScene
from otherwise.engine.worlds.protocol import Signals
from otherwise.engine.worlds.settings import checked

WINDOW_STEPS = 20
MAX_STEPS = 10_000
LARGEST_SIGNAL = 1000
MOST_WINDOWS = 40
LARGEST_ERROR = 0.25  # a flight that is rebuilt worse than this, in the air, is not Gymnasium's lander
PRACTICE_STEPS = 140


class LanderWorld:
    Settings: ClassVar[type[BaseModel]] = Settings
    signals: ClassVar[Signals] = UNITS
    prices: ClassVar[tuple[float, float]] = (0.04, 0.8)
    subjects: ClassVar[Sequence[str]] = tuple(f"{gravity:g}" for gravity in np.arange(-11.5, -3, 1))

    def __init__(self, episode: LanderEpisode, launch: Launch | None = None) -> None:
        if episode.steps > MAX_STEPS:
            raise InputError(f"{episode.name}: has {episode.steps:,} steps; the most is {MAX_STEPS:,}.")
        if len(absurd := np.argwhere(np.abs(episode.observations) > LARGEST_SIGNAL)):
            step, signal = absurd[0]
            raise InputError(f"{episode.name}, step {step}: {SIGNALS[signal]} is far beyond any lander's.")
        self.episode, self.steps, self.settings = episode, episode.steps, Settings()
        self.record = self._as_recorded = rebuild(episode) if launch is None else Record.of(episode, launch)

    @classmethod
    def launched(cls, launch: Launch, actions: NDArray, name: str = "flight") -> Self:
        """The flight that these actions make from a given start, under given noise."""
        flight = Lander(launch).play(actions).flight()
        return cls(LanderEpisode(name, None, launch.gravity, *flight.series), launch)

    def under(self, settings: Mapping[str, Any]) -> Self:
        world = copy.copy(self)
        world.settings = checked(Settings, settings)
        if world.settings.elsewhere != self.settings.elsewhere:
            world.record = self._flown_again(*world.settings.elsewhere)
        return world

    @property
    def flown_elsewhere(self) -> bool:
        return self.record is not self._as_recorded

    def _flown_again(self, gravity: float | None, power: float | None, turbulence: float | None) -> Record:
        record = self._as_recorded
        launch, stated = record.launch, wind_of(self.episode)
        usual = stated or (0.0, 0.0)
        wind = usual[0] if power is None else power, usual[1] if turbulence is None else turbulence
        # A rebuilt flight may have met a wind that its log does not state.
        unstated = stated is None and launch.gusts is not None
        same_wind = (power, turbulence) == (None, None) or (wind == usual and not unstated)
        gravity, steps = gravity or launch.gravity, len(launch.noise)
        if same_wind and gravity == launch.gravity:
            return record
        if launch.bodies is None:
            launch = Launch.seeded(launch.seed, gravity, stated if same_wind else wind, steps)
        else:
            gusts = launch.gusts if same_wind else gusts_from(0, 0, steps) * wind
            launch = replace(launch, gravity=gravity, gusts=gusts)
        flight = Lander(launch).play(self.episode.actions).flight()
        none = np.zeros((flight.steps, 8))
        return replace(record, launch=launch, flight=flight, misses=none, reward_misses=none[:, 0])

    def check_rebuilt(self, stop: int) -> None:
        """Raises Unanswerable unless the flight, as far as this step, can be flown again."""
        record = self.record
        if record.error_in_flight > LARGEST_ERROR:
            raise Unanswerable(
                "These observations do not follow from these actions in Gymnasium's lander: "
                f"the best reconstruction is off by {record.error_in_flight:.2g}."
            )
        if stop > record.flight.steps and self.flown_elsewhere:
            raise Unanswerable(f"In this world the flight is over after {record.flight.steps} steps.")
        astray = np.abs(record.misses[:stop, [0, 1, 4]]).max(initial=0) > LARGEST_ERROR
        ends_otherwise = np.abs(record.reward_misses[:stop]).max(initial=0) > 50
        if stop > record.flight.steps or astray or ends_otherwise:
            raise Unanswerable(
                "This flight cannot be rebuilt to its end. Choose a window before the touchdown."
            )

    def check_rescuable(self, allowed: bool) -> None:
        """Raises Unanswerable where there is nothing to rescue: a landing that is `allowed` as it is."""
        self.check_rebuilt(0)
        lands = self.settings.accepts(self.record.flight)
        rebuilt = not (self.flown_elsewhere or self.record.exact)
        recorded_landing = outcome(self.episode) == "landed"
        if rebuilt and lands and not recorded_landing:
            raise Unanswerable(
                "The rebuilt flight lands where the recording does not. Record the seed to rescue it."
            )
        if allowed and (lands or (rebuilt and recorded_landing and self.settings.touchdown_speed is None)):
            raise Unanswerable("Nothing to rescue: this flight already comes to rest on the pad.")

    def scene(self, window: Window) -> LanderScene:
        self.check_rebuilt(window[1])
        return LanderScene(self.record, self.settings, window[0], window[1] - window[0])

    def recorded(self, stop: int) -> Arm:
        if self.record.exact or self.flown_elsewhere:
            return self.record.arm(stop)
        names = "actions", "observations", "rewards"
        return {name: getattr(self.episode, name)[:stop].astype(np.float64) for name in names}

    def windows(self, within: Window | None = None) -> Sequence[Window]:
        """In free flight: one that reaches a crash gains most by putting it off for a step."""
        first, stop = within or (0, self.record.flight.steps)
        last = min(self._free_steps, stop) - WINDOW_STEPS
        if last < first:
            return [(first, min(first + WINDOW_STEPS, stop))]
        if self.settings.touchdown_speed is not None and self.record.flight.touchdown is not None:
            return [(last, last + WINDOW_STEPS)]  # earlier ones gain more, by slowing it far from the ground
        stride = 5 * ((last - first) // (5 * MOST_WINDOWS) + 1)
        return [(start, start + WINDOW_STEPS) for start in range(first, last + 1, stride)]

    @property
    def _free_steps(self) -> int:
        flight = self.record.flight
        return min(flight.airborne_steps, flight.steps - flight.lost)

    def verify(self, explanation: Explanation) -> float:
        """Without a seed there is no stock replay, and the difference is that from the rebuilt flight."""
        differences = []
        for arm in (explanation.original, explanation.counterfactual):
            replayed = self._stock(arm["actions"])
            claimed = np.column_stack([arm["observations"], arm["rewards"]])
            differences.append(np.abs(claimed - replayed).max())
        return float(np.max(differences))

    def _stock(self, actions: Array) -> Array:
        """steps x [signals, reward], and zeros once the flight is over."""
        launch, rows = self.record.launch, np.zeros((len(actions), 9))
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

    @classmethod
    def simulate(cls, subject: str, rng: np.random.Generator) -> Self:
        try:
            Settings(gravity=(gravity := float(subject)))
        except ValueError:
            raise InputError(f'"{subject}" is no gravity: give a number between -12 and 0.') from None
        skilled = pilots.autopilot if rng.random() < 0.6 else pilots.pilot_of(shipped_agent("lander"))
        pilot = pilots.flawed(skilled, rng.choice(pilots.FLAWS), rng)
        wind = (rng.uniform(0, 20), rng.uniform(0, 2)) if rng.random() < 0.15 else None
        return cls(pilots.fly(pilot, int(rng.integers(2**32, 2**33)), gravity, wind, steps=PRACTICE_STEPS))

    def practice_window(self, rng: np.random.Generator, steps: int | None = None) -> Window | None:
        steps = steps or WINDOW_STEPS
        last = self._free_steps - steps
        return (start := int(rng.integers(last + 1)), start + steps) if last >= 0 else None

    def practice_rules(self, rng: np.random.Generator) -> Sequence[str]:
        if rng.random() < 0.65:
            return ()
        threshold = rng.uniform(0.05, 0.4)
        conditions = [
            f"abs(vx) < {threshold:.2f}",
            f"abs(angle) > {threshold:.2f}",
            f"vy < {-3 * threshold:.2f}",
            f"y > {3.5 * threshold:.2f}",
        ]
        return [f"{rng.choice(conditions)} -> {rng.choice(['0, 0', '1, 0', 'recorded', 'policy'])}"]


def lander_world(source: Source, purpose: str) -> LanderWorld:
    if isinstance(source, LanderWorld):
        return source
    episode = source.episode() if isinstance(source, Recording) else source
    episode = episode if isinstance(episode, Episode) else episode.episode
    if not isinstance(episode, LanderEpisode):
        raise InputError(f"{episode.name}: is no lander flight. {purpose} needs one.")
    return LanderWorld(episode)
