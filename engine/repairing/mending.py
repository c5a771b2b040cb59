"""`mend`: train patches at a few prices of change, choose one, and test it on yet other seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnxruntime

from otherwise.engine.arrays import Mask
from otherwise.engine.repairing.clock import Clock
from otherwise.engine.repairing.patch import Patch
from otherwise.engine.repairing.playing import FEWEST_EPISODES, Mend, Played, affordable, play
from otherwise.engine.repairing.results import Repair, Trial, fails_less, paths
from otherwise.engine.repairing.search import Search
from otherwise.engine.repairing.summary import MOST_RULES, ruled, summarise
from otherwise.engine.repairing.task import Actor, Task

TEST_EPISODES = 200
FEWEST_FAILURES = 5  # with fewer, not even a perfect patch could be shown to beat the agent
MOST_RATIO = 0.48  # of the autopilot's change: half, with room for chance
MOST_PRICE = 0.6  # of any change, as a share of the failures


@dataclass(frozen=True)
class Stage:
    name: str
    price: float  # lambda: in failures, of changing as much as the yardstick
    spreads: tuple[float, float]  # of the search's steps, at first and at last
    generations: int
    until: float  # its end, as a share of the time
    only_over: float = 0  # it is left out if the last patch changes less than this share of the yardstick


TD3_UNTIL = 0.2
STAGES = (
    Stage("Free", 0.25, (0.45, 0.2), 45, 0.45),
    Stage("Sparing", 0.6, (0.25, 0.12), 25, 0.6),
    Stage("Very sparing", 1.2, (0.2, 0.08), 25, 0.75),
    Stage("Frugal", 2.2, (0.2, 0.08), 25, 0.82, only_over=0.42),
)


@dataclass(frozen=True, eq=False)
class Mended:
    repair: Repair
    onnx: bytes | None = None  # of a patch that is offered
    episodes: Played | None = None  # with it


def mend(task: Task, agent: Actor, name: str, rules: Sequence[str], seed: int, clock: Clock) -> Mended:
    rulebook, rng = task.rulebook(rules), np.random.default_rng(seed)
    clock.tell(0, "Trying the agent")
    count = affordable(task, agent, (0.15 if task.model else 0.05) * clock.seconds, TEST_EPISODES)
    # Training draws its seeds from below 2**31.
    tests, trials = np.split(2**31 + rng.integers(2**30) + np.arange(count + count // 2), [count])
    before = play(task, agent, tests.tolist(), exact=True, keep=True)
    found = Repair(
        agent=name,
        things=task.things,
        rules=tuple(rules),
        seed=seed,
        offered=False,
        before=Trial.of("The agent", before),
        has_autopilot=task.autopilot is not None,
        view=task.view or ("step", "return so far"),
        paths=(paths(before),),
        seconds=clock.elapsed,
    )
    if before.failed.sum() < FEWEST_FAILURES:
        return Mended(found)

    unpatched = play(task, agent, trials.tolist(), exact=True, keep=True)
    frontier, patches = [Trial.of("The agent", unpatched)], []
    for title, patch in _patches(Patch.idle(unpatched, rulebook), agent, unpatched, rng, clock):
        played = play(task, agent, trials.tolist(), patch, exact=True, keep=True)
        frontier.append(Trial.of(title, played))
        # Where there is a model, its many episodes tell apart patches that seldom fail.
        more = play(task, agent, range(count), patch).failed if task.model else played.failed
        failed = np.concatenate([played.failed, more])
        patches.append((_cost(frontier[-1], failed, frontier[0], task), patch, played, title))
    _, patch, patched, title = min(patches, key=lambda entry: entry[0])

    clock.tell(STAGES[-1].until, f"Testing the patch on new {task.things}")
    after = play(task, agent, before.seeds, _running(onnx := patch.to_onnx()), exact=True, keep=True)
    update = {
        "after": Trial.of(title, after),
        "frontier": tuple(frontier),
        "uses_td3": patch.actor is not None,
    }
    found = found.model_copy(
        update=update | {"paths": (*found.paths, paths(after)), "seconds": clock.elapsed}
    )
    if not fails_less(after.failed, before.failed):
        return Mended(found)

    rounds = clock.rounds(MOST_RULES, 0.9, "Summarising it in rules")
    summary = summarise(patch, agent, patched, 15 * count if task.model else count // 2, rng, rounds)
    if summary:
        played = play(task, agent, before.seeds, ruled(patch, (*rules, *summary)), exact=True, keep=True)
        if fails_less(played.failed, before.failed):
            found = found.model_copy(
                update={"summary_rules": summary, "with_summary_rules": Trial.of("Rules", played)}
            )
    return Mended(found.model_copy(update={"offered": True, "seconds": clock.elapsed}), onnx, after)


def _patches(
    idle: Patch, agent: Actor, unpatched: Played, rng: np.random.Generator, clock: Clock
) -> Iterator[tuple[str, Patch]]:
    """TD3's own, and then the search's. That starts from TD3's only if it fails clearly less than none."""
    from otherwise.engine.repairing.learning import ROUNDS, learn

    def priced(stage: Stage, played: Played) -> float:
        stakes = max(unpatched.failed.mean(), 0.2)  # an agent that seldom fails has less to pay with
        return stage.price * stakes / max(played.yardstick(), 0.05 * task.full_throttle)

    task, played = idle.task, unpatched
    price, rounds = priced(STAGES[0], played), clock.rounds(ROUNDS, TD3_UNTIL, "Training TD3")
    yield "TD3 alone", (learnt := learn(idle, agent, price / played.lengths.mean(), rng, rounds))
    seeds = rng.integers(2**31, size=len(unpatched.seeds)).tolist()
    with_td3, without = (play(task, agent, seeds, own).failed for own in (learnt, idle))
    start = learnt if fails_less(with_td3, without) else idle
    generation = (STAGES[-1].until - TD3_UNTIL) * clock.seconds / sum(stage.generations for stage in STAGES)
    search = Search(start, agent, rng, generation)
    for stage in STAGES:
        if played.change < stage.only_over * played.yardstick():
            break
        rounds = clock.rounds(stage.generations, stage.until, f"Searching for a {stage.name.lower()} patch")
        yield stage.name, (patch := search.run(priced(stage, played), stage.spreads, rounds))
        played = play(task, agent, seeds[:FEWEST_EPISODES], patch, keep=True)


def _cost(trial: Trial, failed: Mask, agent: Trial, task: Task) -> float:
    """The share of failures left, and something for the change: never so much that doing nothing wins."""
    excess = max(trial.change_ratio - MOST_RATIO, 0) if task.autopilot else 0
    dearness = MOST_PRICE * np.tanh((0.15 * trial.change_ratio + 3 * excess) / MOST_PRICE)
    return failed.mean() / max(agent.rate.share, 0.05) + dearness


def _running(onnx: bytes) -> Mend:
    """What is tested is the file itself."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
    return lambda rows, seen, own: session.run(None, {"observation": seen.astype(np.float32), "action": own})[
        0
    ]
