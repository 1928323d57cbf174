"""A network that sees a grid only through what its task asks for."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gndsl.agents.settings import Settings

GAIN = 3
"""The gate's weights are a few among many. Larger, they are learned before the rest."""
MOST_SPREAD_CELLS = 256
SPREAD_WIDTH = 2

Trunk = Callable[[int, Sequence[Sequence[int]], int, Settings], nn.Module]


class Span(NamedTuple):
    """Where a grid lies among the inputs."""

    start: int
    cells: int
    planes: int

    @property
    def stop(self) -> int:
        return self.start + self.cells * self.planes


class Gate(nn.Module):
    """A 1 by 1 convolution whose weights come from the literals (Ha et al., 2017), so that what is
    learned about going to one thing holds for all.

    A stage's planes are also weighed by a learned spread of the next stage's, from the last stage
    back. That tells apart the places of one thing by what lies near them.
    """

    def __init__(self, span: Span, literals: int, stages: int) -> None:
        super().__init__()
        self.reach = nn.Linear(literals, span.planes, bias=False)
        self.avoid = nn.Linear(literals, span.planes, bias=False)
        self.fixed = nn.Parameter(0.05 * torch.randn(1, span.planes))
        self.spread, self.width = None, (2 * stages + 1) * span.cells
        if stages > 1 and span.cells <= MOST_SPREAD_CELLS:
            hidden, self.width = SPREAD_WIDTH * span.cells, 5 * span.cells
            self.spread = nn.Sequential(
                nn.Linear(2 * span.cells, hidden), nn.ReLU(), nn.Linear(hidden, span.cells)
            )

    def forward(self, grid: Tensor, tasks: Tensor) -> Tensor:
        """From [n, cells, planes] and [n, stages, 2, literals]."""
        n, stages = tasks.shape[:2]
        weights = [self.reach(tasks[:, :, 0]), self.avoid(tasks[:, :, 1])]
        weights.append(self.fixed.expand(n, -1, -1))
        planes = torch.bmm(GAIN * torch.cat(weights, dim=1), grid.transpose(1, 2))
        if self.spread is None:
            return planes.flatten(1)
        *each, fixed = planes.unbind(1)
        reach, avoid = each[:stages], each[stages:]
        weighed = reach[-1]
        for stage in reversed(range(stages - 1)):
            near = self.spread(torch.cat([weighed, avoid[stage + 1]], dim=1))
            weighed = reach[stage] * (1 + near)
        return torch.cat([reach[0], avoid[0], fixed, weighed, near], dim=1)


class Gated(nn.Module):
    """The last inputs are the task: for each stage, the literals to reach and those to avoid."""

    def __init__(
        self,
        inputs: int,
        stacks: Sequence[Sequence[int]],
        choices: int,
        settings: Settings,
        *,
        trunk: Trunk,
        spans: Sequence[Span],
        shape: tuple[int, int, int],
    ) -> None:
        super().__init__()
        stages, _, literals = shape
        self._spans, self._shape, self._task = spans, shape, inputs - math.prod(shape)
        gates = [Gate(span, literals, stages) for span in spans]
        self.gates = nn.ModuleList(gates)
        edges = [0, *(edge for span in spans for edge in (span.start, span.stop))]
        # Not all that a task names need be in a grid, so the trunk also sees the first stage.
        edges.append(self._task + 2 * literals)
        self._plain = list(map(slice, edges[::2], edges[1::2]))
        width = sum(one.stop - one.start for one in self._plain) + sum(g.width for g in gates)
        self.trunk = trunk(width + stages, stacks, choices, settings)

    def forward(self, inputs: Tensor, stacks: Sequence[Tensor]) -> Tensor:
        n = len(inputs)
        tasks = inputs[:, self._task :].view(n, *self._shape)
        seen = [inputs[:, plain] for plain in self._plain]
        for gate, span in zip(self.gates, self._spans, strict=True):
            seen.append(gate(inputs[:, span.start : span.stop].view(n, span.cells, -1), tasks))
        out: Tensor = self.trunk(torch.cat([*seen, tasks[:, :, 0].amax(2)], dim=1), stacks)
        return out
