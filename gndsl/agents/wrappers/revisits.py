"""A short memory that gets a greedy policy out of loops."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores, ScoringPolicy
from gndsl.agents.wrappers.base import Wrapper
from gndsl.mdp.product import Ints, ProductState
from gndsl.mdp.task import Task

MOST_TRIES = 6
"""Counts halve here, so that no loop ever makes a far worse action, such as a fatal one, best."""
SECTORS = 16
_MOST_STATES = 4096


class RevisitPenalty(Wrapper):
    """Counts what each lane has already done in each state since it last made progress.

    Where the world is repeatable, an action that led back to the same state will do so again.
    A penalty for each such try moves the policy on to its second choice, and changes nothing
    on a route without loops.

    Turns may be random, so headings count by sector, and what is only seen from a pose is
    left out.
    """

    def __init__(self, task: Task, lanes: int, steps: float) -> None:
        """Each try costs an action as much as this many wasted `steps`."""
        self._steps = steps
        self._actions = len(task.interface.actions)
        kinds = {name: array.kind for name, array in task.interface.arrays.items()}
        self._poses = [name for name in kinds if kinds[name] == "pose"]
        left_out = ("pose", "vector", "image") if self._poses else ()
        self._exact = [name for name in kinds if kinds[name] not in left_out]
        layout = task.rule.layout
        self._width = layout.width
        self._headings = [
            layout.columns[f.name].stop - 1 for f in task.plan.space if f.type == "pose"
        ]
        self._tried: list[dict[int, bytearray]] = [{} for _ in range(lanes)]
        self._current: list[bytearray] = []

    def forget(self, lanes: Ints) -> None:
        for lane in lanes.tolist():
            self._tried[lane].clear()

    def adjust(
        self, policy: ScoringPolicy, lanes: Ints, now: ProductState, scores: Scores
    ) -> Scores:
        tries = self.counts(lanes, now) * np.reshape(policy.hurried(lanes), (-1, 1))
        adjusted: Scores = scores - np.float32(self._steps * policy.step_cost) * tries
        return adjusted

    def counts(self, lanes: Ints, now: ProductState) -> NDArray[np.uint8]:
        """[n, actions]. Call `chose` next."""
        self._current = []
        for lane, key in zip(lanes.tolist(), map(hash, self._keys(now)), strict=True):
            tried = self._tried[lane]
            if key not in tried:
                if len(tried) == _MOST_STATES:
                    tried.clear()
                tried[key] = bytearray(self._actions)
            self._current.append(tried[key])
        return np.frombuffer(b"".join(self._current), np.uint8).reshape(len(lanes), -1)

    def chose(self, actions: Ints) -> None:
        for counts, action in zip(self._current, actions.tolist(), strict=True):
            counts[action] += 1
            if counts[action] > MOST_TRIES:
                counts[:] = (count // 2 for count in counts)

    def _keys(self, now: ProductState) -> list[bytes]:
        parts = [_by_sector(now.rows[:, : self._width], self._headings)]
        parts += [_by_sector(now.observation[name], [2]) for name in self._poses]
        parts += [np.ascontiguousarray(now.observation[name]) for name in self._exact]
        joined = np.concatenate([p.reshape(len(p), -1).view(np.uint8) for p in parts], axis=1)
        return cast(list[bytes], joined.view(np.dtype((np.void, joined.shape[1]))).ravel().tolist())


def _by_sector(values: NDArray[Any], headings: list[int]) -> NDArray[Any]:
    values = values.copy()
    for column in headings:
        values[:, column] = np.rint(values[:, column] * (SECTORS / math.tau)) % SECTORS
    return values
