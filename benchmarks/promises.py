"""The promises, checked on random questions of every kind. The tests run a few of the same."""

import json
import operator
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
import typer

from otherwise import engine
from otherwise.engine import Edit, Explanation, File, InputError, Question, reopen
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.saved import to_bytes
from otherwise.engine.showing import verdict
from otherwise.engine.worlds import world_named
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance

WORLDS = ("glucose", "lander")  # that can simulate their own episodes
ENVIRONMENTS = ("Pendulum-v1", "MountainCarContinuous-v0", "CartPole-v1", "Acrobot-v1")
QUESTIONS_AN_EPISODE = 5
STEPS = r"(?:at steps?|from step|for \d+ steps between) (\d+)(?: (?:and|to) (\d+))?"
COMPARE = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
SETTINGS = {
    "glucose": {
        "max_bolus_u": [0.5, 2.0, 5.0],
        "max_basal_u_per_h": [0.4, 2.0],
        "max_added_u": [0.0, 1.0],
        "change_boluses": [False],
        "change_basal": [False],
        "low_weight": [3.0],
    },
    "lander": {"thrust_limit": [0.6, 0.9], "dead_engine": ["left", "right", "both"], "fuel_price": [3.0]},
    "gym": {"least_return": [-50.0], "failure": ["obs1 > 1"]},
}


def pick(rng: np.random.Generator, options):
    return options[rng.integers(len(options))]


def random_world(name: str, rng: np.random.Generator):
    if name in WORLDS:
        sampler = world_named(name).sampler
        return sampler.simulate(rng.choice(sampler.SUBJECTS), rng)
    with tempfile.TemporaryDirectory() as folder:
        made = gymnasium.make(pick(rng, ENVIRONMENTS), max_episode_steps=40)
        with engine.RecordEpisodes(made, folder) as env:
            env.reset(seed=(seed := int(rng.integers(2**31))))
            env.action_space.seed(seed)
            while not any(env.step(env.action_space.sample())[2:4]):
                pass
        return engine.open_world(folder)


def random_rule(world, rng: np.random.Generator, start: int) -> tuple[str, tuple]:
    """A rule as text, and as (column, comparison, threshold, action) for the checks to read on their own."""
    sign = rng.choice(list(COMPARE))
    if world.episode.world == "glucose":
        name, column, fixed = "glucose", 0, [rng.choice([0, 0.03, 0.2])]
        threshold = max(round(world.episode.sensor_mgdl[start] + rng.normal(0, 10)), 40)
    else:
        column = rng.integers(min(world.episode.observations.shape[1], 6))
        fixed = rng.choice(commands(world, [-1, 0, 0.25, 0.75]), len(world.parts))
        name = list(world.signals)[column]
        threshold = round(
            float(np.clip(world.episode.observations[start, column] + rng.normal(0, 0.05), -3, 3)), 3
        )
    action = rng.choice(["fixed", "fixed", "recorded", "policy"][: 3 + (world.episode.world in WORLDS)])
    text = f"{name} {sign} {threshold} -> {', '.join(map(str, fixed)) if action == 'fixed' else action}"
    return text, (column, COMPARE[sign], threshold, fixed if action == "fixed" else action)


def commands(world, continuous: list[float]) -> list[float]:
    return [0, 1] if world.episode.world == "gym" and world.space.discrete else continuous


def random_edit(world, rng: np.random.Generator, window: tuple[int, int]) -> Edit:
    part, start = pick(rng, world.parts), int(rng.integers(*window))
    values = {"basal": [0, 3], "bolus": [0, 1.5, 6], "meal": [0, 30]}.get(
        part, commands(world, [-1, 0, 0.75])
    )
    stop = start + 1 if part in ("bolus", "meal") else window[1]
    return Edit(part=part, start=start, stop=stop, value=pick(rng, values))


