"""A network whose hidden units are scaled by its task."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gndsl.agents.settings import Settings
from gndsl.agents.values.modules import image_encoders, small_head, with_images


class Modulated(nn.Module):
    """Feature-wise modulation (Perez et al., 2018), with a duelling head. The last `task` inputs
    are the task. What to avoid matters only with where the agent is and what it is to reach, and
    sums of inputs are slow to learn such products."""

    def __init__(
        self,
        inputs: int,
        stacks: Sequence[Sequence[int]],
        choices: int,
        settings: Settings,
        *,
        task: int,
    ) -> None:
        super().__init__()
        self.image_encoders, hidden = image_encoders(stacks, settings), settings.hidden
        self._task = task
        self.first = nn.Linear(inputs + len(stacks) * (hidden // 2), hidden)
        self.norm = nn.LayerNorm(hidden)
        self.second, self.third = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.scales = nn.Sequential(
            nn.Linear(task, hidden // 2), nn.ReLU(), nn.Linear(hidden // 2, 2 * hidden)
        )
        self.head = small_head(hidden, choices + 1)

    def forward(self, inputs: Tensor, stacks: Sequence[Tensor]) -> Tensor:
        early, late = (1 + self.scales(inputs[:, -self._task :])).chunk(2, dim=1)
        hidden = self.norm(self.first(with_images(inputs, self.image_encoders, stacks)))
        hidden = hidden.relu() * early
        hidden = torch.addcmul(hidden, self.second(hidden).relu(), late)
        out: Tensor = self.head(self.third(hidden).relu_())
        return out[:, :1] + out[:, 1:]
