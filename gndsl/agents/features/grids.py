"""A world's grids, as inputs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gndsl.agents.features.block import Block, numbered
from gndsl.agents.features.scene import Scene, Values
from gndsl.worlds.interface import Array, Interface

MOST_FLAT = 4096
"""The inputs up to which a weight for each is quicker than convolutions."""


def planes(array: Array, cells: Values) -> Values:
    """[n, height, width, planes]. Each kind of each channel gets a plane."""
    if not array.sizes:
        return np.nan_to_num(cells, posinf=0, neginf=0) if array.dtype == "float32" else cells
    channels = np.repeat(np.arange(len(array.sizes)), array.sizes)
    kinds = np.concatenate([np.arange(size, dtype=np.uint8) for size in array.sizes])
    hot: Values = cells.take(channels, axis=3) == kinds
    return hot


def _inputs(grid: Array) -> int:
    return math.prod(grid.shape[:2]) * (sum(grid.sizes) or grid.shape[2])


def large_grids(interface: Interface) -> list[Callable[[Scene], Values]]:
    """For each grid that needs convolutions, what gives its planes."""

    def read(name: str, scene: Scene) -> Values:
        return planes(interface.arrays[name], scene.observation[name])

    grids = ((name, a) for name, a in interface.arrays.items() if a.kind == "grid")
    return [partial(read, name) for name, grid in grids if _inputs(grid) > MOST_FLAT]


class FlatGrids(Block):
    """Every plane of every cell of each small grid."""

    def __init__(self, interface: Interface) -> None:
        grids = ((name, a) for name, a in interface.arrays.items() if a.kind == "grid")
        self._grids = {name: grid for name, grid in grids if _inputs(grid) <= MOST_FLAT}
        self.names = [
            n for name, grid in self._grids.items() for n in numbered(name, _inputs(grid))
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        return [
            planes(grid, scene.observation[name]).reshape(len(scene.rows), -1)
            for name, grid in self._grids.items()
        ]
