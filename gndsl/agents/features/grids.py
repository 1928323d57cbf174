"""A world's grids, as inputs."""

import math

import numpy as np

from gndsl.agents.features.block import Block, numbered
from gndsl.agents.features.scene import Scene, Values
from gndsl.worlds.interface import Array, Interface


def planes(array: Array, cells: Values) -> Values:
    """[n, height, width, planes]. Each kind of each channel gets a plane."""
    if not array.sizes:
        return np.nan_to_num(cells, posinf=0, neginf=0) if array.dtype == "float32" else cells
    channels = np.repeat(np.arange(len(array.sizes)), array.sizes)
    kinds = np.concatenate([np.arange(size, dtype=np.uint8) for size in array.sizes])
    hot: Values = cells.take(channels, axis=3) == kinds
    return hot


class FlatGrids(Block):
    """Every plane of every cell."""

    def __init__(self, interface: Interface) -> None:
        self._grids = {name: a for name, a in interface.arrays.items() if a.kind == "grid"}
        self.names = [
            one
            for name, grid in self._grids.items()
            for one in numbered(
                name, math.prod(grid.shape[:2]) * (sum(grid.sizes) or grid.shape[2])
            )
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        return [
            planes(grid, scene.observation[name]).reshape(len(scene.rows), -1)
            for name, grid in self._grids.items()
        ]
