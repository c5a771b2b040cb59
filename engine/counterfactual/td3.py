"""TD3 (Fujimoto, van Hoof and Meger, 2018): twin critics, a delayed actor and target smoothing."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from otherwise.engine.agent import Network
from otherwise.engine.arrays import Array
from otherwise.engine.counterfactual.recipe import Recipe


def _perceptron(sizes: Sequence[int]) -> nn.Sequential:
    layers = [part for inputs, outputs in pairwise(sizes) for part in (nn.Linear(inputs, outputs), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class TD3:
    def __init__(self, features: int, actions: int, recipe: Recipe) -> None:
        self.recipe = recipe
        self.random = torch.Generator().manual_seed(recipe.seed)
        with torch.random.fork_rng():
            torch.manual_seed(recipe.seed)
            self.actor = _perceptron([features, *recipe.hidden, actions])
            self.critics = nn.ModuleList(
                _perceptron([features + actions, *recipe.hidden, 1]) for _ in range(2)
            )
        self.actor_target, self.critic_targets = deepcopy(self.actor), deepcopy(self.critics)
        self.actor_optimiser = torch.optim.Adam(self.actor.parameters(), recipe.learning_rate, fused=True)
        self.critic_optimiser = torch.optim.Adam(self.critics.parameters(), recipe.learning_rate, fused=True)
        self._learned: list[Tensor] = [*self.actor.parameters(), *self.critics.parameters()]
        self._targets: list[Tensor] = [*self.actor_target.parameters(), *self.critic_targets.parameters()]

        # A row of the buffer: state, action, reward, next state, and whether the episode goes on.
        self._columns = [features, actions, 1, features, 1]
        self._buffer = torch.empty(recipe.buffer, sum(self._columns))
        self.remembered = self._updates = 0

    def remember(self, transitions: Array) -> None:
        rows = (self.remembered + torch.arange(len(transitions))) % len(self._buffer)
        self._buffer[rows] = torch.from_numpy(transitions.astype(np.float32))
        self.remembered += len(transitions)

    def set_learning_rate(self, rate: float) -> None:
        for group in (*self.actor_optimiser.param_groups, *self.critic_optimiser.param_groups):
            group["lr"] = rate

    def update(self) -> None:
        recipe = self.recipe
        rows = torch.randint(min(self.remembered, len(self._buffer)), (recipe.batch,), generator=self.random)
        state, action, reward, next_state, going = self._buffer[rows].split(self._columns, dim=1)

        # The target: the lower of two critics, at a smoothed action of the target actor.
        with torch.no_grad():
            noise = recipe.target_noise * torch.randn(action.shape, generator=self.random)
            noise = noise.clamp(-recipe.target_noise_clip, recipe.target_noise_clip)
            next_action = (self.actor_target(next_state).tanh() + noise).clamp(-1, 1)
            next_pair = torch.cat([next_state, next_action], dim=1)
            next_value = torch.minimum(*(critic(next_pair) for critic in self.critic_targets))
            target = reward + recipe.discount * going * next_value

        # Both critics move towards it.
        pair = torch.cat([state, action], dim=1)
        first, second = (nn.functional.mse_loss(critic(pair), target) for critic in self.critics)
        _descend(self.critic_optimiser, first + second)

        # Less often, the actor climbs the first critic and the targets follow.
        self._updates += 1
        if self._updates % recipe.policy_delay == 0:
            output = self.actor(state)
            value = self.critics[0](torch.cat([state, output.tanh()], dim=1))
            _descend(self.actor_optimiser, recipe.restraint * output.square().mean() - value.mean())
            with torch.no_grad():
                torch._foreach_lerp_(self._targets, self._learned, recipe.tau)

    def network(self) -> Network:
        """A copy of the actor that runs without PyTorch."""
        weights = {
            f"{letter}{number}": tensor.detach().numpy().copy()
            for number, layer in enumerate(list(self.actor)[::2])
            for letter, tensor in zip("wb", layer.parameters(), strict=True)
        }
        return Network(weights, "relu", squashed=True)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
