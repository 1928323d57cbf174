"""Blocks that show positions: as offsets in the agent's own frame, or as the paper has them."""

import numpy as np

from gndsl.agents.features.block import Block, Columns, numbered
from gndsl.agents.features.scene import Scene, Values
from gndsl.worlds.interface import Interface

MOST_LANDMARKS_COMPARED = 12
MOST_GATED_BEARINGS = 128
GATED_EMPHASIS = 2
TARGET_EMPHASIS = 3
"""The target's bearing is a few inputs among hundreds. Larger, it is learned before the rest."""


class Bearings(Block):
    """Of each landmark."""

    def __init__(self, columns: Columns) -> None:
        groups = ["ahead", "aside"], ["close ahead", "close aside"], ["closeness"]
        self.names = [n for parts in groups for n in columns.named(columns.landmarks, parts)]

    def __call__(self, scene: Scene) -> list[Values]:
        return scene.bearings


class GatedBearings(Block):
    """A copy of the landmarks' bearings for each flag of the progress, zero while it is down.

    A network with no target then has separate weights for each flag.
    """

    def __init__(self, columns: Columns, flags: int) -> None:
        self._flags = flags
        self.names = numbered("gated bearings", flags * len(columns.landmarks) * 7)

    def __call__(self, scene: Scene) -> list[Values]:
        assert scene.progress is not None
        flags, offsets = scene.progress[:, : self._flags], scene.landmarks.offsets
        directions = (offsets / np.maximum(np.abs(offsets), 1)).view(np.float32)
        shown = GATED_EMPHASIS * np.concatenate([*scene.bearings, directions], axis=1)
        return [(flags[:, :, None] * shown[:, None]).reshape(len(flags), -1)]


class Distances(Block):
    """Between the landmarks, and from the agent to each: coarse, and fine for near ones."""

    def __init__(self, columns: Columns) -> None:
        self._pairs = np.triu_indices(len(columns.landmarks), 1)
        self.names = numbered("distances", 2 * (len(self._pairs[0]) + len(columns.landmarks)))

    def __call__(self, scene: Scene) -> list[Values]:
        offsets, (first, second) = scene.landmarks.offsets, self._pairs
        apart = np.abs(offsets[:, first] - offsets[:, second])
        apart = np.concatenate([apart, np.abs(offsets)], axis=1)
        return [apart / scene.frame.far - 1, np.maximum(2.4 - 1.4 * apart, 0)]


class TargetBearing(Block):
    def __init__(self) -> None:
        self.names = numbered("target", 10)

    def __call__(self, scene: Scene) -> list[Values]:
        sides = scene.aim.offsets.view(np.float32)
        aim = scene.frame.bearings(scene.aim)
        aim += [np.abs(sides) / scene.frame.far, np.minimum(np.maximum(sides, -1), 1)]
        return [scene.aim.present, TARGET_EMPHASIS * np.concatenate(aim, axis=1)]


class WorldPose(Block):
    """The agent's coordinates, and its heading if no image or map shows that."""

    def __init__(self, interface: Interface, name: str) -> None:
        self._name, self._extent = name, interface.reach * interface.stride
        self._heading = not any(a.kind in ("image", "map") for a in interface.arrays.values())
        self.names = numbered("pose", 2 + 2 * self._heading)

    def __call__(self, scene: Scene) -> list[Values]:
        pose = scene.observation[self._name]
        turned = [np.cos(pose[:, 2:]), np.sin(pose[:, 2:])] if self._heading else []
        return [pose[:, :2] / self._extent, *turned]


class WorldTarget(Block):
    """The target's coordinates."""

    def __init__(self, interface: Interface) -> None:
        self._extent = interface.reach * interface.stride
        self.names = numbered("target", 2)

    def __call__(self, scene: Scene) -> list[Values]:
        assert scene.target
        return [np.nan_to_num(scene.target.position) / self._extent]
