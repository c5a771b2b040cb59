"""Finding the launch of a recording: from its seed or, failing that, from its observations."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import outcome, rows_in_air
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.model.air import GUST_EFFECT, HULL_CENTRE_M, lowest_corner, moved
from otherwise.engine.worlds.lander.record import Record

CLOSE = 0.02  # in the air; rounded numbers cause this much
PAD = (4, 5, 6)  # the terrain's points that are the same in every flight
LEG_ANGLE = 0.492  # against the hull, just after a reset


def wind_of(episode: LanderEpisode) -> tuple[float, float] | None:
    return (episode.wind_power, episode.turbulence_power) if episode.enable_wind else None


def rebuild(episode: LanderEpisode) -> Record:
    steps = episode.steps + physics.TIME_LIMIT
    if episode.seed is not None and episode.seed >= 0:
        seeded = Record.of(episode, Launch.seeded(episode.seed, episode.gravity, wind_of(episode), steps))
        if seeded.error_in_flight < CLOSE:
            return seeded
    calm = Record.of(episode, _inferred(episode, steps, windy=False))
    if calm.error_in_flight < CLOSE and not episode.enable_wind:
        return calm
    windy = Record.of(episode, _inferred(episode, steps, windy=True))
    return min(calm, windy, key=lambda record: record.error_in_flight)


def _inferred(episode: LanderEpisode, steps: int, windy: bool) -> Launch:
    """Flies the recorded actions, and gives each step the noise that leads to the next observation."""
    observations, actions = episode.observations.astype(np.float64), episode.actions.astype(np.float64)
    airborne = observations[: rows_in_air(episode)]
    met_ground = len(airborne) < episode.steps or outcome(episode) == "crashed"
    noise, gusts = np.zeros((steps, 2)), np.zeros((steps, 2)) if windy else None
    gravity = _gravity(airborne, actions, episode.gravity)
    launch = Launch(
        gravity, _ground(airborne, met_ground), noise, bodies_of(observations[0], LEG_ANGLE), gusts
    )
    lander, gust = Lander(launch), np.zeros(2)
    for step in range(len(airborne) - 1):
        noise[step], gust = _draws(
            lander.state[:6], actions[step], observations[step + 1], gravity, gust, windy
        )
        if gusts is not None:
            gusts[step:] = gust
        if not lander.play(actions[step : step + 1]).flying:
            break
    return launch


def _draws(
    state: tuple, action: Array, wanted: Array, gravity: float, gust: Array, windy: bool
) -> tuple[Array, Array]:
    """By Gauss-Newton on the speeds. Where noise and wind could both explain them, the wind stays."""
    (main, side), speeds, draws = action, [2, 3, 5], np.zeros(2)
    for _ in range(2):
        after = np.array(
            [moved(state, main, side, a, b, gravity) for a, b in draws + 0.01 * np.eye(3, 2, -1)]
        )
        slopes = np.vstack([(after[1:] - after[0]) / 0.01, 0.2 * windy * GUST_EFFECT])[:, speeds].T
        miss = (wanted[:6] - after[0] - gust @ GUST_EFFECT)[speeds]
        change = np.linalg.solve(slopes.T @ slopes + 1e-9 * np.eye(4), slopes.T @ miss)
        draws, gust = (draws + change[:2]).clip(-1, 1), (gust + 0.2 * change[2:]).clip([-20, -2], [20, 2])
    return draws, gust


def _gravity(airborne: Array, actions: Array, stated: float) -> float:
    """The stated one, unless the lander falls otherwise while its engines are off."""
    coasting = ~physics.throttles(actions[: max(len(airborne) - 1, 0)]).any(axis=1)
    falls = np.diff(physics.to_body(airborne)[:, 4])[coasting] * physics.FPS
    measured = float(np.median(falls)) if len(falls) >= 3 else stated
    return measured if abs(measured - stated) > 0.05 and -12 < measured < 0 else stated


def _ground(airborne: Array, met_ground: bool) -> Array:
    """Level with the pad, except where the lander met it elsewhere or flew lower."""
    ground_m = np.full(len(physics.GROUND_X_M), physics.PAD_HEIGHT_M)

    def meet(state: Array, gap_m: float, only_lower: bool) -> None:
        for _ in range(4):
            clearance, x_m = lowest_corner(state[0], state[1], state[4], ground_m)
            if only_lower and clearance >= gap_m:
                return
            edge = int(np.clip(x_m // 2, 0, len(ground_m) - 2))
            ground_m[[point for point in (edge, edge + 1) if point not in PAD]] += clearance - gap_m

    if met_ground and len(airborne) > 1:
        meet(2 * airborne[-1] - airborne[-2], -0.005, only_lower=False)
    for state in airborne[::-1]:
        meet(state, 0.01, only_lower=True)
    return ground_m


def bodies_of(observation: Array, splay: float) -> Array:
    """The hull and both legs, at this angle to it, as one rigid body."""
    x, y, angle, vx, vy, spin = hull = physics.to_body(observation)
    centre = complex(x, y) + 1j * HULL_CENTRE_M * np.exp(1j * angle)
    bodies = [hull]
    for side in (-1, 1):
        leg_angle = angle - side * splay
        at = complex(x, y) - complex(side * 20, 18) / physics.SCALE * np.exp(1j * leg_angle)
        velocity = complex(vx, vy) + 1j * spin * (at - centre)
        bodies.append(np.array([at.real, at.imag, leg_angle, velocity.real, velocity.imag, spin]))
    return np.array(bodies)