def random_question(world, rng: np.random.Generator, rescues: float = 0.02) -> tuple[Question, list[tuple]]:
    """And its rules as the checks read them. `rescues` is the share of those, which take seconds."""
    start = int(rng.integers(world.steps))
    window = start, min(start + int(rng.integers(1, 25)), world.steps)
    rules = [random_rule(world, rng, start) for _ in range(rng.integers(3))]
    options = SETTINGS[world.episode.world].items()
    settings = {name: pick(rng, values) for name, values in options if rng.random() < 0.2}
    if "rescue" in world.kinds and rng.random() < rescues:
        own = {"kind": "rescue"}
    elif rng.random() < 0.3:
        edits = [random_edit(world, rng, window) for _ in range(rng.integers(1, 3))]
        own = {"kind": "whatif", "window": window, "edits": edits}
    else:
        own = {
            "window": window,
            "policy_only": rng.random() < 0.3,
            "max_distance": round(rng.exponential(2), 2) if rng.random() < 0.4 else None,
            "max_edits": int(rng.integers(1, 4)) if rng.random() < 0.25 else None,
            "size": int(rng.integers(-3, 3)),
        }
    if world.episode.world == "gym":  # for which no policy is shipped
        own, settings = own | {"policy_only": False}, settings | {"effort": 0.05}
    if "window" in own:
        own["after"] = pick(
            rng, ["recorded", "recorded", "autopilot" if "autopilot" in world.controllers else None]
        )
    return Question(rules=[text for text, _ in rules], settings=settings, **own), [rule for _, rule in rules]


def seen(world, arm) -> np.ndarray:
    """What rules and agents see before each step, from the arm alone."""
    if "observations" in arm:
        return arm["observations"]
    sensor, none = arm["sensor"], np.zeros(len(arm["sensor"]))
    trend = np.diff(sensor, prepend=sensor[0]) / world.episode.step_min
    return np.column_stack([sensor, none, trend, none, none + np.nanmedian(world.episode.basal_u_per_h) / 60])


def replayed_mgdl(world, parts: np.ndarray) -> np.ndarray:
    """Glucose after each step, replayed from step 0 on the kernel that the tests hold to simglucose."""
    patient, step_min = world.patient.physiology, world.episode.step_min
    appearance = digest(world.patient.served_g(0, len(parts), parts[:, 2]), patient.gut, np.zeros(6))[None]
    start, doses = (
        (patient.resting_state[None], patient.parameters[None]),
        parts[:, 0] / 60 + parts[:, 1] / step_min,
    )
    return np.maximum(advance(*start, appearance, doses[None], step_min, 0)[0][0], 0)


def broken_rules(world, explanation: Explanation, rules: list[tuple]) -> Iterator[str]:
    (start, stop), before, after = explanation.window, explanation.original, explanation.counterfactual
    observations, conflicts = seen(world, after), explanation.answer.conflicts
    named = {start + step for conflict in conflicts if conflict.overruled >= 0 for step in conflict.steps}
    if conflicts and "gives way to" not in explanation.summary:
        yield "a conflict is not named"
    for step in range(start, min(stop, len(after["actions"]), len(before["actions"]))):
        holding = [action for i, holds, threshold, action in rules if holds(observations[step, i], threshold)]
        # The first rule wins, unless a limit stops it; a later one may give way, if that is said.
        for action in holding[: None if step not in named else int(not explanation.question.settings)]:
            if isinstance(action, str) and action == "policy":
                action = shipped_agent(explanation.world)(observations[[step]])[0]
            elif isinstance(action, str):
                action = before["actions"][step]
            if not np.allclose(after["actions"][step], action, atol=1e-5):
                yield f"a rule was broken at step {step}"


