"""The net's own action values, in a network over the product and the time that is left.

One discount cannot serve. A short horizon makes a wasted step stand out of a network's noise, but
gives up a little return for speed; a long one does the reverse. So several are learned at once
(Fedus et al., 2019), and validation, which counts the undiscounted return, chooses among them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gndsl.agents.base import Scores
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.maximisers.base import Maximiser
from gndsl.agents.values.device import fast_matmul
from gndsl.agents.values.fitted import Design, FittedNetwork, score_of
from gndsl.checkpointable import Arrays, Checkpointable, keyed
from gndsl.mdp.product import Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

HORIZONS = (2, 8, 32)
"""In units of the world's reach."""
PLANS = tuple(f"product {index}" for index in range(len(HORIZONS)))
EXPLORING = "product novelty"
NOVELTY_DISCOUNT, NOVELTY_WEIGHT = 0.9, 0.04
UNIT = 0.25
"""The share of the prize that the network learns as 1."""
LINEAR = 8
"""Values are linear in the network's output up to this many units, and then exponential."""
NEGLIGIBLE_RISK = 0.002
"""A network cannot tell a chance below this from none."""
MOST_GAP = 1
"""Advantage learning widens no gap by more than this many units."""
CLOCKS = np.array([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 28, 40])
"""The time left is shown as a thermometer, which is finest near the end."""
TIME_INPUTS = len(CLOCKS)


class ProductValues(Maximiser, Checkpointable):
    """Clipped Double DQN with advantage learning, on a decomposed reward (van Seijen et al., 2017).

    One head has the chance of losing, which `fail` multiplies, and one has all the other rewards.
    A rare, large `fail` would otherwise drown them. Both losses are least at the mean, so no risk
    is underrated, as it is by a Huber loss or by rescaled targets.

    Beside the horizons, it learns the value of novelty alone, and explores by that.
    """

    name = "product"
    behaviours = (*PLANS, EXPLORING)
    saved = keyed("encoder", "network")

    def __init__(self, task: Task, encoder: Encoder, design: Design, seed: int) -> None:
        self._task, self.encoder = task, encoder
        self._fail, self._unit = task.plan.rewards.fail, UNIT * task.prize
        self._shape = 1 + bool(self._fail), len(self.behaviours), 1 + len(task.interface.actions)
        example = self.encode(task.blank(), np.ones(1, np.intp))
        self.network = FittedNetwork(design, example, int(np.prod(self._shape)), seed)
        discounts = [1 - 1 / (horizon * task.interface.reach) for horizon in HORIZONS]
        self._discounts = self.network.tensor(np.array([*discounts, NOVELTY_DISCOUNT], np.float32))
        stakes = [self._fail / self._unit] * len(HORIZONS)
        self._stakes = self.network.tensor(np.array([*stakes, 0], np.float32))[:, None]

    def encode(self, at: ProductState, steps_left: Ints) -> Encoded:
        limit = self._task.time_limit
        left = np.clip(steps_left, 0, limit)[:, None]
        ending = np.clip((CLOCKS[1:] + 1 - left) / np.diff(CLOCKS), 0, 1)
        parts = [self._task.progress(at.progress), left / limit, ending]
        return self.encoder(at, None, np.concatenate(parts, axis=1, dtype=np.float32))

    def describe(self, at: ProductState) -> NDArray[np.float32]:
        """The flat inputs, less the time."""
        return self.encode(at, np.zeros(len(at.rows), np.intp)).inputs[:, :-TIME_INPUTS]

    def _heads(self, module: nn.Module, encoded: Encoded) -> Tensor:
        """[n, heads, behaviours, actions]."""
        out = self.network.forward(module, encoded).view(-1, *self._shape)
        return out[..., :1] + out[..., 1:]

    def _returns(self, heads: Tensor) -> Tensor:
        """[n, behaviours, actions], in units."""
        values = _value(heads[:, 0])
        if not self._fail:
            return values
        return values + (_risk(heads[:, 1]).sigmoid() - NEGLIGIBLE_RISK).relu() * self._stakes

    def scores(self, ways: Ints, now: ProductState, steps_left: Ints) -> Scores:
        with torch.inference_mode(), fast_matmul():
            returns = self._returns(self._heads(self.network.online, self.encode(now, steps_left)))
            scores: Scores = returns.cpu().numpy()[np.arange(len(ways)), ways]
            return scores

    @fast_matmul()
    def learn(
        self,
        before: ProductState,
        actions: Ints,
        step: Step,
        steps_left: Ints,
        surprise: Floats,
        batch: int,
    ) -> None:
        """One update for each `batch` steps, taken as if they began with this much time left."""
        network, tensor, layout = self.network, self.network.tensor, self._task.actions
        starts, ends = self.encode(before, steps_left), self.encode(step.after, steps_left - 1)
        rewards = [(step.reward - self._fail * step.lost) / self._unit] * len(HORIZONS)
        rewards.append(NOVELTY_WEIGHT * surprise)
        paid = tensor(np.stack(rewards, axis=1, dtype=np.float32))
        lost, goes_on = tensor(step.lost.astype(np.float32)), tensor(~step.final & (steps_left > 1))
        bars, next_bars = (network.bars(at.action_mask)[:, None] for at in (before, step.after))
        taken = tensor(layout.columns(actions))[:, None].expand(-1, len(self.behaviours), -1)
        for start in range(0, len(actions), batch):
            rows = slice(start, start + batch)
            heads = self._heads(network.online, starts.part(rows))
            estimate = _of(heads, taken[rows])
            with torch.no_grad():
                later = self._heads(network.online, ends.part(rows))
                best = network.best(layout, self._returns(later) + next_bars[rows])
                future = _of(self._heads(network.target, ends.part(rows)), best)
                onward = _value(future[:, 0].minimum(_of(later, best)[:, 0]))
                discount, returns = goes_on[rows, None] * self._discounts, self._returns(heads)
                top = network.best(layout, returns + bars[rows])
                gap = score_of(returns, top) - score_of(returns, taken[rows])
                target = paid[rows] + discount * onward
                target -= network.settings.action_gap * gap.clamp(0, MOST_GAP)
                value = _value(estimate[:, 0])
                error = (value - target) / (1 + (value / LINEAR) ** 2).sqrt()
            loss = (error * estimate[:, 0]).mean()
            if self._fail:
                risk = lost[rows, None] + discount * _risk(future[:, 1]).sigmoid()
                loss += functional.binary_cross_entropy_with_logits(_risk(estimate[:, 1]), risk)
            network.descend(loss)

    def weights(self) -> Arrays:
        return self.network.weights() | self.encoder.state() if self.network.updates else {}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        if weights:
            self.network.load_weights(weights)
            self.encoder.restore(weights)


def _of(heads: Tensor, actions: Tensor) -> Tensor:
    """[n, heads, horizons], for the actions of [n, horizons, dimensions] columns."""
    return score_of(heads, actions[:, None].expand(-1, heads.shape[1], -1, -1))


def _value(output: Tensor) -> Tensor:
    return LINEAR * (output / LINEAR).clamp(-20, 20).sinh()


def _risk(output: Tensor) -> Tensor:
    """The logit of losing, which starts low."""
    return output - 3
