"""Where in a fixed layout the agent and its target are, as Fourier features (Tancik et al., 2020).

From two plain coordinates a small network cannot learn where walls stand. Waves need no bounds,
so they also serve ground that the first episodes never reached.
"""

import math

import numpy as np

from gndsl.agents.features.block import Block, numbered
from gndsl.agents.features.scene import Places, Scene, Values
from gndsl.worlds.interface import Interface

WAVES, TARGET_WAVES = 32, 20
SHORTEST_STEPS = 4
LOOK_AHEAD_STEPS = 1.5
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class PlaceWaves(Block):
    """An agent with a heading also gets them for the spot just ahead."""

    def __init__(self, interface: Interface, has_heading: bool) -> None:
        shortest = max(SHORTEST_STEPS, interface.reach / 4)
        lengths = interface.stride * np.geomspace(8 * shortest, shortest, WAVES)
        turns = np.exp(1j * _GOLDEN_ANGLE * np.arange(WAVES))
        self._waves, self._ahead = (math.tau * turns / lengths).astype(np.complex64), has_heading
        self.names = numbered("place waves", 2 * (WAVES * (1 + has_heading) + TARGET_WAVES))

    def __call__(self, scene: Scene) -> list[Values]:
        target = np.where(scene.aim.present, scene.aim.places, scene.here)
        phases = [_phases(scene.here, self._waves), _phases(target, self._waves[:TARGET_WAVES])]
        if self._ahead:
            spot = scene.here + np.complex64(LOOK_AHEAD_STEPS) / scene.turned(np.ones_like(target))
            phases.append(_phases(spot, self._waves))
        joined = np.concatenate(phases, axis=1)
        return [np.sin(joined) / 2, np.cos(joined) / 2]


def _phases(places: Places, waves: Places) -> Values:
    return places.real * waves.real + places.imag * waves.imag
