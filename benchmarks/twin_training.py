"""Trains the twin's estimator on people of the virtual clinic whom no benchmark sees.

python benchmarks/twin_training.py [--people N] [--workers N]

Sorensen's physiology and the zone MPC are left out, so that the clinic can report on them apart.
"""

from contextlib import suppress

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
from otherwise.engine.worlds.glucose.twin.estimator import WEIGHTS, Told, forward, outline
from otherwise.engine.worlds.glucose.twin.evidence import evidence
from otherwise.engine.worlds.glucose.twin.log import Log, read_log

MODELS = {Model.PADOVA: 0.32, Model.HOVORKA: 0.28, Model.KANDERIAN: 0.12, Model.ASSORTED: 0.28}
DEVICES = {Device.PENS: 0.27, Device.PUMP: 0.23, Device.SUSPENDING: 0.05}
DEVICES |= {Device.PROJECTING: 0.23, Device.PID: 0.12, Device.MICROBOLUS: 0.1}
DAYS = {1: 0.04, 2: 0.04, 3: 0.04, 5: 0.08, 7: 0.08, 10: 0.12, 14: 0.6}
CHILDREN, SENSITIVE, VARIED = 0.22, 0.12, 0.7
MOMENTS, BATCH, EPOCHS, CHECKED = 80, 96, 20, 2000  # the last are kept out, to set the spreads
WORTH = (3, 1, 1, 1, 0.3, 1, 0.3, 0.2, 0.2, 0.1, 0.3)  # of each thing told, in the loss

Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # moments, the overall figures, and the truth


def truth(life: Life, log: Log, rng: np.random.Generator) -> np.ndarray:
    """What is `Told`. The effects are those of the body alone, with nobody reacting."""
    plan, glucose, meals = life.unreacting(), life.record["glucose"], life.diary.meals

    def effect(step: int, part: str, amount: float) -> np.ndarray:
        plan[part][step] += amount
        lived = life.otherwise(plan, step, step + 8 * HOUR + 1)["glucose"]
        plan[part][step] -= amount
        return (lived - glucose[step : step + 8 * HOUR + 1])[1:] / amount

    meals = meals[(meals["step"] >= LEAD) & (meals["step"] < life.logged.stop)]
    large = rng.permutation(meals["step"][meals["eaten_g"] >= np.percentile(meals["eaten_g"], 35)])[:12]
    drops = -np.array([effect(step, "bolus", log.daily_insulin_u / 100) for step in large])
    outlines = outline(drops / log.rule_mgdl_per_u, STEP_MIN)
    lowest = LEAD + np.argsort(glucose[life.logged])[[0, 10, 30]]
    rises, r = np.mean([effect(step, "treatment", 15.0) for step in lowest], axis=0), life.person.responses
    body = [*outlines.mean(axis=0), np.log(rises.max() / 3), np.log(outlines[:, 0].std() + 0.05)]
    treats = [r.treat_chance > 0, (r.treat_mgdl - 68) / 10, np.log(r.treat_g / 15), r.treat_chance or 1]
    return np.array(
        [*body, *treats, np.log(r.treat_wait_min / 30), np.log(rises[:HOUR].mean() / rises.max())]
    )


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
        return seen.moments.astype(np.float16), seen.overall, truth(life, log, rng)
    return None


def train(examples: list[Example]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    rng, examples = np.random.default_rng(0), [e for e in examples if np.isfinite(e[2]).all()]
    moments = torch.zeros(len(examples), MOMENTS, examples[0][0].shape[1], dtype=torch.float16)
    counts = torch.tensor([min(len(e[0]), MOMENTS) for e in examples])
    for own, (seen, *_) in zip(moments, examples, strict=True):
        own[: len(seen)] = torch.from_numpy(rng.permutation(seen)[:MOMENTS])
    overall, told = (
        torch.tensor(np.array([e[part] for e in examples]), dtype=torch.float32) for part in (1, 2)
    )
    present = (torch.arange(MOMENTS) < counts[:, None]).float()[..., None]
    fixed = {"usual": overall.mean(0), "centre": told.mean(0), "scale": told.std(0)}
    told, weights = (told - fixed["centre"]) / fixed["scale"], _fresh(moments.shape[2], overall.shape[1])

    def misses(rows: torch.Tensor, shaken: float) -> tuple[torch.Tensor, torch.Tensor]:
        kept = present[rows, : counts[rows].max()]
        kept = kept * (torch.rand(kept.shape) >= 2 * shaken).index_fill(1, torch.tensor(0), True)
        figures = overall[rows] + shaken * torch.randn(len(rows), overall.shape[1])
        seen = moments[rows, : kept.shape[1]].float()
        means, spreads = forward(weights | fixed, seen, kept, figures, torch.nn.functional.silu)
        spreads = spreads * (torch.arange(len(Told)) != Told.TREATS)  # a yes or no has no spread of its own
        return (told[rows] - means) / spreads.exp(), spreads

    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1, fused=True)
    batches = (len(examples) - CHECKED) // BATCH + 1
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, EPOCHS * batches, pct_start=0.1)
    for _ in range(EPOCHS):
        alike = (CHECKED + torch.argsort(counts[CHECKED:] + 25 * torch.rand(len(counts) - CHECKED))).split(
            BATCH
        )
        for batch in torch.randperm(len(alike)):
            missed, spreads = misses(alike[batch], 0.05)
            optimiser.zero_grad()
            ((missed**2 / 2 + spreads) * torch.tensor(WORTH)).mean().backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        missed, spreads = misses(torch.arange(CHECKED), 0)
        weights["spread bias"] += missed.std(0).log()
        print("Misses:", (missed * spreads.exp() * fixed["scale"]).std(0).numpy().round(3))
        fixed["correlation"] = missed.T.corrcoef()
    return {name: array.detach().numpy().astype(np.float16) for name, array in (weights | fixed).items()}


def _fresh(moment: int, overall: int) -> dict[str, torch.Tensor]:
    shapes = {"moment": (moment, 96), "context": (moment, 96), "pooled": (96, 64), "from moments": (64, 192)}
    shapes |= {"from usual": (moment, 192), "from overall": (overall, 192), "hidden": (192, 128)}
    shapes |= {"mean": (128, len(Told)), "spread": (128, len(Told)), "shortcut": (overall, len(Told))}
    weights = {name: torch.randn(shape) / (4 * shape[0]) ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name} bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    return {name: array.requires_grad_() for name, array in weights.items()}


def main(people: int = 37_500, workers: int = 1) -> None:
    with worker_pool(workers) as pool:
        examples = list(filter(None, pool.map(example, range(people), chunksize=100)))
    safetensors.numpy.save_file(train(examples), WEIGHTS)


if __name__ == "__main__":
    typer.run(main)
