"""Action values in a network."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gndsl.agents.features.encoder import Encoded
from gndsl.agents.values.base import ActionValues, Transitions
from gndsl.agents.values.device import fast_matmul
from gndsl.agents.values.fitted import Design, FittedNetwork, score_of
from gndsl.mdp.actions import ActionLayout


class NetworkQ(FittedNetwork, ActionValues):
    """Double DQN (van Hasselt et al., 2016), decoupled where actions have several dimensions.

    With `log_discount`, values are discounted chances of reaching a target. They lie in [0, 1],
    so scores are logits and the loss is cross-entropy, which stays precise for the small values
    far from a target. Scores start at `log_discount` for each step of distance, and the network
    learns the rest.

    With the setting `action_gap`, a choice's target falls by that share of its gap to the best
    (advantage learning; Bellemare et al., 2016). The best choice and its value stay the same, and
    it stands out of the noise.
    """

    def __init__(
        self,
        design: Design,
        example: Encoded,
        choices: int | ActionLayout,
        seed: int,
        log_discount: float | None = None,
    ) -> None:
        self._layout = ActionLayout([choices]) if isinstance(choices, int) else choices
        self._log_discount = log_discount
        super().__init__(design, example, self._layout.width, seed)
        self.gain = 1 / (1 - self.settings.action_gap)

    def _scores(self, module: nn.Module, encoded: Encoded) -> Tensor:
        scores = self.forward(module, encoded)
        if self._log_discount is None:
            return scores
        return scores + self.tensor(encoded.distance * self._log_discount)[:, None]

    def scores(self, encoded: Encoded) -> NDArray[np.float32]:
        with torch.inference_mode(), fast_matmul():
            return self._scores(self.online, encoded).cpu().numpy()

    @fast_matmul()
    def learn(self, transitions: Transitions, batch: int) -> None:
        barred, barred_before = self.bars(transitions.next_mask), None
        if self.settings.action_gap:
            assert transitions.mask is not None
            barred_before = self.bars(transitions.mask)
        choice = self.tensor(self._layout.columns(transitions.choice))
        reward, discount = self.tensor(transitions.reward), self.tensor(transitions.discount)
        chances = self._log_discount is not None
        if self.updates < self.settings.sprint:
            batch = max(batch // 2, 1)
        for start in range(0, len(choice), batch):
            rows = slice(start, start + batch)
            with torch.no_grad():
                after = transitions.after.part(rows)
                best = self.best(self._layout, self._scores(self.online, after) + barred[rows])
                future = score_of(self._scores(self.target, after), best)
                future = future.sigmoid() if chances else future
                target = torch.addcmul(reward[rows], discount[rows], future)
            scores = self._scores(self.online, transitions.before.part(rows))
            estimate = score_of(scores, choice[rows])
            if barred_before is not None:
                allowed = scores.detach() + barred_before[rows]
                top = score_of(allowed, self.best(self._layout, allowed))
                target = self._widened(target, estimate.detach(), top)
            loss = functional.binary_cross_entropy_with_logits if chances else functional.huber_loss
            self.descend(loss(estimate, target))

    def _widened(self, target: Tensor, estimate: Tensor, top: Tensor) -> Tensor:
        share = self.settings.action_gap
        if self._log_discount is None:
            return target + share * (estimate - top).clamp(max=0)
        gap = functional.logsigmoid(estimate) - functional.logsigmoid(top)
        return target * (share * gap.clamp(max=0)).exp()
