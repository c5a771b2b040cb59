"""`otherwise explain`, `whatif` and `verify`."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from otherwise import engine
from otherwise.engine.cli.inspect import Actions, DayFirst, Env, Files, Signals
from otherwise.engine.cli.output import AsJson, show
from otherwise.engine.cli.reading import read_episode
from otherwise.engine.errors import InputError
from otherwise.engine.files import check_replaceable, write_atomically
from otherwise.engine.worlds import world_named

if TYPE_CHECKING:
    from otherwise.engine.explanation import Explanation

WindowText = Annotated[
    str | None, typer.Option("--window", metavar="A:B", help="Steps A up to but not including B may change.")
]
Rules = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="TEXT", help='Such as "glucose < 100 -> 0 U/h". Repeatable.'),
]
Number = Annotated[int, typer.Option(metavar="N", help="Which of the file's episodes, from 0.")]
Changes = Annotated[
    list[str] | None,
    typer.Option(metavar="PART=X", help="For one part of the action, through the window. Repeatable."),
]
Weight = Annotated[float | None, typer.Option(metavar="KG", help="Body weight, which guides a twin's fit.")]
AgentFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your agent: Stable-Baselines3, ONNX or FILE.py:NAME.")
]
Statistics = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The agent's obs_mean and obs_var, as .npz or .json.")
]
After = Annotated[str | None, typer.Option(metavar="WHO", help="Who goes on after the window.")]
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
    episode: Number = 0,
    weight: Weight = None,
    policy: PolicyFolder = None,
    agent: AgentFile = None,
    normalisation: Statistics = None,
    after: After = None,
    env: Env = None,
    signals: Signals = "",
    actions: Actions = "",
    settings: Settings = None,
    save: Save = None,
    report: Report = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Find the smallest change of actions that would have gone better."""
    spare(files, {"explanation": save, "report": report})
    if rescue and (window or policy_only or max_edits or policy):
        raise InputError("--rescue searches the whole flight: it takes no --window, --max-edits or --policy.")
    made = engine.Environment(env, signals, actions)
    steps, (recording, count) = _window(window), read_episode(files, day_first, weight, episode, made)
    question: dict[str, Any] = {"kind": "rescue" if rescue else "explain", "after": after}
    question |= {"max_distance": max_distance, "max_edits": max_edits, "policy_only": policy_only}
    question["settings"] = parse_settings(settings)
    own = agent and engine.load_agent(agent, normalisation=normalisation)
    explanation = engine.explain(recording, steps, rules or (), agent=own, policy=policy, **question)
    _deliver(explanation, save, report, as_json, *_which(explanation.episode.name, episode, count))


def _which(name: str, number: int, count: int) -> list[str]:
    said = f"This is episode {number} of 0 to {count - 1}, from {name}; --episode chooses another."
    return [said] * (count > 1)


def whatif(
    files: Files,
    window: WindowText = None,
    scale_bolus: Annotated[float, typer.Option(metavar="F", help="Multiply the window's boluses.")] = 1,
    shift_bolus: Annotated[float, typer.Option(metavar="MIN", help="Move them; negative is earlier.")] = 0,
    scale_basal: Annotated[float, typer.Option(metavar="F", help="Multiply the window's basal.")] = 1,
    hold: Changes = None,
    scale: Changes = None,
    episode: Number = 0,
    rules: Rules = None,
    agent: AgentFile = None,
    normalisation: Statistics = None,
    after: After = None,
    weight: Weight = None,
    env: Env = None,
    signals: Signals = "",
    actions: Actions = "",
    settings: Settings = None,
    save: Save = None,
    report: Report = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Replay your own change, good or bad. The window is by default the whole recording."""
    spare(files, {"explanation": save, "report": report})
    made = engine.Environment(env, signals, actions)
    steps, (recording, count) = _window(window), read_episode(files, day_first, weight, episode, made)
    question: dict[str, Any] = {"rules": rules or (), "after": after, "settings": parse_settings(settings)}
    question["agent"] = agent and engine.load_agent(agent, normalisation=normalisation)
    if not (hold or scale):
        doses: dict[str, Any] = {
            "scale_bolus": scale_bolus,
            "shift_bolus_min": shift_bolus,
            "scale_basal": scale_basal,
        }
        explanation = engine.whatif(recording, steps, **doses, **question)
    elif (scale_bolus, shift_bolus, scale_basal) != (1, 0, 1):
        raise InputError("--hold and --scale do not go with --scale-bolus, --shift-bolus or --scale-basal.")
    else:
        start, stop = steps or (0, recording.episode().acted_steps)
        edits = [
            {"part": part, "start": start, "stop": stop, field: number}
            for option, field, texts in (("--hold", "value", hold), ("--scale", "scale", scale))
            for part, number in parse_settings(texts, option).items()
        ]
        explanation = engine.explain(recording, steps, kind="whatif", edits=edits, **question)
    _deliver(explanation, save, report, as_json, *_which(explanation.episode.name, episode, count))


def verify(
    file: Annotated[Path, typer.Argument(metavar="OUT.json")], env: Env = None, as_json: AsJson = False
) -> None:
    """Replay a saved explanation in the stock simulator. A file that differs from it exits 1."""
    from otherwise.engine.showing import verdict

    difference, passed = verdict(engine.reopen(file, env))
    if math.isfinite(difference):
        text = f"The largest difference from the stock simulator is {difference:.3g}."
    else:
        text = "A value is missing where the stock simulator has one."
    result = {"largest_difference": difference if math.isfinite(difference) else None, "passed": passed}
    show(result, f"{'Passed' if passed else 'FAILED'}. {text}", as_json)
    raise typer.Exit(int(not passed))


def parse_settings(texts: list[str] | None, option: str = "--set") -> dict[str, str]:
    if malformed := [text for text in texts or () if "=" not in text]:
        raise InputError(f'{option} "{malformed[0]}": write it as NAME=VALUE.')
    return dict(text.split("=", 1) for text in texts or ())


def _window(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    try:
        start, stop = map(int, text.split(":"))
    except ValueError:
        raise InputError(f'--window "{text}": write two step numbers as A:B, such as 160:180.') from None
    return start, stop


def spare(inputs: list[Path], outputs: dict[str, Path | None]) -> None:
    taken = set(map(os.path.realpath, inputs))
    for kind, output in outputs.items():
        if output:
            if os.path.realpath(output) in taken:
                raise InputError(f"{output}: is also an input or another output; choose another name.")
            taken.add(os.path.realpath(output))
            check_replaceable(output, kind)


def _deliver(
    explanation: "Explanation", save: Path | None, report: Path | None, as_json: bool, *more: str
) -> None:
    if save:
        engine.save(explanation, save)
    if report:
        write_atomically(report, engine.report(explanation).encode())
    words = world_named(explanation.world).words
    start, stop = explanation.window
    answer = explanation.answer
    ruled = {*answer.governed, *(conflict.overruled for conflict in answer.conflicts)}
    idle = [rule for number, rule in enumerate(explanation.question.rules) if ruled and number not in ruled]
    lines = [text for text, _ in words.lines(explanation)] + words.footnotes(explanation)
    lines.append(f"Steps {start}:{stop}, gain {explanation.gain:.3g}, distance {explanation.distance:.3g}.")
    lines += [f'The rule "{rule}" never acts here.' for rule in idle]
    show(explanation.to_json() if as_json else {}, "\n".join([*lines, *more]), as_json)
