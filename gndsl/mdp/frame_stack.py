"""The last few images of an episode, stacked."""

import math

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.interface import Interface

FrameStack = NDArray[np.uint8]  # [n, STACK, bytes of all the images], oldest first; empty if none

STACK = 4


class FrameStacker:
    """Finds the images in a world's records."""

    def __init__(self, interface: Interface) -> None:
        images = {n: a.shape for n, a in interface.arrays.items() if a.kind == "image"}
        self._names = list(images)
        self._shapes = [(*shape, 1)[:3] for shape in images.values()]
        self._ends = np.cumsum([math.prod(shape) for shape in self._shapes], dtype=int)
        self.has_images = bool(images)

    def gather(
        self, observation: NDArray[np.void], at: NDArray[np.intp] | None = None
    ) -> FrameStack:
        """The stack of the records `at` [n, STACK]; by default, each record repeated."""
        if at is None:
            at = np.arange(len(observation)).repeat(STACK).reshape(-1, STACK)
        parts = [observation[name][at].reshape(*at.shape, -1) for name in self._names]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.zeros((*at.shape, 0), np.uint8), *parts], axis=2)

    def roll(self, stack: FrameStack, observation: NDArray[np.void]) -> FrameStack:
        """The stack one step later. An empty one stays so."""
        if not stack.size:
            return stack
        newest = self.gather(observation, np.arange(len(observation))[:, None])
        return np.concatenate([stack[:, 1:], newest], axis=1)

    def split(self, stack: FrameStack) -> list[FrameStack]:
        """Each image's own [n, STACK, height, width, channels]."""
        if not self.has_images:
            return []
        parts = zip(np.split(stack, self._ends[:-1], axis=2), self._shapes, strict=True)
        return [part.reshape(*stack.shape[:2], *shape) for part, shape in parts]
