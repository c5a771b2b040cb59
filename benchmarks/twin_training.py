"""Trains the twin's estimator on people of the virtual clinic whom no benchmark sees.

python benchmarks/twin_training.py [--people N] [--workers N]

Sorensen's physiology and the zone MPC are left out, so that the clinic can report on them apart.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
import typer
from clinic.diary import HOUR, STEP_MIN
from clinic.people import CAN_BE_SENSITIVE, LEAD, Life, draw_person
from clinic.physiology import Model
from clinic.pumps import Device

from otherwise.engine.errors import Unanswerable
from otherwise.engine.workers import worker_pool
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN, WEIGHTS, Told, forward
from otherwise.engine.worlds.glucose.twin.evidence import evidence
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, Log, read_log
from otherwise.engine.worlds.glucose.twin.minimal import (
    CLEARANCE,
    FURTHEST,
    KIDNEY_MGDL,
    SENSING,
    USUAL,
    Make,
    actions,
)

MODELS = {Model.PADOVA: 0.2, Model.HOVORKA: 0.16, Model.KANDERIAN: 0.07, Model.ASSORTED: 0.57}
DEVICES = {Device.PENS: 0.27, Device.PUMP: 0.23, Device.SUSPENDING: 0.05}
DEVICES |= {Device.PROJECTING: 0.23, Device.PID: 0.12, Device.MICROBOLUS: 0.1}
DAYS = {1: 0.04, 2: 0.04, 3: 0.04, 5: 0.08, 7: 0.08, 10: 0.12, 14: 0.6}
CHILDREN, SENSITIVE, VARIED = 0.22, 0.12, 0.7
MOMENTS, BATCH, EPOCHS, CHECKED = 80, 96, 36, 2000  # the last are kept out, to set the spreads
WORTH, EFFECTS_WORTH = (1.0, 1, 0.3, 0.2, 0.2, 0.1), 12  # in the loss: each thing told, and a body's effects
PLAINNESS = 0.001  # the pull on what no effect can tell
GRID_MIN, BEFORE, AFTER = 15, 24, 48  # a trial's points: of insulin before it, and of everything after
TRIALS, TRIALS_A_STEP = (8, 3, 2), (3, 1, 1)  # of each person: at meals, at any time, and of a snack
SNACK_G = 15.0
INSULIN, MORE_INSULIN, GLUCOSE, EFFECT = range(4)


class Example(NamedTuple):
    moments: np.ndarray
    overall: np.ndarray
    facts: np.ndarray
    trials: np.ndarray  # trials x series x points


def trials(life: Life, log: Log, rng: np.random.Generator) -> np.ndarray:
    """Changes and their true effects with nobody reacting. Insulin is counted in its mean rate."""
    plain, glucose, size = life.unreacting(), life.record["glucose"], GRID_MIN // STEP_MIN

    def insulin(plan: np.ndarray) -> np.ndarray:
        u_per_min = plan["basal"] / 60 + plan["bolus"] / STEP_MIN + plan["long_acting_u_per_min"]
        return u_per_min.reshape(-1, size).mean(axis=1) * DAY_MIN / log.daily_insulin_u

    def trial(step: int, part: str, change: np.ndarray) -> np.ndarray:
        # Each point stands for the steps on either side of it.
        span = slice(step - BEFORE * size - 1, step + AFTER * size - 1)
        before, kept = insulin(plain[span]), plain[part][step : step + len(change)].copy()
        plain[part][step : step + len(change)] += change
        lived, after = life.otherwise(plain, step, span.stop)["glucose"], insulin(plain[span])
        plain[part][step : step + len(change)] = kept
        effect = np.append(np.zeros(BEFORE), (lived - glucose[step : span.stop])[::size])
        return np.array([before, after - before, glucose[span][1::size], effect])

    def at_any_time(step: int) -> np.ndarray:
        if life.therapy.long_acting_u or rng.random() < 0.5:
            return trial(step, "bolus", np.array([log.daily_insulin_u * rng.uniform(0.01, 0.04)]))
        return trial(step, "basal", 0.01 - 0.5 * plain["basal"][step : step + rng.integers(HOUR, 6 * HOUR)])

    units = (life.record["bolus_u"] * (life.plan["meal_u"] > 0))[life.logged]
    meals = LEAD + np.flatnonzero(units >= np.percentile(units[units > 0], 25))
    changes = rng.choice([-0.7, -0.3, -0.3, 0.3, 0.3, 0.5], TRIALS[0])
    found = [
        trial(step, "bolus", change * plain["bolus"][[step]])
        for step, change in zip(np.resize(rng.permutation(meals), TRIALS[0]), changes, strict=True)
    ]
    found += [at_any_time(step) for step in rng.integers(LEAD, life.logged.stop, TRIALS[1])]
    lowest = LEAD + np.argsort(glucose[life.logged])[[5, 40]]
    return np.array(found + [trial(step, "treatment", np.array([SNACK_G])) for step in lowest])


def facts(life: Life, tried: np.ndarray) -> np.ndarray:
    meals, r = tried[: TRIALS[0]], life.person.responses
    by_rule = meals[:, MORE_INSULIN].sum(axis=1) * GRID_MIN * 1800 / DAY_MIN
    drops = meals[:, EFFECT, BEFORE:][:, : ACTION_MIN // GRID_MIN] / by_rule[:, None]
    treats = [r.treat_chance > 0, (r.treat_mgdl - 68) / 10, np.log(r.treat_g / 15), r.treat_chance or 1]
    return np.array([np.log(np.mean(drops**2, axis=1)).mean() / 2, *treats, np.log(r.treat_wait_min / 30)])


def example(seed: int) -> Example | None:
    rng = np.random.default_rng([seed, 7])
    model, device = (
        list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))] for kinds in (MODELS, DEVICES)
    )
    child, sensitive = rng.random() < CHILDREN, model in CAN_BE_SENSITIVE and rng.random() < SENSITIVE
    person = draw_person(rng, model, device, child, sensitive, rng.random() < VARIED)
    life = person.live(rng.choice(list(DAYS), p=list(DAYS.values())), rng.integers(2**40, 2**41))
    with suppress(Unanswerable, IndexError):  # a day with no bolus, or with no meal
        log = read_log(life.episode())
        seen = evidence(log, slice(log.first, log.last))
        tried = trials(life, log, rng)
        return Example(
            seen.moments.astype(np.float16), seen.overall, facts(life, tried), tried.astype(np.float16)
        )
    return None


def effects(makes: torch.Tensor, tried: torch.Tensor, snacks: torch.Tensor) -> torch.Tensor:
    """people x bodies x trials x points: what `minimal`'s equation makes of each trial, from its start on.

    The difference that a change makes obeys a linear equation, which is solved in closed form.
    """
    made = (makes.clamp(-FURTHEST, FURTHEST).exp() * torch.tensor(USUAL).float()).movedim(-1, 0)
    made, points = made[..., None, None], 2 * AFTER
    s = 2j * torch.pi * torch.fft.rfftfreq(points, GRID_MIN)

    def stage(rate: torch.Tensor | float) -> torch.Tensor:
        return rate / (rate + s)

    def through(series: torch.Tensor, response: torch.Tensor) -> torch.Tensor:
        seen = response * stage(SENSING) * torch.exp(-s * STEP_MIN / 2)  # a dose lies in mid step
        return torch.fft.irfft(torch.fft.rfft(series, points) * seen)[..., BEFORE : BEFORE + AFTER]

    insulin, more, glucose = (tried[:, None, :, series] for series in (INSULIN, MORE_INSULIN, GLUCOSE))
    glucose, usual = glucose[..., BEFORE:], insulin[..., :BEFORE].median(-1, keepdim=True).values
    direct, absorption = made[Make.DIRECT], made[Make.ABSORPTION]
    blood = (direct + absorption * stage(absorption)) / (direct + absorption + s) * stage(CLEARANCE)
    uptake, liver = actions(made[Make.POWER], made[Make.ODDS])
    muscle = blood * stage(made[Make.MUSCLE_RATE])
    bite = (torch.arange(BEFORE + 1) == BEFORE) * SNACK_G / GRID_MIN
    push = snacks * through(bite, made[Make.RISE] * stage(1 / made[Make.PEAK_MIN]) ** 2)
    push = push - glucose * through(more, uptake * muscle)
    push = push - through(more, liver * blood * stage(made[Make.LIVER_RATE]) ** 2)
    rates = made[Make.EFFECTIVENESS] + uptake * (usual + through(insulin + more - usual, muscle))
    rates = rates + made[Make.EXCRETION] * torch.sigmoid((glucose - KIDNEY_MGDL) / 8)

    def integral(series: torch.Tensor) -> torch.Tensor:
        return GRID_MIN * (series.cumsum(-1) - series / 2)

    growth = integral(rates.clamp(max=0.08)).exp()
    return integral(push * growth) / growth * made[Make.STRENGTH]


def energy(means: torch.Tensor, spreads: torch.Tensor, tried: torch.Tensor) -> torch.Tensor:
    """The mean body's miss, and the energy score of two drawn ones (Gneiting and Raftery, 2007)."""
    firsts = np.cumsum([0, *TRIALS])
    kinds = zip(firsts, TRIALS, TRIALS_A_STEP, strict=False)
    chosen = torch.cat([first + torch.randperm(count)[:taken] for first, count, taken in kinds])
    tried, draws = tried[:, chosen].float(), torch.randn(len(means), 3, len(Make))
    draws[:, 0], means = 0, means * (torch.arange(len(Make)) != Make.STRENGTH)
    found = effects(means[:, None] + spreads[:, None] * draws, tried, (chosen >= firsts[2])[:, None])
    (best, one, other), true = found.unbind(1), tried[:, :, EFFECT, BEFORE:]
    heed = torch.where(torch.arange(AFTER) * GRID_MIN <= ACTION_MIN, 1, 0.6)

    def size(series: torch.Tensor) -> torch.Tensor:
        return ((series * heed).square().sum(-1) + 0.1).sqrt()

    score = size(best - true) + size(one - true) + size(other - true) - size(one - other)
    return (score / (size(best).detach() + 0.1 * size(true))).mean()


