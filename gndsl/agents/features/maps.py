"""Blocks that show a map: in squares turned to the agent's heading, or whole."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.features.block import Block, numbered
from gndsl.agents.features.scene import Scene, Values
from gndsl.worlds.interface import Interface


class MapView(Block):
    """A square of cells around the agent, the target, or each of `count` landmarks."""

    def __init__(
        self,
        interface: Interface,
        name: str,
        radius: int,
        around: Literal["agent", "target", "landmarks"] = "agent",
        count: int = 1,
    ) -> None:
        array, self._around = interface.arrays[name], around
        self._height, self._width = array.shape
        self._legend = np.array(array.legend, np.float32)
        record = interface.record_type()
        assert record.fields is not None
        span = np.arange(-radius, radius + 1)
        square = (span[:, None] + 1j * span).ravel()  # ahead + i * to the side
        ys, xs = np.indices(array.shape).reshape(2, -1, 1, 1)
        seen = xs + 1j * ys + square * np.array([1, 1j, -1, -1j])[:, None]
        # [cell * 4 + quarter turn, cells in view] -> byte of a record. The edge repeats outward.
        cells = self._cell(seen).reshape(-1, len(square))
        self._bytes = (cells + record.fields[name][1]).astype(np.int32)
        self.names = numbered(
            f"{name} around {around}", count * cells.shape[1] * len(array.legend[0])
        )

    def _cell(self, places: NDArray[np.complexfloating]) -> NDArray[np.intp]:
        x = np.minimum(np.maximum(places.real + 0.5, 0), self._width - 1).astype(np.intp)
        y = np.minimum(np.maximum(places.imag + 0.5, 0), self._height - 1).astype(np.intp)
        cell: NDArray[np.intp] = y * self._width + x
        return cell

    def __call__(self, scene: Scene) -> list[Values]:
        observation, centres = scene.observation, scene.here
        if self._around != "agent":
            seen = scene.aim if self._around == "target" else scene.landmarks
            centres = np.where(seen.present, seen.places, centres)
        n = len(observation)
        where = self._bytes.take(self._cell(centres) * 4 + scene.quarters[:, None], axis=0)
        starts = np.arange(0, n * observation.itemsize, observation.itemsize)
        codes = observation.view(np.uint8).take(where + starts[:, None, None])
        return [self._legend.take(codes, axis=0).reshape(n, -1)]


class WholeMap:
    """A map as an image of one frame. The last channel marks the agent with its heading."""

    def __init__(self, interface: Interface, name: str) -> None:
        self._name, self._legend = name, np.array(interface.arrays[name].legend, np.float32)

    def __call__(self, scene: Scene) -> Values:
        """[n, 1, height, width, channels]."""
        cells = self._legend[scene.observation[self._name]]
        agent = np.zeros((*cells.shape[:3], 1), np.float32)
        if scene.frame.pose:
            x, y, _ = scene.observation[scene.frame.pose].T
            agent[np.arange(len(x)), y.astype(np.intp), x.astype(np.intp), 0] = 1 + scene.quarters
        return np.concatenate([cells, agent], axis=3)[:, None]
