"""The block that shows a set of points."""

import numpy as np

from gndsl.agents.features.block import Block, Columns
from gndsl.agents.features.scene import Scene, Sighting, Values, places_in

NEAREST_SHOWN = 3
PARTS = ("ahead", "aside"), ("close ahead", "close aside"), ("closeness",)


class NearestMembers(Block):
    """The bearings of the few members that are nearest to the agent, the nearest first."""

    def __init__(self, columns: Columns, members: list[int]) -> None:
        """`members` has the first column of each that a row has room for."""
        self._members, self._shown = members, min(len(members), NEAREST_SHOWN)
        self.names = [
            name
            for parts in PARTS
            for rank in range(self._shown)
            for name in columns.named(members[:1], [f"{part} {rank}" for part in parts])
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        seen = scene.sight(places_in(scene.rows, self._members))
        away = np.where(seen.present, np.abs(seen.offsets), np.inf)
        nearest = away.argsort(axis=1, kind="stable")[:, : self._shown]
        return scene.frame.bearings(Sighting._make(np.take_along_axis(a, nearest, 1) for a in seen))
