"""Finds out whether two copies of an environment can live in one process."""

import random
from collections.abc import Callable, Iterator
from itertools import count, islice

from gndsl.worlds.reachable import Place, reachable_values
from gndsl.worlds.unmodified import layers, package_of
from gndsl.worlds.walks import FIRST_SEED, random_episode, snapshot
from gndsl.worlds.world import Probe

METADATA_KEY = "one_per_process"
EPISODE = 100


class Trial:
    """Records how `first` plays alone. Make it before there is any second copy."""

    def __init__(self, first: Probe, episodes: int, steps: int) -> None:
        self._first, self._episodes, self._steps = first, episodes, steps
        self._alone = list(self._play(first, FIRST_SEED))
        self._follows_seed = self._plays_as_alone(lambda: None)

    def is_disturbed_by(self, second: Probe) -> bool:
        if self._shares_values(second):
            return True
        # That misses what C or another library holds, which still shows in play.
        moves = (move for seed in count(FIRST_SEED - 1000) for move in self._play(second, seed, 1))
        return self._follows_seed and not self._plays_as_alone(lambda: next(moves))

    def _play(self, probe: Probe, seed: int, episodes: int | None = None) -> Iterator[object]:
        """What shows after each reset and step."""
        rng = random.Random(seed)
        for episode in range(episodes or self._episodes):
            first = probe.reset(seed + episode)
            yield snapshot(first)
            for moved in islice(random_episode(probe, first, rng), min(self._steps, EPISODE)):
                yield snapshot(moved.after), moved.after[3], moved.terminated, moved.truncated

    def _plays_as_alone(self, between: Callable[[], object]) -> bool:
        again = self._play(self._first, FIRST_SEED)
        for expected in self._alone:
            if next(again, None) != expected:
                return False
            between()
        return True

    def _shares_values(self, second: Probe) -> bool:
        """Whether `second` keeps the state of its episode where the first copy can reach it."""
        adapter = self._first.adapter
        own = list(layers(adapter.env))
        packages = {package_of(cls) for layer in own for cls in type(layer).__mro__}

        def values() -> dict[Place, int]:
            return reachable_values([*own, adapter.labeller], packages, layers(second.adapter.env))

        second.reset(FIRST_SEED - 1)
        at_reset, changed = values(), set[Place]()
        for episode in range(self._episodes):
            list(self._play(second, FIRST_SEED + episode, 1))
            changed |= {place for place, _ in at_reset.items() ^ values().items()}
        if not (changed and self._follows_seed):
            return bool(changed)
        # A counter, a log or a cache only grows. An episode's state comes back with its seed.
        second.reset(FIRST_SEED - 1)
        again = values()
        return any(again.get(place) == at_reset.get(place) for place in changed)
