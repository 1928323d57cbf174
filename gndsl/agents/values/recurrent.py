"""Action values with memory: a GRU, trained on sequences from stored states.

That is R2D2's scheme (Kapturowski et al., 2019), with Watkins's Q(λ) for its targets. One pass
gives the values of every *head*, which is a goal or a machine state, so each step teaches them all.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gndsl.agents.features.encoder import Encoded
from gndsl.agents.settings import Settings
from gndsl.agents.values.device import fast_matmul
from gndsl.agents.values.fitted import Design, FittedNetwork, score_of
from gndsl.agents.values.modules import image_encoders, small_head, with_images
from gndsl.mdp.actions import ActionLayout, mean_of
from gndsl.mdp.product import Bools, Ints

MEMORY = 64
FIRST_LOGIT = -2.0
Singles = NDArray[np.float32]


class Sequences(NamedTuple):
    """T steps in each of B sequences, and so T + 1 frames, time first."""

    frames: Encoded  # (T + 1) * B rows
    masks: Bools  # [T + 1, B, columns]
    memory: Singles  # [B, MEMORY] before the first frame
    actions: Ints  # [T, B]
    taught: Bools  # [T, B, heads]; the rest of these arrays counts only here
    reward: Singles  # [T, B, heads]
    discount: Singles  # [T, B, heads]
    onward: Ints  # [T, B, heads]: the head whose value follows


class Recurrent(nn.Module):
    def __init__(
        self, inputs: int, stacks: Sequence[Sequence[int]], outputs: int, settings: Settings
    ) -> None:
        super().__init__()
        self.image_encoders, hidden = image_encoders(stacks, settings), settings.hidden
        self.first = nn.Linear(inputs + len(stacks) * (hidden // 2), hidden)
        self.norm = nn.LayerNorm(hidden)
        self.gru = nn.GRU(hidden, MEMORY)
        self.second = nn.Linear(hidden + MEMORY, hidden)
        self.head = small_head(hidden, outputs)

    def forward(
        self, inputs: Tensor, stacks: Sequence[Tensor], memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The outputs, and the memory after each frame, as [frames, B, ...]."""
        now = self.norm(self.first(with_images(inputs, self.image_encoders, stacks))).relu()
        now = now.view(-1, len(memory), now.shape[1])
        memories = self.gru(now, memory[None])[0]
        return self.head(self.second(torch.cat([now, memories], dim=2)).relu_()), memories


class RecurrentQ(FittedNetwork):
    """Double DQN with advantage learning. With `chances`, scores are logits, as in `NetworkQ`."""

    def __init__(
        self,
        design: Design,
        example: Encoded,
        heads: int,
        layout: ActionLayout,
        seed: int,
        chances: bool,
    ) -> None:
        # A first head is added to each of the others, so that they share what they learn.
        self._shape = 1 + heads, 1 + layout.width
        super().__init__(
            design._replace(module=Recurrent), example, int(np.prod(self._shape)), seed
        )
        self.heads, self._layout, self._chances = heads, layout, chances
        self.gain = 1 / (1 - self.settings.action_gap)

    def _scores(self, module: nn.Module, frames: Encoded, memory: Singles) -> tuple[Tensor, Tensor]:
        """[frames, B, heads, columns], and the memories."""
        images = list(map(self.tensor, frames.images))
        out, memories = module.forward(self.tensor(frames.inputs), images, self.tensor(memory))
        out = out.unflatten(2, self._shape)
        out = out[:, :, :1] + out[:, :, 1:]
        return out[..., :1] + out[..., 1:] + FIRST_LOGIT * self._chances, memories

    def step(self, frame: Encoded, memory: Singles) -> tuple[Singles, Singles]:
        """[n, heads, columns] scores, and the new memory."""
        with torch.inference_mode(), fast_matmul():
            scores, memories = self._scores(self.online, frame, memory)
            return scores[0].cpu().numpy(), memories[0].cpu().numpy()

    @fast_matmul()
    def learn(self, sequences: Sequences) -> Singles:
        """One update. Gives the [T, B, MEMORY] memories with which the later frames begin."""
        scores, memories = self._scores(self.online, sequences.frames, sequences.memory)
        with torch.no_grad():
            lagging = self._scores(self.target, sequences.frames, sequences.memory)[0]
        taken = self._layout.columns(sequences.actions)[:, :, None].repeat(self.heads, axis=2)
        targets = self.targets(
            sequences, scores.detach().cpu().numpy(), lagging.cpu().numpy(), taken
        )
        loss = (
            functional.binary_cross_entropy_with_logits if self._chances else functional.huber_loss
        )
        taught = self.tensor(sequences.taught)
        estimates = score_of(scores[:-1], self.tensor(taken))[taught]
        self.descend(loss(estimates, self.tensor(targets[sequences.taught])))
        return memories[:-1].detach().cpu().numpy()

    def targets(
        self, sequences: Sequences, online: Singles, lagging: Singles, taken: Ints
    ) -> Singles:
        """[T, B, heads]. A trace is cut where an action was not the head's best."""
        best = self._layout.best_columns(online, sequences.masks[:, :, None])
        values = mean_of(lagging, best)
        values = _sigmoid(values) if self._chances else values
        traces = self.settings.trace * sequences.taught * (best[:-1] == taken).mean(axis=3)
        returns, later = np.empty_like(sequences.reward), values[-1]
        each = np.arange(len(later))[:, None]
        for t in reversed(range(len(returns))):
            following = later[each, sequences.onward[t]]
            returns[t] = sequences.reward[t] + sequences.discount[t] * following
            later = values[t] + traces[t] * (returns[t] - values[t])
        estimate, top = mean_of(online[:-1], taken), mean_of(online[:-1], best[:-1])
        share = self.settings.action_gap
        if self._chances:
            returns *= np.minimum(_sigmoid(estimate) / _sigmoid(top), 1) ** share
            return returns.clip(0, 1)
        returns += share * np.minimum(estimate - top, 0)
        return returns


def _sigmoid(logits: NDArray[Any]) -> Singles:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))
