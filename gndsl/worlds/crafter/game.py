"""Crafter's own game, without the work that nothing reads. Its rules are not touched.

The package has no public way to its state, so this is the one file that knows its private names,
and the `crafter` extra pins its version.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.extras import needing

with needing("crafter", "crafter"):
    import crafter
    from crafter import constants

__all__ = ["Game", "constants"]


class Game(crafter.Env):  # type: ignore[misc]
    def __init__(self, length: int) -> None:
        super().__init__(length=length, seed=0)
        self._sem_view = dict  # the whole map, which no player sees

    def start(self, seed: int) -> None:
        """The first world of `crafter.Env(seed=seed)`."""
        self._seed, self._episode = seed, 0
        self._noise = np.random.RandomState(seed)
        self.reset()
        self.world, self.player = self._world, self._player
        self.player.distance = self._distance

    def _obs(self) -> None:
        """Drawing takes most of a step."""

    def _distance(self, target: Any) -> int:
        """As the player's own, which is called for every creature on every step, but quicker."""
        (x, y), (px, py) = getattr(target, "pos", target).tolist(), self.player.pos.tolist()
        return int(abs(x - px) + abs(y - py))

    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        """The order of a set follows addresses, so one seed would not give one episode."""
        super()._balance_chunk(chunk, sorted(objs, key=lambda thing: thing.pos.tolist()))

    def picture(self, side: int) -> NDArray[np.uint8]:
        """The night's noise has a generator of its own, so that drawing changes no episode."""
        dice, self.world.random = self.world.random, self._noise
        try:
            return np.ascontiguousarray(self.render((side, side)))
        finally:
            self.world.random = dice

    def around(self, width: int, height: int) -> tuple[NDArray[np.uint8], list[tuple[Any, ...]]]:
        """The cells around the player: their materials as [y, x], and each object's y, x and look.

        A material is its place in `constants.materials` plus 1, or 0 outside the world.
        """
        world, (x, y) = self.world, self.player.pos.tolist()
        left, top = x - width // 2, y - height // 2
        cut = slice(max(left, 0), left + width), slice(max(top, 0), top + height)
        inside, numbers = world._mat_map[cut].T, world._obj_map[cut].T
        down, right = max(-top, 0), max(-left, 0)
        materials = np.zeros((height, width), np.uint8)
        materials[down : down + inside.shape[0], right : right + inside.shape[1]] = inside
        rows, columns = (axis.tolist() for axis in numbers.nonzero())
        return materials, [
            (row + down, column + right, world._objects[numbers.item(row, column)].texture)
            for row, column in zip(rows, columns, strict=True)
        ]
