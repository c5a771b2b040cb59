"""`otherwise preferences`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from otherwise.engine.cli.inspect import DayFirst
from otherwise.engine.cli.output import AsJson, say_left_out, show
from otherwise.engine.errors import InputError


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, readable=False)


def preferences(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="PANEL",
            readable=False,
            help="A table of id,period,state,action,next_state; or files and folders of recordings.",
        ),
    ],
    problem: Annotated[
        Path | None, _option("NPZ", "Transitions and reward features. Else estimated.")
    ] = None,
    segments: Annotated[int | None, _option("K", "How many. Else suggested by held-out likelihood.")] = None,
    exit_action: Annotated[str | None, _option("ACTION", "Anchor this action's reward at zero.")] = None,
    absorbing_state: Annotated[str | None, _option("STATE", "Anchor this final state's at zero.")] = None,
    state_only: Annotated[
        bool, typer.Option("--state-only", help="Rewards depend on the state alone.")
    ] = False,
    polish: Annotated[bool, typer.Option(help="Maximum likelihood; or, with --no-polish, AIRL.")] = True,
    bootstrap: Annotated[int, _option("DRAWS", "Add 95% intervals from this many refits.")] = 0,
    shift: Annotated[tuple[str, float] | None, _option("ACTION AMOUNT", "Type A: shift a payoff.")] = None,
    misfire: Annotated[
        tuple[str, str, float] | None,
        _option("ACTION INSTEAD CHANCE", "Type B: an action may lead where another would."),
    ] = None,
    transitions: Annotated[
        Path | None, _option("NPZ", "Type B: the array `transitions` replaces all.")
    ] = None,
    remove: Annotated[str | None, _option("ACTION", "Type C: remove an action.")] = None,
    truth: Annotated[
        Path | None, _option("NPZ", "The array `reward` scores interventions by regret.")
    ] = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Recover what decision-makers value, and ask what they would do in a changed world."""
    from otherwise.engine.preferences import interventions, outcomes, problem_file, reading, recovery, summary

    asked: list[interventions.Intervention] = []
    if shift:
        asked.append(interventions.ShiftPayoff(shift[1], shift[0]))
    if misfire:
        asked.append(interventions.Misfire(*misfire))
    if transitions:
        table = problem_file.read_transitions(problem_file.Arrays(transitions))
        asked.append(interventions.ChangeTransitions(table, transitions.name))
    if remove:
        asked.append(interventions.RemoveAction(remove))
    if truth and not asked:
        raise InputError("--truth scores an intervention: add --shift, --misfire, --transitions or --remove.")

    panel = reading.read_choices(files, problem, day_first, say_left_out).anchored(
        exit_action, absorbing_state
    )
    if state_only:
        panel = panel.with_state_only_reward()
    for each in asked:  # a mistyped action is refused before the fit, which can take a minute
        each.apply(panel.problem)
    found = recovery.recover_preferences(panel, segments, polish)
    if bootstrap:
        found = recovery.bootstrap(found, bootstrap)
    true_reward = None
    if truth:
        count, states, actions = found.reward.shape
        true_reward = problem_file.Arrays(truth).numbers(
            "reward", segments=count, states=states, actions=actions
        )
    answers = [(each, outcomes.intervene(found, each, true_reward)) for each in asked]
    show(summary.as_object(found, answers), summary.as_text(found, answers), as_json)
