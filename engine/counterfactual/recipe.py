"""Everything that decides what `train` makes. It is saved with the policy."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    # What to practise on.
    subjects: tuple[str, ...] = ()  # patients or gravities; by default the world's whole range
    rules: tuple[str, ...] | None = None  # by default random ones, so that the policy serves any
    window_steps: Count | None = None  # by default the world's usual length
    settings: dict[str, Any] = {}  # the world's own, such as the goal

    # A round plays one window in several copies, each at its own price of change, and then learns.
    rounds: Count = 900
    copies: Count = 8
    updates_per_round: Count = 8
    warm_up_transitions: Count = 2000
    exploration_noise: Share = 0.1
    random_share: Share = 0.1  # of the decisions, drawn evenly from the whole range

    # "dense" pays each step the change that it makes to the predicted result; "trajectory" pays at the end.
    credit: Literal["dense", "trajectory"] = "dense"
    price: Annotated[float, Field(ge=0)] | None = None  # one lambda, in place of the world's whole range

    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = (64, 64)
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    final_learning_share: Share = 0.05  # the rate falls in a line to this share of itself
    batch: Count = 256
    buffer: Count = 300_000
    discount: Share = 0.98
    tau: Share = 0.02  # how fast the targets follow
    policy_delay: Count = 2
    target_noise: Share = 0.03
    target_noise_clip: Share = 0.1
    restraint: Share = 1e-3  # a pull on the actor towards the recorded action, where the critic is flat


PAPER_RECIPE = Recipe(
    rounds=1000,
    copies=1,
    updates_per_round=50,
    warm_up_transitions=100,
    random_share=0,
    credit="trajectory",
    price=1,
    hidden=(256, 64),
    learning_rate=1e-5,
    final_learning_share=1,
    discount=0.99,
    tau=0.005,
    target_noise=0.2,
    target_noise_clip=0.5,
    restraint=0,
)
