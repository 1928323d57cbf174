"""How rare each stored state is, from counts of SimHash codes (Tang et al., 2017)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.replay.buffer import Replay
from gndsl.checkpointable import SlotCheckpointable, keyed
from gndsl.mdp.product import Floats, Ints, ProductState

BITS = 15
CANDIDATES = 4
"""How many steps are looked at for each one drawn."""
EVENNESS = 0.7
"""At 1, every state would be drawn equally often; at 0, every frame."""

Describe = Callable[[ProductState], NDArray[np.float32]]


class Rarity(SlotCheckpointable):
    """A frame is hashed and counted when it is first looked at."""

    saved = keyed(counts="_counts", planes="_planes")
    by_slot = keyed(codes="_codes")

    def __init__(self, replay: Replay, describe: Describe, width: int, seed: int) -> None:
        self._replay, self._describe = replay, describe
        self._planes = np.random.default_rng(seed).standard_normal((width, BITS), np.float32)
        self._counts = np.zeros(1 + (1 << BITS), np.int32)
        self._codes = np.zeros(replay.slots, np.uint16)  # 0 until it is counted

    def slots_used(self) -> int:
        return self._replay.slots_used()

    def stored(self, lanes: Ints) -> None:
        """Replay has a new frame in each of these lanes."""
        self._codes[self._replay.slot(lanes, self._replay.written[lanes] - 1)] = 0

    def visits(self, lanes: Ints, times: Ints) -> Floats:
        """How many frames have been like each of these."""
        slots = self._replay.slot(lanes, times)
        if len(new := np.flatnonzero(self._codes[slots] == 0)):
            new = new[np.unique(slots[new], return_index=True)[1]]
            described = self._describe(self._replay.states(lanes[new], times[new]))
            sides = np.einsum("ni,ib->nb", described, self._planes) > 0
            self._codes[slots[new]] = codes = 1 + sides @ (1 << np.arange(BITS))
            np.add.at(self._counts, codes, 1)
        return self._counts[self._codes[slots]].astype(np.float64)

    def draw_steps(self, rng: np.random.Generator, n: int) -> tuple[Ints, Ints]:
        """As `Replay.draw_steps`, favouring rare states.

        Only where a step begins counts, never how it ends, so every chance stays as it is.
        """
        lanes, times = self._replay.draw_steps(rng, CANDIDATES * n)
        if not len(lanes):
            return lanes, times
        weights = self.visits(lanes, times) ** -EVENNESS
        kept = rng.choice(len(lanes), n, p=weights / weights.sum())
        return lanes[kept], times[kept]
