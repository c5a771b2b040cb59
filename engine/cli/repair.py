"""`otherwise repair`."""

from pathlib import Path
from typing import Annotated

import typer

from otherwise import engine
from otherwise.engine.cli.explain import Rules, Settings, Statistics, parse_settings
from otherwise.engine.cli.inspect import Actions, Env, Files, Signals
from otherwise.engine.cli.output import AsJson, show


def repair(
    files: Files,
    agent: Annotated[Path, typer.Option(metavar="FILE", help="Stable-Baselines3, ONNX or FILE.py:NAME.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the patch and its episodes.")],
    rules: Rules = None,
    normalisation: Statistics = None,
    settings: Settings = None,
    env: Env = None,
    signals: Signals = "",
    actions: Actions = "",
    seed: int = 0,
    seconds: Annotated[float, typer.Option(help="About the longest that it may take.")] = 160,
    as_json: AsJson = False,
) -> None:
    """Train a small patch that mends the agent that made these recordings."""
    from rich.console import Console
    from rich.progress import Progress

    recording = engine.load(*files, env=engine.Environment(env, signals, actions))
    own = engine.load_agent(agent, normalisation=normalisation)
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Starting", total=1)

        def progress(share: float, doing: str) -> None:
            bar.update(task, completed=share, description=doing)

        found = engine.repair(
            recording, own, out, rules or (), seed, seconds, progress, **parse_settings(settings)
        )
        progress(1, "Done")
    lines = [found.headline, *found.details, *(f"  {rule}" for rule in found.summary_rules)]
    lines += [f"The patch and its {found.things} are in {out}."] * found.offered
    show(found.to_json(), "\n".join(lines), as_json)
