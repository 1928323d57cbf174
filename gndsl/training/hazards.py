"""Finds the steps that lose an episode by chance, which skill cannot make safe."""

import math
from collections import Counter

from gndsl.mdp.product import Ints, ProductState
from gndsl.mdp.task import Task

Path = list[int]
"""A hash of the state and the action, for each step of an episode."""

MOST_MOVES = 50_000
"""With more different moves than this, too few come back for their counts to mean anything."""
MOST_BYTES = 256
"""Nor do larger observations come back, and they are slow to hash."""


class Hazards:
    """Counts how often each action in each state was tried, and how often it lost the episode.

    It is idle unless failing has a cost. The counts are not saved: they begin again on a resume.
    """

    def __init__(self, task: Task, lanes: int) -> None:
        small = task.interface.record_type().itemsize <= MOST_BYTES
        self._counting = small and task.plan.rewards.fail < 0
        self._features = task.rule.layout.width
        self._paths: list[Path] = [[] for _ in range(lanes)]
        self._tries: Counter[int] = Counter()
        self._losses: Counter[int] = Counter()

    def observe(self, lanes: Ints, before: ProductState, actions: Ints) -> None:
        if not self._counting:
            return
        rows = before.rows[:, : self._features]
        for lane, observation, row, action in zip(
            lanes.tolist(), before.observation, rows, actions, strict=True
        ):
            move = observation.tobytes() + row.tobytes() + action.tobytes()
            self._paths[lane].append(hash(move))

    def end(self, lane: int, lost: bool) -> Path:
        path, self._paths[lane] = self._paths[lane], []
        self._tries.update(path)
        if lost:
            self._losses.update(path[-1:])
        self._counting &= len(self._tries) <= MOST_MOVES
        return path

    def survival(self, path: Path) -> float:
        """The chance of living through the path. A move that it repeats need be made only once."""
        risky = self._losses.keys() & set(path)
        return math.prod(1 - self._losses[move] / self._tries[move] for move in risky)