def train(examples: list[Example]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    rng, examples = np.random.default_rng(0), [e for e in examples if np.isfinite(e.facts).all()]
    moments = torch.zeros(len(examples), MOMENTS, examples[0].moments.shape[1], dtype=torch.float16)
    counts = torch.tensor([min(len(e.moments), MOMENTS) for e in examples])
    for own, seen in zip(moments, examples, strict=True):
        own[: len(seen.moments)] = torch.from_numpy(rng.permutation(seen.moments)[:MOMENTS])
    overall, told, tried = (torch.tensor(np.array([e[part] for e in examples])) for part in (1, 2, 3))
    present, told = (torch.arange(MOMENTS) < counts[:, None]).float()[..., None], told.float()
    fixed = {"usual": overall.mean(0), "centre": torch.cat([told.mean(0), torch.zeros(len(Make))])}
    fixed["scale"] = torch.cat([told.std(0), torch.full((len(Make),), 0.5)])
    weights, parts = _fresh(moments.shape[2], overall.shape[1]), [len(Told), len(Make)]

    def judged(rows: torch.Tensor, shaken: float) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and each fact's miss in its spreads."""
        kept = present[rows, : counts[rows].max()]
        kept = kept * (torch.rand(kept.shape) >= 2 * shaken).index_fill(1, torch.tensor(0), True)
        figures = overall[rows] + shaken * torch.randn(len(rows), overall.shape[1])
        seen = moments[rows, : kept.shape[1]].float()
        means, spreads = forward(weights | fixed, seen, kept, figures, torch.nn.functional.silu)
        spreads = spreads * (torch.arange(sum(parts)) != Told.TREATS)  # a yes or no has no spread of its own
        means, makes = (fixed["centre"] + fixed["scale"] * means).split(parts, 1)
        spreads, doubts = (fixed["scale"] * spreads.exp()).split(parts, 1)
        missed = (told[rows] - means) / spreads
        loss = ((missed**2 / 2 + spreads.log()) @ torch.tensor(WORTH)).mean()
        plain = PLAINNESS * (makes.square() + (doubts / 0.25).log().square()).sum(1).mean()
        return loss + EFFECTS_WORTH * (energy(makes, doubts, tried[rows]) + plain), missed

    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1, fused=True)
    batches = (len(examples) - CHECKED) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, EPOCHS * batches, pct_start=0.1)
    for _ in range(EPOCHS):
        alike = CHECKED + torch.argsort(counts[CHECKED:] + 25 * torch.rand(len(counts) - CHECKED))
        for first in BATCH * rng.permutation(batches):
            optimiser.zero_grad()
            judged(alike[first : first + BATCH], 0.05)[0].backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        loss, missed = judged(torch.arange(CHECKED), 0)
        weights["spread bias"][: len(Told)] += missed.std(0).log()
        print(f"Loss on the people kept out: {loss:.3f}")
    return {name: array.detach().numpy().astype(np.float16) for name, array in (weights | fixed).items()}


def _fresh(moment: int, overall: int) -> dict[str, torch.Tensor]:
    shapes = {
        "moment": (moment, 128),
        "context": (moment, 128),
        "pooled": (128, 96),
        "from moments": (96, 192),
    }
    shapes |= {"from usual": (moment, 192), "from overall": (overall, 192), "hidden": (192, 128)}
    told = len(Told) + len(Make)
    shapes |= {"mean": (128, told), "spread": (128, told), "shortcut": (overall, told)}
    weights = {name: torch.randn(shape) / (4 * shape[0]) ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name} bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    return {name: array.requires_grad_() for name, array in weights.items()}


def main(people: int = 40_000, workers: int = 1) -> None:
    with worker_pool(workers) as pool:
        examples = list(filter(None, pool.map(example, range(people), chunksize=100)))
    safetensors.numpy.save_file(train(examples), WEIGHTS)


if __name__ == "__main__":
    typer.run(main)
