"""The sidebar: what to train on, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import streamlit as st

from otherwise.engine.counterfactual.library import LONGEST_NAME
from otherwise.engine.counterfactual.recipe import PAPER_RECIPE, Recipe
from otherwise.engine.counterfactual.sampler import usual_recipe
from otherwise.engine.readers import File
from otherwise.engine.rules import MAX_RULE_LENGTH, MAX_RULES
from otherwise.engine.worlds import BUILT_IN, WORLDS, world_named
from otherwise.pages.widgets.uploads import kept_uploads

MOST_ROUNDS = 100_000


@dataclass(frozen=True)
class Order:
    world: str
    name: str
    recipe: Recipe
    files: Sequence[File] | None  # None where the episodes are simulated
    lacks_rules: bool  # the user chose their own, and typed none


def order_form() -> Order:
    world = _choice("World", list(WORLDS), "world", format_func=str.capitalize)
    subjects, files = _practice(world)
    why = "Under random rules a policy learns to serve any. Its answers obey the question's rules either way."
    whose = _choice("Rules", ["Random"] * (world in BUILT_IN) + ["None", "Mine"], f"{world}.whose", help=why)
    rules = _typed_rules(world) if whose == "Mine" else None if whose == "Random" else []
    method = _choice(
        "Settings",
        ["Ours", "The paper's"],
        "method",
        help="Ours pays each step for its own effect and takes about a minute. The paper's pays once, at the "
        "window's end, with larger networks, and takes several minutes.",
    )
    usual = Recipe(**usual_recipe(world))
    base = usual if method == "Ours" else PAPER_RECIPE.model_copy(update={"settings": usual.settings})
    with st.expander("Name, rounds and seed"):
        name = st.text_input("Name", max_chars=LONGEST_NAME, placeholder="The date and time", **_kept("name"))
        chosen: dict[str, Any] = {
            "rounds": st.number_input(
                "Rounds", 1, MOST_ROUNDS, base.rounds, 100, **_kept(f"{method}.rounds.{base.rounds}")
            ),
            "seed": st.number_input("Seed", 0, 2**32 - 1, **_kept("seed")),
        }
        if goals := world_named(world).sampler.GOALS:
            chosen["settings"] = {
                "goal": st.selectbox("Goal", goals, format_func=goals.__getitem__, **_kept("goal"))
            }
    recipe = Recipe.model_validate(dict(base) | chosen | {"subjects": subjects, "rules": rules})
    return Order(
        world,
        name.strip() or f"{datetime.now():%Y-%m-%d %Hh%M}",
        recipe,
        files,
        whose == "Mine" and not rules,
    )


def _practice(world: str) -> tuple[Sequence[str], list[File] | None]:
    sampler = world_named(world).sampler
    kind, everyone = sampler.SUBJECTS_TITLE, sampler.SUBJECTS
    if kind and _choice("Practise on", [kind, "My episodes"], f"{world}.source") == kind:
        chosen = st.multiselect(
            kind,
            everyone,
            placeholder="All, or type your own" if sampler.OTHER_SUBJECTS else f"All {len(everyone)}",
            accept_new_options=sampler.OTHER_SUBJECTS,
            label_visibility="collapsed",
            **_kept(f"{world}.subjects"),
        )
        return chosen, None
    return (), kept_uploads(
        "My episodes", f"train.{world}", "The recordings to practise on; for Gym, a zip of a Minari dataset."
    )


def _typed_rules(world: str) -> list[str]:
    text = st.text_area(
        "My rules, one a line",
        placeholder=f"Such as {world_named(world).sampler.EXAMPLE_RULE}",
        max_chars=MAX_RULES * MAX_RULE_LENGTH,
        height=68,
        **_kept(f"{world}.rules"),
    )
    return [line for line in text.splitlines() if line.strip()]


def _choice(label: str, options: list[str], name: str, **more: Any) -> str:
    return st.segmented_control(
        label, options, default=options[0], required=True, width="stretch", **_kept(name), **more
    )


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"train.{name}", "persist_state": "session"}
