"""A level's own partial view, as Minigrid's `gen_obs` and `get_pov_render` give it, but quickly.

A cell's type, colour and state are kept as one byte, its *look*.
"""

from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.world_object import Wall, WorldObj

from gndsl.worlds.minigrid.scene import Scene

TILE = 8
"""Pixels to a cell, as in Minigrid's `RGBImgPartialObsWrapper`."""


def kind_sizes() -> tuple[int, int, int]:
    """Of types, colours and states. A user's levels may have added to Minigrid's tables."""
    return max(OBJECT_TO_IDX.values()) + 1, max(COLOR_TO_IDX.values()) + 1, len(STATE_TO_IDX)


_KINDS = list(product(range(11), range(6), range(3)))
_TABLE = np.array(_KINDS, np.uint8)
_LOOKS = {kinds: look for look, kinds in enumerate(_KINDS)}
_EMPTY, _WALL = _LOOKS[OBJECT_TO_IDX["empty"], 0, 0], _LOOKS[Wall().encode()]
_CLEAR = bytes(
    kind != OBJECT_TO_IDX["wall"] and not (kind == OBJECT_TO_IDX["door"] and state)
    for kind, _, state in _KINDS
).ljust(256, b"\0")


def _look(thing: Any) -> int:
    return _EMPTY if thing is None else _LOOKS[thing.encode()]


class View:
    """For Minigrid's own objects, which change in place only in front of the agent."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._level = scene, scene.level
        self._size = size = int(scene.level.agent_view_size)
        self._row = row = scene.width + 2 * size
        self._own = size * size - 1 - size // 2
        # For each direction: the step to the right, and where each row starts, the farthest first.
        self._rows = [
            (right, [ahead * far - right * (size // 2) for far in reversed(range(size))])
            for ahead, right in ((1, row), (row, -1), (-1, -row), (-row, 1))
        ]
        self.restart()

    def restart(self) -> None:
        """The looks have a margin of walls, so that no view runs off them."""
        scene, size = self._scene, self._size
        looks = bytes(
            [_EMPTY if thing is None else _LOOKS[thing.encode()] for thing in scene.cells]
        )
        rows = (looks[at : at + scene.width] for at in range(0, len(looks), scene.width))
        wall = bytes([_WALL])
        margin = wall * (size * self._row + size)
        self._looks = bytearray(margin + (wall * 2 * size).join(rows) + margin)

    def _place(self, x: int, y: int) -> int:
        return (y + self._size) * self._row + x + self._size

    def update(self, moved: bool) -> None:
        """After the scene's own `update`, which says whether anything `moved`."""
        scene = self._scene
        for cell in (*scene.changed, scene.front) if moved else (scene.front,):
            y, x = divmod(cell, scene.width)
            self._looks[self._place(x, y)] = _look(scene.cells[cell])

    def _seen(self) -> bytes:
        scene, looks = self._scene, self._looks
        right, starts = self._rows[self._level.agent_dir]
        here, length = self._place(scene.x, scene.y), right * self._size
        seen = b"".join([looks[here + at : here + at + length : right] for at in starts])
        if not self._level.see_through_walls:
            seen = (int.from_bytes(seen) & _lit(seen.translate(_CLEAR), self._size)).to_bytes(
                len(seen)
            )
        return b"%b%c%b" % (seen[: self._own], _look(scene.carried), seen[self._own + 1 :])

    def kinds(self) -> bytes:
        """[row, column, 3], with the agent in the middle of the last row."""
        return _TABLE.take(np.frombuffer(self._seen(), np.uint8), axis=0).tobytes()

    def pixels(self) -> bytes:
        tiles = [_tile(look, cell == self._own) for cell, look in enumerate(self._seen())]
        rows = np.frombuffer(b"".join(tiles), f"V{3 * TILE}").reshape(-1, self._size, TILE)
        return rows.transpose(0, 2, 1).tobytes()


@lru_cache(2**14)
def _lit(clear: bytes, size: int) -> int:
    """The byte 255 for each cell that the agent sees, and 0 for the others, as one number."""
    rows, sources = [], bytes(255 * (column == size // 2) for column in range(size))
    for start in range(len(clear) - size, -1, -size):
        lit, sources = _light_row(clear[start : start + size], sources)
        rows.append(lit)
    return int.from_bytes(b"".join(reversed(rows)))


@lru_cache(2**14)
def _light_row(clear: bytes, sources: bytes) -> tuple[bytes, bytes]:
    """Light spreads sideways through clear cells, and from those to the three cells beyond."""
    lit, beyond, size = bytearray(sources), bytearray(len(clear)), len(clear)
    for step, columns in ((1, range(size - 1)), (-1, range(size - 1, 0, -1))):
        for column in columns:
            if lit[column] and clear[column]:
                lit[column + step] = beyond[column] = beyond[column + step] = 255
    return bytes(lit), bytes(beyond)


@cache
def _tile(look: int, own: bool) -> bytes:
    thing = WorldObj.decode(*_KINDS[look])
    tile = Grid.render_tile(thing, 3 if own else None, highlight=bool(look), tile_size=TILE)
    return bytes(tile.astype(np.uint8).tobytes())
