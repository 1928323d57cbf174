"""The high level: values of the options that the net allows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.features.scene import Values
from gndsl.agents.values.base import ActionValues, QFunction
from gndsl.checkpointable import Arrays
from gndsl.mdp.product import Bools, Floats, Ints, ProductState
from gndsl.mdp.sampling import best
from gndsl.mdp.task import Task


class Selector(QFunction):
    """`progress` says how it is shown the states of the step rule."""

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        progress: Callable[[Ints], Values],
    ) -> None:
        self.encoder, self._progress = encoder, progress
        self.q = make_values(self.encode(task.blank()))

    def encode(self, at: ProductState) -> Encoded:
        return self.encoder(at, None, self._progress(at.progress))

    def choose(self, at: ProductState, valid: Bools) -> Ints:
        chosen: Ints = valid.argmax(axis=1)
        open_ = np.flatnonzero(valid.sum(axis=1) > 1)
        if len(open_):
            chosen[open_] = best(self.q.scores(self.encode(at.take(open_))), valid[open_])
        return chosen


class Menu:
    """Which options the selector may choose among: the net's next goals."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def begin(self, lanes: Ints, first: ProductState) -> None:
        pass

    def choices(self, lanes: Ints, at: ProductState) -> Bools:
        return self._task.options.valid(at.progress)

    def observe(self, lanes: Ints, rows: Floats, options: Ints, moved: Bools, late: Bools) -> Bools:
        """Which lanes made progress, given where the net `moved` and which options are `late`."""
        return moved

    def balance(self, weights: Floats) -> Floats:
        """[n, options]: the weights with which to explore."""
        return weights

    def weights(self) -> Arrays:
        return {}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        pass
