"""`otherwise train`."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from otherwise import engine
from otherwise.engine.cli.explain import AgentFile, Rules, Settings, parse_settings
from otherwise.engine.cli.inspect import Actions, DayFirst, Env, Signals
from otherwise.engine.cli.output import AsJson, say_left_out, show
from otherwise.engine.errors import InputError
from otherwise.engine.worlds import WORLDS


def train(
    world: Annotated[str, typer.Argument(metavar="WORLD", help=f"{' or '.join(WORLDS)}.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the policy in.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Your own episodes.")
    ] = None,
    subjects: Annotated[
        list[str] | None, typer.Option("--subject", help="A virtual patient or a gravity. Repeatable.")
    ] = None,
    rules: Rules = None,
    seed: int = 0,
    rounds: Annotated[int | None, typer.Option(help="How many windows to practise on.")] = None,
    paper: Annotated[bool, typer.Option("--paper", help="The paper's settings in place of ours.")] = False,
    agent: AgentFile = None,
    env: Env = None,
    signals: Signals = "",
    actions: Actions = "",
    settings: Settings = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Train a counterfactual policy with TD3, on simulated episodes or on your own."""
    from rich.console import Console
    from rich.progress import Progress

    from otherwise.engine.counterfactual.recipe import PAPER_RECIPE
    from otherwise.engine.counterfactual.sampler import usual_recipe
    from otherwise.engine.readers import episodes_of
    from otherwise.engine.validation import checked
    from otherwise.engine.world import world_class

    chosen = {"seed": seed, "subjects": subjects, "rules": rules, "rounds": rounds}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    base = PAPER_RECIPE.model_dump() if paper else usual_recipe(world)
    typed = checked(world_class(world).Settings, parse_settings(settings)).model_dump(exclude_unset=True)
    recipe = checked(engine.Recipe, base | chosen | {"settings": base.get("settings", {}) | typed})
    made = engine.Environment(env, signals, actions)
    episodes = (
        episodes_of(engine.people_in(files, day_first=day_first, env=made), say_left_out) if files else ()
    )
    pilot = engine.load_agent(agent, world) if agent else None
    _check_writable(out)
    start = time.perf_counter()
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(f"Training the {world} policy", total=recipe.rounds)
        policy = engine.train(
            world, recipe, episodes, pilot, lambda done, _: bar.update(task, completed=done)
        )
    policy.save(out)
    seconds = time.perf_counter() - start
    result = {"world": world, "out": str(out), "seconds": seconds, "training": policy.training}
    show(result, f"Saved the policy in {out}, after {seconds:.0f} s.", as_json)


def _check_writable(folder: Path) -> None:
    """Before the training, which would otherwise be lost at its end."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot hold a policy: {error.strerror}.") from None
