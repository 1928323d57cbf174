"""Random play in one environment, by legal actions only."""

import random
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from gndsl.worlds.world import Probe, Reading

FIRST_SEED = 1_500_000_000  # apart from the seeds of training, validation and evaluation


class Transition(NamedTuple):
    before: Reading
    action: int
    after: Reading
    terminated: bool
    truncated: bool


def random_episode(
    probe: Probe, first: Reading, rng: random.Random, held: int | None = None
) -> Iterator[Transition]:
    """Goes on from a reset until the environment ends it. It plays `held` wherever it may."""
    before, actions, over = first, probe.adapter.actions, False
    while not over:
        mask = before[3]
        if held is not None and actions.allows(mask, held):
            action = held
        else:
            action = actions.draw(mask, rng)
        after, terminated, truncated = probe.step(action)
        yield Transition(before, action, after, terminated, truncated)
        before, over = after, terminated or truncated


def snapshot(reading: Reading) -> int:
    """A hash, since a walk's images could take gigabytes."""
    return hash((reading[0], array("d", reading[1]).tobytes()))
