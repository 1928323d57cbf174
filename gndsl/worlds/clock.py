"""Finds a time limit that an environment keeps without declaring it, from how episodes end."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.adapter import DEFAULT_TIME_LIMIT
from gndsl.worlds.costs import own_seconds
from gndsl.worlds.interface import Frames, Interface
from gndsl.worlds.walks import FIRST_SEED, random_episode, snapshot
from gndsl.worlds.world import Lanes, Probe

HORIZON = 20_000
"""An environment that lets an episode outlast this has no time limit."""
LEAST_HORIZON, HORIZON_SECONDS = 5_000, 1.0
"""So has one that lets it outlast both of these."""
AGREEING = 3
"""How many episodes must be truncated at one length for it to be no accident."""
RANDOM_EPISODES, HELD_EPISODES = 12, 8
USUAL_NAMES = ("max_steps", "max_episode_steps", "_max_episode_steps")


class Clock:
    """The evidence so far. A limit stands until an episode outlasts it."""

    def __init__(self, limit: int | None = None) -> None:
        self.longest = 0
        self.endless = False
        self._ends: Counter[int] = Counter()
        self._latest_end = 0
        if limit:
            self.suppose(limit)

    def suppose(self, limit: int) -> None:
        self._count(limit, AGREEING)

    def _count(self, steps: int, weight: int) -> None:
        self._ends[steps] += weight
        self._latest_end = max(self._latest_end, steps)

    def note(self, steps: int, terminated: bool, truncated: bool) -> None:
        """An episode has taken this many steps."""
        self.longest = max(self.longest, steps + (not (terminated or truncated)))
        self.endless |= self.longest > HORIZON
        late = steps > DEFAULT_TIME_LIMIT
        if truncated or (terminated and late):
            self._count(steps, AGREEING if truncated and late else 1)

    @property
    def limit(self) -> int | None:
        end = self._latest_end
        return end if end >= self.longest and self._ends[end] >= AGREEING else None

    def verdict(self, declared: int | None = None) -> dict[str, Any]:
        """The fields of `Interface`."""
        if self.limit and self.limit < (declared or HORIZON + 1):
            return {"time_limit": self.limit, "clock": "found"}
        clock = "declared" if declared or self.endless else "unknown"
        return {"time_limit": declared or DEFAULT_TIME_LIMIT, "clock": clock}


def search(probe: Probe, clock: Clock) -> None:
    """Plays episodes out. Where random play dies early, holding one action may not."""
    rng, steps_left = random.Random(0), 2 * HORIZON
    holds = [*[None] * RANDOM_EPISODES, *range(min(probe.adapter.actions.count, HELD_EPISODES))]
    for number, held in enumerate(holds):
        declared = probe.adapter.declared_time_limit() or HORIZON + 1
        if clock.limit or clock.endless or clock.longest >= declared or steps_left <= 0:
            return
        first, began = probe.reset(FIRST_SEED - 1 - number), own_seconds()
        for steps, moved in enumerate(random_episode(probe, first, rng, held), 1):
            clock.note(steps, moved.terminated, moved.truncated)
            steps_left -= 1
            if (
                moved.truncated
                and held is not None
                and snapshot(moved.before) == snapshot(moved.after)
            ):
                clock.suppose(steps)  # nothing happened but the passing of time
            if steps > LEAST_HORIZON and steps % 1000 == 1:
                clock.endless |= own_seconds() - began > HORIZON_SECONDS
            if clock.endless or steps >= declared:
                break


def named_limit(probe: Probe) -> int | None:
    """A guess, for when no episode lived long enough to show the limit."""
    values = (getattr(probe.adapter.env.unwrapped, name, None) for name in USUAL_NAMES)
    return next((value for value in values if type(value) is int and value > 0), None)


class ClockedWorld(Lanes):
    """Gives `clock`'s limit in place of the world's own, and tells it how episodes end.

    While no limit is known, a world that `scouts` lets the episodes of its first lane run on.
    """

    def __init__(self, world: Lanes, clock: Clock, scouts: bool) -> None:
        self.size = world.size
        self._world, self._clock, self._scouts = world, clock, scouts
        self._steps = np.zeros(world.size, np.intp)
        self._sent = np.zeros(0, np.intp)

    def reset(
        self, lanes: NDArray[np.intp], seeds: Sequence[int]
    ) -> tuple[Frames, NDArray[np.intp]]:
        frames, limits = self._world.reset(lanes, seeds)
        self._steps[lanes] = 0
        if limit := self._clock.limit:
            limits[:] = limit
        elif self._scouts and not self._clock.endless:
            limits[lanes == 0] = HORIZON
        return frames, limits

    def send(self, lanes: NDArray[np.intp], actions: NDArray[np.intp]) -> None:
        self._sent = lanes
        self._world.send(lanes, actions)

    def receive(self) -> tuple[Frames, NDArray[np.bool_], NDArray[np.bool_]]:
        frames, terminated, truncated = self._world.receive()
        self._steps[self._sent] = steps = self._steps[self._sent] + 1
        for row in np.flatnonzero(terminated | truncated | (steps >= self._clock.longest)):
            self._clock.note(int(steps[row]), bool(terminated[row]), bool(truncated[row]))
        return frames, terminated, truncated

    def close(self) -> None:
        self._world.close()


def clock_of(interface: Interface) -> Clock | None:
    """None where there is nothing left to find out."""
    return None if interface.clock == "declared" else Clock(interface.found_limit)
