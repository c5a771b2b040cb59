"""The user's own changes to insulin and meals, replayed as asked, good or bad."""

from dataclasses import replace
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Explanation, unanswered
from otherwise.engine.question import Question, Window, check_window
from otherwise.engine.stopwatch import timed
from otherwise.engine.worlds import Source, open_world
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.engine.worlds.protocol import Rollout

LARGEST_SCALE = 10


def whatif(
    source: Source,
    window: Window | None = None,
    *,
    scale_bolus: float = 1,
    shift_bolus_min: float = 0,
    scale_basal: float = 1,
    **settings: Any,
) -> Explanation:
    """Scale or shift the boluses, or scale the basal, in a window: by default, in the whole recording.

    A shift is rounded to whole steps; negative is earlier. The window widens to hold a bolus that leaves it.
    """
    world = glucose_world(source)
    episode = world.episode
    start, stop = window = window or (0, world.steps)
    check_window(window, episode.name, world.steps)
    for name, scale in (("boluses", scale_bolus), ("basal", scale_basal)):
        if not 0 <= scale <= LARGEST_SCALE:
            raise InputError(f"The scale of the {name} must be from 0 to {LARGEST_SCALE}, not {scale:g}.")
    if not abs(shift_bolus_min) <= 24 * 60:
        raise InputError(f"Boluses can be shifted by at most a day, not {shift_bolus_min:g} minutes.")
    if scale_basal != 1 and episode.on_pens:
        raise InputError(
            f"{episode.name}: the basal is long-acting insulin from a pen, which cannot be scaled."
        )

    basal_u_per_h, bolus_u = episode.basal_u_per_h.copy(), episode.bolus_u.copy()
    basal_u_per_h[start:stop] *= scale_basal
    given = start + np.flatnonzero(bolus_u[start:stop] > 0)
    moved = given + int(np.copysign(np.floor(abs(shift_bolus_min) / episode.step_min + 0.5), shift_bolus_min))
    if len(outside := given[(moved < 0) | (moved >= world.steps)]):
        raise InputError(
            f"{episode.name}: the shift moves the bolus of step {outside[0]} out of the recording."
        )
    bolus_u[given] = 0
    bolus_u[moved] += scale_bolus * episode.bolus_u[given]
    changed = replace(episode, basal_u_per_h=basal_u_per_h, bolus_u=bolus_u)
    return replay_changed(
        world, changed, (moved.min(initial=start), moved.max(initial=stop - 1) + 1), **settings
    )


def replay_changed(
    source: Source, changed: GlucoseEpisode, window: Window | None = None, **settings: Any
) -> Explanation:
    """Beside the recording, the same episode with other boluses, basal or meals.

    The window covers all that differs, and `window` too. Where meals differ, both arms also hold `carbs`.
    """
    world = glucose_world(source).under(settings)
    imputed, other = world.imputed, Imputed(changed)
    differing = np.flatnonzero((other.doses != imputed.doses) | (other.carbs_g != imputed.carbs_g)).tolist()
    differing += [window[0], window[1] - 1] if window else []
    window = int(min(differing, default=0)), int(max(differing, default=0)) + 1
    question = Question(window, settings=settings)
    return timed(lambda: _replay(world, question, window, other.doses, other.carbs_g))


def _replay(
    world: GlucoseWorld, question: Question, window: Window, doses: Array, carbs_g: Array
) -> Explanation:
    try:
        scene = world.scene(window)
    except Unanswerable as reason:
        return unanswered(world.episode, question, window, world.recorded(window[1]), str(reason))
    scene.max_added_u = np.inf  # the cap is on the engine's answers
    course, same_meals = scene.course, np.array_equal(carbs_g, world.imputed.carbs_g)
    stretch = slice(course.start, course.stop)
    run = scene.start(1, exact=True, bodies=None if same_meals else course.bodies_eating(carbs_g[stretch]))
    run.advance(actions := doses[None, stretch, None])
    outcome, ungoverned = run.outcome(), np.full(actions.shape[:2], -1)
    replayed = Rollout(
        actions, actions, ungoverned, scene.distance(actions), outcome.gain, outcome.margin, outcome.trace
    )
    original, answer = scene.original(), scene.answer(replayed, 0)
    if not same_meals:
        original = {**original, "carbs": world.imputed.carbs_g[: course.stop]}
        answer = replace(answer, tail={**answer.tail, "carbs": carbs_g[stretch]})
    return Explanation(world.episode, question, window, original, answer)


def glucose_world(source: Source) -> GlucoseWorld:
    world = open_world(source)
    if not isinstance(world, GlucoseWorld):
        raise InputError(
            f"{world.episode.name}: is a {world.episode.world} recording; this needs glucose and insulin."
        )
    return world
