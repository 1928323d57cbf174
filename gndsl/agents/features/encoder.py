"""From product states to a Q-function's input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.features.block import Block, Columns
from gndsl.agents.features.margins import Margins
from gndsl.agents.features.scene import AgentFrame, Scene, Target, Values
from gndsl.agents.features.vectors import Numbers
from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.product import ProductState
from gndsl.mdp.task import Task


class Encoded(NamedTuple):
    inputs: NDArray[np.float32]  # [n, width]
    distance: NDArray[np.float32]  # [n] steps to the target if nothing is in the way, or 0
    images: list[Values]  # each [n, stacked frames, height, width, channels]; a grid has no stack

    def part(self, rows: slice) -> "Encoded":
        return Encoded(self.inputs[rows], self.distance[rows], [i[rows] for i in self.images])


class Encoder(Checkpointable):
    """Lays blocks side by side. The world's images go beside them, and then any of `planes`.

    With `measures`, it also gives the distance to the target.
    """

    def __init__(
        self,
        task: Task,
        columns: Columns,
        blocks: Sequence[Block],
        planes: Sequence[Callable[[Scene], Values]] = (),
        measures: bool = False,
    ) -> None:
        self._frame, self._landmarks = AgentFrame(task), columns.landmarks
        self._stacker, self._planes, self._measures = task.stacker, planes, measures
        self._blocks = [block for block in blocks if block.names]
        self.names = [name for block in blocks for name in block.names]
        self.numbers = next((block for block in blocks if isinstance(block, Numbers)), None)
        self._scaled = [block for block in blocks if isinstance(block, Numbers | Margins)]
        self.margins = next((block for block in blocks if isinstance(block, Margins)), None)

    def __call__(
        self, at: ProductState, target: Target | None = None, progress: Values | None = None
    ) -> Encoded:
        scene, n = Scene(self._frame, self._landmarks, at, target, progress), len(at.rows)
        values = [part for block in self._blocks for part in block(scene)] or [np.zeros((n, 0))]
        distance = scene.steps_to_target() if self._measures else np.zeros(n, np.float32)
        return Encoded(
            np.ascontiguousarray(np.concatenate(values, axis=1, dtype=np.float32)),
            distance + self.margins.distance(scene) if self.margins else distance,
            self._stacker.split(at.stack) + [plane(scene) for plane in self._planes],
        )

    def calibrate(self, sample: ProductState) -> None:
        for block in self._scaled:
            block.calibrate(Scene(self._frame, self._landmarks, sample, None, None))

    def state(self) -> Arrays:
        return {name: array for block in self._scaled for name, array in block.state().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for block in self._scaled:
            block.restore(state)