def glucose_faults(world, explanation: Explanation) -> Iterator[str]:
    (start, stop), settings, said = explanation.window, explanation.question.settings, explanation.summary
    before, after = explanation.original["parts"], explanation.counterfactual["parts"]
    step_min, offered = world.episode.step_min, explanation.found and explanation.question.kind == "explain"
    if not np.array_equal(before[stop:], after[stop:]):
        yield "an action changed after the window"
    quarter_hours = np.convolve(after[:, 1], np.ones(15 // step_min + 1))[start:stop]
    if np.any((quarter_hours > settings.get("max_bolus_u", np.inf) + 1e-6) & (after[start:stop, 1] > 0)):
        yield "the largest bolus was passed"
    if after[start:stop, 0].max() > settings.get("max_basal_u_per_h", np.inf) + 1e-6:
        yield "the largest basal was passed"
    for part, name in enumerate(("change_basal", "change_boluses")):
        if (
            name in settings
            and np.any(before[:, part] != after[:, part])
            and '"No change" gives way' not in said
        ):
            yield f"{name}=false was not kept"
    change_u = (after - before) @ [step_min / 60, 1, 0]
    if change_u.sum() > settings.get("max_added_u", np.inf) + 0.002 and (
        offered or "over your limit" not in said
    ):
        yield "too much was added"

    recorded = world.imputed.actions[: stop + 24 * 60 // step_min]
    was, now = (replayed_mgdl(world, np.vstack([parts, recorded[len(parts) :]])) for parts in (before, after))
    if np.abs(now[: len(after)] - explanation.counterfactual["glucose"][1:]).max() > 1e-5:
        yield "the trace differs from its replay"
    if np.any(now < np.minimum(was, 80) - 0.5) and (offered or explanation.answer.safe):
        yield "the low guard was broken within a day"
    yield from _false_glucose_words(world, explanation)


def _false_glucose_words(world, explanation: Explanation) -> Iterator[str]:
    start, said, step_min = explanation.window[0], explanation.summary.lower(), world.episode.step_min
    before, after = explanation.original["parts"], explanation.counterfactual["parts"]
    steps = {world.imputed.clock(step): step for step in reversed(range(start, len(after)))}
    span = r"(?:at|from) (\d\d:\d\d)(?: to (\d\d:\d\d))?"

    def claims(pattern: str) -> Iterator[tuple]:
        for *words, first, last in re.findall(f"{pattern} {span}", said):
            yield *words, slice(steps[first], steps[last] if last else steps[first] + 1)

    true = [
        np.allclose(after[at, 0], float(rate or 0), atol=0.0051)
        for rate, at in claims(r"basal (?:suspended|at ([\d.]+) u/h)")
    ]
    true += [np.allclose(after[at, 1], float(u), atol=0.0051) for u, at in claims(r"a bolus of ([\d.]+) u")]
    true += [
        np.allclose([after[at, 1], before[at, 1]], [[float(new)], [float(old)]], atol=0.0051)
        for new, old, at in claims(r"([\d.]+) u in place of ([\d.]+) u")
    ]
    change_u = (after - before) @ [step_min / 60, 1, 0]
    true += [
        float(u) <= np.maximum(change_u[at] * (1 if word == "more" else -1), 0).sum() + 0.0051
        and change_u[at][[0, -1]].all()
        for u, word, at in claims(r"([\d.]+) u (more|less)")
    ]
    was, now = (arm["glucose"][start:] for arm in (explanation.original, explanation.counterfactual))
    true += [abs(float(value) - now.min()) <= 0.5 for value in re.findall(r"lowest value (\d+)", said)]
    for hours, minutes, word, side, limit in re.findall(
        r"(?:(\d+) h )?(?:(\d+) min )?(more|less) (below|above) (\d+)", said
    ):
        outside = COMPARE["<" if side == "below" else ">"]
        more_min = (outside(now, int(limit)).sum() - outside(was, int(limit)).sum()) * step_min
        true.append(more_min == (60 * int(hours or 0) + int(minutes or 0)) * (1 if word == "more" else -1))
    if not all(true):
        yield "the words differ from the arms"


def lander_faults(world, explanation: Explanation) -> Iterator[str]:
    settings, actions = explanation.question.settings, explanation.counterfactual["actions"]
    main, side = actions[explanation.window[0] :].clip(-1, 1).T
    if np.any((main + 1) / 2 > settings.get("thrust_limit", 1) + 1e-6):
        yield "the thrust limit was passed"
    dead = settings.get("dead_engine")
    if (dead in ("left", "both") and np.any(side < -0.5)) or (
        dead in ("right", "both") and np.any(side > 0.5)
    ):
        yield "a dead engine fired"
    if not verdict(explanation).passed:
        yield "the trace differs from its replay"
    recorded = np.pad(explanation.original["actions"], ((0, len(actions)), (0, 0)))[: len(actions)]
    for word, name, *ends in re.findall(
        rf"(more|less) (main|left|right) engine {STEPS}", explanation.summary.lower()
    ):
        column, sign = (0, 1) if name == "main" else (1, -1 if name == "left" else 1)
        more = sign * (actions - recorded)[[int(end) for end in ends if end], column]
        if np.any(more * (1 if word == "more" else -1) <= 0):
            yield "the words differ from the arms"


def gym_faults(world, explanation: Explanation) -> Iterator[str]:
    """Against an environment that Gymnasium makes anew."""
    before, after, (start, stop) = explanation.original, explanation.counterfactual, explanation.window
    env = gymnasium.make(world.episode.environment, max_episode_steps=40)
    observation, over = env.reset(seed=world.episode.seed)[0], False
    for shown, action, reward in zip(after["observations"], after["actions"], after["rewards"], strict=True):
        action = int(action[0]) if world.space.discrete else np.float32(action)
        if over or action not in env.action_space:
            yield "an action could not have been taken"
            return
        same = np.array_equal(observation, shown)
        observation, paid, *ends, _ = env.step(action)
        if not same or paid != reward:
            yield "the trace differs from its replay"
        over = any(ends)
    if not over or not np.isclose(explanation.gain, after["rewards"].sum() - before["rewards"].sum()):
        yield "the gain is not that of a whole episode"
    changed = (
        after["actions"][start:stop] != world.record.plan[start:][: len(after["actions"][start:stop])]
    ).any(axis=1)
    runs, question = np.sum(np.diff(changed * 1, prepend=0) > 0), explanation.question
    if runs > (question.max_edits or np.inf) and not question.rules:
        yield "there are too many edits"
    for word, *ends in re.findall(rf"(more|less) \w+ {STEPS}", explanation.summary.lower()):
        steps = [int(end) for end in ends if end]
        if np.any((after["actions"][steps] - before["actions"][steps]) * (1 if word == "more" else -1) <= 0):
            yield "the words differ from the arms"


def faults(world, explanation: Explanation, rules: list[tuple]) -> Iterator[str]:
    question, before, after = explanation.question, explanation.original, explanation.counterfactual
    start = explanation.window[0]
    if any(not np.array_equal(before[name][:start], after[name][:start]) for name in before):
        yield "something changed before the window"
    yield from broken_rules(world, explanation, rules)
    own = {"glucose": glucose_faults, "lander": lander_faults, "gym": gym_faults}
    yield from own[explanation.world](world, explanation)
    if (
        question.kind == "explain"
        and explanation.found
        and (explanation.gain <= 0 or explanation.distance > question.budget)
    ):
        yield "an answer gains nothing, or lies past the distance"
    if not (
        explanation.found or rules or question.settings or np.array_equal(before["actions"], after["actions"])
    ):
        yield "nothing was found, yet the actions changed"
    if np.any(np.diff([(point.distance, point.gain) for point in explanation.frontier], axis=0) <= 0):
        yield "a point of the frontier is dominated"


def lost_in_saving(world, explanation: Explanation) -> Iterator[str]:
    again = reopen(File("saved.json", to_bytes(explanation)))
    if again.question != explanation.question or to_bytes(again) != to_bytes(explanation):
        yield "it reopens as another"
    if engine.ask(world, again.question).to_json() | {"seconds": 0} != explanation.to_json() | {"seconds": 0}:
        yield "its question, asked again, gets another answer"


def ask(name: str, seed: int, rescues: float = 0.02) -> list[tuple[bool, list[str]]]:
    """Random questions on one random episode: for each, whether it was answered, and its faults."""
    world, results = random_world(name, rng := np.random.default_rng([seed, 77])), []
    for _ in range(QUESTIONS_AN_EPISODE):
        question, rules = random_question(world, rng, rescues)
        try:
            explanation = engine.ask(world, question)
            found = [*faults(world, explanation, rules), *lost_in_saving(world, explanation)]
        except InputError as error:
            explanation, found = None, [f"refused: {error}"]
        results.append(
            (
                bool(explanation and explanation.found),
                [f"{name}, seed {seed}, {question}: {fault}" for fault in found],
            )
        )
    return results


def main(questions: int = 2000, workers: int = 2, as_json: bool = typer.Option(False, "--json")):
    seeds = range(1000, 1000 + questions // QUESTIONS_AN_EPISODE)
    with ProcessPoolExecutor(workers) as pool:
        asked = pool.map(ask, [[*SETTINGS][seed % len(SETTINGS)] for seed in seeds], seeds)
        results = [result for episode in asked for result in episode]
    broken = [fault for _, found in results for fault in found]
    result = {"questions": len(results), "found": sum(found for found, _ in results), "faults": broken}
    print(json.dumps(result, indent=None if as_json else 1))
    raise typer.Exit(bool(broken))


if __name__ == "__main__":
    typer.run(main)
