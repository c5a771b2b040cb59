"""`otherwise explain`, `whatif` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from otherwise import engine
from otherwise.engine.cli.inspect import DayFirst, Files
from otherwise.engine.cli.output import AsJson, show
from otherwise.engine.cli.reading import read_episode
from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically
from otherwise.engine.question import Window

if TYPE_CHECKING:
    from otherwise.engine.explanation import Explanation

WindowText = Annotated[
    str | None, typer.Option("--window", metavar="A:B", help="Steps A up to but not including B may change.")
]
Rules = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="TEXT", help='Such as "glucose < 100 -> 0 U/h". Repeatable.'),
]
Weight = Annotated[float | None, typer.Option(metavar="KG", help="Body weight, which guides a twin's fit.")]
AgentFile = Annotated[Path | None, typer.Option(metavar="FILE", help='The agent that "-> policy" follows.')]
PolicyFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="A policy from `otherwise train`.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Another goal, body or limit, such as max_bolus_u=10."),
]
Save = Annotated[
    Path | None, typer.Option(metavar="OUT.json", help="Save the explanation, to reopen or verify.")
]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a self-contained report.")]


def explain(
    files: Files,
    window: WindowText = None,
    rules: Rules = None,
    policy_only: Annotated[bool, typer.Option("--policy-only", help="Skip the refinement.")] = False,
    max_distance: Annotated[float | None, typer.Option(metavar="D", help="The best gain within D.")] = None,
    max_edits: Annotated[int | None, typer.Option(metavar="N", help="At most N separate edits.")] = None,
    rescue: Annotated[bool, typer.Option("--rescue", help="Turn a lander's crash into a landing.")] = False,
    episode: Annotated[int, typer.Option(metavar="N", help="Which of the file's episodes, from 0.")] = 0,
    weight: Weight = None,
    policy: PolicyFolder = None,
    agent: AgentFile = None,
    settings: Settings = None,
    save: Save = None,
    report: Report = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Find the smallest change of actions that would have gone better."""
    _spare(files, save, report)
    steps, (chosen, count) = _window(window), read_episode(files, day_first, weight, episode)
    pilot = engine.load_agent(agent, chosen.world) if agent else None
    shared: dict[str, Any] = {"rules": rules or (), "agent": pilot, "max_distance": max_distance}
    if not rescue:
        actor = engine.load_policy(policy) if policy else None
        asked: dict[str, Any] = {"max_edits": max_edits, "policy_only": policy_only, "policy": actor}
        explanation = engine.explain(
            chosen, steps, **shared, **asked, **parse_settings(settings, chosen.world)
        )
    elif steps or policy_only or max_edits or policy:
        raise InputError("--rescue searches the whole flight: it takes no --window, --max-edits or --policy.")
    else:
        explanation = engine.rescue(chosen, **shared, **parse_settings(settings, chosen.world))
    which = f"This is episode {episode} of 0 to {count - 1}; --episode chooses another."
    _deliver(explanation, save, report, as_json, *[which] * (count > 1))


def whatif(
    files: Files,
    window: WindowText = None,
    scale_bolus: Annotated[float, typer.Option(metavar="F", help="Multiply the window's boluses.")] = 1,
    shift_bolus: Annotated[float, typer.Option(metavar="MIN", help="Move them; negative is earlier.")] = 0,
    scale_basal: Annotated[float, typer.Option(metavar="F", help="Multiply the window's basal.")] = 1,
    weight: Weight = None,
    settings: Settings = None,
    save: Save = None,
    report: Report = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Replay your own change to the insulin, good or bad. The window is by default the whole recording."""
    _spare(files, save, report)
    steps, (chosen, _) = _window(window), read_episode(files, day_first, weight)
    explanation = engine.whatif(
        chosen,
        steps,
        scale_bolus=scale_bolus,
        shift_bolus_min=shift_bolus,
        scale_basal=scale_basal,
        **parse_settings(settings, chosen.world),
    )
    _deliver(explanation, save, report, as_json)


def verify(file: Annotated[Path, typer.Argument(metavar="OUT.json")], as_json: AsJson = False) -> None:
    """Replay a saved explanation in stock simglucose or Gymnasium, and show the largest difference."""
    difference = engine.verify(engine.reopen(file))
    text = f"The largest difference from the stock simulator is {difference:.3g}."
    show({"largest_difference": difference}, text, as_json)


def parse_settings(texts: list[str] | None, world: str) -> dict:
    from otherwise.engine.worlds import world_class
    from otherwise.engine.worlds.settings import checked

    if malformed := [text for text in texts or () if "=" not in text]:
        raise InputError(f'--set "{malformed[0]}": write it as NAME=VALUE.')
    typed = dict(text.split("=", 1) for text in texts or ())
    return checked(world_class(world).Settings, typed).model_dump(exclude_unset=True)


def _window(text: str | None) -> Window | None:
    if text is None:
        return None
    try:
        start, stop = map(int, text.split(":"))
    except ValueError:
        raise InputError(f'--window "{text}": write two step numbers as A:B, such as 160:180.') from None
    return start, stop


def _spare(inputs: list[Path], *outputs: Path | None) -> None:
    taken = {path.resolve() for path in inputs}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise InputError(f"{output}: is also an input or another output; choose another name.")
        taken.add(output.resolve())


def _deliver(
    explanation: "Explanation", save: Path | None, report: Path | None, as_json: bool, *lines: str
) -> None:
    from otherwise.engine.cli.telling import told

    if save:
        engine.save(explanation, save)
    if report:
        write_atomically(report, engine.report(explanation).encode())
    show(explanation.to_json(), "\n".join([*told(explanation), *lines]), as_json)
